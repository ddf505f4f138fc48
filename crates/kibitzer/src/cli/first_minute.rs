//! The end of `kibitzer install`: what was found, what a model could do with it, and one nudge.

mod found;
mod sample;

use anyhow::{Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use kibitzer_base::{Backend, config, files};
use kibitzer_hosts::Host;
use kibitzer_model::{Login, NO_MODEL};
use kibitzer_notes::Catalog;

use self::found::Found;
use super::output::{Line, Output, counted};
use super::spending::{cost, tokens};
use super::starter;
use crate::app::App;
use crate::backend::takeover;
use crate::{arm, learn, setup};

/// Per 100 events, before any caching. docs/figures.md says how it was measured.
const JUDGE_TOKENS: u64 = 50_000;

#[derive(clap::Args)]
#[command(next_help_heading = "Offers")]
pub struct Args {
    /// Accept every offer that no other flag declines
    #[arg(long, short)]
    yes: bool,
    /// Make no offer, even on a terminal
    #[arg(long, conflicts_with = "yes")]
    no_offers: bool,
    /// Use this agent's login as the model
    #[arg(long, value_name = "HOST")]
    #[arg(value_parser = PossibleValuesParser::new(Login::ALL.map(Login::program)).try_map(|name| name.parse::<Login>()))]
    login: Option<Login>,
    /// Arm this project's notes now
    #[arg(long)]
    arm: bool,
    /// Arm no notes, now or in the background
    #[arg(long, conflicts_with = "arm")]
    no_arm: bool,
    /// Learn from this project's past sessions now
    #[arg(long)]
    learn: bool,
    /// Do not learn, now or from now on
    #[arg(long, conflicts_with_all = ["learn", "keep_learning"])]
    no_learn: bool,
    /// Learn from each turn as it ends, from now on
    #[arg(long)]
    keep_learning: bool,
    /// Run the judge, as is usual once a model is set
    #[arg(long)]
    judge: bool,
    /// Turn the judge off
    #[arg(long, conflicts_with = "judge")]
    no_judge: bool,
    /// Take over the memory backend that omp or oh-my-openagent is set to
    #[arg(long)]
    take_over: bool,
    /// Add the starter rules, which stop a call once before a step that cannot be undone
    #[arg(long)]
    starter: bool,
    /// Do not add the starter rules
    #[arg(long, conflicts_with = "starter")]
    no_starter: bool,
}

/// `None` where the user has said nothing.
#[derive(Default)]
struct Choices {
    login: Option<Login>,
    arm: Option<bool>,
    learn: Option<bool>,
    keep_learning: Option<bool>,
    judge: Option<bool>,
}

struct Offers<'a> {
    app: &'a App,
    args: &'a Args,
    output: &'a Output,
}

pub fn run(app: &App, args: &Args, dry_run: bool, output: &Output) -> Result<()> {
    if dry_run {
        return Ok(());
    }
    let found = Found::look(app, output);
    output.text("")?;
    found.report(output)?;
    let offers = Offers { app, args, output };
    let choices = offers.choose(&found)?;
    // Nothing is set until the last answer, so that leaving midway starts no background spending.
    let backends = offers.choose_backend()?;
    if offers.wants_starter()? {
        starter::add(app, output)?;
    }
    store(app, &choices, output)?;
    backends.iter().try_for_each(|offer| offer.accept(app))?;

    let app = &app.reloaded();
    let outcome = work(app, &choices, output);
    if let Ok(catalog) = Catalog::current(app.library()) {
        advise(app, &catalog, &found, &choices, output)?;
        if !super::audit::conclude(app, &catalog, !args.no_offers && !args.yes, output)? {
            sample::show(app, &catalog, output)?;
        }
    }
    outcome
}

