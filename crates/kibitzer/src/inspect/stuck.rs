//! Finds the session that a rejected request keeps from going on.

use std::path::PathBuf;

use kibitzer_hosts::repair;
use kibitzer_hosts::repair::{Checked, Verdict};

use crate::app::App;
use crate::past;
use crate::record::recording::Recording;

/// How many of the project's latest sessions are looked at.
const SESSIONS: usize = 20;

/// The project's latest sessions that `session repair` can read, latest first.
pub fn checked(app: &App) -> impl Iterator<Item = (PathBuf, Checked)> {
    let files = past::sessions(app).into_iter().filter_map(|session| {
        // A session that was kept in a folder of the user's choice is known only to its hooks.
        let recorded = || Recording::open(session.recording?)?.about.transcript;
        session.transcript.or_else(|| recorded().map(PathBuf::from))
    });
    files
        .filter_map(|file| repair::check(&file).ok().map(|checked| (file, checked)))
        .take(SESSIONS)
}

/// The latest of them that is stuck.
pub fn find(app: &App) -> Option<(PathBuf, Checked)> {
    checked(app).find(|(_, checked)| matches!(checked.verdict, Verdict::Rejected(_)))
}
