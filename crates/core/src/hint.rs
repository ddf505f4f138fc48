//! The rules for the one line that Kibitzer says.

use crate::redact::{Redacted, secrets};
use crate::text::{cut, one_line};

pub const MAX_CHARS: usize = 200;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error("the hint is empty")]
    Empty,
    #[error("the hint has {0} characters, and the limit is {MAX_CHARS}")]
    TooLong(usize),
    #[error("the hint has more than one line")]
    SeveralLines,
    #[error("the hint holds something like a secret")]
    Secret,
    #[error("the hint addresses the agent with “{0}”; state what the note records instead")]
    Addresses(String),
    #[error("the hint gives an order with “{0}”; state what the note records instead")]
    Orders(String),
    #[error(
        "the hint comments on the decision to speak with “{0}”; state what the note records instead"
    )]
    Comments(String),
}

/// What any hint must satisfy, whoever wrote it.
pub fn check_form(hint: &str) -> Result<(), Fault> {
    let hint = hint.trim();
    match hint.chars().count() {
        _ if one_line(hint).is_empty() => Err(Fault::Empty),
        length if length > MAX_CHARS => Err(Fault::TooLong(length)),
        _ if hint.contains(['\n', '\r', '\u{2028}', '\u{2029}']) => Err(Fault::SeveralLines),
        _ if secrets(hint).next().is_some() => Err(Fault::Secret),
        _ => Ok(()),
    }
}

/// What a model's hint must satisfy: it reports, and neither directs nor deliberates.
pub fn check(hint: &str) -> Result<(), Fault> {
    check_form(hint)?;
    let prose = prose(hint);
    let unspaced = |parts: &'static str| parts.split('|').find(|part| prose.contains(part));
    let first_person = hint.split_whitespace().take(2).find(|word| *word == "I");
    if let Some(found) = phrase_in(&prose, SECOND_PERSON).or(unspaced(SECOND_PERSON_UNSPACED)) {
        return Err(Fault::Addresses(found.into()));
    }
    let comment = phrase_in(&prose, COMMENTS).or(first_person);
    if let Some(found) = comment.or_else(|| clauses(&prose).find_map(weighing)) {
        return Err(Fault::Comments(found.into()));
    }
    let request = phrase_in(&prose, REQUESTS).or(unspaced(REQUESTS_UNSPACED));
    match request.or_else(|| clauses(&prose).find_map(order)) {
        Some(found) => Err(Fault::Orders(found.into())),
        None => Ok(()),
    }
}

/// A note's own hint, made to fit.
pub fn fit(hint: &str) -> String {
    cut(&one_line(Redacted::carefully(hint).as_str()), MAX_CHARS)
}

/// Stands in for a missing hint. The marks show that these are the note's words, which may be an
/// order.
pub fn quote(passage: &str) -> String {
    format!(
        "“{}”",
        cut(&one_line(Redacted::new(passage).as_str()), MAX_CHARS - 2)
    )
}

const SECOND_PERSON: &str = "you|your|yours|yourself|you're|you'll|you've|you'd|the agent should|the agent must|\
    the agent needs to|dein|deine|du musst|du solltest|vous|votre|usted|debes|você|ты|вы|вам";
const SECOND_PERSON_UNSPACED: &str = "你|您|あなた|당신";
const COMMENTS: &str = "i think|i found|i see|i'm|i'll|this note might|this note may|this memory is|\
    this note applies|no stored note|looks relevant|seems relevant|relevant here|\
    relevant to the current|relevant to the task|relevant to this task|worth mentioning|\
    worth noting|worth surfacing";
/// Phrases that are comments when they are said of a note, or of next to nothing.
const WEIGHINGS: &str = "nothing relevant|no relevant|not relevant|is relevant|be relevant|\
    relevant to|nothing to add|no hint|no nudge|nudging|nudge";
const NOTES: &str = "note|notes|candidate|candidates|stored memory|memories|the agent";
/// Words that give a weighing no subject of its own.
const EMPTY_WORDS: &str = "this|that|it|there|is|was|may|might|could|found|here|now|so|far|to|a|\
    needed|necessary|say|report|add|in|memory|about|for";
