//! Finds how close a note's triggers came to firing.

use kibitzer_core::step::Step;
use kibitzer_core::trigger::{Key, Role, Surface, describe};
use kibitzer_core::{Cursor, Patterns, Recorded, Trigger, cut, one_line};

pub const ABOUT_MEMORY: &str = "reading, saving or quoting a note never fires a trigger";
const QUOTED_CHARS: usize = 100;
/// Shorter words in a pattern occur in too many texts to show anything.
const MIN_WORD: usize = 3;

/// Later ones are closer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Closeness {
    /// The session has no event of the kind that the trigger watches.
    NoSuchEvent,
    Far,
    /// The pattern matches an event of another kind.
    Elsewhere,
    /// An event of the right kind has some of the pattern's words; this many.
    Words(usize),
    /// One of `path` and `content` matched.
    Half,
    Whole,
}

#[derive(Debug)]
pub struct Miss {
    pub closeness: Closeness,
    pub cursor: Option<Cursor>,
    pub text: String,
}

/// An event, with what every trigger needs of it worked out once.
pub struct Seen<'a> {
    recorded: &'a Recorded,
    text: String,
    lower: String,
    steps: Vec<Step>,
}

impl<'a> Seen<'a> {
    pub fn new(recorded: &'a Recorded) -> Self {
        let text = recorded.event.text();
        Self {
            recorded,
            steps: Step::all(&recorded.event, &Default::default(), &Default::default()),
            lower: text.to_lowercase(),
            text,
        }
    }

    pub fn bytes(&self) -> usize {
        self.text.len()
    }

    fn miss(&self, closeness: Closeness, text: String) -> Miss {
        Miss {
            closeness,
            cursor: Some(self.recorded.cursor),
            text,
        }
    }
}

/// The first of the closest misses. `None` without triggers.
pub fn nearest(triggers: &[Trigger], events: &[Seen], patterns: &mut Patterns) -> Option<Miss> {
    triggers
        .iter()
        .rev()
        .filter_map(|trigger| of_trigger(trigger, events, patterns))
        .max_by_key(|miss| miss.closeness)
}

fn of_trigger(trigger: &Trigger, events: &[Seen], patterns: &mut Patterns) -> Option<Miss> {
    let (key, pattern) = trigger.main_condition()?;
    let surface = key.surface()?;
    let kind = surface.noun();
    let (watched, others): (Vec<&Seen>, Vec<&Seen>) = events.iter().partition(|seen| {
        seen.steps
            .iter()
            .any(|step| Surface::of(&step.deed) == surface)
    });
    let found = whole(trigger, &watched, patterns)
        .or_else(|| half(trigger, &watched, patterns))
        .or_else(|| by_words(key, pattern, &watched))
        .or_else(|| {
            let seen = others.iter().find(|seen| patterns.find(pattern, &seen.text).is_some())?;
            let (cursor, other) = (seen.recorded.cursor, Surface::of(&seen.steps.first()?.deed).noun());
            let text =
                format!("{key} `{pattern}` fits the {other} at event {cursor}, but `{key}` sees only the {kind}");
            Some(seen.miss(Closeness::Elsewhere, text))
        });
    Some(found.unwrap_or_else(|| match watched.len() {
        0 => Miss {
            closeness: Closeness::NoSuchEvent,
            cursor: None,
            text: format!("there was no {kind} for {key} `{pattern}` to match"),
        },
        _ => Miss {
            closeness: Closeness::Far,
            cursor: None,
            text: format!("no {kind} matched {key} `{pattern}`"),
        },
    }))
}

/// A match in the work itself tells more than one in a call about notes.
fn whole(trigger: &Trigger, watched: &[&Seen], patterns: &mut Patterns) -> Option<Miss> {
    let (work, memory): (Vec<&Seen>, Vec<&Seen>) =
        watched.iter().partition(|seen| !seen.recorded.about_memory);
    work.into_iter().chain(memory).find_map(|seen| {
        let matched = describe(
            &seen
                .steps
                .iter()
                .find_map(|step| trigger.find_in(&step.deed, "", patterns))?,
            patterns,
        );
        Some(seen.miss(
            Closeness::Whole,
            format!("{matched} at event {}", seen.recorded.cursor),
        ))
    })
}

/// A match of one key that names the step, which the others then undo.
fn half(trigger: &Trigger, watched: &[&Seen], patterns: &mut Patterns) -> Option<Miss> {
    let own: Vec<Key> = trigger
        .keys()
        .filter(|key| key.role() != Role::Context && *key != Key::Of)
        .collect();
    own.iter()
        .filter(|key| key.surface().is_some() && own.len() > 1)
        .find_map(|&key| {
            let miss = whole(&Trigger::of(key, trigger.get(key)?), watched, patterns)?;
            let named = |other: &Key| {
                format!("{other} `{}`", trigger.texts(*other).join("`, `")).replace(" ``", "")
            };
            let others: Vec<String> = own
                .iter()
                .filter(|other| **other != key)
                .map(named)
                .collect();
            let verb = if own.iter().all(|key| key.is_raw()) {
                "did not"
            } else {
                "did not hold"
            };
            let text = format!("{}, but {} {verb}", miss.text, others.join(" or "));
            Some(Miss {
                closeness: Closeness::Half,
                text,
                ..miss
            })
        })
}

fn by_words(key: Key, pattern: &str, watched: &[&Seen]) -> Option<Miss> {
    let words = words(pattern);
    let shared = |seen: &Seen| {
        words
            .iter()
            .filter(|word| seen.lower.contains(*word))
            .count()
    };
    let (count, seen) = watched
        .iter()
        .rev()
        .map(|seen| (shared(seen), seen))
        .max_by_key(|(count, _)| *count)?;
    let line = seen.text.lines().rev().max_by_key(|line| {
        let line = line.to_lowercase();
        words.iter().filter(|word| line.contains(*word)).count()
    });
    let (cursor, quote) = (seen.recorded.cursor, cut(&one_line(line?), QUOTED_CHARS));
    let text = format!("the closest to {key} `{pattern}` was “{quote}” at event {cursor}");
    (count > 0).then(|| seen.miss(Closeness::Words(count), text))
}

/// The plain words in a pattern, without its escapes and classes.
fn words(pattern: &str) -> Vec<String> {
    let (mut plain, mut in_class, mut chars) = (String::new(), false, pattern.chars());
    while let Some(c) = chars.next() {
        match c {
            '\\' => drop(chars.next()),
            '[' | ']' => in_class = c == '[',
            _ => {}
        }
        plain.push(if c.is_alphanumeric() && !in_class {
            c
        } else {
            ' '
        });
    }
    let mut words: Vec<String> = plain
        .split_whitespace()
        .filter(|word| word.len() >= MIN_WORD)
        .map(str::to_lowercase)
        .collect();
    words.sort();
    words.dedup();
    words
}

#[cfg(test)]
mod tests {
    #[test]
    fn escapes_and_classes_are_no_words() {
        assert_eq!(
            super::words(r"\bGit\s+push[a-zA-Z0-9]*\s(-f|--force)"),
            ["force", "git", "push"]
        );
    }
}
