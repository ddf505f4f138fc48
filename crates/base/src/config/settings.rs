//! Every setting, once: its field, type and default, then its name, what values it takes, what a
//! repository may do to it, and the variable that overrides it. `docs/settings.md` explains them.

use kibitzer_core::session::HoldMode;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::key::Key;
use super::key::Kind::{Choice, Flag, Number, Numbers, Secret, Text, Texts, Url};
use super::key::Repository::{Lower, Nothing, Raise};

macro_rules! settings {
    ($(#[$doc:meta])* $name:ident {$(
        $(#[$field_doc:meta])* $field:ident: $type:ty = $default:expr,
        $key:literal, $kind:expr, $repository:ident $(, $variable:literal)?;
    )*}) => {
        $(#[$doc])*
        #[derive(Debug, Clone)]
        pub struct $name { $($(#[$field_doc])* pub $field: $type,)* }

        impl Default for $name {
            fn default() -> Self {
                Self { $($field: $default,)* }
            }
        }

        impl $name {
            pub(super) const KEYS: &[Key] = &[$(Key {
                name: $key,
                kind: $kind,
                repository: $repository,
                variable: <[&str]>::first(&[$($variable)?]).copied(),
            },)*];

            pub(super) fn get(&self, key: &Key) -> Value {
                match key.name {
                    $($key => json!(self.$field),)*
                    _ => Value::Null,
                }
            }

            pub(super) fn set(&mut self, key: &Key, value: Value) -> serde_json::Result<()> {
                match key.name {
                    $($key => self.$field = serde_json::from_value(value)?,)*
                    _ => {}
                }
                Ok(())
            }
        }
    };
}

settings! {
    /// The settings that belong to no category.
    Settings {
        recall: bool = true, "memory.recall.enabled", Flag, Lower;
        max_items: usize = 2, "memory.recall.max_items", Number(1, 5), Lower;
        hold: HoldMode = HoldMode::Marked,
            "memory.recall.hold", Choice(&["never", "marked", "all"]), Lower;
        confirm: kibitzer_core::session::Confirm = kibitzer_core::session::Confirm::Untried,
            "memory.recall.confirm", Choice(&["untried", "all", "never"]), Nothing;
        repeat_after_compaction: bool = false, "memory.recall.repeat_after_compaction", Flag, Lower;
        judge: bool = true, "memory.recall.judge", Flag, Lower;
        judge_model: Option<String> = Some("quick".into()), "memory.recall.category", Text, Nothing;
        prompt_cap: usize = 4000, "memory.recall.event_caps.prompt", Number(1, 65_536), Lower;
        assistant_cap: usize = 1500, "memory.recall.event_caps.assistant", Number(1, 65_536), Lower;
        args_cap: usize = 400, "memory.recall.event_caps.tool_args", Number(1, 65_536), Lower;
        result_cap: usize = 600, "memory.recall.event_caps.result_head", Number(1, 65_536), Lower;
        tool_budget: u32 = 8, "memory.recall.tool_budget", Number(1, 64), Lower;
        /// The slots belong to the whole machine, so no one repository has a say.
        max_wakes: u64 = 2, "memory.recall.max_concurrent_wakes", Number(1, 64), Nothing;
        judge_tokens: u64 = 48_000,
            "memory.recall.sidecar_max_tokens", Number(1000, 2_000_000), Lower;
        sources: Option<Vec<String>> = None, "memory.sources", Texts, Nothing;
        daily_tokens: u64 = 500_000, "memory.daily_token_limit", Number(0, 1_000_000_000), Lower;
        auto_arm: bool = true, "memory.auto_arm", Flag, Lower;
        review: bool = false, "memory.review", Flag, Raise;
        reminder: bool = true, "memory.nudge.enabled", Flag, Lower;
        reminder_turns: u32 = 10, "memory.nudge.every_user_turns", Number(1, 10_000), Raise;
        embedding: bool = true, "memory.embedding.enabled", Flag, Lower;
        embedding_folder: Option<String> = None, "memory.embedding.folder", Text, Nothing;
        embedding_hub: String = "https://huggingface.co".into(),
            "memory.embedding.hub", Url, Nothing, "HF_ENDPOINT";

        /// `Config::backend` allows for the older switch too.
        named_backend: Backend = Backend::Off,
            "memory.backend", Choice(&["off", "local", "hindsight"]), Lower;
        /// The older form of `memory.backend`.
        old_switch: Option<bool> = None, "memories.enabled", Flag, Nothing;
        api_url: String = "http://localhost:8888".into(),
            "hindsight.apiUrl", Url, Nothing, "HINDSIGHT_API_URL";
        api_token: Option<String> = None,
            "hindsight.apiToken", Secret, Nothing, "HINDSIGHT_API_TOKEN";
        bank_id: Option<String> = None, "hindsight.bankId", Text, Nothing, "HINDSIGHT_BANK_ID";
        agent_name: Option<String> = None,
            "hindsight.agentName", Text, Nothing, "HINDSIGHT_AGENT_NAME";
        dynamic_bank: bool = false,
            "hindsight.dynamicBankId", Flag, Nothing, "HINDSIGHT_DYNAMIC_BANK_ID";
        mission: Option<String> = None,
            "hindsight.bankMission", Text, Nothing, "HINDSIGHT_BANK_MISSION";
        auto_recall: bool = true, "hindsight.autoRecall", Flag, Lower, "HINDSIGHT_AUTO_RECALL";
        auto_retain: bool = true, "hindsight.autoRetain", Flag, Lower, "HINDSIGHT_AUTO_RETAIN";
        retain_mode: RetainMode = RetainMode::FullSession, "hindsight.retainMode",
            Choice(&["full-session", "last-turn"]), Nothing, "HINDSIGHT_RETAIN_MODE";
        retain_every: u64 = 3, "hindsight.retainEveryNTurns",
            Number(1, 10_000), Raise, "HINDSIGHT_RETAIN_EVERY_N_TURNS";
        recall_budget: String = "mid".into(), "hindsight.recallBudget",
            Choice(&["low", "mid", "high"]), Lower, "HINDSIGHT_RECALL_BUDGET";
        recall_tokens: u64 = 1024,
            "hindsight.recallMaxTokens", Number(1, 100_000), Lower, "HINDSIGHT_RECALL_MAX_TOKENS";
        hindsight_debug: bool = false, "hindsight.debug", Flag, Nothing, "HINDSIGHT_DEBUG";

        heads_up: bool = true, "heads_up.enabled", Flag, Lower;
        thresholds: Vec<u8> = vec![50, 75, 90], "heads_up.thresholds", Numbers(1, 100), Nothing;
        context_window: Option<u64> = None,
            "heads_up.context_window", Number(1000, 100_000_000), Nothing;
        fallback_models: Vec<String> = vec!["claude-fable-5".into()],
            "fallback.models", Texts, Nothing;
        tips: bool = true, "tips", Flag, Lower;
        tips_cooldown_days: u32 = 30, "tips_cooldown", Number(0, 3650), Raise;
    }
}

settings! {
    /// A model or a subagent, under a name that the user chooses.
    Category {
        provider: Option<Provider> = None,
            "categories.*.provider", Choice(&["anthropic", "openai", "host"]), Nothing;
        model: Option<String> = None, "categories.*.model", Text, Nothing;
        base_url: Option<String> = None, "categories.*.base_url", Url, Nothing;
        key_variable: Option<String> = None, "categories.*.api_key_env", Text, Nothing;
        api: Option<OpenAiApi> = None, "categories.*.api", Choice(&["chat", "responses"]), Nothing;
        effort: Option<String> = None, "categories.*.reasoning_effort",
            Choice(&["none", "minimal", "low", "medium", "high", "xhigh", "max"]), Nothing;
        login: Option<String> = None,
            "categories.*.host", Choice(&["claude", "codex", "pi"]), Nothing;
        agent: Option<String> = None, "categories.*.agent", Text, Nothing;
        disable: Option<bool> = None, "categories.*.disable", Flag, Nothing;
    }
}

/// The way of remembering automatically.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Backend {
    Off,
    Local,
    Hindsight,
}

/// How much of a session each document on a Hindsight server holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RetainMode {
    FullSession,
    LastTurn,
}

/// Which of OpenAI's two APIs a server is asked through.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OpenAiApi {
    Chat,
    Responses,
}

/// The kind of API that a model is reached through.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Provider {
    Anthropic,
    OpenAi,
    Host,
}
