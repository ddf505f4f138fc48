//! `memory_save`, `memory_edit` and `memory_delete`.

use anyhow::{Result, bail, ensure};
use kibitzer_base::now;
use kibitzer_core::{Hold, Rule, hint, one_line};
use kibitzer_notes::arming::save_outside;
use kibitzer_notes::store::saving;
use kibitzer_notes::{
    Arming, Author, Catalog, Entry, Kind, Note, NotePath, Store, Write, front_matter, similar,
    vetting,
};
use serde_json::Value;

use super::arguments::Arguments;
use super::target;
use super::target::Target;
use crate::app::App;
use crate::past;

/// The keys that hold one line of text.
const LINES: [&str; 4] = ["description", "hint", "superseded_by", "expires"];
/// The keys that silence a note, and so can be taken out again.
const ENDINGS: [&str; 2] = ["superseded_by", "expires"];
const DUPLICATES_NAMED: usize = 3;
const UNARMED: &str =
    "It has no triggers, so it may never come up; memory_edit can add a hint and triggers.";

pub fn save(app: &App, arguments: &Arguments) -> Result<String> {
    let (store, path) = target::place(app, arguments)?;
    let body = arguments
        .required("description")
        .and_then(|_| arguments.required("body"))?;
    let before = saving::latest(&store, &path)?;
    let mut text = String::new();
    if let Some(before) = &before {
        // Where a stricter rule applies too, its reason is the one to give.
        saving::open(&store, &path)?;
        ensure!(
            Note::parse(before).source.as_deref() == Some(Author::Agent.name()),
            "{path} exists, and no agent wrote it; change it with memory_edit, or choose another path"
        );
        let ours = LINES.iter().chain(&["triggers", "hold", "rules", "whole"]);
        text = ours.fold(before.clone(), |text, key| {
            front_matter::set(&text, key, &Value::Null)
        });
    }
    let text = with_keys(with_body(&text, &body), arguments)?;
    let verb = if before.is_some() {
        "Replaced"
    } else {
        "Saved"
    };
    keep(app, &store, &path, before, text, verb)
}

pub fn edit(app: &App, arguments: &Arguments) -> Result<String> {
    let (store, path, before) = match target::find(app, arguments)? {
        Target::Own { store, path, text } => (store, path, text),
        Target::Foreign(entry) if entry.kind == Kind::Instructions => {
            return super::instructions::arm(app, &entry, arguments);
        }
        Target::Foreign(entry) => return arm(app, &entry, arguments),
    };
    // This comes before any search of the text, whose outcome would tell of a private passage.
    saving::open(&store, &path)?;
    let text = match (
        arguments.text("old_text")?,
        arguments.text("new_text")?,
        arguments.text("body")?,
    ) {
        (None, None, None) => before.clone(),
        (None, None, Some(body)) => with_body(&before, &body),
        (Some(old), new, None) if arguments.has("new_text") => match before.matches(&old).count() {
            1 => before.replacen(&old, &new.unwrap_or_default(), 1),
            0 => bail!("`old_text` does not occur in {path}; copy it exactly from memory_read"),
            count => {
                bail!("`old_text` occurs {count} times in {path}; give more of the text around it")
            }
        },
        _ => bail!("give `old_text` with `new_text`, or else `body`"),
    };
    let mut text = with_keys(text, arguments)?;
    let mut changes = LINES
        .iter()
        .chain(&["triggers", "hold", "rules", "whole", "body", "old_text"]);
    // Models pad a call with empty arguments, so an empty one clears its key only if nothing else
    // is asked for.
    if changes.all(|name| matches!(arguments.text(name), Ok(None))) {
        ensure!(
            ENDINGS.iter().any(|key| arguments.has(key)),
            "there is nothing to change; give at least one argument besides `path`. `none` clears `superseded_by` or `expires`"
        );
        text = ENDINGS
            .iter()
            .filter(|key| arguments.has(key))
            .fold(text, |text, key| without(text, key));
    }
    if text == before {
        return Ok(format!("{path} is already as asked."));
    }
    let missing = arguments
        .text("superseded_by")?
        .filter(|name| !clears(name) && !exists(app, &store, name));
    let missing = missing.map(|name| {
        format!("there is no note {name} to take its place; save one, or correct `superseded_by`")
    });
    Ok(with_remarks(
        keep(app, &store, &path, Some(before), text, "Changed")?,
        missing.into_iter().collect(),
    ))
}

