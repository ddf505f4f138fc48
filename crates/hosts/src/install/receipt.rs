//! What cannot be read back from the settings: whether a file, a folder or an empty list was there
//! before.
//!
//! Losing the receipt costs only tidiness: an uninstall then leaves empty folders and `{}` files
//! behind.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::Host;

const FORMAT: u32 = 1;
const LAST_OF_FIRST_RELEASE: Host = Host::Gemini;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default)]
pub struct Receipt {
    format: u32,
    /// The connected hosts, each with its settings folder.
    hosts: BTreeSet<(Host, PathBuf)>,
    /// Those that the first release does not know, and would drop the whole receipt for.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    later_hosts: BTreeSet<(Host, PathBuf)>,
    pub files: BTreeMap<PathBuf, Origin>,
    /// The folders that Kibitzer made.
    pub folders: BTreeSet<PathBuf>,
}

impl Receipt {
    pub fn connected(&self) -> impl Iterator<Item = &(Host, PathBuf)> {
        self.hosts.iter().chain(&self.later_hosts)
    }

    /// The list of connected hosts in which this one belongs.
    pub fn list_of(&mut self, host: Host) -> &mut BTreeSet<(Host, PathBuf)> {
        if host > LAST_OF_FIRST_RELEASE {
            &mut self.later_hosts
        } else {
            &mut self.hosts
        }
    }
}

impl Default for Receipt {
    fn default() -> Self {
        Self {
            format: FORMAT,
            hosts: BTreeSet::new(),
            later_hosts: BTreeSet::new(),
            files: BTreeMap::new(),
            folders: BTreeSet::new(),
        }
    }
}

/// How a settings file looked before the first edit.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Origin {
    pub created: bool,
    /// The text that was appended to give a blank file its outer braces.
    pub braces: Option<String>,
    /// The objects and lists that were empty, each with the space before its closing bracket.
    pub empty: BTreeMap<String, String>,
}
