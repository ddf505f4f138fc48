//! Finds the line of a note's header that a message is about.

use kibitzer_core::rule::listed;
use kibitzer_core::text::scalar;
use kibitzer_notes::Note;

/// The lines of one YAML value, each with its number.
#[derive(Clone)]
pub struct Block {
    /// Where the value starts.
    pub line: usize,
    lines: Vec<(usize, String)>,
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

fn is_item(line: &str) -> bool {
    line.trim_start().starts_with("- ") || line.trim() == "-"
}

impl Block {
    pub fn of(text: &str) -> Self {
        let lines = (1..).zip(text.lines().map(str::to_owned));
        let is_content = |line: &str| !line.trim().is_empty() && !line.trim().starts_with('#');
        Self {
            line: 1,
            lines: lines.filter(|(_, line)| is_content(line)).collect(),
        }
    }

    /// The places of the lines at the block's own depth.
    fn children(&self) -> impl Iterator<Item = (usize, &str)> {
        let depth = self.lines.first().map(|(_, line)| indent(line));
        let lines = self.lines.iter().map(|(_, line)| line.as_str()).enumerate();
        lines.filter(move |(_, line)| Some(indent(line)) == depth)
    }

    pub fn key(&self, key: &str) -> Option<Self> {
        let is_it = |line: &str| line.split_once(':').is_some_and(|it| it.0.trim() == key);
        let (at, first) = self.children().find(|(_, line)| is_it(line))?;
        let is_inside = |line: &str| indent(line) + usize::from(is_item(line)) > indent(first);
        let rest = self.lines[at + 1..].iter();
        Some(Self {
            line: self.lines[at].0,
            lines: rest.take_while(|it| is_inside(&it.1)).cloned().collect(),
        })
    }

    /// An item of the list under `key`. Of a list that is written on one line, that line.
    pub fn item(&self, key: &str, index: usize) -> Self {
        let Some(list) = self.key(key) else {
            return self.clone();
        };
        let Some((at, first)) = list.children().filter(|it| is_item(it.1)).nth(index) else {
            return list.clone();
        };
        let line = list.lines[at].0;
        let rest = list.lines[at + 1..].iter();
        let rest = rest.take_while(|it| indent(&it.1) > indent(first)).cloned();
        let lines = [(line, first.replacen('-', " ", 1))]
            .into_iter()
            .chain(rest);
        Self {
            line,
            lines: lines.collect(),
        }
    }

    /// The rule of this name, or the whole note for its own rule.
    pub fn rule(&self, note: &Note, name: &str) -> Self {
        let rules = note.header.get("rules").map_or(&[][..], listed);
        let is_it = |rule: &serde_json::Value| scalar(&rule["name"]).is_some_and(|it| it == name);
        let index = rules.iter().position(is_it);
        index.map_or_else(|| self.clone(), |index| self.item("rules", index))
    }

    /// Goes as far as the message's own heading leads, as in "rule `x`: trigger 2: `run`: …".
    pub fn line_of(&self, note: &Note, message: &str) -> usize {
        let mut block = self.clone();
        let mut rest = message;
        let number = |text: &str| text.split([':', ' ']).next()?.parse::<usize>().ok();
        if let Some((rule, after)) = rest
            .strip_prefix("rule ")
            .and_then(|it| it.split_once(": "))
        {
            block = match number(rule) {
                Some(number) => self.item("rules", number.saturating_sub(1)),
                None => self.rule(note, rule.trim_matches('`')),
            };
            rest = after;
        }
        if let Some(number) = rest.strip_prefix("trigger ").and_then(number) {
            block = block.item("triggers", number.saturating_sub(1));
        }
        let mut keys = rest.split('`').skip(1).step_by(2);
        let named = keys.find_map(|key| block.key(key));
        let examples = || block.key("examples").filter(|_| rest.contains("example"));
        examples().or(named).map_or(block.line, |key| key.line)
    }
}
