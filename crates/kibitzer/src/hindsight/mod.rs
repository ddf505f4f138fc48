//! Remembers through a Hindsight server. Hooks only touch files: other processes make every
//! request.
//!
//! `capture` copies each turn to a `spool`, and the `sender` sends it from there. `opening` recalls
//! for a session's first prompt, and `candidates` for the judge.

mod api;
pub mod candidates;
pub mod capture;
mod client;
pub mod health;
pub mod opening;
mod packing;
mod scope;
pub mod sender;
pub mod settled;
mod spool;
pub mod tools;

use std::path::PathBuf;

use crate::app::App;

/// The project's queue and locks.
fn folder(app: &App) -> PathBuf {
    app.project.state.join("hindsight")
}

fn random_hex() -> String {
    format!("{:012x}", fastrand::u64(..1 << 48))
}