fn exists(app: &App, store: &Store, name: &str) -> bool {
    let name = name.trim().trim_start_matches("[[").trim_end_matches("]]");
    NotePath::new(name)
        .and_then(|path| saving::latest(store, &path))
        .is_ok_and(|text| text.is_some())
        || Catalog::recent(app.library())
            .and_then(|catalog| catalog.find(name))
            .is_ok()
}

fn clears(value: &str) -> bool {
    ["", "none", "never", "null"].contains(&value.trim().to_lowercase().as_str())
}

fn without(text: String, key: &str) -> String {
    if Note::parse(&text).header.contains_key(key) {
        front_matter::set(&text, key, &Value::Null)
    } else {
        text
    }
}

pub fn delete(app: &App, arguments: &Arguments) -> Result<String> {
    let (store, path, before) = match target::find(app, arguments)? {
        Target::Own { store, path, text } => (store, path, text),
        Target::Foreign(entry) => bail!(
            "{}; the user can silence it with `kibitzer mute`",
            cannot_change(app, &entry)
        ),
    };
    let (id, was_kept) = (store.id(path.as_str()), store.file(&path)?.exists());
    let message = format!("Remove {path}");
    let write = Write::new(path, None).expecting(Some(before));
    let saved = store.apply(&[write], Author::Agent, &message, &past::for_lint(app))?;
    let done = match (was_kept, saved.waits) {
        (false, _) => format!("Withdrew {id}, which was waiting for review."),
        (true, true) => format!("The deletion of {id} {}", waiting(app)),
        (true, false) => format!("Deleted {id}."),
    };
    Ok(with_remarks(done, saved.remarks))
}

fn with_body(text: &str, body: &str) -> String {
    let header = text
        .strip_suffix(front_matter::read(text).1)
        .unwrap_or_default()
        .trim_end();
    format!(
        "{header}{}{}\n",
        if header.is_empty() { "" } else { "\n" },
        body.trim_end()
    )
}

/// Sets the header's keys that the arguments give, and leaves all others as they are.
fn with_keys(mut text: String, arguments: &Arguments) -> Result<String> {
    for key in LINES {
        let Some(line) = arguments.text(key)? else {
            continue;
        };
        if ENDINGS.contains(&key) && clears(&line) {
            text = without(text, key);
            continue;
        }
        text = front_matter::set(&text, key, &one_line(&line).into());
        ensure!(
            key != "expires" || Note::parse(&text).expires.is_some(),
            "`expires` must be a date such as 2030-01-31, or `none`"
        );
    }
    let note = Note::parse(&text);
    ensure!(
        !matches!(arguments.text("hold"), Ok(Some(hold)) if hold == "ask" || hold == "always"),
        "only the user can give `hold: ask` or `always`; use true, or ask the user"
    );
    for (key, is_set) in [("hold", note.hold != Hold::No), ("whole", note.whole)] {
        if let Some(flag) = arguments.flag(key)?.filter(|flag| *flag != is_set) {
            text = front_matter::set(&text, key, &flag.into());
        }
    }
    let given = arguments.rules()?;
    if !given.is_empty() {
        let mut rules = note
            .header
            .get("rules")
            .map_or(&[][..], kibitzer_core::rule::listed)
            .to_vec();
        rules.retain(|old| given.iter().all(|new| new["name"] != old["name"]));
        rules.extend(
            given
                .into_iter()
                .filter(|rule| rule.get("triggers").is_some() || rule.get("hint").is_some()),
        );
        text = front_matter::set(&text, "rules", &rules.into());
    }
    Ok(arguments
        .triggers()?
        .map(|triggers| front_matter::set(&text, "triggers", &triggers))
        .unwrap_or(text))
}

