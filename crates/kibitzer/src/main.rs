//! The `kibitzer` program. Imports run one way: `cli`, then `runtime`, then the other modules, then the core.

mod app;
mod arming;
mod backend;
mod background;
mod cli;
mod clock;
mod config;
mod dirs;
mod doctor;
mod files;
mod insight;
mod judge;
mod mcp;
mod models;
mod notes;
mod omo;
mod past;
mod policy;
mod project;
mod runtime;
mod setup;
mod state;
mod sync;
mod tips;

fn main() -> std::process::ExitCode {
    cli::main()
}
