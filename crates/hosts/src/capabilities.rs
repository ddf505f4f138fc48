//! What each host lets Kibitzer do. The hook, `doctor` and `docs/hosts.md` all read this table.

use crate::Host;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Feature {
    Hints,
    Holds,
    SearchTriggers,
    Notice,
    Compaction,
    Subagents,
    HeadsUps,
    PinnedError,
    Rewind,
    RefusalFallback,
    Tips,
}

impl Feature {
    pub const ALL: [Feature; 11] = [
        Feature::Hints,
        Feature::Holds,
        Feature::SearchTriggers,
        Feature::Notice,
        Feature::Compaction,
        Feature::Subagents,
        Feature::HeadsUps,
        Feature::PinnedError,
        Feature::Rewind,
        Feature::RefusalFallback,
        Feature::Tips,
    ];

    pub fn title(self) -> &'static str {
        match self {
            Feature::Hints => "Hints",
            Feature::Holds => "Holds",
            Feature::SearchTriggers => "`search` triggers",
            Feature::Notice => "Notice in the transcript",
            Feature::Compaction => "Compaction",
            Feature::Subagents => "A ledger per subagent",
            Feature::HeadsUps => "Context heads-ups",
            Feature::PinnedError => "Pinned errors",
            Feature::Rewind => "Rewind on reload",
            Feature::RefusalFallback => "Refusal fallback",
            Feature::Tips => "Tips",
        }
    }
}

/// How far a feature works in a host, and why no further.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Support {
    Full,
    Partial(&'static str),
    Missing(&'static str),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Capabilities {
    /// The events that the host must send to a command hook. A host with none loads an extension instead.
    pub events: &'static [&'static str],
    /// Every feature that is not named here works in full.
    pub limits: &'static [(Feature, Support)],
}

impl Capabilities {
    pub fn support(&self, feature: Feature) -> Support {
        self.limits.iter().find(|(limited, _)| *limited == feature).map_or(Support::Full, |&(_, support)| support)
    }

    /// One sentence for each limit.
    pub fn explanations(&self) -> impl Iterator<Item = String> {
        self.limits.iter().filter_map(|(feature, support)| match support {
            Support::Full => None,
            Support::Partial(why) | Support::Missing(why) => Some(format!("{}: {why}.", feature.title())),
        })
    }
}

pub fn of(host: Host) -> Capabilities {
    match host {
        Host::Pi => PI,
        Host::Omp => OMP,
        Host::Claude => CLAUDE,
        Host::Codex => CODEX,
        Host::OpenCode => OPENCODE,
        Host::Gemini => GEMINI,
    }
}

const NO_FALLBACK: (Feature, Support) =
    (Feature::RefusalFallback, Support::Missing("the host reports no change of model after a refusal"));
const REPAIR_INSTEAD: (Feature, Support) =
    (Feature::Rewind, Support::Missing("a hook can't change the history; use `kibitzer session repair`"));
const STATUS_ONLY: (Feature, Support) =
    (Feature::PinnedError, Support::Partial("the host can't pin a line, so the error stays in `kibitzer status`"));

const PI: Capabilities = Capabilities {
    events: &[],
    limits: &[(Feature::RefusalFallback, Support::Partial("only forks of pi fall back to another model"))],
};

const OMP: Capabilities = Capabilities {
    events: &[],
    limits: &[
        (Feature::Hints, Support::Partial("a hint for a prompt queued during a run waits for the next tool result")),
        (Feature::Notice, Support::Partial("a hold's notice is a status line, which a reload does not bring back")),
    ],
};

const CLAUDE: Capabilities = Capabilities {
    events: &[
        "SessionStart",
        "UserPromptSubmit",
        "MessageDisplay",
        "PreToolUse",
        "PostToolBatch",
        "SubagentStart",
        "PostModelSwitch",
        "Stop",
        "StopFailure",
        "SessionEnd",
    ],
    limits: &[
        (
            Feature::HeadsUps,
            Support::Partial("the host saves usage a moment late, so after a very fast tool one may come a turn later"),
        ),
        STATUS_ONLY,
        REPAIR_INSTEAD,
        (Feature::RefusalFallback, Support::Partial("the change is known only after the new model's first reply")),
    ],
};

const CODEX: Capabilities = Capabilities {
    events: &["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "SubagentStart", "Stop", "SessionEnd"],
    limits: &[
        (Feature::SearchTriggers, Support::Missing("Codex reads and searches through its shell; use `command`")),
        STATUS_ONLY,
        REPAIR_INSTEAD,
        NO_FALLBACK,
    ],
};

const OPENCODE: Capabilities = Capabilities {
    events: &[],
    limits: &[
        (Feature::Notice, Support::Partial("a plugin can only show a toast")),
        STATUS_ONLY,
        (Feature::Rewind, Support::Missing("not needed, as the host compacts and retries")),
        NO_FALLBACK,
    ],
};

const GEMINI: Capabilities = Capabilities {
    events: &["SessionStart", "BeforeAgent", "BeforeTool", "AfterTool", "AfterAgent", "SessionEnd"],
    limits: &[
        (
            Feature::Hints,
            Support::Partial("a failed tool other than the shell carries no hint, so it goes with the next"),
        ),
        (Feature::Compaction, Support::Partial("it is known only after the model's next reply")),
        (Feature::Subagents, Support::Partial("subagents that one reply starts share a ledger")),
        (Feature::HeadsUps, Support::Partial("the host reports no window; set `heads_up.context_window`")),
        (Feature::PinnedError, Support::Missing("the host tells hooks of no failed request")),
        (Feature::Rewind, Support::Missing("not needed, as the host drops a rejected prompt")),
        NO_FALLBACK,
        (Feature::Tips, Support::Missing("the host does not say whether anyone is watching")),
    ],
};

#[cfg(test)]
mod tests {
    use super::*;

    fn markdown() -> String {
        let row = |first: &str, cells: [&str; 6]| format!("| {first} | {} |\n", cells.join(" | "));
        let mut text = row("Feature", Host::ALL.map(Host::title)) + &row("---", ["---"; 6]);
        for feature in Feature::ALL {
            let word = |host| match of(host).support(feature) {
                Support::Full => "yes",
                Support::Partial(_) => "partly",
                Support::Missing(_) => "no",
            };
            text += &row(feature.title(), Host::ALL.map(word));
        }
        for host in Host::ALL {
            text += &format!("\n**{}**\n\n", host.title());
            text.extend(of(host).explanations().map(|sentence| format!("- {sentence}\n")));
        }
        text
    }

    #[test]
    fn the_manual_shows_this_table() {
        let (manual, table) = (include_str!("../../../docs/hosts.md").replace('\r', ""), markdown());
        assert!(manual.contains(&table), "docs/hosts.md should contain:\n{table}");
    }
}
