//! Shell text: the commands that a line would run, and quoting for a line that a person will run.

mod arguments;
mod files;
mod parse;
mod wrappers;

use std::ops::Range;

pub use self::files::Access;

/// One simple command.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Command {
    /// The program and its arguments, without their quotes.
    pub words: Vec<String>,
    /// As it was written, with continued lines joined.
    pub text: String,
    /// Where the pipeline that it belongs to stands in the line, with its redirections.
    pub pipeline: Range<usize>,
    /// The files that its input or output is redirected to.
    pub files: Vec<String>,
    /// Those of them that get its output.
    written: Vec<String>,
    /// The text that it is fed, where the line itself gives that.
    input: Option<String>,
    /// Where the line's `cd`s have led, from where it started.
    pub folder: String,
    /// A runner such as `npx` starts it.
    pub through_runner: bool,
    /// It only starts the commands that follow it in the list, as `sudo` does.
    pub is_wrapper: bool,
}

impl Command {
    /// The program's file name.
    pub fn program(&self) -> &str {
        self.words.first().map_or("", |word| file_name(word))
    }

    /// The program's file name, and its first two arguments that are not options.
    pub fn head(&self) -> [&str; 3] {
        let mut operands = self.operands().into_iter();
        let mut next = || operands.next().unwrap_or_default();
        [self.program(), next(), next()]
    }

    fn rest(&self) -> &[String] {
        self.words.get(1..).unwrap_or_default()
    }

    fn has(&self, option: &str) -> bool {
        self.arguments().iter().any(|argument| argument == option)
    }

    /// What it prints, where the line itself gives that.
    fn output(&self) -> Option<String> {
        match self.program() {
            "echo" | "printf" => Some(self.operands().join(" ").replace("\\n", "\n")),
            "cat" if self.operands().is_empty() => self.input.clone(),
            "tee" => self.input.clone(),
            _ => None,
        }
    }
}

fn file_name(path: &str) -> &str {
    let name = path.rsplit(['/', '\\']).next().unwrap_or(path);
    name.strip_suffix(".exe").unwrap_or(name)
}

/// Whether a word is in a list of words with spaces between them.
fn among(list: &str, word: &str) -> bool {
    list.split(' ').any(|each| !each.is_empty() && each == word)
}

/// The commands that a line would execute, in order.
pub fn commands(line: &str) -> Vec<Command> {
    parse::commands(line)
}

/// A word's value. Variables and substitutions stay as they are written.
pub fn unquote(word: &str) -> String {
    let mut value = String::new();
    let mut quote = None;
    let mut characters = word.chars().peekable();
    while let Some(character) = characters.next() {
        match (quote, character) {
            (None, '$') if characters.peek() == Some(&'\'') => {}
            (None, '\'' | '"') => quote = Some(character),
            (Some(open), _) if character == open => quote = None,
            (None | Some('"'), '\\') if characters.next_if_eq(&'\n').is_some() => {}
            (None, '\\') => value.extend(characters.next()),
            (Some('"'), '\\') => {
                let escaped = characters.next_if(|next| "\"\\$`".contains(*next));
                value.push(escaped.unwrap_or('\\'));
            }
            _ => value.push(character),
        }
    }
    value
}

/// `text` as one word.
pub fn quote(text: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "-_./:#".contains(c);
    if text.chars().all(is_plain) && !text.starts_with('#') {
        text.into()
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}

#[cfg(test)]
mod tests;
