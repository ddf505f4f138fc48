//! Command hooks, in the layout that Claude Code introduced:
//! `hooks.EVENT[group].hooks[handler]`.

use serde_json::{Value, json};

use super::draft::Sheet;
use super::json::Edited;
use super::{Program, json};
use crate::Host;

/// How long a host waits for a hook. It bounds its own waits far lower; this is for a machine that
/// has stalled.
pub const TIMEOUT_SECONDS: u64 = 20;
/// Where the hooks go in the settings folder of a host that reads a folder of them.
pub const OWN_FILE: &str = "hooks/kibitzer.json";

/// One of Kibitzer's hooks in a settings file.
#[derive(Debug)]
pub struct Placed {
    pub event: String,
    pub group: usize,
    pub index: usize,
    pub handler: Value,
    pub program: Program,
    alone: bool,
}

impl Placed {
    fn path(&self) -> Vec<String> {
        vec![
            "hooks".into(),
            self.event.clone(),
            self.group.to_string(),
            "hooks".into(),
            self.index.to_string(),
        ]
    }

    fn remove(&self, sheet: &mut Sheet) -> Edited {
        let path = self.path();
        let steps: Vec<&str> = path.iter().map(String::as_str).collect();
        json::remove(sheet, if self.alone { &steps[..3] } else { &steps })
    }
}

pub fn placed(settings: &Value, host: Host) -> Vec<Placed> {
    let mut found = Vec::new();
    for (event, groups) in settings["hooks"].as_object().into_iter().flatten() {
        for (group, entry) in groups.as_array().into_iter().flatten().enumerate() {
            let handlers = entry["hooks"].as_array().map_or(&[][..], Vec::as_slice);
            for (index, handler) in handlers.iter().enumerate() {
                let Some(program) = handler["command"]
                    .as_str()
                    .and_then(|text| Program::of_hook_command(text, host))
                else {
                    continue;
                };
                let alone = handlers.len() == 1;
                found.push(Placed {
                    event: event.clone(),
                    group,
                    index,
                    handler: handler.clone(),
                    program,
                    alone,
                });
            }
        }
    }
    found
}

/// Leaves one hook on each event that the host must send. A hook that is there keeps its place and
/// its other fields.
pub(super) fn add(
    sheet: &mut Sheet,
    host: Host,
    program: &Program,
    fields: fn(&str) -> Value,
) -> Edited {
    let events = host.spec().events;
    remove_where(sheet, host, |hook, earlier| {
        !events.contains(&hook.event.as_str())
            || earlier.iter().any(|other| other.event == hook.event)
    })?;
    let command = Value::from(program.hook_command(host));
    let present = placed(&json::parse(&sheet.text)?, host);
    for event in events {
        if let Some(hook) = present.iter().find(|hook| hook.event == *event) {
            let path = hook.path();
            json::set(
                sheet,
                &path
                    .iter()
                    .map(String::as_str)
                    .chain(["command"])
                    .collect::<Vec<_>>(),
                &command,
            )?;
        } else {
            let mut handler = json!({"type": "command", "command": command});
            for (key, value) in fields(event).as_object().into_iter().flatten() {
                handler[key] = value.clone();
            }
            json::push(sheet, &["hooks", event], &json!({"hooks": [handler]}))?;
        }
    }
    Ok(())
}

pub(super) fn remove(sheet: &mut Sheet, host: Host) -> Edited {
    remove_where(sheet, host, |_, _| true)
}

fn remove_where(
    sheet: &mut Sheet,
    host: Host,
    unwanted: impl Fn(&Placed, &[Placed]) -> bool,
) -> Edited {
    // Each removal shifts the places of the rest, so look again every time.
    loop {
        let hooks = placed(&json::parse(&sheet.text)?, host);
        match (0..hooks.len())
            .rev()
            .find(|&at| unwanted(&hooks[at], &hooks[..at]))
        {
            Some(at) => hooks[at].remove(sheet)?,
            None => return Ok(()),
        }
    }
}
