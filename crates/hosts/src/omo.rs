//! What Kibitzer reads of oh-my-openagent.

use std::path::PathBuf;

use kibitzer_base::foreign;

use crate::{Host, HostDirs};

/// The settings that turn its backend on, and omp's.
pub const SWITCHES: &[&str] = &["memory.backend", "memories.enabled"];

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
    let names_it =
        |text: String| text.contains("oh-my-openagent") || text.contains("oh-my-opencode");
    if !host.spec().memory.loads_plugins
        || !dirs
            .settings(host)
            .any(|file| names_it(foreign::read(&file).to_string()))
    {
        return false;
    }
    let memory = &foreign::read(&settings_file(dirs))["memory"];
    memory["enabled"] != false && memory["recall"]["enabled"] != false
}
