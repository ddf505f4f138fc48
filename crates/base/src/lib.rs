//! What every part of Kibitzer stands on: files, settings, projects, databases and the platform.

pub mod clock;
pub mod config;
pub mod database;
pub mod dirs;
pub mod encoding;
pub mod faults;
pub mod files;
pub mod finding;
pub mod foreign;
pub mod git;
pub mod http;
pub mod json_file;
pub mod lock;
pub mod markdown;
pub mod platform;
pub mod project;
pub mod variables;
