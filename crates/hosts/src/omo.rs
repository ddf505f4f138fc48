//! What Kibitzer reads of oh-my-openagent.

use std::fs;
use std::path::{Path, PathBuf};

use kibitzer_base::files;
use serde_json::Value;

use crate::{Host, HostDirs};

const MAX_SETTINGS_BYTES: u64 = 1 << 20;

pub fn settings_file(dirs: &HostDirs) -> PathBuf {
    dirs.home.join(".omo/omo.json")
}

pub fn memory_folder(dirs: &HostDirs) -> PathBuf {
    dirs.home.join(".omo/memory")
}

/// Whether it has a category of this name that is not disabled.
pub fn has_category(dirs: &HostDirs, name: &str) -> bool {
    let text =
        files::read(&settings_file(dirs), MAX_SETTINGS_BYTES).ok().and_then(|bytes| String::from_utf8(bytes).ok());
    let category = &parse(&text.unwrap_or_default())["categories"][name];
    category.is_object() && category["disable"] != true
}

/// Whether it is loaded in this host, with its recall not turned off.
pub fn runs_own_recall(dirs: &HostDirs, host: Host) -> bool {
    let read = |file: &Path| fs::read_to_string(file).unwrap_or_default();
    let names_it = |text: String| text.contains("oh-my-openagent") || text.contains("oh-my-opencode");
    let is_loaded = matches!(host, Host::Pi | Host::Omp | Host::OpenCode)
        && ["settings.json", "config.yml", "opencode.json", "opencode.jsonc"]
            .iter()
            .any(|name| names_it(read(&dirs.config(host).join(name))));
    if !is_loaded {
        return false;
    }
    let memory = &parse(&read(&settings_file(dirs)))["memory"];
    memory["enabled"] != false && memory["recall"]["enabled"] != false
}

fn parse(text: &str) -> Value {
    jsonc_parser::parse_to_serde_value(text, &Default::default()).unwrap_or_default()
}
