//! Adapters for the coding agents that Kibitzer sits beside. Each host has one folder, with its
//! hook, its transcript reader and its installer; the modules beside them hold what the hosts
//! share.

mod claude;
mod codex;
mod copilot;
mod gemini;
mod guests;
pub mod omo;
mod opencode;
mod pi;
mod qwen;

pub mod capabilities;
pub mod dirs;
pub mod hook;
pub mod host;
pub mod install;
pub mod repair;
pub mod tools;
pub mod transcript;
pub mod version;

pub use self::dirs::HostDirs;
pub use self::hook::Report;
pub use self::host::Host;
pub use self::transcript::{Saved, Transcript};
