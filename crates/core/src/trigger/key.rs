//! The keys of a trigger. Prompts, tool schemas, help texts and the JSON schema are made from this
//! list.

use serde::{Deserialize, Serialize};

use crate::step::Deed;

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Key {
    Run,
    Edit,
    Read,
    Tool,
    Error,
    Says,
    Stop,
    Command,
    Path,
    Content,
    Search,
    Output,
    Prompt,
    With,
    Without,
    Except,
    Direct,
    Added,
    Removed,
    Lacks,
    New,
    Of,
    Branch,
    Cwd,
    After,
    Missing,
    Never,
    UnlessAsked,
    Unless,
    Check,
}

/// What a key is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// It names the step.
    Step(Surface),
    /// It narrows a step that one of these keys names.
    Narrows(&'static [Key]),
    /// It asks about the surroundings, or the session so far.
    Context,
}

/// What a key's value is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Pattern,
    /// One pattern, or a list.
    Patterns,
    Globs,
    Flag,
    FlagOrPattern,
    /// One step, or a list.
    Steps,
    Text,
}

impl Key {
    pub const ALL: &[Key] = <Key as strum::VariantArray>::VARIANTS;

    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn role(self) -> Role {
        match self {
            Key::Run | Key::Command => Role::Step(Surface::Command),
            Key::Edit | Key::Path | Key::Content => Role::Step(Surface::Edit),
            Key::Read | Key::Search => Role::Step(Surface::Search),
            Key::Error | Key::Output => Role::Step(Surface::Output),
            Key::Tool => Role::Step(Surface::Tool),
            Key::Says => Role::Step(Surface::Says),
            Key::Stop => Role::Step(Surface::Stop),
            Key::Prompt => Role::Step(Surface::Prompt),
            Key::With | Key::Without => Role::Narrows(&[Key::Run, Key::Tool]),
            Key::Except | Key::Direct => Role::Narrows(&[Key::Run]),
            Key::Added | Key::Removed | Key::Lacks | Key::New => {
                Role::Narrows(&[Key::Edit, Key::Path, Key::Content])
            }
            Key::Of => Role::Narrows(&[Key::Error, Key::Output]),
            _ => Role::Context,
        }
    }

    pub fn shape(self) -> Shape {
        match self {
            Key::Edit | Key::Read | Key::Cwd => Shape::Globs,
            Key::With | Key::Without | Key::Except => Shape::Patterns,
            Key::Direct | Key::New => Shape::Flag,
            Key::Stop => Shape::FlagOrPattern,
            Key::Of | Key::After | Key::Missing | Key::Never => Shape::Steps,
            Key::Check => Shape::Text,
            _ => Shape::Pattern,
        }
    }

    pub fn surface(self) -> Option<Surface> {
        match self.role() {
            Role::Step(surface) => Some(surface),
            _ => None,
        }
    }

    /// Whether it sees an event's raw text, in which a mention counts as much as a deed.
    pub fn is_raw(self) -> bool {
        matches!(
            self,
            Key::Command
                | Key::Path
                | Key::Content
                | Key::Search
                | Key::Output
                | Key::Prompt
                | Key::Unless
        )
    }

    pub fn description(self) -> &'static str {
        match self {
            Key::Run => {
                "A command about to run, as whole words from the program's name on; case counts"
            }
            Key::Edit => {
                "Globs for a file about to be changed, made or removed, by any tool or the shell; `!` excludes"
            }
            Key::Read => "Globs for a file being read, by any tool or the shell",
            Key::Tool => "The whole name of any other tool, MCP ones too",
            Key::Error => {
                "What a command printed, or a failed call returned; never a file being read"
            }
            Key::Says => "The agent's own words",
            Key::Stop => "The agent ends its turn: true, or a pattern for its last words",
            Key::Command => "The raw text of a shell line, quotes and all",
            Key::Path => "The path of a file about to be changed, as a pattern",
            Key::Content => "The whole new text of that change",
            Key::Search => "A grep's pattern, or the path of a file being read",
            Key::Output => "Any tool's result, the text of files too",
            Key::Prompt => "What the user typed",
            Key::With => {
                "For run: each must match one whole argument. For tool: each occurs in its JSON arguments"
            }
            Key::Without => "As with, but none may match",
            Key::Except => "For run: harmless operands; quiet only if every operand matches",
            Key::Direct => {
                "For run: true if it must not come through a runner such as npx or uv run"
            }
            Key::Added => "For edit: occurs in the lines that the old text lacked",
            Key::Removed => "For edit: occurs in the lines that the new text lacks",
            Key::Lacks => "For edit: does not occur in the new text",
            Key::New => "For edit: true if the file is being made",
            Key::Of => "For error: the step that gave it",
            Key::Branch => "The whole name of the git branch; a leading `!` negates",
            Key::Cwd => {
                "Globs for the shell's folder: `.` is the project's top, `**` anywhere inside"
            }
            Key::After => "One of these steps came earlier in the session",
            Key::Missing => {
                "None of these steps has succeeded since the latest `after`, or at all without one"
            }
            Key::Never => "None of these steps has succeeded in the session",
            Key::UnlessAsked => {
                "Quiet if it matches the user's last three prompts, their answers since, or the approved plan"
            }
            Key::Unless => "Quiet if it matches the text of this event or the 30 before it",
            Key::Check => {
                "A question to which a model must answer yes. It only nudges, and is silent with no model"
            }
        }
    }
}

/// The kinds of step. The numbers are stored in catalogs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Surface {
    Command,
    Edit,
    Search,
    Output,
    Prompt,
    Tool,
    Says,
    Stop,
}

impl Surface {
    pub const COUNT: usize = 8;

    pub fn of(deed: &Deed) -> Self {
        match deed {
            Deed::Run(_) | Deed::Line(_) => Surface::Command,
            Deed::Edit(_) => Surface::Edit,
            Deed::Read(_) | Deed::Search(_) => Surface::Search,
            Deed::Output { .. } => Surface::Output,
            Deed::Prompt(_) => Surface::Prompt,
            Deed::Tool { .. } => Surface::Tool,
            Deed::Says(_) => Surface::Says,
            Deed::Stop(_) => Surface::Stop,
        }
    }

    /// What a person would call such a step.
    pub fn noun(self) -> &'static str {
        match self {
            Surface::Command => "shell command",
            Surface::Edit => "edit",
            Surface::Search => "read or grep",
            Surface::Output => "tool result",
            Surface::Prompt => "prompt",
            Surface::Tool => "call of another tool",
            Surface::Says => "agent's own text",
            Surface::Stop => "end of a turn",
        }
    }
}