impl Offers<'_> {
    fn choose(&self, found: &Found) -> Result<Choices> {
        let Self { app, args, .. } = *self;
        let flags = |on: bool, off: bool| (on || off).then_some(on);
        let mut choices = Choices {
            login: self.choose_login(found)?,
            arm: flags(args.arm, args.no_arm),
            learn: flags(args.learn, args.no_learn),
            keep_learning: flags(args.keep_learning, args.no_learn),
            judge: flags(args.judge, args.no_judge),
        };
        if choices.login.is_none() && app.config.deep_category().is_none() {
            ensure!(
                !(args.arm || args.learn || args.keep_learning || args.judge),
                NO_MODEL
            );
            return Ok(choices);
        }
        let limit = app.config.daily_tokens;
        if choices.arm.is_none() && !found.unarmed.is_empty() && self.is_open() {
            let estimate = arm::estimate(app, &found.unarmed);
            let later = if !app.config.is_set("memory.auto_arm") {
                ", and new ones in the background"
            } else {
                ""
            };
            let notes = counted(found.unarmed.len(), "note");
            let question = format!(
                "Write triggers for {notes} now ({}){later}?",
                cost(app, estimate)
            );
            choices.arm = self.ask(&question, estimate <= limit)?;
        }
        if choices.learn.is_none() && !found.plan.sessions.is_empty() && self.is_open() {
            let (estimate, sessions) =
                (learn::estimate(app, &found.plan), found.plan.sessions.len());
            let sessions = counted(sessions, "past session");
            let question = format!(
                "Send the model {sessions}, redacted, to learn from ({})?",
                cost(app, estimate)
            );
            choices.learn = self.ask(&question, estimate <= limit)?;
        }
        // The background would read the very sessions that the user has just declined to send.
        let is_unsettled = app.config.backend() == Backend::Off
            && !app.config.is_set("memory.backend")
            && takeover::offers(app).is_empty();
        if choices.keep_learning.is_none() && choices.learn != Some(false) && is_unsettled {
            let question =
                "Learn from your corrections as each turn ends (a small call for most prompts)?";
            choices.keep_learning = self.ask(question, true)?;
        }
        let can_judge = choices.login.is_some() || app.config.judge_category().is_some();
        if choices.judge.is_none() && can_judge && !app.config.is_set("memory.recall.judge") {
            let (usual, limit) = (tokens(JUDGE_TOKENS), tokens(limit));
            let question = format!(
                "Run the judge, which catches what no trigger foresaw (roughly {usual} per 100 events before caching, at most {limit} a day)?"
            );
            choices.judge = self.ask(&question, true)?;
        }
        Ok(choices)
    }

    /// Offers the agent that the user works with most.
    fn choose_login(&self, found: &Found) -> Result<Option<Login>> {
        let search_path = setup::search_path(self.app);
        let is_installed =
            |login: &Login| files::find_program(login.program(), &search_path).is_some();
        if let Some(login) = self.args.login {
            ensure!(
                is_installed(&login),
                "`{}` is not on PATH, so its login cannot be used",
                login.program()
            );
            self.disclose(login)?;
            return Ok(Some(login));
        }
        let use_of = |login: &Login| {
            found
                .plan
                .sessions
                .iter()
                .filter(|each| each.host.map(Host::name) == Some(login.program()))
                .count()
        };
        let best = Login::ALL
            .into_iter()
            .rev()
            .filter(is_installed)
            .max_by_key(use_of);
        let Some(login) = best.filter(|_| self.app.config.deep_category().is_none()) else {
            return Ok(None);
        };
        let title = login.program().parse::<Host>()?.title();
        if self.is_open() {
            self.disclose(login)?;
        }
        let question = format!("Use your {title} login for Kibitzer's model?");
        Ok((self.ask(&question, false)? == Some(true)).then_some(login))
    }

    fn disclose(&self, login: Login) -> Result<()> {
        let lines = login.disclosure(&self.app.variables);
        lines
            .into_iter()
            .try_for_each(|line| self.output.text(line))
    }

    fn choose_backend(&self) -> Result<Vec<takeover::Offer>> {
        let mut accepted = Vec::new();
        for offer in takeover::offers(self.app) {
            if self.args.take_over || self.ask(&offer.question(), false)? == Some(true) {
                accepted.push(offer);
            }
        }
        Ok(accepted)
    }

    fn wants_starter(&self) -> Result<bool> {
        if self.args.no_starter || starter::is_added(self.app) {
            return Ok(false);
        }
        Ok(self.args.starter || self.ask(starter::QUESTION, true)? == Some(true))
    }

    fn is_open(&self) -> bool {
        self.args.yes || (self.output.can_ask() && !self.args.no_offers)
    }

    fn ask(&self, question: &str, usual: bool) -> Result<Option<bool>> {
        self.is_open()
            .then(|| Ok(self.args.yes || self.output.confirm(question, usual)?))
            .transpose()
    }
}

fn store(app: &App, choices: &Choices, output: &Output) -> Result<()> {
    let mut settings = Vec::new();
    if let Some(login) = choices.login {
        settings.extend([
            ("categories.quick.provider", "host"),
            ("categories.quick.host", login.program()),
            (
                "categories.quick.model",
                login.cheap_model().unwrap_or_default(),
            ),
            ("categories.quick.base_url", ""),
            ("categories.quick.api_key_env", ""),
        ]);
    }
    settings.extend((choices.keep_learning == Some(true)).then_some(("memory.backend", "local")));
    // The background would otherwise arm the very notes that the user has just declined to pay for.
    settings.extend((choices.arm == Some(false)).then_some(("memory.auto_arm", "false")));
    settings.extend(
        choices
            .judge
            .map(|on| ("memory.recall.judge", if on { "true" } else { "false" })),
    );
    if settings.is_empty() {
        return Ok(());
    }
    config::set(&app.dirs, &settings)?;
    settings.retain(|(_, value)| !value.is_empty());
    settings
        .iter()
        .try_for_each(|(name, value)| output.text(Line::new().dim(format!("  {name} = {value}"))))
}

fn work(app: &App, choices: &Choices, output: &Output) -> Result<()> {
    if choices.arm == Some(true) {
        output.text("")?;
        super::arm::run(app, &super::arm::Args::agreed(), output)?;
    }
    if choices.learn == Some(true) {
        output.text("")?;
        super::learn::run(app, &super::learn::Args::agreed(), output)?;
    }
    Ok(())
}

/// What is left to do, and how.
fn advise(
    app: &App,
    catalog: &Catalog,
    found: &Found,
    choices: &Choices,
    output: &Output,
) -> Result<()> {
    let unarmed = arm::unarmed(app, &catalog.entries()?);
    if unarmed > 0 {
        output.text(format!(
            "Unarmed: {}; {}.",
            counted(unarmed, "note"),
            arm::advice(app)
        ))?;
    }
    if app.config.deep_category().is_none() {
        output
            .text("No model is set. `kibitzer install --login claude` (or codex, or pi) borrows your agent's login.")?;
    }
    if choices.learn != Some(true) && !found.plan.sessions.is_empty() {
        output.text("With a model, `kibitzer memory learn` turns the past sessions into notes.")?;
    }
    Ok(())
}
