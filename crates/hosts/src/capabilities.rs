//! What each host lets Kibitzer do. `doctor`, the tips and `docs/hosts.md` read each host's limits.

use crate::Host;
use crate::host::HostSpec;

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

impl HostSpec {
    pub fn support(&self, feature: Feature) -> Support {
        self.limits
            .iter()
            .find(|(limited, _)| *limited == feature)
            .map_or(Support::Full, |&(_, support)| support)
    }

    /// One sentence for each limit.
    pub fn explanations(&self) -> impl Iterator<Item = String> {
        self.limits
            .iter()
            .filter_map(|(feature, support)| match support {
                Support::Full => None,
                Support::Partial(why) | Support::Missing(why) => {
                    Some(format!("{}: {why}.", feature.title()))
                }
            })
    }
}

pub(crate) const NO_FALLBACK: (Feature, Support) = (
    Feature::RefusalFallback,
    Support::Missing("the host reports no change of model after a refusal"),
);
pub(crate) const REPAIR_INSTEAD: (Feature, Support) = (
    Feature::Rewind,
    Support::Missing("a hook can't change the history; use `kibitzer session repair`"),
);
pub(crate) const STATUS_ONLY: (Feature, Support) = (
    Feature::PinnedError,
    Support::Partial("the host can't pin a line, so the error stays in `kibitzer status`"),
);

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Host;

    fn markdown() -> String {
        let row = |first: &str, cells: [&str; 6]| format!("| {first} | {} |\n", cells.join(" | "));
        let mut text = row("Feature", Host::ALL.map(Host::title)) + &row("---", ["---"; 6]);
        for feature in Feature::ALL {
            let word = |host: Host| match host.spec().support(feature) {
                Support::Full => "yes",
                Support::Partial(_) => "partly",
                Support::Missing(_) => "no",
            };
            text += &row(feature.title(), Host::ALL.map(word));
        }
        for host in Host::ALL {
            text += &format!("\n**{}**\n\n", host.title());
            text.extend(
                host.spec()
                    .explanations()
                    .map(|sentence| format!("- {sentence}\n")),
            );
        }
        text
    }

    #[test]
    fn the_manual_shows_this_table() {
        let (manual, table) = (
            include_str!("../../../docs/hosts.md").replace('\r', ""),
            markdown(),
        );
        assert!(
            manual.contains(&table),
            "docs/hosts.md should contain:\n{table}"
        );
    }
}
