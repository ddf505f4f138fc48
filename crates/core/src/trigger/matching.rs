//! Whether a step is the one that a trigger names.

use super::pattern::Mode;
use super::{Key, Patterns, Role, Surface, Trigger};
use crate::event::{Event, Site};
use crate::path;
use crate::place::Place;
use crate::redact::Redacted;
use crate::step::{Deed, Run, Step};
use crate::text::{TEXT_LIMIT, cut, head, one_line};

/// What a key without a span of its own adds to a match's length.
const KEY_LENGTH: usize = 8;

/// A condition that holds, with the text that it holds for.
#[derive(Debug, Clone)]
pub struct Match {
    key: Key,
    pattern: String,
    text: String,
    /// The pattern matched somewhere in the text, and not the text as a whole.
    is_partial: bool,
    /// How many bytes the pattern matched.
    pub length: usize,
}

impl Trigger {
    /// The matches, if its step is among those of the event. The context is not looked at.
    pub fn find(
        &self,
        event: &Event<impl AsRef<str>>,
        patterns: &mut Patterns,
    ) -> Option<Vec<Match>> {
        let steps = Step::all(event, &Place::default(), &Site::default());
        steps
            .iter()
            .find_map(|step| self.find_in(&step.deed, "", patterns))
    }

    /// The matches, if this is its step. A rule for the package in `folder` sees only files there.
    pub fn find_in(
        &self,
        deed: &Deed,
        folder: &str,
        patterns: &mut Patterns,
    ) -> Option<Vec<Match>> {
        if self.surface()? != Surface::of(deed) {
            return None;
        }
        let mut matches = Vec::new();
        for key in self
            .keys()
            .filter(|key| key.role() != Role::Context && *key != Key::Of)
        {
            matches.extend(self.test(key, deed, folder, patterns)?);
        }
        Some(matches)
    }

    /// `Some` if the key holds, with a match if there is anything to quote.
    fn test(
        &self,
        key: Key,
        deed: &Deed,
        folder: &str,
        patterns: &mut Patterns,
    ) -> Option<Option<Match>> {
        let pattern = self.get(key).unwrap_or_default();
        let found = |text: &str, is_partial, length| {
            Some(Some(Match {
                key,
                pattern: self.texts(key).join("`, `"),
                text: text.into(),
                is_partial,
                length,
            }))
        };
        let holds = |holds: bool| holds.then_some(None);
        let mut search = |text: &str| found(text, true, patterns.find(pattern, text)?.len());
        match (key, deed) {
            (_, Deed::Edit(edit))
                if !folder.is_empty() && path::below(folder, &edit.path).is_none() =>
            {
                None
            }
            (Key::Command, Deed::Run(run)) => search(head(&run.command.text, TEXT_LIMIT)),
            (Key::Path, Deed::Edit(edit)) => search(&edit.path),
            (Key::Content, Deed::Edit(edit)) => search(edit.new.as_ref()?),
            (Key::Added, Deed::Edit(edit)) => search(&edit.added()),
            (Key::Removed, Deed::Edit(edit)) => search(&edit.removed()),
            (Key::Lacks, Deed::Edit(edit)) => holds(search(edit.new.as_ref()?).is_none()),
            (Key::New, Deed::Edit(edit)) => holds(self.flag(key) == Some(edit.makes_file)),
            (Key::Stop, Deed::Stop(_)) if self.flag(key).is_some() => Some(None),
            (Key::Command, Deed::Line(text))
            | (Key::Search, Deed::Read(text) | Deed::Search(text))
            | (Key::Output, Deed::Output { text, .. })
            | (
                Key::Error,
                Deed::Output {
                    text,
                    is_report: true,
                },
            )
            | (Key::Prompt, Deed::Prompt(text))
            | (Key::Says, Deed::Says(text))
            | (Key::Stop, Deed::Stop(text)) => search(text),
            (Key::Edit, Deed::Edit(crate::step::Edit { path, .. }))
            | (Key::Read, Deed::Read(path)) => {
                let inner = if folder.is_empty() {
                    path
                } else {
                    path::below(folder, path)?
                };
                holds(self.covers(key, &[path, inner], patterns))?;
                found(path, false, KEY_LENGTH)
            }
            (Key::Tool, Deed::Tool { name, .. }) => found(
                name,
                false,
                patterns.matches(Mode::Name, pattern, name)?.len(),
            ),
            (Key::With | Key::Without, Deed::Tool { args, .. }) => holds(
                self.texts(key)
                    .iter()
                    .all(|each| patterns.find(each, args).is_some() == (key == Key::With)),
            ),
            (Key::Run, Deed::Run(run)) => {
                let words = self.matched_words(run, patterns)?;
                found(
                    &run.command.text,
                    false,
                    words.len() + KEY_LENGTH * self.0.len(),
                )
            }
            (Key::With | Key::Without, Deed::Run(run)) => {
                holds(self.texts(key).iter().all(|each| {
                    let is_there = run
                        .arguments
                        .iter()
                        .any(|word| patterns.matches(Mode::Word, each, word).is_some());
                    is_there == (key == Key::With)
                }))
            }
            (Key::Except, Deed::Run(run)) => holds(!self.is_harmless(run, patterns)),
            (Key::Direct, Deed::Run(run)) => {
                holds(self.flag(key) == Some(false) || !run.command.through_runner)
            }
            _ => None,
        }
    }

