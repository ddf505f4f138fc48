//! What a note says. This is the one reader of notes, and it takes whatever it can from a damaged
//! one.

use std::path::Path;

use anyhow::Result;
use jiff::tz::TimeZone;
use kibitzer_base::files;
use kibitzer_core::rule::{MAX_RULES, MAX_TRIGGERS, listed};
use kibitzer_core::text::scalar;
use kibitzer_core::trigger::prefilter::Filter;
use kibitzer_core::{Hold, Millis, Redacted, Rule, Trigger, cut, examples, hint, one_line};
use serde_json::{Map, Value};

use crate::{front_matter, prose};

pub const MAX_BYTES: u64 = 4 << 20;

#[derive(Debug, Clone, Default)]
pub struct Note {
    /// The header's, or else a title, a heading or the first sentence. Redacted.
    pub description: String,
    pub aliases: Vec<String>,
    pub hint: Option<String>,
    pub hold: Hold,
    /// Its body goes with its own hint.
    pub whole: bool,
    /// The triggers that work, each with its filters.
    pub triggers: Vec<(Trigger, Vec<Filter>)>,
    /// The named rules that work.
    pub rules: Vec<Rule>,
    /// It has `triggers: []`: someone has decided that it needs none.
    pub background_only: bool,
    /// Who wrote it: `user`, `agent` or `learned`.
    pub source: Option<String>,
    pub expires: Option<Millis>,
    pub superseded: bool,
    pub read_only: bool,
    pub body: String,
    /// The whole header, by lower-case key.
    pub header: Map<String, Value>,
    pub bad_triggers: Vec<String>,
    /// What else had to be ignored.
    pub problems: Vec<String>,
}

/// The heading under which a learned note lists what it rests on.
pub const EVIDENCE: &str = "## Evidence\n\n";

/// A note's text, whatever its encoding.
pub fn read_text(file: &Path) -> Result<String> {
    files::read_text(file, MAX_BYTES)
}

/// Names one version of a note's text. Overlays, trust and the inbox are keyed by it.
pub fn hash(text: &str) -> String {
    files::digest(text, 32)
}

impl Note {
    pub fn parse(text: &str) -> Self {
        let mut note = Self::without_triggers(text);
        if let Some(triggers) = note.header.get("triggers").cloned() {
            note.read_triggers(triggers);
        }
        let own: Vec<Trigger> = note
            .triggers
            .iter()
            .map(|(trigger, _)| trigger.clone())
            .collect();
        if let Some(Err(cause)) = note
            .header
            .get("examples")
            .map(|given| examples::check(&own, given))
        {
            note.bad_triggers.push(cause);
            note.triggers.clear();
        }
        if let Some(rules) = note.header.get("rules").cloned() {
            note.read_rules(listed(&rules));
        }
        note
    }

    /// The triggers of all its rules.
    pub fn all_triggers(&self) -> impl Iterator<Item = &Trigger> {
        let named = self.rules.iter().flat_map(|rule| &rule.triggers);
        self.triggers
            .iter()
            .map(|(trigger, _)| trigger)
            .chain(named)
    }

    /// Whether an agent or a backend wrote it.
    pub fn is_models(&self) -> bool {
        matches!(self.source.as_deref(), Some("agent" | "learned"))
    }

    pub(super) fn read_rules(&mut self, written: &[Value]) {
        // Other tools use this key for lists of sentences.
        if !written
            .iter()
            .any(|rule| rule.get("triggers").is_some() || rule.get("hint").is_some())
        {
            return;
        }
        if written.len() > MAX_RULES {
            self.bad_triggers
                .push(format!("only the first {MAX_RULES} rules are used"));
        }
        for (number, item) in (1..).zip(written.iter().take(MAX_RULES)) {
            let name = scalar(&item["name"])
                .map_or(number.to_string(), |name| format!("`{}`", cut(&name, 80)));
            match examples::sound_rule(item) {
                Ok(rule) if self.rules.iter().any(|other| other.name == rule.name) => {
                    self.bad_triggers.push(format!(
                        "rule {name}: another rule has that name; give each its own"
                    ))
                }
                Ok(rule) => self.rules.push(rule),
                Err(cause) => self.bad_triggers.push(format!("rule {name}: {cause}")),
            }
        }
    }

