//! The settings of recall, the judge and the memory. `docs/settings.md` says what each one does.

use super::key::Key;
use super::key::Kind::{Choice, Flag, Number, Text, Texts, Url};
use super::key::Repository::{Lower, Raise};

pub const RECALL: Key = Key::new("memory.recall.enabled", Flag, "true").repository_may(Lower);
pub const MAX_ITEMS: Key = Key::new("memory.recall.max_items", Number(1, 5), "2").repository_may(Lower);
pub const HOLD: Key =
    Key::new("memory.recall.hold", Choice(&["never", "marked", "all"]), "marked").repository_may(Lower);
pub const REPEAT: Key = Key::new("memory.recall.repeat_after_compaction", Flag, "false").repository_may(Lower);

pub const JUDGE: Key = Key::new("memory.recall.judge", Flag, "true").repository_may(Lower);
pub const JUDGE_CATEGORY: Key = Key::new("memory.recall.category", Text, "quick");
pub const PROMPT_CAP: Key = cap("memory.recall.event_caps.prompt", "4000");
pub const ASSISTANT_CAP: Key = cap("memory.recall.event_caps.assistant", "1500");
pub const ARGS_CAP: Key = cap("memory.recall.event_caps.tool_args", "400");
pub const RESULT_CAP: Key = cap("memory.recall.event_caps.result_head", "600");
pub const TOOL_BUDGET: Key = Key::new("memory.recall.tool_budget", Number(1, 64), "8").repository_may(Lower);
/// The slots belong to the whole machine, so no one repository has a say.
pub const MAX_WAKES: Key = Key::new("memory.recall.max_concurrent_wakes", Number(1, 64), "2");
pub const JUDGE_TOKENS: Key =
    Key::new("memory.recall.sidecar_max_tokens", Number(1000, 2_000_000), "48000").repository_may(Lower);

pub const SOURCES: Key = Key::new("memory.sources", Texts, "");
pub const DAILY_TOKENS: Key =
    Key::new("memory.daily_token_limit", Number(0, 1_000_000_000), "500000").repository_may(Lower);
pub const AUTO_ARM: Key = Key::new("memory.auto_arm", Flag, "true").repository_may(Lower);
pub const REVIEW: Key = Key::new("memory.review", Flag, "false").repository_may(Raise);
pub const REMINDER: Key = Key::new("memory.nudge.enabled", Flag, "true").repository_may(Lower);
pub const REMINDER_TURNS: Key =
    Key::new("memory.nudge.every_user_turns", Number(1, 10_000), "10").repository_may(Raise);

pub const EMBEDDING: Key = Key::new("memory.embedding.enabled", Flag, "true").repository_may(Lower);
pub const EMBEDDING_FOLDER: Key = Key::new("memory.embedding.folder", Text, "");
pub const EMBEDDING_HUB: Key =
    Key::new("memory.embedding.hub", Url, "https://huggingface.co").or_variable("HF_ENDPOINT");

pub const PROVIDER: Key = Key::new("categories.*.provider", Choice(&["anthropic", "openai", "host"]), "");
pub const MODEL: Key = Key::new("categories.*.model", Text, "");
pub const BASE_URL: Key = Key::new("categories.*.base_url", Url, "");
pub const KEY_VARIABLE: Key = Key::new("categories.*.api_key_env", Text, "");
pub const LOGIN: Key = Key::new("categories.*.host", Choice(&["claude", "codex", "pi"]), "");

const fn cap(name: &'static str, default: &'static str) -> Key {
    Key::new(name, Number(1, 65_536), default).repository_may(Lower)
}

#[rustfmt::skip]
pub(super) const KEYS: &[Key] = &[
    RECALL, MAX_ITEMS, HOLD, REPEAT,
    JUDGE, JUDGE_CATEGORY, PROMPT_CAP, ASSISTANT_CAP, ARGS_CAP, RESULT_CAP, TOOL_BUDGET, MAX_WAKES, JUDGE_TOKENS,
    SOURCES, DAILY_TOKENS, AUTO_ARM, REVIEW, REMINDER, REMINDER_TURNS,
    EMBEDDING, EMBEDDING_FOLDER, EMBEDDING_HUB,
    PROVIDER, MODEL, BASE_URL, KEY_VARIABLE, LOGIN,
];