    /// The first words of the command, as far as `run` matches them.
    fn matched_words<'a>(&self, run: &'a Run, patterns: &mut Patterns) -> Option<&'a str> {
        let pattern = self.get(Key::Run)?;
        run.forms
            .iter()
            .find_map(|form| form.get(patterns.matches(Mode::Start, pattern, form)?))
    }

    fn is_harmless(&self, run: &Run, patterns: &mut Patterns) -> bool {
        let matched = self.matched_words(run, patterns).unwrap_or_default();
        let mut operands = run.command.operands();
        for word in matched.split(' ').skip(1) {
            if operands.first() == Some(&word) {
                operands.remove(0);
            }
        }
        let mut is_listed = |text: &str| {
            self.texts(Key::Except)
                .iter()
                .any(|each| patterns.matches(Mode::Word, each, text).is_some())
        };
        let is_harmless = |operand: &&str| {
            is_listed(&path::tidy(operand)) || (!operand.contains("..") && is_listed(operand))
        };
        !operands.is_empty() && operands.iter().all(is_harmless)
    }

    /// Whether the key's globs take in a path, which `names` gives in each of its spellings. A
    /// glob that is relative to the project matches nothing outside it.
    pub(crate) fn covers(&self, key: Key, names: &[&str], patterns: &mut Patterns) -> bool {
        let mut is_match = |glob: &str| {
            let mut names = names
                .iter()
                .filter(|name| path::is_inside(name) == path::is_inside(glob));
            names.any(|name| patterns.matches(Mode::Glob, glob, name).is_some())
        };
        let (excluded, included): (Vec<&String>, Vec<&String>) = self
            .texts(key)
            .iter()
            .partition(|glob| glob.starts_with('!'));
        let is_included = match included.as_slice() {
            [] => is_match("**"),
            globs => globs.iter().any(|glob| is_match(glob)),
        };
        is_included && !excluded.iter().any(|glob| is_match(&glob[1..]))
    }

    /// Whether `branch` holds for this name.
    pub(crate) fn is_on(&self, branch: &str, patterns: &mut Patterns) -> bool {
        let written = self.get(Key::Branch).unwrap_or_default();
        let pattern = written.trim_start_matches('!');
        patterns.matches(Mode::Name, pattern, branch).is_some() == (pattern == written)
    }

    /// The match of `unless` or `unless_asked` in one text.
    pub fn veto(&self, key: Key, text: &str, patterns: &mut Patterns) -> Option<Match> {
        let (pattern, text) = (self.get(key)?, head(text, TEXT_LIMIT));
        let length = patterns.find(pattern, text)?.len();
        Some(Match {
            key,
            pattern: pattern.into(),
            text: text.into(),
            is_partial: true,
            length,
        })
    }
}

impl Match {
    /// Quotes the pattern and what it matched. The text is searched again once redacted, because a
    /// match may hold too little of a secret for the redactor to know it.
    pub fn describe(&self, patterns: &mut Patterns) -> String {
        let Match {
            key, pattern, text, ..
        } = self;
        let clean = Redacted::head(text, TEXT_LIMIT);
        let span = if self.is_partial {
            patterns.find(pattern, clean.as_str())
        } else {
            Some(0..clean.as_str().len())
        };
        match span.and_then(|span| clean.as_str().get(span)) {
            Some(found) => format!("{key} `{pattern}` matched “{}”", cut(&one_line(found), 120)),
            None => format!("{key} `{pattern}` matched text that holds a secret"),
        }
    }

    /// The match with the text around it, redacted.
    pub fn excerpt(&self, chars: usize, patterns: &mut Patterns) -> String {
        let clean = Redacted::head(&self.text, TEXT_LIMIT);
        let clean = clean.as_str();
        let span = patterns
            .find(&self.pattern, clean)
            .filter(|_| self.is_partial);
        let start =
            clean.floor_char_boundary(span.map_or(0, |span| span.start).saturating_sub(chars / 3));
        format!(
            "{}{}",
            if start > 0 { "…" } else { "" },
            cut(&clean[start..], chars)
        )
    }
}

pub fn describe(matches: &[Match], patterns: &mut Patterns) -> String {
    let parts: Vec<String> = matches.iter().map(|each| each.describe(patterns)).collect();
    if parts.is_empty() {
        "the agent ended its turn".into()
    } else {
        parts.join(" and ")
    }
}
