//! The surroundings of one run, resolved once.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use kibitzer_base::{Config, Dirs, Project, Variables};
use kibitzer_hosts::HostDirs;
use kibitzer_model::{Asker, JobError, Meter, Metered, NO_MODEL};
use kibitzer_notes::Library;

#[derive(Debug, Clone)]
pub struct App {
    pub dirs: Dirs,
    pub hosts: HostDirs,
    pub variables: Variables,
    pub config: Config,
    pub project: Project,
    pub cwd: PathBuf,
    /// This binary.
    pub program: PathBuf,
    /// A folder of transcripts that stands in for the project's past sessions.
    pub history: Option<PathBuf>,
}

impl App {
    /// The same surroundings with the settings as they are now, for a process that outlives an
    /// event.
    pub fn reloaded(&self) -> Self {
        Self {
            config: Config::load(&self.dirs, &self.project.workspace, &self.variables),
            ..self.clone()
        }
    }

    /// The model that a category names.
    pub fn model(&self, category: &str) -> Result<Metered> {
        Metered::connect(category, &self.config, &self.variables, &self.dirs)
    }

    /// The model that arms and learns, for a command that the user waits on.
    pub fn asker(&self) -> Result<Asker<'_>> {
        let category = self.config.deep_category().context(NO_MODEL)?;
        Ok(Asker::for_user(self.model(category)?, &self.project))
    }

    /// The same for background work, unless there is none or it is paused. `is_wanted` is asked
    /// before each call, with the settings as they are then.
    pub fn background_asker(&self, is_wanted: fn(&App) -> bool) -> Result<Option<Asker<'_>>> {
        let Some(category) = self.config.deep_category() else {
            return Ok(None);
        };
        let gate = move || {
            let app = self.reloaded();
            if !is_wanted(&app) || !app.config.has_model(category) {
                return Err(JobError::TurnedOff);
            }
            // A backlog can wait for tomorrow and a session cannot, so the judge is left half.
            let users = if app.config.judge_category().is_some() {
                2
            } else {
                1
            };
            match Meter::file(&app.dirs).load() {
                Ok(meter) if meter.today() >= app.config.daily_tokens / users => {
                    Err(JobError::OverBudget)
                }
                _ => Ok(()),
            }
        };
        Ok(Asker::for_background(
            self.model(category)?,
            &self.project,
            Box::new(gate),
        ))
    }

    pub fn library(&self) -> Library<'_> {
        Library {
            dirs: &self.dirs,
            project: &self.project,
            hosts: &self.hosts,
            variables: &self.variables,
            config: &self.config,
        }
    }
}

/// What the process was started with, before it is known which project it works for.
#[derive(Debug, Clone)]
pub struct Environment {
    pub dirs: Dirs,
    pub variables: Variables,
    cwd: Option<PathBuf>,
}

impl Environment {
    /// Must run before any thread is started.
    pub fn capture() -> Result<Self> {
        let mut variables = Variables::capture();
        let cwd = env::current_dir().ok();
        if let (Some(cwd), Some(home)) = (&cwd, env::home_dir()) {
            variables.ignore_dotenv(cwd, &home);
        }
        Ok(Self {
            dirs: Dirs::new(&variables)?,
            variables,
            cwd,
        })
    }

    /// The surroundings of work in `cwd`, or else in the current folder.
    pub fn app(mut self, cwd: Option<&Path>) -> Result<App> {
        let cwd = cwd.filter(|cwd| cwd.is_absolute()).or(self.cwd.as_deref());
        let cwd = cwd
            .context("the current folder no longer exists; change to one that does")?
            .to_owned();
        if self.cwd.as_ref() != Some(&cwd) {
            self.variables.ignore_dotenv(&cwd, &self.dirs.home);
            self.dirs = Dirs::new(&self.variables)?;
        }
        let Self {
            dirs, variables, ..
        } = self;
        dirs.check_format()?;
        let project = Project::find(&dirs, &cwd, &variables);
        Ok(App {
            hosts: HostDirs::new(&dirs.home, &variables),
            config: Config::load(&dirs, &project.workspace, &variables),
            program: env::current_exe().unwrap_or_else(|_| "kibitzer".into()),
            history: None,
            dirs,
            variables,
            project,
            cwd,
        })
    }
}
