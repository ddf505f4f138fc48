//! Walks the syntax tree of a line, in the order in which the shell would run it.

use std::collections::HashSet;
use std::ops::{ControlFlow, Range};

use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

use super::wrappers::Inner;
use super::{Command, among, unquote};
use crate::path;
use crate::text::head;

/// A line that is longer, deeper or more work than this is split at its operators instead.
const MAX_PARSED_BYTES: usize = 256 << 10;
const MAX_DEPTH: usize = 100;
/// The parser reports after every hundred operations.
const MAX_REPORTS: usize = 500;
const MAX_BYTES: usize = 2 << 20;
/// How many wrappers and shells may stand inside each other.
const MAX_WRAPPERS: usize = 12;
const MAX_FOLDER_BYTES: usize = 4096;
const KEYWORDS: &str = "if then else elif do while until ! { }";

pub fn commands(line: &str) -> Vec<Command> {
    let mut walk = Walk::default();
    walk.script(head(line, MAX_BYTES));
    walk.found
}

#[derive(Default)]
struct Walk {
    found: Vec<Command>,
    folder: String,
    /// What the previous command of a pipeline has printed.
    piped: Option<String>,
    pipeline: Option<Range<usize>>,
    wrappers: usize,
    reports: usize,
    is_too_deep: bool,
}

fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).collect()
}

fn field<'a>(node: Node<'a>, name: &str) -> Vec<Node<'a>> {
    node.children_by_field_name(name, &mut node.walk())
        .collect()
}

impl Walk {
    fn script(&mut self, line: &str) {
        let (count, folder) = (self.found.len(), self.folder.clone());
        if let Some(tree) = self.parse(line) {
            self.visit(tree.root_node(), line, &[], 0);
            if !std::mem::take(&mut self.is_too_deep) {
                return;
            }
        }
        self.found.truncate(count);
        self.folder = folder;
        self.split_roughly(line);
    }

    fn parse(&mut self, line: &str) -> Option<Tree> {
        if line.len() > MAX_PARSED_BYTES || self.reports > MAX_REPORTS {
            return None;
        }
        let mut parser = Parser::new();
        parser
            .set_language(&tree_sitter_bash::LANGUAGE.into())
            .ok()?;
        self.reports += 1;
        let mut count = |_: &ParseState| {
            self.reports += 1;
            if self.reports > MAX_REPORTS {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        };
        let options = ParseOptions::new().progress_callback(&mut count);
        let mut read = |at: usize, _| line.as_bytes().get(at..).unwrap_or_default();
        let tree = parser.parse_with_options(&mut read, None, Some(options))?;
        (!tree.root_node().has_error()).then_some(tree)
    }

    /// Quotes count for nothing here, so that a hold errs towards holding.
    fn split_roughly(&mut self, line: &str) {
        let joined = line.replace("\\\n", " ");
        let mut seen = HashSet::new();
        for piece in joined
            .split(['\n', ';', '&', '|', '(', ')', '`'])
            .map(str::trim)
        {
            if !seen.insert(piece) {
                continue;
            }
            let mut command = Command {
                text: piece.into(),
                pipeline: 0..line.len(),
                ..Command::default()
            };
            let spaced = piece.replace('>', " > ");
            let words = spaced
                .split_whitespace()
                .map(|word| word.trim_matches(['"', '\'']));
            let mut words = words.skip_while(|word| among(KEYWORDS, word) || word.contains('='));
            while let Some(word) = words.next() {
                match word {
                    ">" => command
                        .written
                        .extend(words.find(|word| *word != ">").map(str::to_owned)),
                    word => command.words.push(word.into()),
                }
            }
            command.files.clone_from(&command.written);
            self.add(command);
        }
    }

    /// `redirects` stand after the node, and belong to its last command.
    fn visit<'a>(&mut self, node: Node<'a>, line: &str, redirects: &[Node<'a>], depth: usize) {
        if depth > MAX_DEPTH {
            self.is_too_deep = true;
            return;
        }
        let inner = children(node);
        let outer_pipeline = self.pipeline.clone();
        if matches!(node.kind(), "command" | "pipeline") {
            let end = redirects.last().unwrap_or(&node).end_byte();
            self.pipeline.get_or_insert(node.start_byte()..end);
        }
        match node.kind() {
            "command" | "declaration_command" | "unset_command" => {
                self.command(node, line, redirects, depth)
            }
            "redirected_statement" => {
                let body = node.child_by_field_name("body");
                let own = inner.into_iter().filter(|child| Some(*child) != body);
                let all: Vec<Node> = own.chain(redirects.iter().copied()).collect();
                match body {
                    Some(body) => self.visit(body, line, &all, depth + 1),
                    None => self.finish(Command::default(), &all, line, depth),
                }
            }
            kind @ ("list" | "pipeline" | "negated_command") => {
                for (place, child) in inner.iter().enumerate() {
                    if kind == "pipeline" && place > 0 {
                        self.piped = self.found.last().and_then(Command::output);
                    }
                    let own = if place + 1 == inner.len() {
                        redirects
                    } else {
                        &[]
                    };
                    self.visit(*child, line, own, depth + 1);
                }
            }
            kind => {
                let folder = (kind == "subshell" || kind.ends_with("_substitution"))
                    .then(|| self.folder.clone());
                for child in inner {
                    self.visit(child, line, &[], depth + 1);
                }
                if let Some(folder) = folder {
                    self.folder = folder;
                }
                if !redirects.is_empty() {
                    self.finish(Command::default(), redirects, line, depth);
                }
            }
        }
        self.pipeline = outer_pipeline;
    }

    fn command<'a>(&mut self, node: Node<'a>, line: &str, redirects: &[Node<'a>], depth: usize) {
        let input = self.piped.take();
        let (own, parts): (Vec<Node>, Vec<Node>) = children(node)
            .into_iter()
            .partition(|child| child.kind().ends_with("_redirect"));
        for part in &parts {
            self.visit(*part, line, &[], depth + 1);
        }
        let words = match node.kind() {
            "command" => [field(node, "name"), field(node, "argument")].concat(),
            _ => node.children(&mut node.walk()).collect(),
        };
        let command = Command {
            words: words.into_iter().map(|word| value(word, line)).collect(),
            text: line[node.byte_range()].replace("\\\n", " "),
            input,
            ..Command::default()
        };
        self.finish(command, &[&own, redirects].concat(), line, depth);
    }

    /// Adds a command with its redirections. The parser hangs what follows a here-document's mark
    /// below that redirection.
    fn finish(&mut self, mut command: Command, redirects: &[Node], line: &str, depth: usize) {
        let mut following = Vec::new();
        for redirect in redirects {
            self.redirect(&mut command, *redirect, line, depth, &mut following);
        }
        self.add(command);
        for node in following {
            if line[node.byte_range()].starts_with('|') {
                self.piped = self.found.last().and_then(Command::output);
            }
            self.visit(node, line, &[], depth + 1);
        }
    }

    fn redirect<'a>(
        &mut self,
        command: &mut Command,
        node: Node<'a>,
        line: &str,
        depth: usize,
        following: &mut Vec<Node<'a>>,
    ) {
        if node.kind() != "heredoc_redirect" {
            self.visit(node, line, &[], depth + 1);
        }
        match node.kind() {
            "file_redirect" => {
                let mut words = field(node, "destination").into_iter();
                let Some(file) = words.next() else { return };
                let operator = &line[node.start_byte()..file.start_byte()];
                if operator.contains('>') && !operator.contains(">&") {
                    command.written.push(value(file, line));
                }
                command.files.push(value(file, line));
                command.words.extend(words.map(|word| value(word, line)));
            }
            "herestring_redirect" => {
                command.input = children(node).pop().map(|word| value(word, line))
            }
            _ => {
                let (arguments, right) = (field(node, "argument"), field(node, "right"));
                for child in children(node) {
                    if child.kind() == "heredoc_body" {
                        command.input = Some(line[child.byte_range()].into());
                        self.visit(child, line, &[], depth + 1);
                    } else if child.kind().ends_with("_redirect") && depth < MAX_DEPTH {
                        self.redirect(command, child, line, depth + 1, following);
                    } else if arguments.contains(&child) {
                        command.words.push(value(child, line));
                    } else if child.kind() == "pipeline" || right.contains(&child) {
                        following.push(child);
                    }
                }
            }
        }
    }

