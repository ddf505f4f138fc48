//! What each host lets Kibitzer do. `doctor`, the tips and `docs/hosts.md` read each host's limits.

use crate::host::HostSpec;

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::VariantArray)]
pub enum Feature {
    Hints,
    Holds,
    #[strum(to_string = "`hold: ask`")]
    Ask,
    #[strum(to_string = "Sending back at a stop")]
    SendBack,
    #[strum(to_string = "`missing` and `never`")]
    Sequences,
    #[strum(to_string = "Notice in the transcript")]
    Notice,
    Compaction,
    #[strum(to_string = "A ledger per subagent")]
    Subagents,
    #[strum(to_string = "Context heads-ups")]
    HeadsUps,
    #[strum(to_string = "Pinned errors")]
    PinnedError,
    #[strum(to_string = "Rewind on reload")]
    Rewind,
    #[strum(to_string = "Refusal fallback")]
    RefusalFallback,
    Tips,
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

    pub fn can(&self, feature: Feature) -> bool {
        !matches!(self.support(feature), Support::Missing(_))
    }

    /// One sentence for each limit.
    pub fn explanations(&self) -> impl Iterator<Item = String> {
        self.limits
            .iter()
            .filter_map(|(feature, support)| match support {
                Support::Full => None,
                Support::Partial(why) | Support::Missing(why) => Some(format!("{feature}: {why}.")),
            })
    }
}

pub(crate) const NO_DIALOG: (Feature, Support) = (
    Feature::Ask,
    Support::Missing("a hook cannot open the host's dialog, so it counts as `always`"),
);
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
pub(crate) const UNWATCHED: (Feature, Support) = (
    Feature::Tips,
    Support::Missing("the host does not say whether anyone is watching"),
);

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Host;

    fn markdown() -> String {
        let row = |first: &str, cells: [&str; Host::ALL.len()]| {
            format!("| {first} | {} |\n", cells.join(" | "))
        };
        let mut text =
            row("Feature", Host::ALL.map(Host::title)) + &row("---", Host::ALL.map(|_| "---"));
        for &feature in <Feature as strum::VariantArray>::VARIANTS {
            let word = |host: Host| match host.spec().support(feature) {
                Support::Full => "yes",
                Support::Partial(_) => "partly",
                Support::Missing(_) => "no",
            };
            text += &row(&feature.to_string(), Host::ALL.map(word));
        }
        for host in Host::with_guests() {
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
        let manual = include_str!("../../../docs/hosts.md").replace('\r', "");
        let table = markdown();
        assert!(
            manual.contains(&table),
            "docs/hosts.md should contain:\n{table}"
        );
    }
}
