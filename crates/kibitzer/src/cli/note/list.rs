//! `kibitzer note list`.

use std::cmp::Reverse;

use anstyle::AnsiColor;
use anyhow::Result;
use kibitzer_base::now;
use kibitzer_core::{Hold, cut};
use kibitzer_notes::{Catalog, Entry, GLOBAL, Store};
use serde_json::{Value, json};

use crate::app::App;
use crate::cli::output::{Line, Output, counted};
use crate::inspect::upkeep;
use crate::inspect::upkeep::{Concern, Remark};
use crate::record::track_record;
use crate::record::track_record::TrackRecord;
use crate::{arm, inspect};

const DESCRIPTION_CHARS: usize = 100;
const HINT_CHARS: usize = 70;

#[derive(clap::Args)]
pub struct Args {
    /// List only the rules whose name, hint or description has all these words
    words: Vec<String>,
    /// List only the notes that need attention
    #[arg(long)]
    stale: bool,
    /// List only the rules that stop a call
    #[arg(long)]
    holds: bool,
    /// List only the rules that are muted
    #[arg(long)]
    muted: bool,
    /// List only the rules that have not fired in recent sessions
    #[arg(long)]
    unused: bool,
    #[arg(long, value_enum, default_value_t = Order::Name)]
    sort: Order,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Order {
    Name,
    /// What has fired most comes first
    Use,
}

/// A note with one of its rules as its card, and how that rule has fared.
type Rule<'a> = (&'a Entry, &'a TrackRecord);

impl Args {
    fn lists(&self, (entry, record): &Rule) -> bool {
        let card = &entry.card;
        let text = format!("{} {} {}", card.id, card.hint, entry.description).to_lowercase();
        let has_word = |word: &String| text.contains(&word.to_lowercase());
        let is_rule = !card.triggers.is_empty();
        self.words.iter().all(has_word)
            && (!self.holds || (is_rule && card.hold != Hold::No))
            && (!self.muted || card.muted)
            && (!self.unused || (is_rule && record.fired == 0))
    }

    fn is_narrowed(&self) -> bool {
        !self.words.is_empty() || self.holds || self.muted || self.unused
    }
}

pub fn run(app: &App, store: &Store, args: &Args, output: &Output) -> Result<()> {
    let entries = Catalog::current(app.library())?.entries()?;
    let remarks = upkeep::review(app, &entries);
    let remarks_on = |entry: &Entry| remarks[entry.card.id.as_str()].as_slice();
    let is_stale = |entry: &Entry| !remarks_on(entry).is_empty() || !entry.problems.is_empty();
    let by_rule: Vec<Entry> = entries.iter().flat_map(Entry::by_rule).collect();
    let records = track_record::of(app, &entries);
    let unused = TrackRecord::default();
    let mut rules = by_rule.iter().map(|rule| {
        let record = records.get(rule.card.id.as_str());
        (rule, record.unwrap_or(&unused))
    });

    let (mut listed, mut untrusted, mut global) = (Vec::new(), 0, 0);
    for entry in &entries {
        let own = rules.by_ref().take(entry.cards().count().max(1));
        let own: Vec<Rule> = own.filter(|rule| args.lists(rule)).collect();
        let is_here = match &store.repository {
            Some(label) => entry.store == *label,
            None => (entry.store == GLOBAL) == store.is_global,
        };
        if entry.card.untrusted {
            untrusted += 1;
        } else if own.is_empty() || (args.stale && !is_stale(entry)) {
            continue;
        } else if is_here {
            listed.push((entry, own));
        } else if entry.store == GLOBAL {
            global += 1;
        }
    }
    if args.sort == Order::Use {
        for (_, rules) in &mut listed {
            rules.sort_by_key(|(_, record)| Reverse(record.fired));
        }
        listed.sort_by_key(|(_, rules)| Reverse(rules.first().map(|(_, record)| record.fired)));
    }
    for (entry, rules) in &listed {
        print(entry, rules, remarks_on(entry), output)?;
        output.warn_of_problems(entry);
    }
    if output.json {
        return Ok(());
    }

    if listed.is_empty() && args.is_narrowed() {
        output.say("No rule here fits.");
    } else if listed.is_empty() && args.stale {
        output.say("No note here needs attention.");
    } else if listed.is_empty() {
        output
            .say("There are no notes here yet; `kibitzer note add --help` shows how to save one.");
    }
    let unarmed = listed
        .iter()
        .flat_map(|(entry, _)| remarks_on(entry))
        .filter(|it| it.concern == Concern::Unarmed)
        .count();
    let footers = [
        (unarmed, "unarmed note", arm::advice(app)),
        (
            untrusted,
            "untrusted note",
            "not listed until `kibitzer trust`",
        ),
        (global, "global note", "listed with --global"),
    ];
    for (count, noun, advice) in footers.into_iter().filter(|(count, ..)| *count > 0) {
        output.say(Line::new().dim(format!("{}: {advice}.", counted(count, noun))));
    }
    Ok(())
}

fn print(entry: &Entry, rules: &[Rule], remarks: &[Remark], output: &Output) -> Result<()> {
    let (card, description) = (&entry.card, &entry.description);
    let armed = rules.iter().filter(|(rule, _)| rule.is_armed());
    let row = json!({
        "path": card.path, "description": description, "store": entry.store, "id": card.id,
        "triggers": entry.cards().map(|card| card.triggers.len()).sum::<usize>(),
        "marks": inspect::marks(entry, now()), "upkeep": remarks,
        "rules": armed.map(rule_row).collect::<Vec<_>>(),
    });
    let own = rules.iter().find(|(rule, _)| rule.card.name().is_none());
    let mut line = Line::new()
        .bold(&card.id)
        .dim(standing(
            &own.copied().unwrap_or((entry, &TrackRecord::default())),
        ))
        .plain("  ")
        .plain(cut(description, DESCRIPTION_CHARS));
    for rule @ (Entry { card, .. }, _) in rules {
        if let Some(name) = card.name() {
            line = line
                .plain(format!("\n  #{name}"))
                .dim(standing(rule))
                .dim(format!("  {}", cut(&card.hint, HINT_CHARS)));
        }
    }
    for remark in remarks
        .iter()
        .filter(|it| it.concern != Concern::Unarmed || entry.is_armed())
    {
        line = line.coloured(AnsiColor::Yellow, format!("\n  ! {}.", remark.text));
        if remark.concern != Concern::Unarmed {
            line = line.dim(format!(" {}.", remark.fix));
        }
    }
    output.row(&row, line)
}

fn rule_row((entry, record): &Rule) -> Value {
    let card = &entry.card;
    json!({
        "id": card.id, "rule": card.name(), "hint": card.hint, "hold": card.hold,
        "marks": inspect::marks(entry, now()),
        "fired": record.fired, "held": record.holds, "heeded": record.heeded,
        "overridden": record.overridden, "wrong": record.wrong,
    })
}

/// Such as `  [hold, fired 3, overridden 1]`.
fn standing((entry, record): &Rule) -> String {
    let counts = [
        ("fired", record.fired),
        ("heeded", record.heeded),
        ("overridden", record.overridden),
        ("wrong", record.wrong),
    ];
    let counts = counts.into_iter().filter(|(_, count)| *count > 0);
    let mut marks = inspect::marks(entry, now());
    marks.extend(counts.map(|(what, count)| format!("{what} {count}")));
    if marks.is_empty() {
        String::new()
    } else {
        format!("  [{}]", marks.join(", "))
    }
}
