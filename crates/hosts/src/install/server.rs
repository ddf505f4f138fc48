//! Kibitzer's MCP server, as a host's settings list it.

use std::path::PathBuf;

use serde_json::Value;

use super::draft::Sheet;
use super::json::Edited;
use super::{json, toml};

/// The MCP server's name in every host.
pub const SERVER: &str = "kibitzer";
/// Every tool that the server can offer; the last three come with the Hindsight backend.
pub const TOOLS: [&str; 8] = [
    "memory_save",
    "memory_edit",
    "memory_delete",
    "memory_search",
    "memory_read",
    "retain",
    "recall",
    "reflect",
];

/// The MCP server's entry, in JSON or in TOML by the file's extension. Fields that the user adds to
/// it stay.
#[derive(Debug)]
pub struct Server {
    pub file: PathBuf,
    pub section: &'static str,
    pub fields: Value,
    /// The field that lets this server's tools run without a prompt.
    pub permission: Option<(&'static str, Value)>,
}

impl Server {
    fn is_toml(&self) -> bool {
        self.file
            .extension()
            .is_some_and(|extension| extension == "toml")
    }

    /// `None` if there is no entry of our name, and otherwise whether it runs `… mcp`.
    fn is_ours(&self, sheet: &Sheet) -> Edited<Option<bool>> {
        let path = [self.section, SERVER];
        let entry = if self.is_toml() {
            toml::get(sheet, path)?
        } else {
            json::get(sheet, &path)?
        };
        Ok(entry.map(|entry| {
            let last = ["args", "command"]
                .iter()
                .find_map(|key| entry[key].as_array()?.last()?.as_str());
            last.is_some_and(|argument| argument == "mcp" || argument.ends_with("' mcp"))
        }))
    }

    pub(super) fn add(&self, sheet: &mut Sheet, allow_tools: bool) -> Edited {
        let mut fields = self.fields.as_object().cloned().unwrap_or_default();
        fields.extend(
            self.permission
                .clone()
                .filter(|_| allow_tools)
                .map(|(key, value)| (key.to_owned(), value)),
        );
        match self.is_ours(sheet)? {
            Some(false) => Err(format!(
                "`{}.{SERVER}` is already the name of another server",
                self.section
            )),
            _ if self.is_toml() => toml::set(sheet, [self.section, SERVER], &fields),
            None => json::set(sheet, &[self.section, SERVER], &fields.into()),
            Some(true) => fields
                .iter()
                .try_for_each(|(key, value)| json::set(sheet, &[self.section, SERVER, key], value)),
        }
    }

    pub(super) fn remove(&self, sheet: &mut Sheet) -> Edited {
        match self.is_ours(sheet)? {
            Some(true) if self.is_toml() => toml::remove(sheet, [self.section, SERVER]),
            Some(true) => json::remove(sheet, &[self.section, SERVER]),
            _ => Ok(()),
        }
    }
}