const REQUESTS: &str = "please|we should|best to|let's|bitte|veuillez|por favor|пожалуйста";
const REQUESTS_UNSPACED: &str = "ください|しなさい|ましょう|べきです|세요|십시오|해라|请勿|请先|请使用|请不要|务必|切勿|不要使用|不要运行|不要直接";
/// Words that start an order whatever follows.
const COMMANDS: &str = "do|don't|avoid|ensure|remember|consider|prefer|beware|be|verify|follow|see|apply|never|always|\
    must|should|refrain|execute|double-check|nutze|verwende|vermeide|utilisez|évitez|usa|utiliza|evita|используй|\
    используйте";
/// Verbs that are nouns only in phrases such as "Use of the cache".
const VERBS: &str = "use|run|re-run|rerun|make|stop|try|keep|wait|add|remove|put|revert|delete|replace|install|look|ask|\
    skip|disable|enable|restart|take|leave|move|confirm|regenerate|rebuild|get|give|tell|create|pin|wrap|kill|clear|\
    stick|upgrade|check|switch";
/// Verbs that start a noun phrase at least as often, as in "Test fixtures" or "Read replicas".
const VERBS_OR_NOUNS: &str = "set|call|read|update|note|pass|write|edit|change|rebase|commit|push|test|start|open|fix|\
    review|go|import|build|deploy|watch|hold";
/// Words which show that the one before them was a verb.
const OBJECTS: &str = "the|a|an|it|that|sure|this|off|out|all|only|first|_";
/// Words which show that the one or two before them were the subject.
const PREDICATES: &str = "is|are|was|were|has|have|had|fails|fail|failed|takes|needs|need|requires|require|runs|\
    must|can|cannot|breaks|broke|does|did|live|lives|come|comes|hang|hangs";
/// After "never" or "always" these start a description, as do participles and forms in -s.
const NO_ORDERS: &str = "by|in|on|at|from|to|with|without|via|for|as|before|after|through|under|\
    over|the|a|an|more|less|true|false|null|empty|written|sent|built|kept|shown|given|taken|made|\
    done|seen|been|held|thrown|has|was";
const CONNECTIVES: &str = "so|then|and|but|just|first|instead|also|now";

/// Lower case, with code spans and quotations as one neutral word each.
fn prose(hint: &str) -> String {
    let hint = hint.to_lowercase().replace('’', "'");
    let parts = hint.split(['`', '"', '“', '”']).enumerate();
    parts
        .map(|(place, part)| if place % 2 == 0 { part } else { " _ " })
        .collect()
}

fn words(prose: &str) -> impl Iterator<Item = &str> {
    prose
        .split_whitespace()
        .map(|word| word.trim_matches(|c: char| !c.is_alphanumeric() && c != '_'))
}

fn clauses(prose: &str) -> impl Iterator<Item = &str> {
    let parts = prose
        .split([';', '—', '!'])
        .flat_map(|part| part.split(". "))
        .flat_map(|part| part.split(": "));
    parts
        .flat_map(|part| part.split(", "))
        .flat_map(|part| part.split(" - "))
}

fn among(list: &str, word: &str) -> bool {
    list.split('|').any(|each| each == word)
}

/// The first of `phrases` that `prose` has as whole words.
fn phrase_in(prose: &str, phrases: &'static str) -> Option<&'static str> {
    let padded = format!(" {} ", words(prose).collect::<Vec<_>>().join(" "));
    phrases
        .split('|')
        .find(|phrase| padded.contains(&format!(" {phrase} ")))
}

/// The phrase by which a clause weighs a note, where a report would be about something else.
fn weighing(clause: &str) -> Option<&'static str> {
    let phrase = phrase_in(clause, WEIGHINGS)?;
    let is_empty = |word| among(EMPTY_WORDS, word) || phrase.split(' ').any(|own| own == word);
    (phrase_in(clause, NOTES).is_some() || words(clause).all(is_empty)).then_some(phrase)
}

/// Whether a word cannot be a verb's bare form, which an order needs.
fn describes(word: &str) -> bool {
    let ends = |endings: &[&str]| endings.iter().any(|ending| word.ends_with(ending));
    among(NO_ORDERS, word)
        || (ends(&["ed"]) && !ends(&["eed", "embed"]) && word != "shed")
        || (ends(&["s"]) && !ends(&["ss", "us", "as"]))
}

