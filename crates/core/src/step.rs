//! The steps in an event: what the agent does, whichever tool or shell line it uses for that.

use std::collections::HashMap;

use crate::event::{Action, Event, Site};
use crate::place::Place;
use crate::shell::{Access, Command};
use crate::text::{TEXT_LIMIT, head};
use crate::{injected, path, shell};

#[derive(Debug, Clone)]
pub struct Step {
    pub deed: Deed,
    pub site: Site,
}

#[derive(Debug, Clone)]
pub enum Deed {
    Run(Run),
    /// A whole shell line, for what `command` finds in none of its commands.
    Line(String),
    Edit(Edit),
    Read(String),
    Search(String),
    Tool {
        name: String,
        args: String,
    },
    /// `is_report` says that a command printed it or a call failed, so that it is no file's text.
    Output {
        text: String,
        is_report: bool,
    },
    Prompt(String),
    Says(String),
    Stop(String),
}

#[derive(Debug, Clone)]
pub struct Run {
    pub command: Command,
    pub forms: Vec<String>,
    pub arguments: Vec<String>,
}

#[derive(Debug, Clone)]
pub struct Edit {
    pub path: String,
    pub old: String,
    /// `None` for a change through the shell whose text the line does not give.
    pub new: Option<String>,
    pub makes_file: bool,
}

impl Edit {
    /// The lines that the old text lacked.
    pub fn added(&self) -> String {
        lines_without(self.new.as_deref().unwrap_or_default(), &self.old)
    }

    pub fn removed(&self) -> String {
        lines_without(&self.old, self.new.as_deref().unwrap_or_default())
    }
}

fn lines_without(text: &str, other: &str) -> String {
    let other: std::collections::HashSet<&str> = other.lines().map(str::trim).collect();
    let kept = text.lines().filter(|line| !other.contains(line.trim()));
    kept.collect::<Vec<_>>().join("\n")
}

fn seen(text: &str) -> String {
    head(text, TEXT_LIMIT).into()
}

impl Step {
    /// The steps of an event at `site`, in order. Paths in the event are relative to the project.
    pub fn all(event: &Event<impl AsRef<str>>, place: &Place, site: &Site) -> Vec<Step> {
        let here = |deed| {
            vec![Step {
                deed,
                site: site.clone(),
            }]
        };
        let (tool, action, folder) = match event {
            Event::Prompt { text } => {
                return here(Deed::Prompt(seen(&injected::typed(text.as_ref()))));
            }
            Event::Assistant { text } => return here(Deed::Says(seen(text.as_ref()))),
            Event::ToolResult { text, .. } => {
                return here(Deed::Output {
                    text: seen(text.as_ref()),
                    is_report: true,
                });
            }
            Event::ToolCall {
                tool,
                action,
                folder,
                ..
            } => (tool, action, folder),
        };
        match action {
            Action::Shell { command } => {
                let start = folder.as_ref().map_or("", AsRef::as_ref);
                of_line(command.as_ref(), place, site, start)
            }
            Action::Read { path } => here(Deed::Read(place.within_checkout(path.as_ref()))),
            Action::Grep { pattern, .. } => here(Deed::Search(seen(pattern.as_ref()))),
            Action::Other { args } => here(Deed::Tool {
                name: tool.clone(),
                args: both_spacings(head(args.as_ref(), TEXT_LIMIT)),
            }),
            Action::Edit { changes } => {
                let step = |change: &crate::event::Change<_>| {
                    let [path, old, new]: [&str; 3] =
                        [&change.path, &change.old, &change.new].map(AsRef::as_ref);
                    let is_whole =
                        old.is_empty() && !new.is_empty() && !tool.eq_ignore_ascii_case("edit");
                    edit(place, site, path, seen(old), Some(seen(new)), is_whole)
                };
                changes.iter().map(step).collect()
            }
        }
    }
}

fn edit(
    place: &Place,
    site: &Site,
    path: &str,
    old: String,
    new: Option<String>,
    is_whole: bool,
) -> Step {
    let makes_file = match place.exists(path) {
        Some(exists) => !exists && (is_whole || new.as_ref().is_some_and(|new| !new.is_empty())),
        None => is_whole,
    };
    let branch = place.branch_at(path, site);
    Step {
        deed: Deed::Edit(Edit {
            path: place.within_checkout(path),
            old,
            new,
            makes_file,
        }),
        site: Site {
            cwd: place.within_checkout(&site.cwd),
            branch,
        },
    }
}

fn of_line(line: &str, place: &Place, site: &Site, start: &str) -> Vec<Step> {
    let mut steps = Vec::new();
    // The branches that the line itself has checked out, by checkout.
    let mut switched: HashMap<String, Option<String>> = HashMap::new();
    let start = place.resolve(&site.cwd, start);
    for command in shell::commands(line) {
        let shell_folder = place.resolve(&start, &command.folder);
        let cwd = place.resolve(&shell_folder, command.own_folder().unwrap_or_default());
        let within = place.within_checkout(&cwd);
        let checkout = match path::is_inside(&within) {
            true => cwd
                .strip_suffix(&within)
                .unwrap_or_default()
                .trim_end_matches('/'),
            false => &cwd,
        };
        let branch = switched
            .get(checkout)
            .cloned()
            .unwrap_or_else(|| place.branch_at(&cwd, site));
        if let Some(next) = command.new_branch() {
            switched.insert(checkout.into(), next.map(str::to_owned));
        }
        let here = Site {
            cwd: within.clone(),
            branch,
        };
        let accesses = command.accesses();
        let run = Run {
            forms: command.forms(),
            arguments: command.arguments(),
            command,
        };
        steps.push(Step {
            deed: Deed::Run(run),
            site: here.clone(),
        });
        for access in accesses {
            let change = |path: &str, text: Option<String>, is_whole| {
                let text = text.as_deref().map(seen);
                let step = edit(
                    place,
                    &here,
                    &place.resolve(&cwd, path),
                    String::new(),
                    text,
                    is_whole,
                );
                step.deed
            };
            let deed = match access {
                Access::Write { path, text } => change(&path, text, false),
                Access::Make { path, text } => change(&path, text, true),
                Access::Read(path) => {
                    Deed::Read(place.within_checkout(&place.resolve(&cwd, &path)))
                }
                Access::Search(pattern) => Deed::Search(seen(&pattern)),
            };
            steps.push(Step {
                deed,
                site: here.clone(),
            });
        }
    }
    let site = Site {
        cwd: place.within_checkout(&start),
        branch: place.branch_at(&start, site),
    };
    steps.push(Step {
        deed: Deed::Line(seen(line)),
        site,
    });
    steps
}

/// JSON on one line, and on a second with a space after each colon and comma, as people write it.
fn both_spacings(json: &str) -> String {
    let mut text = format!("{json}\n");
    let (mut is_quoted, mut is_escaped) = (false, false);
    for c in json.chars() {
        text.push(c);
        is_quoted ^= c == '"' && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
        if !is_quoted && matches!(c, ':' | ',') {
            text.push(' ');
        }
    }
    text
}
