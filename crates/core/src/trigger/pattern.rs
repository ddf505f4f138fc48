//! Parsing and running one regular expression.

use std::collections::HashMap;
use std::ops::Range;

use regex::bytes::{Regex, RegexBuilder};
use regex_syntax::ast;
use regex_syntax::hir::translate::TranslatorBuilder;
use regex_syntax::hir::{Class, Hir, HirKind};

const MAX_CHARS: usize = 4000;
const MAX_NESTING: u32 = 50;
/// Roughly the number of automaton states. `\w{0,200}` just fits.
const MAX_WEIGHT: usize = 200_000;
/// Above what any pattern within `MAX_WEIGHT` needs.
const MAX_COMPILED_BYTES: usize = 64 << 20;
const MAX_CACHED: usize = 4096;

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

/// Compiles patterns when they are first needed, and keeps them.
#[derive(Default)]
pub struct Patterns {
    ascii: HashMap<String, Option<Regex>>,
    unicode: HashMap<String, Option<Regex>>,
}

impl Patterns {
    /// The first match. A pattern that does not compile matches nothing.
    pub fn find(&mut self, pattern: &str, text: &str) -> Option<Range<usize>> {
        // On ASCII both modes agree, and Unicode classes take many times longer to compile.
        let ascii = text.is_ascii() && is_ascii(pattern);
        let cache = if ascii {
            &mut self.ascii
        } else {
            &mut self.unicode
        };
        if !cache.contains_key(pattern) {
            if cache.len() >= MAX_CACHED {
                cache.clear();
            }
            let mut builder = RegexBuilder::new(pattern);
            builder
                .case_insensitive(true)
                .unicode(!ascii)
                .size_limit(MAX_COMPILED_BYTES);
            cache.insert(pattern.into(), builder.build().ok());
        }
        Some(cache.get(pattern)?.as_ref()?.find(text.as_bytes())?.range())
    }
}
