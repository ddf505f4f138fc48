//! Whether a trigger's context holds at a step.

use super::trail::{OpenCall, Trail, watch};
use crate::path;
use crate::step::{Deed, Step};
use crate::trigger::{Key, Patterns, Trigger};

pub(super) struct Context<'a> {
    pub trail: &'a Trail,
    /// For a result, the call that gave it.
    pub cause: &'a OpenCall,
    /// The package that the rule governs, or empty.
    pub folder: &'a str,
}

impl Context<'_> {
    /// What was found to hold, or else the first thing that does not. Both are worded for `why`.
    pub fn weigh(
        &self,
        trigger: &Trigger,
        step: &Step,
        patterns: &mut Patterns,
    ) -> Result<Vec<String>, String> {
        let mut found = self.weigh_site(trigger, step, patterns)?;
        let watches = |key| {
            trigger
                .steps(key)
                .iter()
                .map(|step| watch(step, self.folder))
                .collect::<Vec<_>>()
        };
        let all = |key| {
            trigger
                .steps(key)
                .iter()
                .map(Trigger::to_string)
                .collect::<Vec<_>>()
                .join(" or ")
        };
        if trigger.has(Key::Of)
            && !watches(Key::Of)
                .iter()
                .any(|each| self.cause.steps.contains_key(each))
        {
            return Err(format!("it did not come from {}", all(Key::Of)));
        }
        let after = self.trail.latest(&watches(Key::After), false);
        match after {
            Some((moment, place)) => found.push(format!(
                "{} came at event {}",
                trigger.steps(Key::After)[place],
                moment.1
            )),
            None if trigger.has(Key::After) => {
                return Err(format!("{} has not come before it", all(Key::After)));
            }
            None => {}
        }
        for (key, since) in [
            (Key::Missing, after.map(|(moment, _)| moment)),
            (Key::Never, None),
        ] {
            match self.trail.latest(&watches(key), true) {
                Some((moment, place)) if Some(moment) >= since => {
                    return Err(format!(
                        "{} succeeded at event {}",
                        trigger.steps(key)[place],
                        moment.1
                    ));
                }
                _ if !trigger.has(key) => {}
                Some((moment, _)) => found.push(format!(
                    "{} has not succeeded since (it last did at event {})",
                    all(key),
                    moment.1
                )),
                _ if since.is_some() => found.push(format!("{} has not succeeded since", all(key))),
                _ => found.push(format!("{} has not succeeded in this session", all(key))),
            }
        }
        if let Some(veto) = self
            .trail
            .asked()
            .find_map(|text| trigger.veto(Key::UnlessAsked, text, patterns))
        {
            return Err(format!(
                "the user asked for it: {}",
                veto.describe(patterns)
            ));
        }
        Ok(found)
    }

    fn weigh_site(
        &self,
        trigger: &Trigger,
        step: &Step,
        patterns: &mut Patterns,
    ) -> Result<Vec<String>, String> {
        let cwd = if step.site.cwd.is_empty() {
            "."
        } else {
            &step.site.cwd
        };
        let inner =
            path::below(self.folder, cwd).map(|rest| if rest.is_empty() { "." } else { rest });
        if !self.folder.is_empty() && inner.is_none() && !self.concerns_folder(trigger, &step.deed)
        {
            return Err(format!("it happens outside {}", self.folder));
        }
        if trigger.has(Key::Cwd)
            && !trigger.covers(
                Key::Cwd,
                &[
                    cwd,
                    &format!("{cwd}/"),
                    inner.filter(|_| path::is_inside(cwd)).unwrap_or(cwd),
                ],
                patterns,
            )
        {
            return Err(format!("the folder is `{cwd}`"));
        }
        match &step.site.branch {
            _ if !trigger.has(Key::Branch) => Ok(Vec::new()),
            Some(branch) if trigger.is_on(branch, patterns) => {
                Ok(vec![format!("the branch is `{branch}`")])
            }
            Some(branch) => Err(format!("the branch is `{branch}`")),
            None => Err("the branch is not known".into()),
        }
    }

    /// Whether a step outside a package is about that package all the same.
    fn concerns_folder(&self, trigger: &Trigger, deed: &Deed) -> bool {
        let name = self.folder.rsplit('/').next().unwrap_or_default();
        match deed {
            _ if trigger.has(Key::After) || trigger.has(Key::Of) => true,
            Deed::Edit(_) | Deed::Read(_) => true,
            Deed::Run(run) => run
                .arguments
                .iter()
                .any(|word| word.split('/').any(|part| part == name)),
            _ => false,
        }
    }
}
