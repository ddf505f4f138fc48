//! Printing. Results go to stdout, as text or as JSON Lines, and everything else to stderr.

use std::io;
use std::io::{IsTerminal, Write};

use anstyle::{AnsiColor, Style};
use anyhow::{Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use kibitzer_core::text::printable;
use kibitzer_notes::Entry;
use serde_json::Value;

/// A failure that the command has already explained. It only sets the exit status.
#[derive(Debug, thiserror::Error)]
#[error("the command failed")]
pub struct Reported;

#[derive(Debug)]
pub struct Output {
    pub json: bool,
}

/// A line for a person. Each piece is cleaned as it is added, so no note or transcript can send
/// escape codes.
#[derive(Debug, Default, Clone)]
pub struct Line(String);

impl Line {
    pub fn new() -> Self {
        Self::default()
    }

    fn styled(self, style: Style, text: impl AsRef<str>) -> Self {
        Self(format!(
            "{}{style}{}{style:#}",
            self.0,
            printable(text.as_ref())
        ))
    }

    pub fn plain(self, text: impl AsRef<str>) -> Self {
        self.styled(Style::new(), text)
    }

    pub fn bold(self, text: impl AsRef<str>) -> Self {
        self.styled(Style::new().bold(), text)
    }

    pub fn dim(self, text: impl AsRef<str>) -> Self {
        self.styled(Style::new().dimmed(), text)
    }

    pub fn coloured(self, colour: AnsiColor, text: impl AsRef<str>) -> Self {
        self.styled(colour.on_default(), text)
    }
}

impl<T: AsRef<str>> From<T> for Line {
    fn from(text: T) -> Self {
        Line::new().plain(text)
    }
}

impl Output {
    /// One result, in whichever form was asked for.
    pub fn row(&self, json: &Value, text: impl Into<Line>) -> Result<()> {
        self.data(json)?;
        self.text(text)
    }

    /// Printed only with `--json`.
    pub fn data(&self, json: &Value) -> Result<()> {
        if self.json {
            writeln!(io::stdout(), "{json}")?;
        }
        Ok(())
    }

    /// Printed only without `--json`.
    pub fn text(&self, text: impl Into<Line>) -> Result<()> {
        if !self.json {
            writeln!(anstream::stdout(), "{}", text.into().0)?;
        }
        Ok(())
    }

    /// Progress, or what to do next.
    pub fn say(&self, text: impl Into<Line>) {
        let _ = writeln!(anstream::stderr(), "{}", text.into().0);
    }

    pub fn warn(&self, text: &str) {
        self.say(
            Line::new()
                .coloured(AnsiColor::Yellow, "warning: ")
                .plain(text),
        );
    }

    pub fn warn_all(&self, warnings: &[String]) {
        warnings.iter().for_each(|warning| self.warn(warning));
    }

    pub fn warn_of_problems(&self, entry: &Entry) {
        entry
            .problems
            .iter()
            .for_each(|problem| self.warn(&format!("{}: {problem}", entry.file.display())));
    }

    pub fn error(&self, text: &str) {
        self.say(Line::new().coloured(AnsiColor::Red, "error: ").plain(text));
    }

    /// A bar on stderr that shows only on a terminal, and goes when it is dropped.
    pub fn progress(&self, doing: &'static str) -> ProgressBar {
        let style = ProgressStyle::with_template("{msg} {wide_bar} {percent}% ({eta} left)");
        let bar =
            ProgressBar::new(0).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
        bar.with_message(doing)
            .with_finish(indicatif::ProgressFinish::AndClear)
    }

    /// Whether there is a person to ask.
    pub fn can_ask(&self) -> bool {
        !self.json && has_terminal()
    }

    /// Asks a person at a terminal, whom `--json` must not get past. A script is taken at its word.
    pub fn is_agreed(&self, question: &str) -> Result<bool> {
        if !has_terminal() {
            return Ok(true);
        }
        ensure!(
            !self.json,
            "nothing was changed, since --json cannot ask first; add --yes, or leave out --json"
        );
        self.confirm(question, false)
    }

    /// Asks for a yes or a no. An empty answer is `usual`, and the end of input is a no.
    pub fn confirm(&self, question: &str, usual: bool) -> Result<bool> {
        write!(
            anstream::stderr(),
            "{} [{}] ",
            printable(question),
            if usual { "Y/n" } else { "y/N" }
        )?;
        let mut answer = String::new();
        let answered = io::stdin().read_line(&mut answer)? > 0;
        Ok(answered
            && if answer.trim().is_empty() {
                usual
            } else {
                answer.trim().starts_with(['y', 'Y'])
            })
    }
}

/// Moves the bar on, and starts it afresh when a new stage of the work begins.
pub fn advance(bar: &ProgressBar, doing: &'static str, done: u64, total: u64) {
    if bar.message() != doing {
        bar.set_message(doing);
        bar.reset();
    }
    bar.set_length(total);
    bar.set_position(done);
}

/// Only our own stdout counts: other errors of this kind come with a context.
pub fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.chain().count() == 1
        && error
            .downcast_ref::<io::Error>()
            .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

/// "1 note", "2 notes".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn has_terminal() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}
