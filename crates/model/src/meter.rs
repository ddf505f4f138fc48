//! From a category in the settings to a model, and the one record of what the models have cost
//! and whether they work.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result};
use kibitzer_base::{Config, Dirs, HOUR, JsonFile, MINUTE, Variables, config, date, files, now};
use kibitzer_core::chat::Message;
use kibitzer_core::{Backoff, Millis, Redacted, Schedule};
use serde::{Deserialize, Serialize};

use crate::{Borrowed, Fault, Model, ModelError, Provider, Remote, Reply, Request};

const DAYS_KEPT: usize = 14;
/// How long background jobs leave a model alone after an outage.
const PAUSES: Schedule = Schedule::doubling(MINUTE, 6 * HOUR);

/// What has been spent, and whether the models work.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Meter {
    /// Billed tokens by local date, such as `2030-01-31`.
    pub days: BTreeMap<String, u64>,
    /// Of plain questions, by category, since the last one that was answered.
    failures: BTreeMap<String, Failure>,
    /// The same for requests with tools, which a server may refuse while it answers questions.
    tool_failures: BTreeMap<String, Failure>,
}

/// Why a model is not working.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Failure {
    pub at: Millis,
    pub cause: Redacted,
    /// A digest of the model's settings. Changing them ends the pause.
    settings: String,
    pause: Backoff,
    /// The server refused a history with tool results, so only taking one shows that it is mended.
    refused_results: bool,
}

impl Meter {
    pub fn file(dirs: &Dirs) -> JsonFile<Self> {
        JsonFile::precious(dirs.state.join("tokens.json"))
    }

    pub fn today(&self) -> u64 {
        self.days.get(&date(now())).copied().unwrap_or_default()
    }

    /// The category's latest failure that no call of the same kind has cleared. Only the judge's
    /// category is sent tools.
    pub fn failure(&self, category: &str, is_judge: bool) -> Option<&Failure> {
        let with_tools = self.tool_failures.get(category).filter(|_| is_judge);
        let kinds = self.failures.get(category).into_iter().chain(with_tools);
        kinds.max_by_key(|failure| failure.at)
    }

