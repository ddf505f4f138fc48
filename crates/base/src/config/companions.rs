//! The companions' settings.

use super::key::Key;
use super::key::Kind::{Flag, Number, Numbers, Text, Texts};
use super::key::Repository::Lower;

pub const HEADS_UP: Key = Key::new("heads_up.enabled", Flag, "true").repository_may(Lower);
pub const THRESHOLDS: Key = Key::new("heads_up.thresholds", Numbers(1, 100), "50, 75, 90");
pub const CONTEXT_WINDOW: Key = Key::new("heads_up.context_window", Number(1000, 100_000_000), "");
pub const FALLBACK_MODELS: Key = Key::new("fallback.models", Texts, "claude-fable-5");
pub const AGENT: Key = Key::new("categories.*.agent", Text, "");
pub const DISABLE: Key = Key::new("categories.*.disable", Flag, "");

pub(super) const KEYS: &[Key] = &[HEADS_UP, THRESHOLDS, CONTEXT_WINDOW, FALLBACK_MODELS, AGENT, DISABLE];
