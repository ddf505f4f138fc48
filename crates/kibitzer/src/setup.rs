//! What this binary puts into the hosts.

use std::path::PathBuf;

use anyhow::Result;
use kibitzer_base::config;
use kibitzer_hosts::Host;
use kibitzer_hosts::install::{Installer, Program, Setup, Skill};

use crate::app::App;

const SKILLS: &[Skill] = &include!(concat!(env!("OUT_DIR"), "/skills.rs"));

const FOLDER_VARIABLES: [&str; 5] = [
    "KIBITZER_HOME",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_STATE_HOME",
    "XDG_CACHE_HOME",
];
const NETWORK_VARIABLES: [&str; 4] = ["HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "SSL_CERT_FILE"];

pub fn search_path(app: &App) -> Vec<PathBuf> {
    app.variables
        .get("PATH")
        .map(|path| std::env::split_paths(path).collect())
        .unwrap_or_default()
}

/// The environment variables that change what Kibitzer does.
pub fn variables() -> impl Iterator<Item = &'static str> {
    let of_hosts = Host::ALL
        .into_iter()
        .flat_map(|host| host.spec().variables)
        .copied();
    FOLDER_VARIABLES
        .into_iter()
        .chain(of_hosts)
        .chain(NETWORK_VARIABLES)
        .chain(config::all_keys().filter_map(|key| key.variable))
}

pub fn of(app: &App) -> Result<Setup> {
    Ok(Setup {
        dirs: app.hosts.clone(),
        cwd: app.cwd.clone(),
        program: Program::locate(&app.program, &search_path(app))?,
        skills: SKILLS.into(),
        variables: variables().map(str::to_owned).collect(),
        receipt: app.dirs.state.join("install.json"),
        allow_tools: false,
    })
}

/// The hosts that `install` has connected.
pub fn connected(app: &App) -> Vec<Host> {
    let Ok(installer) = of(app).map(Installer::new) else {
        return Vec::new();
    };
    Host::ALL
        .into_iter()
        .filter(|host| matches!(installer.connection(*host), Ok(Some(_))))
        .collect()
}
