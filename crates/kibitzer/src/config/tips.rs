//! The tips' settings.

use super::key::Key;
use super::key::Kind::Flag;
use super::key::Repository::Lower;

pub const TIPS: Key = Key::new("tips", Flag, "true").repository_may(Lower);

pub(super) const KEYS: &[Key] = &[TIPS];
