//! Checks a repository's notes and settings as they are in its files, for CI. It reads none of the
//! user's own state, and writes nothing.

mod place;

use std::cell::OnceCell;
use std::path::Path;

use kibitzer_base::{Config, files};
use kibitzer_core::redact::secrets;
use kibitzer_core::trigger::Key;
use kibitzer_core::{Hold, Past, Redacted, Trigger, cut, one_line};
use kibitzer_notes::packages::TEAM;
use kibitzer_notes::path::is_markdown;
use kibitzer_notes::{Note, NotePath, note, vetting};
use serde::Serialize;

use self::place::Block;
use crate::app::App;
use crate::inspect::citations::Workspace;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Fault {
    pub line: usize,
    pub level: Severity,
    pub text: Redacted,
}

impl Fault {
    fn error(line: usize, text: &str) -> Self {
        Self {
            line,
            level: Severity::Error,
            text: Redacted::new(text),
        }
    }

    fn warning(line: usize, text: &str) -> Self {
        Self {
            level: Severity::Warning,
            ..Self::error(line, text)
        }
    }
}

pub struct Checker<'a> {
    root: &'a Path,
    workspace: Workspace<'a>,
    /// The project's Markdown apart from its notes, each file on one line.
    documents: OnceCell<Vec<String>>,
}

impl<'a> Checker<'a> {
    pub fn new(app: &'a App) -> Self {
        Self {
            root: &app.project.workspace,
            workspace: Workspace::new(app),
            documents: OnceCell::new(),
        }
    }

    /// What is wrong in a note, and how many of its rules work.
    pub fn note(&self, file: &Path) -> (Vec<Fault>, usize) {
        let text = match note::read_text(file) {
            Ok(text) => text,
            Err(error) => return (vec![Fault::error(1, &format!("{error:#}"))], 0),
        };
        let (note, header) = (Note::parse(&text), Block::of(&text));
        let mut faults = form(file, &text, &note, &header);
        // A package's note may name its files from there.
        let folders: Vec<&Path> = file
            .ancestors()
            .skip(1)
            .take_while(|folder| folder.starts_with(self.root))
            .collect();
        for (index, (trigger, _)) in note.triggers.iter().enumerate() {
            let line = header.item("triggers", index).line;
            faults.extend(self.paths(trigger, line, &folders));
        }
        for rule in &note.rules {
            let block = header.rule(&note, &rule.name);
            for (index, trigger) in rule.triggers.iter().enumerate() {
                faults.extend(self.paths(trigger, block.item("triggers", index).line, &folders));
            }
            if let Some(quote) = rule.quote.as_deref().map(one_line)
                && !one_line(&note.body).contains(&quote)
                && !self.documents().iter().any(|text| text.contains(&quote))
            {
                let text = format!(
                    "rule `{}`: its `quote` “{}” is in no Markdown file of the project; \
                     bring the rule up to date, or remove it",
                    rule.name,
                    cut(&quote, 80)
                );
                faults.push(Fault::error(
                    block.key("quote").unwrap_or(block).line,
                    &text,
                ));
            }
        }
        let hints = note.rules.iter().map(|rule| &rule.hint).chain([&note.hint]);
        let prose: Vec<&str> = hints
            .flatten()
            .chain([&note.body])
            .map(|it| &**it)
            .collect();
        for path in self.workspace.gone(&prose.join("\n"), &folders) {
            let line = text.lines().position(|line| line.contains(&path));
            let text = format!("it cites {path}, which is gone");
            faults.push(Fault::warning(line.unwrap_or(0) + 1, &text));
        }
        faults.sort_by_key(|fault| fault.line);
        let own = usize::from(!note.triggers.is_empty());
        (faults, own + note.rules.len())
    }

