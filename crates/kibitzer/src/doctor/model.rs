//! Whether the models are set, working and within the day's limit.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Result;
use kibitzer_base::{Finding, ago};
use kibitzer_core::chat::Message;
use kibitzer_model::{Meter, Request};

use crate::app::App;

fn in_use(app: &App) -> BTreeSet<String> {
    app.config
        .judge_category()
        .into_iter()
        .chain(app.config.deep_category())
        .map(str::to_owned)
        .collect()
}

/// Makes one small call to each model in use. The meter records how it went, and `categories`
/// reports that.
pub fn try_models(app: &App) {
    let messages = &[Message::User {
        text: "Reply with the word ready.".into(),
    }];
    let system = "This is a connection test.";
    let request = Request {
        system,
        messages,
        tools: &[],
        max_tokens: 4096,
        timeout: Duration::from_secs(90),
    };
    for model in in_use(app)
        .iter()
        .filter_map(|category| app.model(category).ok())
    {
        let _ = model.without_limit().complete(&request);
    }
}

pub fn categories(app: &App) -> Result<Vec<Finding>> {
    let failures = Meter::file(&app.dirs).load()?.failures;
    let check = |category: &String| match (app.model(category), failures.get(category)) {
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

    let judge = app.config.judge_model.as_deref().unwrap_or_default();
    let fix = format!(
        "Set categories.{judge}.provider, or run `kibitzer install` to borrow your agent's login"
    );
    if findings.is_empty() {
        findings.push(
            Finding::note(
                "model",
                "none is set: triggers work, but no judge, arming or learning",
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
