//! pi and omp load one extension, which also registers the memory tools and the slash command.

use crate::install::{Document, Draft, Piece, Recipe, Result, Setup};
use crate::{Host, HostDirs};

pub(crate) const PI: Recipe = Recipe {
    pieces,
    reload: "A running pi needs /reload.",
    own_commands: &["kibitzer", "memory"],
    has_package,
    is_shadowed: |dirs| shadowed(dirs) == Some(Host::Pi),
    ..Recipe::PLAIN
};
/// omp has a `/memory` of its own.
pub(crate) const OMP: Recipe = Recipe {
    pieces,
    reload: "A running omp needs a restart.",
    own_commands: &["kibitzer"],
    is_shadowed: |dirs| shadowed(dirs) == Some(Host::Omp),
    ..Recipe::PLAIN
};

const EXTENSION: &str = include_str!("../../../../shims/pi.ts");
/// The name of the pi package that is built from the same extension.
const PACKAGE: &str = "pi-kibitzer";

fn pieces(setup: &Setup, host: Host, draft: &Draft) -> Result<Vec<Piece>> {
    let folder = setup.dirs.config(host);
    let extension = Document::extension(
        folder.join("extensions/kibitzer.ts"),
        EXTENSION,
        &setup.program,
        host,
    );
    let extension = Piece::Extension(extension);
    // Beside the package, pi would load it twice.
    Ok(vec![if host == Host::Pi && has_package(setup, draft) {
        extension.absent()
    } else {
        extension
    }])
}

/// Whether the user has connected pi with `pi install`.
fn has_package(setup: &Setup, draft: &Draft) -> bool {
    let lists_it = |settings: serde_json::Value| {
        let packages = settings["packages"].as_array().into_iter().flatten();
        let mut sources =
            packages.filter_map(|package| package.as_str().or(package["source"].as_str()));
        sources.any(|source| {
            source
                .split(['/', '\\', ':', '@'])
                .any(|part| part == PACKAGE)
        })
    };
    draft
        .read_json(&setup.dirs.config(Host::Pi).join("settings.json"))
        .is_ok_and(lists_it)
}

/// Both hosts obey `PI_CODING_AGENT_DIR`. When it gives them one folder, this is the host that the
/// folder is not for.
fn shadowed(dirs: &HostDirs) -> Option<Host> {
    let folder = dirs.config(Host::Pi);
    let is_omps = || {
        ["config.yml", "config.yaml", "agent.db"]
            .iter()
            .any(|name| folder.join(name).exists())
    };
    (folder == dirs.config(Host::Omp)).then(|| if is_omps() { Host::Pi } else { Host::Omp })
}