/// The word that makes a clause an order.
fn order(clause: &str) -> Option<&str> {
    let continues = words(clause)
        .next()
        .is_some_and(|word| among("and|but", word));
    let words: Vec<&str> = words(clause)
        .skip_while(|word| among(CONNECTIVES, word))
        .take(4)
        .collect();
    let (&first, rest) = words.split_first()?;
    // The subject stands in an earlier clause: "Rows come in file order, never sorted by id".
    if (among("never|always", first) && rest.first().is_some_and(|word| describes(word)))
        || (among("must|should", first) && continues)
    {
        return None;
    }
    let next_is = |list: &str| rest.first().is_some_and(|word| among(list, word));
    let has_object = next_is(OBJECTS)
        || rest
            .get(1)
            .is_some_and(|word| among("before|first|instead", word));
    let is_no_verb = rest.is_empty()
        || next_is("of|by|and|or")
        || (!has_object && rest.iter().any(|word| among(PREDICATES, word)));
    let is_order = among(COMMANDS, first)
        || (among(VERBS, first) && !is_no_verb)
        || (among(VERBS_OR_NOUNS, first) && has_object);
    is_order.then_some(first)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reports_pass() {
        for hint in [
            "A rebase during `make gen` left half-written stubs; waiting for it to finish avoided that.",
            "Migrations must run before the deploy, and `do not edit` marks generated files.",
            "Use of the shared cache fails under parallel tests.",
            "Test databases are shared between workers.",
            "Commit messages follow one format, and read replicas lag by up to 30 seconds.",
            "Running sed -i on macOS needs an empty suffix.",
            "The job has three steps: build, check and upload.",
            "不要なログは本番で削除される。",
            "Rows keep their file order, never re-sorted by id.",
            "The export is local, always fails on CI, and never written to the bucket.",
            "Tokens are read from the vault, never from the environment.",
            "The schema is generated, and must match the migrations.",
            "A search of the old wiki finds nothing relevant, since it was archived in May.",
            "Nothing relevant is logged at the info level.",
            "The timeout is not relevant to the batch queue, which has its own.",
            "Nudge emails go out at 09:00 UTC.",
            "Disk I/O doubles when the flag is on.",
            "The server answers \"you are rate limited\" after 10 calls.",
            "本番の索引は開発環境からも書き換えられる。",
        ] {
            assert_eq!(check(hint), Ok(()), "{hint}");
        }
    }

    #[test]
    fn each_fault_is_named() {
        let cases = [
            (" \u{7}", Fault::Empty),
            (&"é".repeat(201), Fault::TooLong(201)),
            ("Never embed the key.", Fault::Orders("never".into())),
            (
                "The list is shared; always pass the id.",
                Fault::Orders("always".into()),
            ),
            (
                "This may be relevant.",
                Fault::Comments("be relevant".into()),
            ),
            (
                "The cache note is not relevant.",
                Fault::Comments("not relevant".into()),
            ),
            ("One.\nTwo.", Fault::SeveralLines),
            ("The login is DB_PASSWORD=hunter2.", Fault::Secret),
            (
                "Your build needs the generator.",
                Fault::Addresses("your".into()),
            ),
            ("Use pnpm here.", Fault::Orders("use".into())),
            ("Don’t rebase now.", Fault::Orders("don't".into())),
            (
                "The cache is shared; run the tests one by one.",
                Fault::Orders("run".into()),
            ),
            (
                "The cache is shared, so avoid parallel runs.",
                Fault::Orders("avoid".into()),
            ),
            (
                "Before deploying, run the migrations.",
                Fault::Orders("run".into()),
            ),
            ("In this repo, use pnpm.", Fault::Orders("use".into())),
            ("Use pnpm, npm is broken.", Fault::Orders("use".into())),
            ("Hold off on the rebase.", Fault::Orders("hold".into())),
            ("Must run migrations first.", Fault::Orders("must".into())),
            (
                "Nothing relevant was found.",
                Fault::Comments("nothing relevant".into()),
            ),
            ("Make sure tests are green.", Fault::Orders("make".into())),
            (
                "先に移行を実行してください。",
                Fault::Orders("ください".into()),
            ),
            (
                "This note is relevant to the current task.",
                Fault::Comments("relevant to the current".into()),
            ),
            (
                "I think the cache is shared.",
                Fault::Comments("i think".into()),
            ),
        ];
        for (hint, fault) in cases {
            assert_eq!(check(hint), Err(fault), "{hint}");
        }
    }

    #[test]
    fn a_quotation_is_marked_and_fits() {
        assert_eq!(quote("Never\nrebase"), "“Never rebase”");
        assert_eq!(quote(&"a".repeat(500)).chars().count(), MAX_CHARS);
    }
}
