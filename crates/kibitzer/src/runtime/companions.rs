//! What the companions need from outside the core.

use kibitzer_core::companions::Policy;
use kibitzer_hosts::Host;
use kibitzer_hosts::hook::Report;

use crate::app::App;

pub fn policy(_: &App, _: Option<Host>, _: Option<&Report>) -> Policy {
    Policy::default()
}
