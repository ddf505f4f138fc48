//! Puts a trigger's match to the `quick` model, in one small stateless call. No hook waits for it.

use std::time::Duration;

use anyhow::Result;
use kibitzer_core::chat::Message;
use kibitzer_core::session::{Confirm, Doubt, Ruling};
use kibitzer_core::text::head;
use kibitzer_core::{Card, Input, Recorded, Session, cut, one_line};
use kibitzer_model::{Metered, Request, json_in};
use kibitzer_notes::Catalog;

use super::notes::SessionNotes;
use crate::app::App;
use crate::jobs::Job;
use crate::record::journal::Journal;
use crate::record::sessions;

const INSTRUCTIONS: &str = include_str!("../../../../assets/prompts/check.md");
pub const EVENTS: u64 = 10;
const TIMEOUT: Duration = Duration::from_secs(30);

/// The model that checks, if there is one.
pub fn category(app: &App) -> Option<&str> {
    app.config
        .judge_model
        .as_deref()
        .filter(|name| app.config.has_model(name))
}

pub fn policy(app: &App) -> Option<Confirm> {
    category(app).map(|_| app.config.confirm)
}

pub fn job(app: &App, name: &str) -> Job {
    Job::new(
        sessions::file(&app.dirs, name).with_extension("checks.lock"),
        &["confirm", name],
    )
}

/// Settles the matches that wait in a live session.
pub fn run(app: &App, name: &str) -> Result<()> {
    let job = job(app, name);
    job.run(|| {
        let journal = Journal::open(&sessions::file(&app.dirs, name))?;
        let catalog = Catalog::recent(app.library())?;
        let notes = SessionNotes::new(app, Some(&catalog), None);
        let model = app.model(category(app).unwrap_or_default());
        let session = journal.session()?;
        for doubt in session.doubts() {
            let card = notes
                .card_of(&doubt.id)
                .filter(|card| card.may_speak(kibitzer_base::now()));
            let events =
                journal.recorded_after(doubt.cursor.saturating_sub(EVENTS), EVENTS as usize)?;
            let ruling = ask(&model, card.as_ref(), doubt, &session, &events);
            journal.handle(Input::Checked(&doubt.id, card.as_ref(), &ruling))?;
        }
        Ok(())
    })
}

/// The parts are cut by bytes, so that the request stays under 2,000 tokens in any script.
pub fn ask(
    model: &Result<Metered>,
    card: Option<&Card>,
    doubt: &Doubt,
    session: &Session,
    events: &[Recorded],
) -> Ruling {
    let Some(card) = card else {
        return Ruling::Skip("the rule is gone".into());
    };
    let part = |label: &str, text: &str, bytes: usize| {
        let text = one_line(head(text, 4 * bytes));
        format!(
            "{label}: {}{}\n",
            head(&text, bytes),
            if text.len() > bytes { "…" } else { "" }
        )
    };
    let mut text = part("Rule", &card.hint, 400);
    text.extend(
        card.quote
            .iter()
            .map(|quote| part("From the words", quote, 400)),
    );
    text.extend(
        doubt
            .question
            .iter()
            .map(|question| part("Question", question, 300)),
    );
    text.extend(
        session
            .trail()
            .prompts()
            .map(|prompt| part("The user said", prompt, 400)),
    );
    let agreed = session.trail().agreed();
    text.extend(agreed.map(|words| part("The user agreed to", words, 400)));
    text += "\nThe latest events:\n";
    text.extend(
        events
            .iter()
            .filter(|it| !it.about_memory)
            .map(|it| part(it.event.kind(), &it.event.text(), 160)),
    );
    text += &format!(
        "\n{}{}",
        part("The match", doubt.matched.as_str(), 1000),
        part("Found", doubt.reason.as_str(), 400)
    );
    let request = Request {
        system: INSTRUCTIONS,
        messages: &[Message::User { text }],
        tools: &[],
        max_tokens: 1024,
        timeout: TIMEOUT,
    };
    let reply = model
        .as_ref()
        .map_err(|error| format!("{error:#}"))
        .and_then(|model| model.complete(&request).map_err(|error| error.to_string()));
    let answer = match reply {
        Ok(reply) => json_in(&reply.text).unwrap_or_default(),
        Err(cause) => return Ruling::Failed(cause),
    };
    match answer["verdict"].as_str() {
        Some("say") => Ruling::Say,
        Some("skip") => Ruling::Skip(cut(
            &one_line(answer["why"].as_str().unwrap_or_default()),
            200,
        )),
        _ => Ruling::Failed("the model answered neither say nor skip".into()),
    }
}