    /// Adds a command, and then those that it starts.
    fn add(&mut self, mut command: Command) {
        if command.words.is_empty() && command.written.is_empty() {
            return;
        }
        command.folder.clone_from(&self.folder);
        command.pipeline = self.pipeline.clone().unwrap_or(command.pipeline);
        if let ["cd" | "pushd", folder, _] = command.head() {
            let folder = if folder.is_empty() { "~" } else { folder };
            let folder = if folder == "-" { "$OLDPWD" } else { folder };
            self.folder = path::join(head(&self.folder, MAX_FOLDER_BYTES), folder);
        } else if command.program() == "popd" {
            self.folder.clear();
        }
        let inner = if self.wrappers < MAX_WRAPPERS {
            command.inner()
        } else {
            Vec::new()
        };
        command.is_wrapper = !inner.is_empty();
        let outer_pipeline = self.pipeline.replace(command.pipeline.clone());
        self.found.push(command);
        self.wrappers += 1;
        for inner in inner {
            match inner {
                Inner::Command(command) => self.add(command),
                Inner::Script(script) => {
                    let folder = self.folder.clone();
                    self.script(&script);
                    self.folder = folder;
                }
            }
        }
        self.wrappers -= 1;
        self.pipeline = outer_pipeline;
    }
}

/// A word's value, in which `$(cat <<EOF … EOF)` stands for its text.
fn value(word: Node, line: &str) -> String {
    let text = &line[word.byte_range()];
    let with_document = || {
        let at = word.start_byte() + text.find("$(cat")?;
        let substitution = word.descendant_for_byte_range(at, at + 3)?;
        let statement = substitution
            .named_child(0)
            .filter(|_| substitution.kind() == "command_substitution")?;
        let parts = children(statement.child_by_field_name("redirect")?);
        let body = parts
            .into_iter()
            .find(|part| part.kind() == "heredoc_body")?;
        let before = unquote(&line[word.start_byte()..substitution.start_byte()]);
        let after = unquote(&line[substitution.end_byte()..word.end_byte()]);
        Some(before + line[body.byte_range()].trim_end() + &after)
    };
    with_document().unwrap_or_else(|| unquote(text))
}
