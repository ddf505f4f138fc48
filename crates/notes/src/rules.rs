//! The cards of a note's rules.

use kibitzer_core::rule::WHOLE_CHARS;
use kibitzer_core::trigger::prefilter::Filter;
use kibitzer_core::{Card, Redacted, Rule, cut, hint};

use crate::{Note, instructions};

/// A filter, with the place of its rule: 0 for the note's own, and from 1 for the named ones.
pub type Filed = (usize, Filter);

/// Completes the note's own card, and gives one for each named rule, with the filters of all.
/// `instructions` is the file's text, if it is an instruction file.
pub(crate) fn cards(
    own: &mut Card,
    note: &Note,
    instructions: Option<&str>,
) -> (Vec<Card>, Vec<Filed>) {
    let body =
        |is_whole: bool| is_whole.then(|| cut(Redacted::new(note.carried()).as_str(), WHOLE_CHARS));
    own.triggers = note
        .triggers
        .iter()
        .map(|(trigger, _)| trigger.clone())
        .collect();
    own.body = body(note.whole);
    own.is_models = note.is_models() || note.header.contains_key("hint_source");
    own.is_untried = own.is_models;
    if instructions.is_some() {
        own.instruction = Some(own.path.clone());
    }
    let card = |rule: &Rule| {
        let said = || hint::quote(rule.quote.as_deref().unwrap_or(&note.description));
        let line = rule
            .quote
            .as_deref()
            .zip(instructions)
            .and_then(|(quote, text)| instructions::line_of(text, quote));
        let is_models = rule
            .source
            .as_deref()
            .map_or(note.is_models(), |source| source != "user");
        Card {
            id: format!("{}#{}", own.id, rule.name),
            hint: rule.hint.as_deref().map_or_else(said, hint::fit),
            hold: rule.hold,
            triggers: rule.triggers.clone(),
            passages: Vec::new(),
            quote: rule
                .quote
                .as_deref()
                .map(|quote| Redacted::new(quote).into()),
            body: body(rule.whole),
            instruction: line.map(|line| format!("{} line {line}", own.path)),
            is_models,
            is_untried: is_models,
            ..own.clone()
        }
    };
    let mut filed: Vec<Filed> = note
        .triggers
        .iter()
        .flat_map(|(_, filters)| filters)
        .map(|filter| (0, filter.clone()))
        .collect();
    for (place, rule) in (1..).zip(&note.rules) {
        filed.extend(rule.filters.iter().map(|filter| (place, filter.clone())));
    }
    (note.rules.iter().map(card).collect(), filed)
}