    /// Much quicker, for callers that want only its words.
    pub fn without_triggers(text: &str) -> Self {
        let (header, body) = front_matter::read(text);
        let mut note = Self {
            body: body.into(),
            header: header.values,
            problems: header.problems,
            ..Self::default()
        };
        note.hint = note.text("hint");
        note.source = note.text("source");
        match note
            .header
            .get("hold")
            .cloned()
            .unwrap_or_default()
            .try_into()
        {
            Ok(hold) => note.hold = hold,
            Err(cause) => note.bad_triggers.push(cause),
        }
        note.whole = note.flag("whole");
        note.read_only = note.flag("read_only");
        note.aliases = match note.header.get("aliases") {
            Some(Value::Array(items)) => items.iter().filter_map(scalar).collect(),
            _ => note
                .text("aliases")
                .iter()
                .flat_map(|list| list.split(','))
                .map(one_line)
                .collect(),
        };
        note.superseded = [
            "superseded_by",
            "superseded-by",
            "superceded_by",
            "superceded-by",
        ]
        .iter()
        .any(|key| note.header.get(*key).is_some_and(is_set))
            || note
                .text("status")
                .is_some_and(|status| prose::is_retired(&status))
            || prose::says_superseded(body);
        note.read_expiry();
        let description = note.text("description").or_else(|| note.text("title"));
        let description = description
            .or_else(|| prose::first_heading(body))
            .or_else(|| prose::best_sentence(body, ""));
        note.description = cut(
            &one_line(Redacted::new(&description.unwrap_or_default()).as_str()),
            400,
        );
        note
    }

    /// What `whole` carries: the body, without the evidence that learning keeps at its end.
    pub fn carried(&self) -> &str {
        let is_learned = self.source.as_deref() == Some("learned");
        match self.body.rsplit_once(EVIDENCE) {
            Some((body, _)) if is_learned => body.trim(),
            _ => self.body.trim(),
        }
    }

    /// What a trigger says: the note's hint, or else a quotation.
    pub fn spoken(&self) -> String {
        if let Some(hint) = &self.hint {
            return hint::fit(hint);
        }
        let sentence = || {
            let about = self.header.get("triggers")?.to_string();
            prose::best_sentence(Redacted::new(&self.body).as_str(), &about)
        };
        hint::quote(
            &self
                .text("description")
                .or_else(sentence)
                .unwrap_or_else(|| self.description.clone()),
        )
    }

    /// Passages that only a quotation of this note would hold. A bare description is not one: it
    /// may well be the very error message that the note is about.
    pub fn passages(&self) -> Vec<String> {
        let opening: String = one_line(Redacted::head(&self.body, 2000).as_str())
            .chars()
            .take(300)
            .collect();
        let hint = self
            .hint
            .as_ref()
            .map(|_| self.spoken())
            .filter(|hint| hint.len() >= 30);
        let labelled = self
            .text("description")
            .map(|_| format!("description: {}", self.description));
        [
            hint,
            labelled,
            Some(opening).filter(|opening| opening.len() >= 80),
        ]
        .into_iter()
        .flatten()
        .collect()
    }

    fn text(&self, key: &str) -> Option<String> {
        self.header
            .get(key)
            .and_then(scalar)
            .filter(|text| !one_line(text).is_empty())
    }

    fn flag(&mut self, key: &str) -> bool {
        match self
            .text(key)
            .unwrap_or_default()
            .trim()
            .to_lowercase()
            .as_str()
        {
            "true" | "yes" | "on" | "1" => return true,
            "" | "false" | "no" | "off" | "0" => {}
            other => self.problems.push(format!(
                "`{key}` must be true or false, not `{}`",
                cut(other, 40)
            )),
        }
        false
    }

