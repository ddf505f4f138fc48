//! Whether the models are set, working and within the day's limit.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Result;
use kibitzer_base::config::Provider;
use kibitzer_base::{Finding, ago};
use kibitzer_core::chat::Message;
use kibitzer_model::{Login, Meter, Request};

use crate::app::App;
use crate::judge;
use crate::judge::rehearsal::rehearse;

/// The tokens added to the judge's trial on a server of the user's choice: more than the context
/// that local servers start with.
const PADDING: u64 = 5000;

fn in_use(app: &App) -> BTreeSet<String> {
    app.config
        .judge_category()
        .into_iter()
        .chain(app.config.deep_category())
        .map(str::to_owned)
        .collect()
}

/// Makes each kind of call that the models in use get: a plain question, and the judge's round
/// trip. The meter records how they went, and `categories` reports that. Returns what it cannot.
pub fn try_models(app: &App) -> Vec<Finding> {
    let question = Request {
        system: "This is a connection test.",
        messages: &[Message::User {
            text: "Reply with the word ready.".into(),
        }],
        tools: &[],
        max_tokens: 4096,
        timeout: Duration::from_secs(90),
    };
    for model in in_use(app)
        .iter()
        .filter_map(|category| app.model(category).ok())
    {
        let _ = model.without_limit().complete(&question);
    }
    let Some(category) = app.config.judge_category() else {
        return Vec::new();
    };
    let limits = judge::limits(&app.config);
    let padding = match app.config.categories[category].base_url {
        Some(_) => PADDING.min(limits.handover_tokens() / 2),
        None => 0,
    };
    match app
        .model(category)
        .map(|model| rehearse(&model.without_limit(), &limits, padding))
    {
        Ok(Ok(false)) => {
            let text =
                format!("{category}: it called no tool when asked to, so it may never nudge");
            vec![Finding::note("model", text).with_fix("Choose a model that can call tools")]
        }
        _ => Vec::new(),
    }
}

/// A warning for each borrowed login that only this terminal has.
fn hidden_logins(app: &App) -> BTreeSet<&'static str> {
    let warning = |name: &String| {
        let category = &app.config.categories[name];
        if category.provider != Some(Provider::Host) {
            return None;
        }
        category
            .login
            .as_ref()?
            .parse::<Login>()
            .ok()?
            .hidden_login(&app.variables)
    };
    in_use(app).iter().filter_map(warning).collect()
}

pub fn categories(app: &App) -> Result<Vec<Finding>> {
    let meter = Meter::file(&app.dirs).load()?;
    let failure = |name: &str| meter.failure(name, app.config.judge_category() == Some(name));
    let check = |category: &String| match (app.model(category), failure(category)) {
        (Err(error), _) => Finding::problem(
            "model",
            format!("{category}: {error:#}"),
            format!("Complete [categories.{category}]"),
        ),
        (_, Some(failure)) => {
            let text = format!(
                "{category}: its last call failed {}: {}",
                ago(failure.at),
                failure.cause
            );
            Finding::problem(
                "model",
                text,
                "Once that is mended, run `kibitzer doctor --try-model`",
            )
        }
        _ => Finding::ok("model", format!("{category}: set, and no call has failed")),
    };
    let mut findings: Vec<Finding> = in_use(app).iter().map(check).collect();
    findings.extend(
        hidden_logins(app)
            .into_iter()
            .map(|text| Finding::note("model", text)),
    );

    let judge = app.config.judge_model.as_deref().unwrap_or_default();
    let fix = format!(
        "Set categories.{judge}.provider, or borrow a login: `kibitzer install` offers it if claude, codex or pi is on PATH"
    );
    if findings.is_empty() {
        findings.push(
            Finding::note(
                "model",
                "none is set: rules work, and your agent can write them; Kibitzer itself cannot arm, learn or judge",
            )
            .with_fix(fix),
        );
    } else if app.config.judge && !app.config.has_model(judge) {
        findings.push(
            Finding::note(
                "model",
                format!("the judge has none, as `{judge}` is not set"),
            )
            .with_fix(fix),
        );
    }
    Ok(findings)
}

pub fn budget(app: &App) -> Result<Vec<Finding>> {
    let Some(meter) = Meter::file(&app.dirs)
        .load()
        .ok()
        .filter(|_| !in_use(app).is_empty())
    else {
        return Ok(Vec::new());
    };
    let (spent, limit) = (meter.today(), app.config.daily_tokens);
    Ok(vec![if spent < limit {
        Finding::ok("model", format!("{spent} of today's {limit} tokens used"))
    } else {
        let text = format!(
            "today's limit of {limit} tokens is used up, so no model is called in the background"
        );
        Finding::problem(
            "model",
            text,
            "Raise memory.daily_token_limit, or wait for tomorrow",
        )
    }])
}
