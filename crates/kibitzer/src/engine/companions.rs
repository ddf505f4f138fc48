//! What the companions need from outside the core.

use anyhow::Result;
use kibitzer_base::files;
use kibitzer_core::companions::fallback::Architect;
use kibitzer_core::companions::{Policy, fallback, heads_up};
use kibitzer_core::{Effects, Incident, Mark};
use kibitzer_hosts::omo;

use crate::app::App;

const ARCHITECT: &str = "architect";

pub fn policy(app: &App) -> Policy {
    let config = &app.config;
    Policy {
        heads_up: heads_up::Policy {
            thresholds: if config.heads_up {
                config.thresholds.clone()
            } else {
                Vec::new()
            },
            window: config.context_window,
            // Every install connects the tools, but only recall brings a saved note back.
            memory_tools: config.recall,
        },
        fallback: fallback::Policy {
            models: config.fallback_models.clone(),
            architect: architect(app),
        },
        rejected_folder: Some(app.dirs.state.join("rejected")),
    }
}

/// The subagent in Kibitzer's settings, or else oh-my-openagent's category.
fn architect(app: &App) -> Option<Architect> {
    if let Some(category) = app.config.categories.get(ARCHITECT)
        && let Some(name) = &category.agent
        && category.disable != Some(true)
    {
        return Some(Architect::Subagent(name.clone()));
    }
    omo::has_category(&app.hosts, ARCHITECT).then_some(Architect::Category)
}

/// Runs before the step is committed, so that no session is rewound unless its text has been saved.
pub fn save_set_aside(effects: &Effects) -> Result<()> {
    effects.marks.iter().try_for_each(|(_, mark)| match mark {
        Mark::Companion(Incident::SetAside { file, text }) => {
            files::write(file, text.as_str().as_bytes())
        }
        _ => Ok(()),
    })
}