    /// A date holds through the end of that day, in UTC.
    fn read_expiry(&mut self) {
        let Some(text) = self
            .text("expires")
            .filter(|text| !text.eq_ignore_ascii_case("never"))
        else {
            return;
        };
        let text = text.trim().replace('/', "-");
        let civil = || {
            let time: jiff::civil::DateTime = text.parse().ok()?;
            let time = if text.contains(':') {
                time
            } else {
                time.tomorrow().ok()?
            };
            TimeZone::UTC.to_timestamp(time).ok()
        };
        self.expires = text
            .parse::<jiff::Timestamp>()
            .ok()
            .or_else(civil)
            .map(jiff::Timestamp::as_millisecond);
        if self.expires.is_none() {
            self.problems.push(format!(
                "`expires` must be a date such as 2030-01-31, not `{}`",
                cut(&text, 40)
            ));
        }
    }

    pub(super) fn read_triggers(&mut self, triggers: Value) {
        let items = match triggers {
            Value::Null => return,
            Value::Array(items) => items,
            single => vec![single],
        };
        self.background_only = items.is_empty();
        if items.len() > MAX_TRIGGERS {
            self.bad_triggers
                .push(format!("only the first {MAX_TRIGGERS} triggers are used"));
        }
        for (place, item) in items.iter().take(MAX_TRIGGERS).enumerate() {
            match Trigger::parse(item) {
                Ok(trigger) => self.triggers.push(trigger),
                Err(cause) => self
                    .bad_triggers
                    .push(format!("trigger {}: {cause}", place + 1)),
            }
        }
    }
}

fn is_set(value: &Value) -> bool {
    !(value.is_null()
        || *value == false
        || value
            .as_str()
            .is_some_and(|text| ["", "-", "none", "n/a"].contains(&text.to_lowercase().as_str()))
        || value.as_array().is_some_and(Vec::is_empty))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bad_trigger_is_reported_with_its_key_and_the_rest_works() {
        let note = Note::parse(
            "---\ntriggers:\n- command: '('\n- output: 502\n- comand: x\n- prompt: \"\\bok\"\n---\n",
        );
        let kept: Vec<Value> = note
            .triggers
            .iter()
            .map(|(trigger, _)| serde_json::to_value(trigger).unwrap())
            .collect();
        assert_eq!(
            kept,
            [
                serde_json::json!({"output": "502"}),
                serde_json::json!({"prompt": "\\bok"})
            ]
        );
        assert_eq!(
            note.bad_triggers[0],
            "trigger 1: `command`: unclosed group at character 1"
        );
        assert!(note.bad_triggers[1].starts_with("trigger 3: `comand` is not a trigger key"));
    }

    #[test]
    fn without_a_hint_the_description_or_a_sentence_is_quoted() {
        assert_eq!(
            Note::parse("---\nhint: It fails.\ndescription: D\n---\n").spoken(),
            "It fails."
        );
        assert_eq!(
            Note::parse("---\ndescription: Never rebase\n---\nBody.").spoken(),
            "“Never rebase”"
        );
        let untitled = Note::parse(
            "---\ntriggers: [{command: rebase}]\n---\n# Git\nHello. A rebase breaks it.",
        );
        assert_eq!(
            (untitled.spoken().as_str(), untitled.description.as_str()),
            ("“A rebase breaks it.”", "Git")
        );
    }

    #[test]
    fn a_date_expires_at_the_end_of_its_day() {
        let expires = |text: &str| Note::parse(&format!("---\nexpires: {text}\n---\n")).expires;
        assert_eq!(expires("1970-01-01"), Some(86_400_000));
        assert_eq!(expires("1970-01-01T02:00:00+01:00"), Some(3_600_000));
        assert_eq!(
            Note::parse("---\nexpires: 01/02/2030\n---\n")
                .problems
                .len(),
            1
        );
    }
}