fn keep(
    app: &App,
    store: &Store,
    path: &NotePath,
    before: Option<String>,
    text: String,
    verb: &str,
) -> Result<String> {
    let (id, note) = (store.id(path.as_str()), Note::parse(&text));
    let message = format!(
        "{} {path}",
        if store.file(path)?.exists() {
            "Change"
        } else {
            "Add"
        }
    );
    let is_new = before.is_none();
    let write = Write::new(path.clone(), Some(text)).expecting(before);
    let mut saved = store.apply(&[write], Author::Agent, &message, &past::for_lint(app))?;
    saved.remarks.extend(advice(&note));
    if is_new && !saved.waits && note.all_triggers().next().is_some() {
        let told = crate::learn::live::announce(app, &id, &note.description);
        kibitzer_base::faults::or_record(&app.dirs, "learning", told);
    }
    // The note is safe by now, and a failure to compare it must not say otherwise.
    saved
        .remarks
        .extend(duplicates(app, &id, &note).unwrap_or_default());
    let done = if saved.waits && store.repository.is_some() {
        format!("{id} is written, and counts once the user admits it with `kibitzer trust`.")
    } else if saved.waits {
        format!("{id} {}", waiting(app))
    } else {
        format!("{verb} {id}. {}", standing(&note))
    };
    let own = kibitzer_core::Card {
        id: id.clone(),
        triggers: note
            .triggers
            .iter()
            .map(|(trigger, _)| trigger.clone())
            .collect(),
        ..Default::default()
    };
    let named = note.rules.iter().map(|rule| kibitzer_core::Card {
        id: format!("{id}#{}", rule.name),
        triggers: rule.triggers.clone(),
        ..Default::default()
    });
    let cards: Vec<_> = named
        .chain([own])
        .filter(|card| !card.triggers.is_empty())
        .collect();
    Ok(with_remarks(done, saved.remarks) + &crate::calibrate::report(app, &cards))
}

fn waiting(app: &App) -> String {
    let cause = app
        .config
        .errors
        .first()
        .map(|error| format!(" Review is on while a setting is wrong: {error}"));
    format!(
        "waits for the user, and counts once accepted with `kibitzer note review`.{}",
        cause.unwrap_or_default()
    )
}

fn standing(note: &Note) -> String {
    match note.all_triggers().count() {
        _ if note.superseded || note.expires.is_some_and(|end| end <= now()) => {
            "It now stays silent.".into()
        }
        0 if note.background_only => "It has no triggers, and is kept as background.".into(),
        0 => UNARMED.into(),
        1 => "It is armed with 1 trigger.".into(),
        count => format!("It is armed with {count} triggers."),
    }
}

fn with_remarks(done: String, remarks: Vec<String>) -> String {
    remarks
        .iter()
        .fold(done, |text, remark| format!("{text}\n- {remark}"))
}

/// What would make a model's note work better.
fn advice(note: &Note) -> Option<String> {
    match note.hint.as_deref() {
        _ if note.triggers.is_empty() => None,
        _ if note.hold != Hold::No
            && !note.triggers.iter().any(|(trigger, _)| trigger.can_hold()) =>
        {
            Some("`hold` can only stop a call, and no trigger here matches one".into())
        }
        None => Some("there is no hint, so the description will be quoted in its place".into()),
        Some(text) => hint::check(text)
            .err()
            .filter(|_| hint::check_form(text).is_ok())
            .map(|fault| fault.to_string()),
    }
}

