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

pub use self::clock::{DAY, HOUR, MINUTE, ago, date, millis, now};
pub use self::config::{Backend, Config};
pub use self::database::Schema;
pub use self::dirs::Dirs;
pub use self::finding::{Finding, Level};
pub use self::git::Git;
pub use self::json_file::JsonFile;
pub use self::lock::Lock;
pub use self::project::Project;
pub use self::variables::Variables;