    fn spend(&mut self, tokens: u64) {
        let today = date(now());
        self.days
            .insert(today.clone(), self.today().saturating_add(tokens));
        // A day in the future is left from a wrong clock, and must not push today out.
        self.days.retain(|day, _| *day <= today);
        while self.days.len() > DAYS_KEPT {
            self.days.pop_first();
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum CallError {
    #[error(
        "today's limit of {0} tokens is used up; raise memory.daily_token_limit, or wait for tomorrow"
    )]
    OverBudget(u64),
    #[error(transparent)]
    Model(#[from] ModelError),
    /// Use that cannot be counted is not allowed.
    #[error("{0:#}")]
    Meter(anyhow::Error),
}

/// A model whose use is counted.
pub struct Metered {
    pub category: String,
    model: Box<dyn Model>,
    settings: String,
    /// `None` where nothing is counted.
    meter: Option<JsonFile<Meter>>,
    limit: u64,
}

impl Metered {
    /// The model that a category names. Contacts nothing.
    pub fn connect(
        name: &str,
        config: &Config,
        variables: &Variables,
        dirs: &Dirs,
    ) -> Result<Self> {
        let category = config.categories.get(name).cloned().unwrap_or_default();
        let settings = files::digest(format!("{category:?}"), 16);
        let (model, base_url) = (category.model, category.base_url);
        let unset = |key| {
            format!(
                "categories.{name}.{key} is not set; set it with `kibitzer config set categories.{name}.{key} …`"
            )
        };
        // A vendor's key goes to the vendor alone, unless the user names it for another server.
        let named = category.key_variable.as_deref();
        let api_key = |usual| {
            let Some(variable) = named.or(base_url.is_none().then_some(usual)) else {
                return Ok(None);
            };
            let missing = || {
                format!(
                    "the variable {} holds no key; export it before starting the agent",
                    Redacted::new(variable)
                )
            };
            variables
                .get(variable)
                .map(|key| Some(key.to_owned()))
                .with_context(missing)
        };
        let remote = |usual_key| -> Result<Remote> {
            Ok(Remote {
                model: model.clone().with_context(|| unset("model"))?,
                api_key: api_key(usual_key)?,
                base_url: base_url.clone(),
                effort: category.effort.clone(),
            })
        };
        let provider = match category.provider.with_context(|| unset("provider"))? {
            config::Provider::Anthropic => Provider::Anthropic(remote("ANTHROPIC_API_KEY")?),
            config::Provider::OpenAi => Provider::OpenAi(remote("OPENAI_API_KEY")?, category.api),
            config::Provider::Host => {
                let scratch = dirs.state.join("scratch");
                files::create_folder(&scratch)?;
                Provider::Host(Borrowed {
                    login: category.login.with_context(|| unset("host"))?.parse()?,
                    model,
                    effort: category.effort,
                    scratch,
                    home: dirs.home.clone(),
                    variables: variables.clone(),
                })
            }
        };
        Ok(Self {
            category: name.into(),
            model: provider.connect(),
            settings,
            meter: Some(Meter::file(dirs)),
            limit: config.daily_tokens,
        })
    }

    /// For work that the user has asked for and is waiting on. It is counted, and never refused.
    pub fn without_limit(self) -> Self {
        Self {
            limit: u64::MAX,
            ..self
        }
    }

    /// For `replay`, which changes no state.
    pub fn uncounted(self) -> Self {
        Self {
            meter: None,
            ..self
        }
    }

    pub fn check_budget(&self) -> Result<(), CallError> {
        match &self.meter {
            Some(meter) if meter.load().map_err(CallError::Meter)?.today() >= self.limit => {
                Err(CallError::OverBudget(self.limit))
            }
            _ => Ok(()),
        }
    }

    pub fn complete(&self, request: &Request) -> Result<Reply, CallError> {
        self.check_budget()?;
        let result = self.model.complete(request);
        let count = |meter: &mut Meter| {
            meter.spend(
                result
                    .as_ref()
                    .map_or_else(|error| error.usage, |reply| reply.usage)
                    .billed(),
            );
            self.record(meter, request, result.as_ref().err());
        };
        self.update(count).map_err(CallError::Meter)?;
        Ok(result?)
    }

    /// Keeps background jobs away from this model for a while, longer after each outage.
    pub(crate) fn pause(&self, cause: &str, requested: Option<Duration>) -> Result<()> {
        self.update(|meter| {
            self.record_failure(&mut meter.failures, cause)
                .pause
                .fail(&PAUSES, now(), requested)
        })
    }

    pub(crate) fn is_paused(&self) -> bool {
        let meter = self
            .meter
            .as_ref()
            .and_then(|meter| meter.load().ok())
            .unwrap_or_default();
        let pauses = |failure: &Failure| {
            failure.settings == self.settings && !failure.pause.is_due(&PAUSES, now())
        };
        meter.failures.get(&self.category).is_some_and(pauses)
    }

    fn update(&self, change: impl FnOnce(&mut Meter)) -> Result<()> {
        self.meter
            .as_ref()
            .map_or(Ok(()), |meter| meter.update(change))
    }

    /// A failure stands until a call of its own kind succeeds.
    fn record(&self, meter: &mut Meter, request: &Request, error: Option<&ModelError>) {
        let failures = if request.tools.is_empty() {
            &mut meter.failures
        } else {
            &mut meter.tool_failures
        };
        let has_results = request
            .messages
            .iter()
            .any(|message| matches!(message, Message::ToolResults { .. }));
        let is_untested = failures.get(&self.category).is_some_and(|failure| {
            failure.refused_results && !has_results && failure.settings == self.settings
        });
        match error {
            Some(error) => {
                self.record_failure(failures, &error.to_string())
                    .refused_results = has_results && error.fault == Fault::Rejected;
            }
            None if is_untested => {}
            None => drop(failures.remove(&self.category)),
        }
    }

    fn record_failure<'a>(
        &self,
        failures: &'a mut BTreeMap<String, Failure>,
        cause: &str,
    ) -> &'a mut Failure {
        let failure = failures.entry(self.category.clone()).or_default();
        let pause = if failure.settings == self.settings {
            failure.pause
        } else {
            Backoff::default()
        };
        *failure = Failure {
            at: now(),
            cause: Redacted::new(cause),
            settings: self.settings.clone(),
            pause,
            refused_results: false,
        };
        failure
    }
}
