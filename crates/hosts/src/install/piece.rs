//! The kinds of thing that connect a host, each able to add itself and to take itself away.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::draft::Sheet;
use super::json::Edited;
use super::{Document, Draft, Program, Result, Server, Setup, hooks, json};
use crate::Host;

#[derive(Debug)]
pub enum Piece {
    /// `fields` gives an event's handler what it needs beside its command.
    Hooks {
        file: PathBuf,
        host: Host,
        fields: fn(&str) -> Value,
    },
    Extension(Document),
    Command(Document),
    Server(Server),
    /// Items in a list of what may run without a prompt.
    Allowlist {
        file: PathBuf,
        list: &'static [&'static str],
        items: Vec<String>,
    },
    /// Entries set to `"allow"` in an object of permissions.
    Permissions {
        file: PathBuf,
        section: &'static str,
        keys: Vec<String>,
    },
    /// Something that an earlier install may have left, and that must not be there.
    Absent(Box<Piece>),
}

impl Piece {
    pub fn absent(self) -> Piece {
        Piece::Absent(Box::new(self))
    }

    pub(super) fn path(&self) -> &Path {
        match self {
            Piece::Hooks { file, .. }
            | Piece::Allowlist { file, .. }
            | Piece::Permissions { file, .. } => file,
            Piece::Extension(document) | Piece::Command(document) => &document.path,
            Piece::Server(server) => &server.file,
            Piece::Absent(piece) => piece.path(),
        }
    }

    /// The program that this piece has the host run on each event, if it is in place.
    pub(super) fn program(&self, draft: &Draft) -> Result<Option<Program>> {
        match self {
            Piece::Hooks { file, host, .. } => Ok(hooks::placed(&draft.read_json(file)?, *host)
                .pop()
                .map(|hook| hook.program)),
            Piece::Extension(document) => document.program(draft),
            _ => Ok(None),
        }
    }

    pub(super) fn add(&self, draft: &mut Draft, setup: &Setup) -> Result<()> {
        match self {
            Piece::Hooks { file, host, fields } => draft.edit(file, |sheet| {
                hooks::add(sheet, *host, &setup.program, *fields)
            }),
            Piece::Extension(document) => document
                .require_ours(draft)
                .and_then(|()| document.add(draft)),
            Piece::Command(document) => document.add(draft),
            Piece::Server(server) => {
                draft.edit(&server.file, |sheet| server.add(sheet, setup.allow_tools))
            }
            Piece::Allowlist { .. } | Piece::Permissions { .. } if !setup.allow_tools => Ok(()),
            Piece::Allowlist { file, list, items } => draft.edit(file, |sheet| {
                items
                    .iter()
                    .try_for_each(|item| match position(sheet, list, item)? {
                        Some(_) => Ok(()),
                        None => json::push(sheet, list, &item.as_str().into()),
                    })
            }),
            Piece::Permissions {
                file,
                section,
                keys,
            } => draft.edit(file, |sheet| {
                // A rule that the user has set for a tool stands.
                keys.iter()
                    .try_for_each(|key| match json::get(sheet, &[section, key])? {
                        Some(_) => Ok(()),
                        None => json::set(sheet, &[section, key], &"allow".into()),
                    })
            }),
            Piece::Absent(piece) => piece.remove(draft),
        }
    }

    pub(super) fn remove(&self, draft: &mut Draft) -> Result<()> {
        match self {
            Piece::Hooks { file, host, .. } => {
                draft.edit(file, |sheet| hooks::remove(sheet, *host))
            }
            Piece::Extension(document) if document.program(draft)?.is_some() => document
                .require_ours(draft)
                .and_then(|()| document.remove(draft)),
            Piece::Extension(document) | Piece::Command(document) => document.remove(draft),
            Piece::Server(server) => draft.edit(&server.file, |sheet| server.remove(sheet)),
            Piece::Allowlist { file, list, items } => draft.edit(file, |sheet| {
                items
                    .iter()
                    .try_for_each(|item| match position(sheet, list, item)? {
                        Some(index) => {
                            json::remove(sheet, &[list, &[index.to_string().as_str()][..]].concat())
                        }
                        None => Ok(()),
                    })
            }),
            Piece::Permissions {
                file,
                section,
                keys,
            } => draft.edit(file, |sheet| {
                keys.iter()
                    .try_for_each(|key| match json::get(sheet, &[section, key])? {
                        Some(rule) if rule == "allow" => json::remove(sheet, &[section, key]),
                        _ => Ok(()),
                    })
            }),
            Piece::Absent(piece) => piece.remove(draft),
        }
    }
}

fn position(sheet: &Sheet, list: &[&str], item: &str) -> Edited<Option<usize>> {
    Ok(json::get(sheet, list)?
        .and_then(|list| list.as_array()?.iter().position(|each| each == item)))
}
