//! The tips' settings.

use super::key::Key;
use super::key::Kind::{Flag, Number};
use super::key::Repository::{Lower, Raise};

pub const TIPS: Key = Key::new("tips", Flag, "true").repository_may(Lower);
/// In days.
pub const COOLDOWN: Key = Key::new("tips_cooldown", Number(0, 3650), "30").repository_may(Raise);

pub(super) const KEYS: &[Key] = &[TIPS, COOLDOWN];
