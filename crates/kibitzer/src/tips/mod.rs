//! One-line tips about Kibitzer.

use anyhow::Result;
use kibitzer_hosts::Host;

use crate::app::App;

/// The line to show now, if one is due. It counts as shown.
pub fn due(_: &App, _: Host) -> Result<Option<String>> {
    Ok(None)
}