    /// A rule may guard a path that has never been there, so only one that was removed is an error.
    fn paths(&self, trigger: &Trigger, line: usize, folders: &[&Path]) -> Vec<Fault> {
        let mut faults = Vec::new();
        for key in trigger.keys() {
            for step in trigger.steps(key) {
                faults.extend(self.paths(step, line, folders));
            }
            if !matches!(key, Key::Edit | Key::Read | Key::Cwd) || trigger.has(Key::New) {
                continue;
            }
            for glob in trigger.texts(key) {
                let plain = glob
                    .split('/')
                    .take_while(|it| !it.contains(['*', '?', '[', '{']));
                let path = plain.collect::<Vec<_>>().join("/");
                let path = path.trim_start_matches("./").trim_end_matches('/');
                if path.starts_with(['!', '~', '/'])
                    || path.is_empty()
                    || folders.iter().any(|folder| folder.join(path).exists())
                    || self.workspace.has_or_ignores(path)
                {
                    continue;
                }
                if self.workspace.has_deleted(path) {
                    faults.push(Fault::error(line, &format!("`{key}`: {path} is gone")));
                } else if glob.contains('/') {
                    faults.push(Fault::warning(
                        line,
                        &format!("`{key}`: there is no {path}"),
                    ));
                }
            }
        }
        faults
    }

    fn documents(&self) -> &[String] {
        self.documents.get_or_init(|| {
            let paths = self.workspace.files().filter(|path| is_markdown(path));
            paths
                .filter(|path| !path.contains(TEAM))
                .filter_map(|path| note::read_text(&self.root.join(path)).ok())
                .map(|text| one_line(&text))
                .collect()
        })
    }
}

/// What saving the note would say. Whatever costs it a key is an error here, since nobody watches
/// a CI job's warnings.
fn form(file: &Path, text: &str, note: &Note, header: &Block) -> Vec<Fault> {
    let mut errors = [note.bad_triggers.clone(), note.problems.clone()].concat();
    errors.extend(vetting::misspelt_keys(note));
    if errors.is_empty() && note.hold != Hold::No && note.triggers.is_empty() {
        errors.push("`hold` has no effect without `triggers` beside it".into());
    }
    let mut faults: Vec<Fault> = errors
        .iter()
        .map(|error| Fault::error(header.line_of(note, error), error))
        .collect();
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let vetted = NotePath::new(&name).and_then(|path| vetting::vet(&path, text, &Past::none()));
    match vetted {
        Ok(remarks) => {
            let remarks = remarks.iter().filter(|remark| !errors.contains(remark));
            faults.extend(remarks.map(|it| Fault::warning(header.line_of(note, it), it)));
        }
        Err(error) if vetting::holds_secret(text) => {
            let start = secrets(text).next().map_or(0, |secret| secret.span.start);
            let line = text[..start].matches('\n').count() + 1;
            faults.push(Fault::error(line, &error.to_string()));
        }
        Err(error) if note.bad_triggers.is_empty() => {
            let error = error.to_string();
            let error = error.strip_prefix(&format!("{name}: ")).unwrap_or(&error);
            faults.push(Fault::error(header.line_of(note, error), error));
        }
        Err(_) => {}
    }
    faults
}

/// What is wrong in a repository's `.kibitzer.toml`.
pub fn settings(file: &Path) -> Vec<Fault> {
    let text = files::read_text(file, note::MAX_BYTES).unwrap_or_default();
    let fault = |(name, cause): (Option<String>, String)| {
        let start = match (toml_edit::Document::parse(text.as_str()), name) {
            (Err(error), _) => error.span(),
            (Ok(document), Some(name)) => name
                .split('.')
                .try_fold(document.as_item(), |item, key| item.get(key))
                .and_then(toml_edit::Item::span),
            _ => None,
        };
        let before = text.bytes().take(start.map_or(0, |span| span.start));
        Fault::error(before.filter(|&byte| byte == b'\n').count() + 1, &cause)
    };
    Config::faults_in_repository(file)
        .into_iter()
        .map(fault)
        .collect()
}
