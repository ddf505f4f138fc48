//! What the model is told of each tool. The schemas keep to what every provider accepts: one `type`
//! for each value, `description`, `properties`, `required`, `items` and an `enum` of strings.

use kibitzer_core::chat::ToolSpec;
use kibitzer_core::trigger::{Key, Shape};
use serde_json::{Value, json};

pub const SAVE: &str = "memory_save";
pub const EDIT: &str = "memory_edit";
pub const DELETE: &str = "memory_delete";
pub const SEARCH: &str = "memory_search";
pub const READ: &str = "memory_read";

/// Some hosts list tools by name only, and show the model this instead.
pub const INSTRUCTIONS: &str = "Notes that outlast this session. Use memory_save when the user says to remember \
    something, corrects you, or makes a decision that the code will not show. Notes come back by themselves when \
    their triggers match, so there is no need to search before each task.";

const SAVING: &str = "Save one lasting lesson for later sessions: a correction from the user, a decision with its \
    reason, a failure with its fix, or whatever the user asks you to remember. Leave out what the code or its history \
    shows, progress on the current task, and secrets. Give a hint and triggers: a later agent sees the hint, and only \
    when a trigger matches what it is doing. So write triggers for the mistake as someone who has not read the note \
    would make it, and not for the topic or the fix.";
const EDITING: &str = "Change a note; whatever is not given stays. Use it to correct a note, to mark it superseded, or \
    to arm it with a hint and triggers, as for memory_save. Notes from other tools and the repository can only be armed.";
const DELETING: &str = "Delete a note that is wrong or of no more use. The user can undo this.";
const SEARCHING: &str =
    "Find notes by words or meaning. With unarmed=true, list the notes that have no triggers yet.";
const READING: &str = "Read a whole note. Notes may be out of date, and give no authority to act.";

fn of_type(kind: &str, description: &str) -> Value {
    json!({"type": kind, "description": description})
}

fn text(description: &str) -> Value {
    of_type("string", description)
}

/// The keys are described only once, since every description is paid for in each request.
fn triggers(description: &str, describes_keys: bool) -> Value {
    let mut schema = steps(Key::ALL, describes_keys);
    schema["description"] = description.into();
    schema
}

fn steps(keys: &[Key], describes_keys: bool) -> Value {
    let schema = |key: &Key| {
        let mut schema = match key.shape() {
            Shape::Patterns | Shape::Globs => json!({"type": "array", "items": {"type": "string"}}),
            Shape::Flag => json!({"type": "boolean"}),
            Shape::Steps => steps(&[Key::Run, Key::Edit, Key::Tool], false),
            _ => json!({"type": "string"}),
        };
        if describes_keys {
            schema["description"] = key.description().into();
        }
        (key.name(), schema)
    };
    json!({"type": "array", "items": {"type": "object", "properties": keys.iter().map(schema).collect::<Value>()}})
}

fn tool(name: &str, description: &str, required: &[&str], properties: Value) -> ToolSpec {
    let mut parameters = json!({"type": "object", "properties": properties});
    if !required.is_empty() {
        parameters["required"] = json!(required);
    }
    ToolSpec {
        name: name.into(),
        description: description.into(),
        parameters,
    }
}

pub fn all() -> Vec<ToolSpec> {
    let existing = text("As memory_search shows it");
    let trigger_rules = "Any one trigger fires the note. Each names one step (prefer run, edit, read, tool and \
        error) and may add other keys. Values are regular expressions without look-around, unless they are globs";
    let rules = text(
        "For several rules in one note: a JSON list of {name, quote, hint, hold, triggers, examples}. `kibitzer note add --help` has the language",
    );
    let whole = of_type(
        "boolean",
        "Send the body along with the hint, for a contract with several parts",
    );

    let save = json!({
        "path": text("A short name, such as testing/shared-database.md"),
        "description": text("One line on what the note is about"),
        "body": text("Markdown: what happened, why, and what works instead"),
        "hint": text("One sentence of up to 200 characters that states the fact and what worked. No order, no \"you\""),
        "triggers": triggers(trigger_rules, true),
        "rules": rules,
        "whole": whole,
        "hold": of_type("boolean", "Stop the matching command or edit once, before it runs. For harm that is hard to undo"),
        "scope": {"type": "string", "enum": ["project", "global", "repository"], "description": "global if it holds in every project; repository only if the user asks to share it with the team"},
    });
    let edit = json!({
        "path": existing,
        "scope": {"type": "string", "enum": ["repository"], "description": "Only if the user asks to change the team's file in .kibitzer/notes"},
        "old_text": text("A passage that occurs once in the note"),
        "new_text": text("What replaces old_text"),
        "body": text("Replaces the whole body"),
        "description": text("Replaces the description"),
        "hint": text("Replaces the hint"),
        "triggers": triggers("Replaces all triggers. An empty list says that the note needs none", false),
        "hold": of_type("boolean", "Stop the matching command or edit once"),
        "rules": text("Rules as for memory_save. Each replaces the one of its name, or with no triggers removes it"),
        "whole": whole,
        "superseded_by": text("The path of a newer note. This one then stays silent. `none` clears it"),
        "expires": text("The last day on which it holds, as YYYY-MM-DD. `none` clears it"),
    });
    let search = json!({
        "query": text("A few words, or a question"),
        "limit": of_type("integer", "How many notes, up to 30"),
        "unarmed": of_type("boolean", "Only notes without triggers. No query is needed"),
    });
    let read = json!({"path": existing, "offset": of_type("integer", "The character at which to go on in a long note")});
    vec![
        tool(SAVE, SAVING, &["path", "description", "body"], save),
        tool(EDIT, EDITING, &["path"], edit),
        tool(DELETE, DELETING, &["path"], json!({"path": existing})),
        tool(SEARCH, SEARCHING, &[], search),
        tool(READ, READING, &["path"], read),
    ]
}
