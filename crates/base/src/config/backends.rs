//! The backends' settings.

use super::key::Key;
use super::key::Kind::{Choice, Flag, Number, Secret, Text, Url};
use super::key::Repository::{Lower, Raise};

pub const BACKEND: Key =
    Key::new("memory.backend", Choice(&["off", "local", "hindsight"]), "off").repository_may(Lower);
/// The older form of `memory.backend`, which `backend::migrate` rewrites.
pub const OLD_SWITCH: Key = Key::new("memories.enabled", Flag, "");

pub const API_URL: Key = Key::new("hindsight.apiUrl", Url, "http://localhost:8888").or_variable("HINDSIGHT_API_URL");
pub const API_TOKEN: Key = Key::new("hindsight.apiToken", Secret, "").or_variable("HINDSIGHT_API_TOKEN");
pub const BANK_ID: Key = Key::new("hindsight.bankId", Text, "").or_variable("HINDSIGHT_BANK_ID");
pub const AGENT_NAME: Key = Key::new("hindsight.agentName", Text, "").or_variable("HINDSIGHT_AGENT_NAME");
pub const DYNAMIC_BANK: Key =
    Key::new("hindsight.dynamicBankId", Flag, "false").or_variable("HINDSIGHT_DYNAMIC_BANK_ID");
pub const MISSION: Key = Key::new("hindsight.bankMission", Text, "").or_variable("HINDSIGHT_BANK_MISSION");
pub const AUTO_RECALL: Key =
    Key::new("hindsight.autoRecall", Flag, "true").or_variable("HINDSIGHT_AUTO_RECALL").repository_may(Lower);
pub const AUTO_RETAIN: Key =
    Key::new("hindsight.autoRetain", Flag, "true").or_variable("HINDSIGHT_AUTO_RETAIN").repository_may(Lower);
pub const RETAIN_MODE: Key = Key::new("hindsight.retainMode", Choice(&["full-session", "last-turn"]), "full-session")
    .or_variable("HINDSIGHT_RETAIN_MODE");
pub const RETAIN_EVERY: Key = Key::new("hindsight.retainEveryNTurns", Number(1, 10_000), "3")
    .or_variable("HINDSIGHT_RETAIN_EVERY_N_TURNS")
    .repository_may(Raise);
pub const RECALL_BUDGET: Key = Key::new("hindsight.recallBudget", Choice(&["low", "mid", "high"]), "mid")
    .or_variable("HINDSIGHT_RECALL_BUDGET")
    .repository_may(Lower);
pub const RECALL_TOKENS: Key = Key::new("hindsight.recallMaxTokens", Number(1, 100_000), "1024")
    .or_variable("HINDSIGHT_RECALL_MAX_TOKENS")
    .repository_may(Lower);
pub const DEBUG: Key = Key::new("hindsight.debug", Flag, "false").or_variable("HINDSIGHT_DEBUG");

#[rustfmt::skip]
pub(super) const KEYS: &[Key] = &[
    BACKEND, OLD_SWITCH,
    API_URL, API_TOKEN, BANK_ID, AGENT_NAME, DYNAMIC_BANK, MISSION,
    AUTO_RECALL, AUTO_RETAIN, RETAIN_MODE, RETAIN_EVERY, RECALL_BUDGET, RECALL_TOKENS, DEBUG,
];
