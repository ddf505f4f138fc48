//! Shows how a note's text has changed.

use std::time::Duration;

use anstyle::AnsiColor;
use anyhow::Result;
use similar::TextDiff;

use crate::cli::output::{Line, Output};

/// After this long a coarser diff will do.
const TIMEOUT: Duration = Duration::from_secs(2);

pub fn verb(existed: bool, exists: bool) -> &'static str {
    match (existed, exists) {
        (false, _) => "add",
        (true, true) => "change",
        (true, false) => "remove",
    }
}

pub fn between(old: &str, new: &str) -> String {
    let diff = TextDiff::configure().timeout(TIMEOUT).diff_lines(old, new);
    diff.unified_diff().missing_newline_hint(false).to_string()
}

pub fn show(diff: &str, output: &Output) -> Result<()> {
    diff.lines().try_for_each(|line| {
        let indent = Line::new().plain("    ");
        output.text(match line.chars().next() {
            Some('+') => indent.coloured(AnsiColor::Green, line),
            Some('-') => indent.coloured(AnsiColor::Red, line),
            _ => indent.dim(line),
        })
    })
}
