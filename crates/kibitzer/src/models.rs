//! From a category in the settings to a model, and the daily limit that all background use shares.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail};
use kibitzer_base::clock::now;
use kibitzer_base::config::{Key, keys};
use kibitzer_base::files;
use kibitzer_core::Millis;
use kibitzer_core::redact::Redacted;
use kibitzer_model::{Model, ModelError, Provider, Reply, Request};
use serde::{Deserialize, Serialize};

use crate::app::App;

const DAYS_KEPT: usize = 14;

/// A model whose use is counted.
pub struct Metered {
    pub category: String,
    model: Box<dyn Model>,
    file: PathBuf,
    limit: u64,
}

#[derive(Debug, thiserror::Error)]
pub enum CallError {
    #[error("today's limit of {0} tokens is used up; raise memory.daily_token_limit, or wait for tomorrow")]
    OverBudget(u64),
    #[error(transparent)]
    Model(#[from] ModelError),
    /// Use that cannot be counted is not allowed.
    #[error("{0:#}")]
    Meter(anyhow::Error),
}

/// What has been spent, and whether the models work.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Meter {
    /// Billed tokens by local date, such as `2030-01-31`.
    pub days: std::collections::BTreeMap<String, u64>,
    /// By category, since its last success.
    pub failures: std::collections::BTreeMap<String, Failure>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Failure {
    pub at: Millis,
    pub cause: Redacted,
}

impl Meter {
    pub fn load(app: &App) -> Result<Self> {
        Ok(files::read_json(&meter_file(app))?.unwrap_or_default())
    }

    pub fn today(&self) -> u64 {
        self.days.get(&today()).copied().unwrap_or_default()
    }
}

fn today() -> String {
    jiff::ZonedDateTime::now().date().to_string()
}

fn meter_file(app: &App) -> PathBuf {
    app.dirs.state.join("tokens.json")
}

pub fn is_set(app: &App, category: &str) -> bool {
    !app.config.of_category(category, &keys::PROVIDER).is_null()
}

/// The judge's category, if the judge is on and has a model.
pub fn judge_category(app: &App) -> Option<String> {
    let is_on = app.config.flag(&keys::RECALL) && app.config.flag(&keys::JUDGE);
    app.config.text(&keys::JUDGE_CATEGORY).filter(|category| is_on && is_set(app, category))
}

/// The category for arming and learning, if one has a model.
pub fn deep_category(app: &App) -> Option<&'static str> {
    ["deep", "quick"].into_iter().find(|category| is_set(app, category))
}

pub fn connect(app: &App, category: &str) -> Result<Metered> {
    let text =
        |key: &Key| app.config.of_category(category, key).as_str().filter(|text| !text.is_empty()).map(str::to_owned);
    let required = |key: &Key| {
        let name = key.name.replace('*', category);
        text(key).ok_or_else(|| anyhow!("{name} is not set; set it with `kibitzer config set {name} …`"))
    };
    let base_url = text(&keys::BASE_URL);
    // A vendor's key goes to the vendor alone, unless the user names it for another server.
    let api_key = |usual: &str| match text(&keys::KEY_VARIABLE).or_else(|| base_url.is_none().then(|| usual.into())) {
        Some(name) => match app.variables.get(&name) {
            Some(key) => Ok(Some(key.to_owned())),
            None => {
                Err(anyhow!("the variable {} holds no key; export it before starting the agent", Redacted::new(&name)))
            }
        },
        None => Ok(None),
    };
    let provider = match required(&keys::PROVIDER)?.as_str() {
        "anthropic" => {
            Provider::Anthropic { model: required(&keys::MODEL)?, api_key: api_key("ANTHROPIC_API_KEY")?, base_url }
        }
        "openai" => Provider::OpenAi { model: required(&keys::MODEL)?, api_key: api_key("OPENAI_API_KEY")?, base_url },
        "host" => {
            let scratch = app.dirs.state.join("scratch");
            files::create_folder(&scratch)?;
            let host = required(&keys::LOGIN)?.parse().ok().context("the host cannot lend its login")?;
            Provider::Host { host, model: text(&keys::MODEL), scratch }
        }
        other => bail!("`{other}` is not a provider"),
    };
    let limit = app.config.number(&keys::DAILY_TOKENS);
    Ok(Metered { category: category.into(), model: provider.connect(), file: meter_file(app), limit })
}

impl Metered {
    /// For work that the user has asked for and is waiting on. It is counted, and never refused.
    pub fn without_limit(self) -> Self {
        Self { limit: u64::MAX, ..self }
    }

    /// For `replay`, which changes no state.
    pub fn uncounted(self) -> Self {
        Self { file: PathBuf::new(), ..self }
    }

    pub fn check_budget(&self) -> Result<(), CallError> {
        if self.file.as_os_str().is_empty() {
            return Ok(());
        }
        let meter: Meter = files::read_json(&self.file).map_err(CallError::Meter)?.unwrap_or_default();
        if meter.today() >= self.limit { Err(CallError::OverBudget(self.limit)) } else { Ok(()) }
    }

    pub fn complete(&self, request: &Request) -> Result<Reply, CallError> {
        self.check_budget()?;
        let result = self.model.complete(request);
        if !self.file.as_os_str().is_empty() {
            files::update_json(&self.file, |meter| self.count(meter, &result)).map_err(CallError::Meter)?;
        }
        Ok(result?)
    }

    fn count(&self, meter: &mut Meter, result: &Result<Reply, ModelError>) {
        let usage = result.as_ref().map_or_else(ModelError::usage, |reply| reply.usage);
        let spent = meter.days.entry(today()).or_default();
        *spent = spent.saturating_add(usage.billed());
        // A day in the future is left from a wrong clock, and must not push today out.
        meter.days.retain(|day, _| *day <= today());
        while meter.days.len() > DAYS_KEPT {
            meter.days.pop_first();
        }
        match result {
            Ok(_) => meter.failures.remove(&self.category),
            Err(error) => meter
                .failures
                .insert(self.category.clone(), Failure { at: now(), cause: Redacted::new(&error.to_string()) }),
        };
    }
}