fn duplicates(app: &App, id: &str, note: &Note) -> Result<Vec<String>> {
    let mut entries = Catalog::recent(app.library())?.entries()?;
    entries.retain(|entry| {
        entry.card.id != id && entry.card.silence(now()).is_none() && !note.superseded
    });
    let alike = similar::to(note, &entries, now());
    let shares_trigger = |entry: &&Entry| {
        note.triggers
            .iter()
            .any(|(own, _)| entry.card.triggers.contains(own))
    };
    let rivals = entries
        .iter()
        .filter(shares_trigger)
        .filter(|entry| !alike.contains(entry));
    let found = rivals
        .map(|entry| (entry, "has the same trigger"))
        .chain(alike.iter().map(|&entry| (entry, "is a near-duplicate")));
    let remark = |(entry, how): (&Entry, &str)| {
        format!(
            "{} {how} (“{}”); if both teach one lesson, keep only one",
            entry.card.id, entry.description
        )
    };
    Ok(found.take(DUPLICATES_NAMED).map(remark).collect())
}

fn cannot_change(app: &App, entry: &Entry) -> String {
    let pending = entry.kind == Kind::Own && app.config.is_reviewed();
    let cause = if pending {
        "lies behind a link, or its deletion waits for review"
    } else {
        "is only read by Kibitzer"
    };
    format!(
        "{} {cause} (the file is {})",
        entry.card.id,
        entry.file.display()
    )
}

/// Arms a note that must not be changed, in the overlay.
fn arm(app: &App, entry: &Entry, arguments: &Arguments) -> Result<String> {
    let id = &entry.card.id;
    let changes_text = [
        "old_text",
        "body",
        "description",
        "superseded_by",
        "expires",
    ]
    .into_iter()
    .any(|name| !matches!(arguments.text(name), Ok(None)));
    ensure!(entry.kind != Kind::Own, cannot_change(app, entry));
    ensure!(
        !changes_text,
        "{}; only `hint`, `triggers` and `hold` can be given for it",
        cannot_change(app, entry)
    );
    ensure!(
        !entry.read_only && !entry.card.is_system(),
        "{id} is read_only or under system/; leave it to the user"
    );
    ensure!(
        !app.config.is_reviewed(),
        "the user reviews what agents write, and arming {id} cannot wait for review; suggest `kibitzer arm` instead"
    );
    let own = Note::parse(&entry.text()?);
    ensure!(
        own.all_triggers().next().is_none() && !own.background_only,
        "{id} sets its own triggers, in {}",
        entry.file.display()
    );

    let mut text = String::new();
    if !entry.card.triggers.is_empty() {
        text = front_matter::set(
            &text,
            "triggers",
            &serde_json::to_value(&entry.card.triggers)?,
        );
        text = front_matter::set(&text, "hold", &entry.card.hold.into());
        // A quotation stands in for a missing hint, and is no hint to keep.
        text = front_matter::set(
            &text,
            "hint",
            &Some(&*entry.card.hint)
                .filter(|hint| **hint != own.spoken())
                .into(),
        );
    }
    let text = with_keys(text, arguments)?;
    let mut note = Note::parse(&text);
    ensure!(
        note.header.contains_key("triggers") || !note.rules.is_empty(),
        "give `triggers` too, or an empty list if {id} needs none"
    );
    let remarks = vetting::vet(
        &NotePath::new(&entry.card.path).or_else(|_| NotePath::new("note"))?,
        &text,
        &past::for_lint(app),
    )?;
    let triggers = note
        .triggers
        .iter()
        .map(|(trigger, _)| trigger.clone())
        .collect();
    save_outside(
        app.library(),
        &[(
            entry,
            &Arming {
                hint: note.hint.clone(),
                hold: note.hold != Hold::No,
                triggers,
                rules: note
                    .rules
                    .iter()
                    .map(|rule| {
                        serde_json::json!(Rule {
                            hold: rule.hold.min(Hold::Once),
                            ..rule.clone()
                        })
                    })
                    .collect(),
            },
        )],
    )?;

    let overruled = (own.hint.is_some() && note.hint.is_some())
        .then(|| "the note's own hint comes first".to_owned());
    note.hint = own.hint.or(note.hint);
    let remarks = remarks
        .into_iter()
        .chain(overruled)
        .chain(advice(&note))
        .collect();
    Ok(with_remarks(
        format!("The file of {id} is unchanged. {}", standing(&note)),
        remarks,
    ))
}
