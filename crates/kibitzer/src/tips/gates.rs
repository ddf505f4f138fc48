//! Whether a tip may be shown to this user in this host.

use anyhow::Result;
use kibitzer_base::{DAY, config, foreign};
use kibitzer_core::Millis;
use kibitzer_hosts::Host;
use kibitzer_hosts::capabilities::{Feature, Support};
use kibitzer_hosts::install::Installer;
use serde_json::Value;

use super::catalog::{Shortcut, Tip};
use super::history::History;
use crate::app::App;
use crate::setup;

pub struct Gates<'a> {
    app: &'a App,
    history: &'a History,
    installer: Installer,
    now: Millis,
}

impl<'a> Gates<'a> {
    pub fn new(app: &'a App, history: &'a History, now: Millis) -> Result<Self> {
        Ok(Self {
            app,
            history,
            installer: Installer::new(setup::of(app)?),
            now,
        })
    }

    /// The tip's text as this user would see it, or the first gate that stops it.
    pub fn pass(&self, tip: &Tip, host: Host) -> Result<String, String> {
        let (config, name) = (&self.app.config, host.title());
        if !config.tips {
            return Err(String::from("tips is false"));
        }
        if let Support::Missing(why) = host.spec().support(Feature::Tips) {
            return Err(format!("{name} shows no tips: {why}"));
        }
        let days = config.tips_cooldown_days;
        if self
            .history
            .shown_within(&tip.id, Millis::from(days) * DAY, self.now)
        {
            return Err(format!(
                "it was shown in the last {days} days (tips_cooldown)"
            ));
        }
        if !tip.hosts.is_empty() && !tip.hosts.contains(&host) {
            return Err(format!("it does not apply to {name}"));
        }
        for (setting, wanted) in &tip.when {
            if config::find(setting).is_ok_and(|(key, name)| config.value(key, &name) != *wanted) {
                return Err(format!("it needs {setting} = {wanted}"));
            }
        }
        if let Some(command) = &tip.command
            && !self
                .installer
                .has_command(host, command.trim_start_matches('/'))
        {
            return Err(format!("Kibitzer has no {command} in {name}"));
        }
        let Some(shortcut) = &tip.key else {
            return Ok(tip.text.clone());
        };
        let key = self
            .bound_key(shortcut, host)
            .ok_or(format!("no key is bound to {} in {name}", shortcut.action))?;
        Ok(tip.text.replace(&shortcut.usual, &key))
    }

    /// pi and omp map an action to a key or a list of keys, and an empty list unbinds it.
    fn bound_key(&self, shortcut: &Shortcut, host: Host) -> Option<String> {
        let read = |ending| {
            foreign::read(
                &self
                    .app
                    .hosts
                    .config(host)
                    .join(format!("keybindings.{ending}")),
            )
        };
        let bindings = ["yml", "yaml", "json"]
            .into_iter()
            .map(read)
            .find(Value::is_object)
            .unwrap_or_default();
        let Some(keys) = bindings.get(&shortcut.action) else {
            return Some(shortcut.usual.clone());
        };
        keys.as_str()
            .or(keys[0].as_str())
            .filter(|key| !key.is_empty())
            .map(str::to_owned)
    }
}
