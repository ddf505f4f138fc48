//! What a command does to files and branches.

use super::{Command, among};

const READERS: &str = "cat head tail less more nl bat";
const SEARCHERS: &str = "grep egrep fgrep rg ag";
/// These print what they are given, or nothing.
const FILTERS: &str = "awk cut sort uniq wc tr jq diff ls find fd tree echo printf cd pwd true :";
const GIT_VIEWS: &str = "diff show log blame grep";

#[derive(Debug, Clone, PartialEq)]
pub enum Access {
    /// A file is changed or removed. `text` is what it gets, where the line itself gives that.
    Write {
        path: String,
        text: Option<String>,
    },
    /// A file is written whole, and so made if it is not there.
    Make {
        path: String,
        text: Option<String>,
    },
    Read(String),
    Search(String),
}

impl Command {
    pub fn accesses(&self) -> Vec<Access> {
        let make = |path: &str, text| Access::Make {
            path: path.into(),
            text,
        };
        let change = |path: &str| Access::Write {
            path: path.into(),
            text: None,
        };
        let read = |path: &&str| Access::Read((*path).into());
        let mut all: Vec<Access> = self
            .written
            .iter()
            .map(|path| make(path, self.output()))
            .collect();
        let mut operands = self.operands();
        let mut program = self.program();
        if program == "git"
            && operands
                .first()
                .is_some_and(|word| among("rm mv grep", word))
        {
            program = operands.remove(0);
        }
        // Unless an option gives it, the first operand of these is a script or a pattern.
        let script = self.value_of("-e -f --expression");
        let files = operands
            .get(usize::from(script.is_none())..)
            .unwrap_or_default();
        match program {
            "rm" if self.has("--cached") => {}
            "rm" | "unlink" => {
                all.extend(operands.iter().map(|path| change(path)));
                if self.has("-r") || self.has("-R") || self.has("--recursive") {
                    all.extend(operands.iter().map(|path| change(&format!("{path}/*"))));
                }
            }
            "tee" | "touch" => all.extend(operands.iter().map(|path| make(path, self.output()))),
            "cp" | "mv" if let [sources @ .., target] = operands.as_slice() => {
                let is_folder = sources.len() > 1 || target.ends_with(['/', '.']);
                for source in sources {
                    let inside = format!("{target}/{}", super::file_name(source));
                    all.push(make(if is_folder { &inside } else { target }, None));
                    all.extend((program == "mv").then(|| change(source)));
                }
            }
            "sed" | "perl" if self.edits_in_place() => {
                // BSD's `-i` takes an empty suffix, which comes before the script.
                let skipped = usize::from(script.is_none() && operands.first() == Some(&""));
                all.extend(
                    files
                        .iter()
                        .skip(skipped)
                        .filter(|path| !path.is_empty())
                        .map(|path| change(path)),
                );
            }
            "sed" => all.extend(files.iter().map(read)),
            _ if among(READERS, program) => all.extend(operands.iter().map(read)),
            _ if among(SEARCHERS, program) => {
                all.extend(
                    script
                        .or(operands.first().copied())
                        .map(|it| Access::Search(it.into())),
                );
            }
            _ => {}
        }
        all.retain(
            |access| !matches!(access, Access::Make { path, .. } if path.starts_with("/dev/")),
        );
        all
    }

    fn edits_in_place(&self) -> bool {
        self.arguments()
            .iter()
            .any(|word| word == "-i" || word.starts_with("-i.") || word == "--in-place")
    }

    /// Whether all that it prints is the text of files, diffs or its own arguments.
    pub fn only_shows(&self) -> bool {
        match self.head() {
            ["git", subcommand, _] => among(GIT_VIEWS, subcommand),
            ["gh", "pr", "diff"] | ["", ..] => true,
            ["sed", ..] => !self.edits_in_place(),
            [program, ..] => [READERS, SEARCHERS, FILTERS]
                .iter()
                .any(|list| among(list, program)),
        }
    }

    /// The folder that its options tell it to work in.
    pub fn own_folder(&self) -> Option<&str> {
        let is_leading = self
            .rest()
            .first()
            .is_some_and(|word| word.starts_with('-'));
        self.value_of("-C")
            .filter(|_| is_leading && among("git make go pnpm", self.program()))
    }

    /// The branch that it checks out. `Some(None)` if that cannot be told.
    pub fn new_branch(&self) -> Option<Option<&str>> {
        let (subcommand, target) = match self.head() {
            ["git", subcommand @ ("switch" | "checkout"), target] => (subcommand, target),
            ["gh", "pr", "checkout"] => return Some(None),
            _ => return None,
        };
        let mut own = self.rest().iter().skip_while(|word| *word != subcommand);
        if own.any(|word| among("-b -B -c -C --create --orphan", word)) {
            return Some(
                own.next()
                    .map(String::as_str)
                    .filter(|name| !name.contains('$')),
            );
        }
        let restores_files = self.has("--") || self.operands().len() > 2 || target == ".";
        if subcommand == "checkout" && restores_files {
            return None;
        }
        let is_name = !matches!(target, "" | "-") && !target.contains('$') && !self.has("--detach");
        Some(is_name.then_some(target))
    }
}
