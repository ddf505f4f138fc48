//! Programs that start other programs.

use super::{Command, among};

const SHELLS: &str = "sh bash zsh dash ksh fish";

/// Each with its options that take a value, and how many operands come before the command.
const WRAPPERS: &[(&str, &str, usize)] = &[
    ("sudo doas", "-u -g -h -p -C -D -R -T -U --user --group", 0),
    ("env", "-u -C --unset --chdir", 0),
    ("timeout gtimeout", "-s -k --signal --kill-after", 1),
    ("flock", "-w -E", 1),
    ("nice ionice watch", "-n -c --interval", 0),
    ("xargs", "-I -n -P -L -d -a -s -E", 0),
    (
        "time nohup command builtin exec setsid stdbuf caffeinate",
        "",
        0,
    ),
];

/// Programs that find and start another, each with the subcommands that do so.
const RUNNERS: &[(&str, &str)] = &[
    ("npx pnpx bunx uvx", ""),
    ("npm pnpm yarn bun bundle mise", "exec dlx x"),
    ("uv poetry pipenv pipx pdm hatch conda", "run"),
];
const RUNNER_OPTIONS: &str = "-p -n -w -F -C --package --from --with --project --directory --python \
    --group --extra --env-file --name --filter --workspace --dir --cwd --prefix";

/// Stands for the operands that `xargs` adds.
const UNKNOWN: &str = "{}";

pub enum Inner {
    Command(Command),
    Script(String),
}

/// The words from the first that is neither an option, an option's value nor an assignment.
fn after_options<'a>(mut words: &'a [String], valued: &str) -> &'a [String] {
    while let [first, rest @ ..] = words
        && (first.starts_with('-') || first.contains('='))
    {
        words = if among(valued, first) {
            rest.get(1..).unwrap_or_default()
        } else {
            rest
        };
    }
    words
}

impl Command {
    /// What this command starts.
    pub(super) fn inner(&self) -> Vec<Inner> {
        let (program, rest) = (self.program(), self.rest());
        if program == "eval" {
            return vec![Inner::Script(rest.join(" "))];
        } else if among(SHELLS, program) {
            return self.script().map(Inner::Script).into_iter().collect();
        } else if program == "find" {
            let actions = rest.split(|word| among("-exec -execdir -ok", word)).skip(1);
            let commands =
                actions.filter_map(|words| words.split(|word| among("; +", word)).next());
            return commands
                .filter_map(|words| self.starting(words.into(), false))
                .collect();
        } else if program == "command" && rest.first().is_some_and(|word| among("-v -V", word)) {
            return Vec::new();
        }
        let inner = match WRAPPERS.iter().find(|(names, ..)| among(names, program)) {
            Some((_, valued, skipped)) => {
                let mut words = after_options(rest, valued)
                    .get(*skipped..)
                    .unwrap_or_default()
                    .to_vec();
                if program == "xargs" && !words.is_empty() {
                    words.push(UNKNOWN.into());
                }
                self.starting(words, false)
            }
            None => self
                .run_words()
                .and_then(|words| self.starting(words.into(), true)),
        };
        inner.into_iter().collect()
    }

    /// The text that a shell is given to run.
    fn script(&self) -> Option<String> {
        let is_flag =
            |word: &String| word.starts_with('-') && !word.starts_with("--") && word.contains('c');
        match self.rest().iter().position(is_flag) {
            Some(place) => self.rest()[place..]
                .iter()
                .find(|word| !word.starts_with('-'))
                .cloned(),
            None if after_options(self.rest(), "-o").is_empty() => self.input.clone(),
            None => None,
        }
    }

    /// The command that a runner is to start.
    fn run_words(&self) -> Option<&[String]> {
        let (program, rest) = (self.program(), self.rest());
        if program.starts_with("python") {
            let mut options = rest.iter().take_while(|word| word.starts_with('-'));
            return rest.get(options.position(|word| word == "-m")? + 1..);
        }
        let (_, subcommands) = RUNNERS.iter().find(|(names, _)| among(names, program))?;
        let mut words = after_options(rest, RUNNER_OPTIONS);
        if !subcommands.is_empty() {
            let (subcommand, rest) = words.split_first()?;
            words = after_options(
                among(subcommands, subcommand).then_some(rest)?,
                RUNNER_OPTIONS,
            );
        }
        // Its operands before `--` are the tools to install.
        let marked = words
            .iter()
            .position(|word| word == "--" && program == "mise");
        words.get(marked.map_or(0, |place| place + 1)..)
    }

    fn starting(&self, mut words: Vec<String>, is_runner: bool) -> Option<Inner> {
        let program = words.first_mut()?;
        if is_runner && let Some(version @ 1..) = program.rfind('@') {
            program.truncate(version);
        }
        Some(Inner::Command(Command {
            text: words
                .iter()
                .map(|word| super::quote(word))
                .collect::<Vec<_>>()
                .join(" "),
            words,
            input: self.input.clone(),
            through_runner: is_runner || self.through_runner,
            ..Command::default()
        }))
    }
}
