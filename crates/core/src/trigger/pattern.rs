//! Parsing and running one regular expression.

use std::collections::HashMap;
use std::ops::Range;

use regex_automata::meta;
use regex_syntax::ast;
use regex_syntax::hir::translate::TranslatorBuilder;
use regex_syntax::hir::{Class, Hir, HirKind, Look};

const MAX_CHARS: usize = 4000;
const MAX_NESTING: u32 = 50;
/// Roughly the number of automaton states. `\w{0,200}` just fits.
const MAX_WEIGHT: usize = 200_000;
/// Above what any pattern within `MAX_WEIGHT` needs.
const MAX_COMPILED_BYTES: usize = 64 << 20;
const MAX_CACHED: usize = 4096;
const SHORT_BYTES: usize = 400;

/// Checks a pattern without compiling it. Letters in the result may keep their case.
pub(super) fn parse(pattern: &str) -> Result<Hir, String> {
    if pattern.trim().is_empty() {
        return Err("the pattern is empty".into());
    }
    if pattern.chars().count() > MAX_CHARS {
        return Err(format!("the pattern is longer than {MAX_CHARS} characters"));
    }
    let ast = ast::parse::ParserBuilder::new()
        .nest_limit(MAX_NESTING)
        .build()
        .parse(pattern);
    let ast = ast.map_err(|error| {
        format!(
            "{} at character {}",
            error.kind(),
            error.span().start.column
        )
    })?;
    // Ignoring case turns each letter into a class, which makes indexing several times slower. The
    // prefilter folds ASCII letters itself, so only other letters, and arithmetic on classes, need
    // it done here.
    let needs_cases = !is_ascii(pattern) || ast::visit(&ast, RefuseSetOperations).is_err();
    let hir = TranslatorBuilder::new()
        .case_insensitive(needs_cases)
        .build()
        .translate(pattern, &ast);
    let hir = hir.map_err(|error| error.kind().to_string())?;
    if weight(&hir) > MAX_WEIGHT {
        return Err(
            "the pattern is too large once compiled; use `*` or smaller counts in `{…}`".into(),
        );
    }
    Ok(hir)
}

/// Whether the pattern names ASCII characters only.
fn is_ascii(pattern: &str) -> bool {
    pattern.is_ascii()
        && !pattern
            .as_bytes()
            .windows(2)
            .any(|pair| pair[0] == b'\\' && b"xuUpP".contains(&pair[1]))
}

struct RefuseSetOperations;

impl ast::Visitor for RefuseSetOperations {
    type Output = ();
    type Err = ();

    fn finish(self) -> Result<(), ()> {
        Ok(())
    }

    fn visit_class_set_binary_op_pre(&mut self, _: &ast::ClassSetBinaryOp) -> Result<(), ()> {
        Err(())
    }
}

fn weight(hir: &Hir) -> usize {
    match hir.kind() {
        HirKind::Empty | HirKind::Look(_) | HirKind::Class(Class::Bytes(_)) => 1,
        HirKind::Literal(literal) => literal.0.len(),
        HirKind::Class(Class::Unicode(class)) => {
            class.ranges().len() + if class.is_ascii() { 0 } else { 16 }
        }
        HirKind::Capture(capture) => weight(&capture.sub),
        HirKind::Repetition(each) => {
            weight(&each.sub).saturating_mul(each.max.unwrap_or(each.min).max(1) as usize)
        }
        HirKind::Concat(parts) | HirKind::Alternation(parts) => {
            parts.iter().map(weight).fold(0, usize::saturating_add)
        }
    }
}

/// How a pattern is held against a text.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Mode {
    /// Anywhere in it, in any case.
    Search,
    /// All of it, in any case.
    Name,
    /// All of it.
    Word,
    /// Its first words.
    Start,
    Glob,
}

impl Mode {
    fn source(self, pattern: &str) -> Result<String, String> {
        Ok(match self {
            Mode::Search => format!("(?imR){pattern}"),
            Mode::Name => format!(r"(?is)\A(?:{pattern})\z"),
            Mode::Word => format!(r"(?s)\A(?:{pattern})\z"),
            Mode::Start => format!(r"\A(?:{pattern})(?: |\z)"),
            Mode::Glob => format!("(?is){}", glob(pattern)?),
        })
    }
}

/// A glob as a regular expression over bytes. One that ends in a slash means all in that folder.
fn glob(written: &str) -> Result<String, String> {
    let glob = written.strip_prefix("./").unwrap_or(written);
    if glob.trim().is_empty() || glob.len() > MAX_CHARS {
        return Err(format!("a glob has 1 to {MAX_CHARS} characters"));
    }
    let glob = if glob.ends_with('/') {
        format!("{glob}**")
    } else {
        glob.into()
    };
    let built = globset::GlobBuilder::new(&glob)
        .literal_separator(true)
        .empty_alternates(true)
        .build();
    Ok(built
        .map_err(|error| error.kind().to_string())?
        .regex()
        .into())
}

/// Checks a glob, as `parse` does a pattern.
pub(super) fn parse_glob(written: &str) -> Result<Hir, String> {
    translate(&glob(written)?, false)
}

fn translate(source: &str, is_unicode: bool) -> Result<Hir, String> {
    let mut parser = regex_syntax::ParserBuilder::new();
    parser
        .unicode(is_unicode)
        .utf8(false)
        .build()
        .parse(source)
        .map_err(|error| error.to_string())
}

fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{1100}'..='\u{11ff}' | '\u{2e80}'..='\u{d7ff}' | '\u{f900}'..='\u{faff}' | '\u{ff66}'..='\u{ffdc}' | '\u{20000}'..='\u{3ffff}')
}

/// The text with one ASCII byte for each character, if the pattern cannot tell the difference.
/// Unicode classes take many times longer to compile, and Unicode word edges to find.
fn flattened(pattern: &str, text: &str) -> Option<String> {
    let has = |parts: &[&str]| parts.iter().any(|part| pattern.contains(part));
    let sees_letters = has(&[r"\w", r"\W", r"\d", r"\D", "[:"]);
    let sees_edges = has(&[r"\B"]) || finds_edges(pattern);
    let stand_in = |c: char| match c {
        _ if c.is_ascii() => Some(c),
        // These two are other cases of `s` and `k`.
        'ſ' | '\u{212a}' => None,
        _ if c.is_whitespace() => Some('\u{b}'),
        _ if c.is_alphanumeric() && (sees_letters || (sees_edges && !is_unspaced(c))) => None,
        _ => Some('\u{1a}'),
    };
    text.chars().map(stand_in).collect()
}

fn finds_edges(pattern: &str) -> bool {
    [r"\b", r"\<", r"\>"]
        .iter()
        .any(|edge| pattern.contains(edge))
}

/// The same, but a word's edge is also that of a Latin word in a script without spaces.
fn with_latin_edges(hir: Hir) -> Hir {
    let all = |parts: Vec<Hir>| parts.into_iter().map(with_latin_edges).collect();
    match hir.kind().clone() {
        HirKind::Look(look) => {
            let latin = match look {
                Look::WordUnicode => Look::WordAscii,
                Look::WordStartUnicode => Look::WordStartAscii,
                Look::WordEndUnicode => Look::WordEndAscii,
                Look::WordStartHalfUnicode => Look::WordStartHalfAscii,
                Look::WordEndHalfUnicode => Look::WordEndHalfAscii,
                _ => return hir,
            };
            Hir::alternation(vec![hir, Hir::look(latin)])
        }
        HirKind::Capture(capture) => with_latin_edges(*capture.sub),
        HirKind::Repetition(each) => {
            Hir::repetition(each.with(with_latin_edges((*each.sub).clone())))
        }
        HirKind::Concat(parts) => Hir::concat(all(parts)),
        HirKind::Alternation(parts) => Hir::alternation(all(parts)),
        _ => hir,
    }
}

/// What a pattern is compiled for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
struct Build {
    mode: Mode,
    is_unicode: bool,
    has_unspaced: bool,
    is_short: bool,
}

impl Build {
    fn compile(self, pattern: &str) -> Option<meta::Regex> {
        let mut hir = translate(&self.mode.source(pattern).ok()?, self.is_unicode).ok()?;
        if self.has_unspaced {
            hir = with_latin_edges(hir);
        }
        // On a short text, the fast engines take longer to build than they save.
        let is_fast = !self.is_short;
        let config = meta::Config::new()
            .utf8_empty(false)
            .nfa_size_limit(Some(MAX_COMPILED_BYTES))
            .dfa(false)
            .onepass(false)
            .hybrid(is_fast)
            .auto_prefilter(is_fast);
        meta::Builder::new()
            .configure(config)
            .build_from_hir(&hir)
            .ok()
    }
}

/// Compiles patterns when they are first needed, and keeps them.
#[derive(Default)]
pub struct Patterns(HashMap<Build, HashMap<String, Option<meta::Regex>>>);

impl Patterns {
    /// The first match anywhere in the text. A pattern that does not compile matches nothing.
    pub fn find(&mut self, pattern: &str, text: &str) -> Option<Range<usize>> {
        self.matches(Mode::Search, pattern, text)
    }

    pub(super) fn matches(
        &mut self,
        mode: Mode,
        pattern: &str,
        text: &str,
    ) -> Option<Range<usize>> {
        if mode == Mode::Glob || (is_ascii(pattern) && text.is_ascii()) {
            return self.run(mode, false, pattern, text);
        }
        if is_ascii(pattern)
            && let Some(flat) = flattened(pattern, text)
        {
            let span = self.run(mode, false, pattern, &flat)?;
            let byte = |place| {
                text.char_indices()
                    .nth(place)
                    .map_or(text.len(), |(at, _)| at)
            };
            return Some(byte(span.start)..byte(span.end));
        }
        self.run(mode, true, pattern, text)
    }

    fn run(
        &mut self,
        mode: Mode,
        is_unicode: bool,
        pattern: &str,
        text: &str,
    ) -> Option<Range<usize>> {
        let has_unspaced = is_unicode && finds_edges(pattern) && text.contains(is_unspaced);
        let build = Build {
            mode,
            is_unicode,
            has_unspaced,
            is_short: text.len() <= SHORT_BYTES,
        };
        let cache = self.0.entry(build).or_default();
        if !cache.contains_key(pattern) {
            if cache.len() >= MAX_CACHED {
                cache.clear();
            }
            cache.insert(pattern.into(), build.compile(pattern));
        }
        Some(cache.get(pattern)?.as_ref()?.find(text)?.range())
    }
}
