//! The `kibitzer` program. `docs/architecture.md` says where a change goes.

mod app;
mod arm;
mod backend;
mod check;
mod jobs;

mod calibrate;
mod cli;
mod doctor;
mod engine;
mod hindsight;
mod inspect;
mod judge;
mod learn;
mod mcp;

mod past;
mod policy;
mod record;
mod setup;

mod tips;

pub use self::cli::main;
