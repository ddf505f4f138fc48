//! An audit as one HTML page without a script, and beside it the timelines that it links to.

use std::path::Path;

use anyhow::Result;
use kibitzer_base::{date, files};
use kibitzer_core::simulation::Filtered;
use kibitzer_core::text::escape_attribute as escaped;
use kibitzer_core::{Card, Hold, Patterns};
use kibitzer_notes::Entry;

use super::audit::{Audit, Row, State};
use super::log::SessionLog;
use super::timeline;
use crate::app::App;

const PAGE: &str = include_str!("../../../../assets/audit/page.html");
/// The sessions of the costliest cases get a timeline.
const TIMELINES: usize = 20;

pub fn write(app: &App, file: &Path, audit: &Audit, entries: &[Entry]) -> Result<()> {
    let mut linked: Vec<usize> = Vec::new();
    for case in audit.rows.iter().flat_map(|row| &row.cases) {
        if !linked.contains(&case.place) && linked.len() < TIMELINES {
            linked.push(case.place);
        }
    }
    let timelines = file.with_extension("timelines.html");
    timeline::check_target(&timelines)?;
    let in_force = |card: &Card| Card {
        hold: Hold::No,
        muted: false,
        parked: None,
        ..card.clone()
    };
    let notes = Filtered::new(
        entries
            .iter()
            .flat_map(Entry::cards)
            .map(in_force)
            .collect(),
    );
    let (mut logs, mut patterns) = (Vec::new(), Patterns::default());
    for session in linked.iter().map(|place| &audit.backtest.sessions[*place]) {
        let mut log = SessionLog {
            title: format!("{} {}", session.title(), session.id),
            ..SessionLog::default()
        };
        session.play(app, &notes, &mut patterns, &mut |effects, _| {
            log.events
                .extend(effects.events.iter().map(|it| (it.redacted(), None)));
            log.marks.extend(effects.marks);
        })?;
        logs.push(log);
    }
    if !logs.is_empty() {
        timeline::write(app, &timelines, &logs, entries)?;
    }
    let name = timelines.file_name().unwrap_or_default().to_string_lossy();
    let address: String = name.bytes().map(|byte| format!("%{byte:02X}")).collect();
    let sessions = &audit.backtest.sessions;
    let day = |session: Option<&crate::past::PastSession>| {
        session.map(|it| date(it.modified)).unwrap_or_default()
    };
    let mut body = format!(
        "<h1>{}</h1><figure>{}<figcaption><span>{}</span><span>Broken rules</span><span>{}</span></figcaption></figure>",
        escaped(&audit.headline()),
        plot(audit, &audit.rows),
        day(sessions.last()),
        day(sessions.first())
    );
    for row in &audit.rows {
        body += &section(audit, row, &linked, &address);
    }
    files::write(file, PAGE.replace("<!-- body -->", &body).as_bytes())
}

fn section(audit: &Audit, row: &Row, linked: &[usize], address: &str) -> String {
    let name = escaped(row.rule.as_ref().unwrap_or(&row.id));
    let source = escaped(row.instruction.as_ref().unwrap_or(&row.path));
    let mut html = format!(
        "<section><h2>{name} <small>{} · {source}</small></h2><p>{}</p>",
        row.state,
        escaped(&row.hint)
    );
    if row.state == State::Parked {
        html += &format!(
            "<p>Parked: {} To enforce it: <code>kibitzer unmute {}</code></p>",
            escaped(row.parked.as_deref().unwrap_or_default()),
            escaped(&kibitzer_core::shell::quote(&row.id))
        );
    }
    if row.sessions > 0 {
        html += &format!(
            "<figure>{}<figcaption>{}</figcaption></figure><ul>",
            plot(audit, std::slice::from_ref(row)),
            escaped(&row.summary())
        );
        for case in &row.cases {
            let place = format!(
                "{}, event {}",
                escaped(&kibitzer_core::cut(&case.session, 20)),
                case.cursor
            );
            let link = match linked.iter().position(|each| *each == case.place) {
                Some(number) => format!(
                    "<a href=\"{address}#session={}&amp;event={}\">{place}</a>",
                    number + 1,
                    case.cursor
                ),
                None => place,
            };
            html += &format!(
                "<li>{link}: <code>{}</code><br><small>Then {}</small></li>",
                escaped(&case.event),
                escaped(&case.followed())
            );
        }
        html += "</ul>";
    }
    html + "</section>"
}

/// One bar for each session, oldest first, as high as the number of these rules that it broke.
fn plot(audit: &Audit, rows: &[Row]) -> String {
    let mut counts = vec![0; audit.backtest.sessions.len()];
    rows.iter()
        .flat_map(|row| audit.backtest.of(&row.id))
        .for_each(|case| counts[case.place] += 1);
    let (width, height) = (
        counts.len().max(1),
        counts.iter().copied().max().unwrap_or_default().max(1),
    );
    let bar = |(x, count): (usize, &usize)| {
        format!(
            "<rect x=\"{x}.1\" y=\"{}\" width=\"0.8\" height=\"{count}\"><title>{count}</title></rect>",
            height - count
        )
    };
    let bars: String = counts
        .iter()
        .rev()
        .enumerate()
        .filter(|(_, count)| **count > 0)
        .map(bar)
        .collect();
    format!(
        "<svg role=\"img\" aria-label=\"Broken rules over time\" viewBox=\"0 0 {width} {height}\" preserveAspectRatio=\"none\">{bars}</svg>"
    )
}
