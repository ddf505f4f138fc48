//! The backends' settings.

use super::key::Key;
use super::key::Kind::Choice;
use super::key::Repository::Lower;

pub const BACKEND: Key =
    Key::new("memory.backend", Choice(&["off", "local", "hindsight"]), "off").repository_may(Lower);

pub(super) const KEYS: &[Key] = &[BACKEND];
