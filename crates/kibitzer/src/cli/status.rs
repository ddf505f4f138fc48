//! `kibitzer status`.

use anstyle::AnsiColor;
use anyhow::Result;
use indicatif::HumanCount;
use kibitzer_base::ago;
use kibitzer_base::faults::CountedFault;
use kibitzer_core::one_line;
use kibitzer_core::shell::quote;

use super::output::{Line, Output, counted};
use crate::app::App;
use crate::arm;
use crate::inspect::activity::Activity;
use crate::inspect::status::Status;
use crate::inspect::stuck;
use crate::record::recording::no_session;

const FAULTS_SHOWN: usize = 3;

pub fn run(app: &App, output: &Output) -> Result<()> {
    let status = Status::of(app)?;
    output.data(&serde_json::to_value(&status)?)?;
    let lines = [
        project(&status),
        notes(app, &status),
        agents(app, &status),
        faults(&status.faults),
    ];
    lines
        .into_iter()
        .flatten()
        .try_for_each(|line| output.text(line))?;
    output.text("")?;
    if status.latest.is_none() {
        output.text(no_session(app))?;
    }
    if status.latest.is_some() || status.week.tokens > 0 {
        table(&status)
            .into_iter()
            .try_for_each(|line| output.text(line))?;
    }
    Ok(())
}

fn fact(name: &str, text: impl AsRef<str>) -> Line {
    Line::new().bold(format!("{name:9}")).plain(text)
}

/// Goes under a fact, and asks for something.
fn todo(text: impl AsRef<str>) -> Line {
    fact("", "").coloured(AnsiColor::Yellow, "! ").plain(text)
}

fn project(status: &Status) -> Vec<Line> {
    let mut lines = vec![
        fact("Project", &status.project),
        fact("Store", &status.store),
    ];
    lines.extend(status.other_clone.iter().map(|other| {
        todo(format!(
            "another clone of this repository has notes: `kibitzer link {}` shares them",
            quote(other)
        ))
    }));
    lines
}

fn notes(app: &App, status: &Status) -> Vec<Line> {
    let sources: Vec<String> = status
        .sources
        .iter()
        .map(|it| format!("{} {}", it.source, it.notes))
        .collect();
    let muted = if status.muted > 0 {
        format!(", {} muted", status.muted)
    } else {
        String::new()
    };
    let summary = match status.notes {
        0 => "none yet; `kibitzer note add --help` shows how to save one".into(),
        notes => format!(
            "{notes} ({}), {} armed{muted}",
            sources.join(", "),
            status.armed
        ),
    };
    let waiting = [
        (status.unarmed, "unarmed", arm::advice(app)),
        (
            status.untrusted,
            "untrusted",
            "`kibitzer trust` shows what is new, and admits it",
        ),
        (status.inbox, "to review", "`kibitzer note review`"),
        (
            status.global_inbox,
            "to review",
            "`kibitzer note review --global`",
        ),
    ];
    let waiting = waiting.into_iter().filter(|(count, ..)| *count > 0);
    let waiting = waiting.map(|(count, what, advice)| todo(format!("{count} {what}: {advice}")));
    [fact("Notes", summary)]
        .into_iter()
        .chain(waiting)
        .collect()
}

fn agents(app: &App, status: &Status) -> Vec<Line> {
    let names: Vec<&str> = status.connected.iter().map(|host| host.name()).collect();
    let connected = if names.is_empty() {
        "none connected by `kibitzer install`".into()
    } else {
        names.join(", ")
    };
    let recall = match &status.judge {
        _ if !status.recall => "off, as memory.recall.enabled is false".into(),
        Some(category) => format!("triggers, and the judge on the {category} model"),
        None => "triggers alone; the judge is off".into(),
    };
    let mut lines = vec![fact("Recall", recall), fact("Agents", connected)];
    if let Some(latest) = &status.latest {
        lines.push(fact(
            "Latest",
            format!(
                "{} session {}, {}",
                latest.host,
                latest.session,
                ago(latest.at)
            ),
        ));
        lines.extend(
            latest
                .provider_error
                .iter()
                .map(|error| todo(format!("its last request failed: {error}"))),
        );
        if latest.provider_error.is_some()
            && let Some((_, checked)) = stuck::find(app)
        {
            lines.push(todo(format!(
                "a session is stuck: quit {}, then run `kibitzer session repair`",
                checked.host.title()
            )));
        }
    }
    lines
}

fn faults(faults: &[CountedFault]) -> Vec<Line> {
    if faults.is_empty() {
        return vec![fact("Faults", "none this week")];
    }
    let total = counted(faults.iter().map(|fault| fault.times).sum(), "fault");
    let latest = faults.iter().take(FAULTS_SHOWN).map(|fault| {
        todo(format!(
            "{}: {}",
            fault.heading(),
            one_line(fault.last.cause.as_str())
        ))
    });
    [fact(
        "Faults",
        format!("{total} this week; `kibitzer doctor` says what to do"),
    )]
    .into_iter()
    .chain(latest)
    .collect()
}

fn table(status: &Status) -> Vec<Line> {
    let row = |name: &str, cell: fn(&Activity) -> String| {
        Line::from(format!(
            "{name:16}{:>10}{:>12}",
            cell(&status.today),
            cell(&status.week)
        ))
    };
    fn millis(time: Option<f64>) -> String {
        time.map_or_else(|| "-".into(), |time| format!("{time:.1} ms"))
    }
    let limit = format!(
        "  all projects; the limit is {} a day",
        HumanCount(status.daily_token_limit)
    );
    let is_spent = status.today.tokens >= status.daily_token_limit;
    let tokens = row("Tokens", |it| HumanCount(it.tokens).to_string()).dim(limit);
    vec![
        Line::new().bold(format!("{:>26}{:>12}", "Today", "7 days")),
        row("Sessions", |it| it.sessions.to_string()),
        row("Nudges", |it| it.nudges.to_string()),
        row("Holds", |it| it.holds.to_string()),
        row("Kept quiet", |it| it.silences.to_string()).dim("  `kibitzer why` gives the reasons"),
        row("Judge's wakes", |it| it.wakes.to_string()),
        tokens.coloured(
            AnsiColor::Yellow,
            if is_spent { ", and it is used up" } else { "" },
        ),
        row("Hook, median", |it| millis(it.hook_median_ms)),
        row("Hook, slowest", |it| millis(it.hook_slowest_ms)),
    ]
}
