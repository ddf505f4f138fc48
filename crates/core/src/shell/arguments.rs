//! A command's words as rules see them, whatever the order and the spelling of its options.

use super::{Command, among};

/// The options whose value is the next word, for programs in which that could pass for a
/// subcommand or a file.
const VALUED: &[(&str, &str)] = &[
    ("git", "-C -c --git-dir --work-tree --namespace"),
    (
        "npm pnpm yarn bun",
        "-C -F --filter --dir --cwd --prefix --workspace",
    ),
    (
        "docker podman docker-compose",
        "-H -f -p --context --file --env-file --profile --project-name",
    ),
    (
        "kubectl helm oc",
        "-n --namespace --context --kube-context --kubeconfig",
    ),
    ("gh glab", "-R --repo"),
    ("make just", "-C -f --directory --file --justfile"),
    ("cargo go", "-C -Z --manifest-path --config"),
    ("uv poetry", "-C --directory --project"),
    ("aws gcloud", "--profile --region --project"),
    ("head tail", "-n -c"),
    ("sed perl", "-e -f --expression"),
    (
        "grep egrep rg ag",
        "-e -f -A -B -C -m -g -t --glob --type --include --exclude",
    ),
    ("cp mv rm tee cat echo printf cd pushd touch", ""),
];

/// Stands in a form for an argument with spaces in it, which is prose and no word.
const PROSE: &str = "\"\"";

fn is_option(word: &str) -> bool {
    word.len() > 1 && word.starts_with(['-', '+'])
}

impl Command {
    fn valued(&self) -> Option<&'static str> {
        let known = VALUED
            .iter()
            .find(|(names, _)| among(names, self.program()));
        known.map(|(_, options)| *options)
    }

    /// For each argument, whether it is an operand. `guess` says whether the options of a program
    /// that is not known take a value.
    fn roles(&self, guess: bool) -> Vec<bool> {
        let valued = self.valued();
        let (mut is_value, mut has_ended) = (false, false);
        let role = |word: &String| {
            if std::mem::take(&mut is_value) && !is_option(word) {
                return false;
            } else if has_ended || !is_option(word) {
                return true;
            }
            has_ended = word == "--";
            is_value =
                !has_ended && valued.map_or(guess && !word.contains('='), |list| among(list, word));
            false
        };
        self.rest().iter().map(role).collect()
    }

    /// The arguments that are neither options nor their values.
    pub fn operands(&self) -> Vec<&str> {
        let words = self.rest().iter().zip(self.roles(false));
        words
            .filter(|(_, is_operand)| *is_operand)
            .map(|(word, _)| word.as_str())
            .collect()
    }

    /// Every argument. `-fu` also counts as `-f` and `-u`, and `--out=x` as `--out` and `x`.
    pub fn arguments(&self) -> Vec<String> {
        let mut all = self.rest().to_vec();
        for word in self.rest().iter().filter(|word| word.starts_with('-')) {
            if let Some((name, value)) = word.split_once('=') {
                all.extend([name.into(), value.into()]);
            } else if word.len() > 2 && word[1..].chars().all(|c| c.is_ascii_alphanumeric()) {
                all.extend(word[1..].chars().map(|letter| format!("-{letter}")));
            }
        }
        all
    }

    /// The word after an option.
    pub fn value_of(&self, options: &str) -> Option<&str> {
        let place = self.rest().iter().position(|word| among(options, word))?;
        self.rest().get(place + 1).map(String::as_str)
    }

    /// The ways to read the command as one line: as written, with the options before its
    /// subcommand moved to the end, and with all options there.
    pub fn forms(&self) -> Vec<String> {
        let is_prose = |word: &str| word.is_empty() || word.contains(char::is_whitespace);
        let words: Vec<&str> = self
            .rest()
            .iter()
            .map(|word| if is_prose(word) { PROSE } else { word })
            .collect();
        let mut orders = vec![words.clone()];
        for roles in [self.roles(false), self.roles(true)] {
            let first = roles
                .iter()
                .position(|is_operand| *is_operand)
                .unwrap_or_default();
            orders.push([&words[first..], &words[..first]].concat());
            let mut places: Vec<usize> = (0..words.len()).collect();
            places.sort_by_key(|place| !roles[*place]);
            orders.push(places.into_iter().map(|place| words[place]).collect());
        }
        let written = self.words.first().map_or("", String::as_str);
        let mut forms = Vec::new();
        for program in [self.program(), written, written.trim_start_matches("./")] {
            for order in &orders {
                let form = [&[program], order.as_slice()].concat().join(" ");
                if !forms.contains(&form) {
                    forms.push(form);
                }
            }
        }
        forms
    }
}
