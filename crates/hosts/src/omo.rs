//! What Kibitzer reads of oh-my-openagent.

use std::path::PathBuf;

use kibitzer_base::foreign;

use crate::{Host, HostDirs};

pub fn settings_file(dirs: &HostDirs) -> PathBuf {
    dirs.home.join(".omo/omo.json")
}

pub fn memory_folder(dirs: &HostDirs) -> PathBuf {
    dirs.home.join(".omo/memory")
}

/// Whether it has a category of this name that is not disabled.
pub fn has_category(dirs: &HostDirs, name: &str) -> bool {
    let category = &foreign::read(&settings_file(dirs))["categories"][name];
    category.is_object() && category["disable"] != true
}

/// Whether it is loaded in this host, with its recall not turned off.
pub fn runs_own_recall(dirs: &HostDirs, host: Host) -> bool {
    let names_it = |text: String| text.contains("oh-my-openagent") || text.contains("oh-my-opencode");
    let is_loaded = matches!(host, Host::Pi | Host::Omp | Host::OpenCode)
        && ["settings.json", "config.yml", "opencode.json", "opencode.jsonc"]
            .iter()
            .any(|name| names_it(foreign::read(&dirs.config(host).join(name)).to_string()));
    if !is_loaded {
        return false;
    }
    let memory = &foreign::read(&settings_file(dirs))["memory"];
    memory["enabled"] != false && memory["recall"]["enabled"] != false
}
