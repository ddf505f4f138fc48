//! Gemini CLI runs no hook, not even the user's own, in a folder that the user has not trusted.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::Host;
use crate::install::{Draft, Obstacle, Result, Setup};

pub(super) fn obstacle(setup: &Setup, settings: &Value, draft: &Draft) -> Result<Option<Obstacle>> {
    let Setup { dirs, cwd, .. } = setup;
    let is_trusted = match dirs.variables.get("GEMINI_CLI_TRUST_WORKSPACE") {
        Some("true") => true,
        Some("false") => false,
        _ if settings["security"]["folderTrust"]["enabled"] == false => true,
        _ => {
            let usual = || dirs.config(Host::Gemini).join("trustedFolders.json");
            let moved = dirs.named("GEMINI_CLI_TRUSTED_FOLDERS_PATH");
            is_listed(&draft.read_json(&moved.unwrap_or_else(usual))?, cwd)
        }
    };
    Ok((!is_trusted).then(|| Obstacle {
        cause: format!(
            "Gemini CLI runs no hooks in {}, which it has not been told to trust",
            cwd.display()
        ),
        fix: "Start it there and trust the folder, or use its `/permissions`".into(),
    }))
}

/// Of the rules that cover the folder, the one with the longest path decides.
fn is_listed(rules: &Value, folder: &Path) -> bool {
    let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| PathBuf::from(path));
    let covers = |(path, level): &(&String, &Value)| {
        let path = Path::new(path);
        let parent = path.parent().filter(|_| *level == "TRUST_PARENT");
        real(folder).starts_with(real(parent.unwrap_or(path)))
    };
    let rules = rules.as_object().into_iter().flatten();
    let deciding = rules.filter(covers).max_by_key(|(path, _)| path.len());
    deciding.is_some_and(|(_, level)| level == "TRUST_FOLDER" || level == "TRUST_PARENT")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_rule_decides() {
        let rules = serde_json::json!({
            "/code": "TRUST_FOLDER",
            "/code/theirs": "DO_NOT_TRUST",
            "/work/one": "TRUST_PARENT",
        });
        for (folder, expected) in [
            ("/code/app", true),
            ("/code/theirs/src", false),
            ("/codes", false),
            ("/work/two", true),
        ] {
            assert_eq!(is_listed(&rules, Path::new(folder)), expected, "{folder}");
        }
    }
}
