//! The shape of the code that `docs/architecture.md` describes.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use regex::Regex;

use crate::common::files_in;

/// Each top-level module of a crate, with the others that it names.
fn uses(name: &str) -> BTreeMap<String, BTreeSet<String>> {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../{name}/src"));
    let root = fs::read_to_string(source.join("lib.rs")).unwrap();
    let path = Regex::new(r"\bcrate::(\{[^}]*\}|\w+)").unwrap();
    let mut uses = BTreeMap::<String, BTreeSet<String>>::new();
    for file in files_in(&source)
        .iter()
        .filter(|file| !file.ends_with("tests.rs"))
    {
        let module = file
            .strip_prefix(&source)
            .unwrap()
            .iter()
            .next()
            .unwrap()
            .to_str()
            .unwrap()
            .trim_end_matches(".rs");
        let text = fs::read_to_string(file).unwrap();
        let code = text.split("#[cfg(test)]\nmod tests").next().unwrap();
        for named in path
            .captures_iter(code)
            .flat_map(|found| found.get(1).unwrap().as_str().split([',', '{', '}']))
        {
            // An item that the root exports belongs to the module that it comes from.
            let export = Regex::new(&format!(
                r"pub use (?:self::)?(\w+)::[^;]*\b{}\b",
                named.trim()
            ))
            .unwrap();
            let is_item = named.trim().starts_with(char::is_uppercase);
            let owner = export
                .captures(&root)
                .filter(|_| is_item)
                .map_or(named.trim(), |found| found.get(1).unwrap().as_str());
            uses.entry(module.into())
                .or_default()
                .extend((owner != module).then(|| owner.to_owned()));
        }
    }
    uses
}

#[test]
fn no_two_modules_depend_on_each_other() {
    for name in ["core", "base", "model", "search", "notes", "kibitzer"] {
        let mut left = uses(name);
        assert!(left.len() > 2, "{name}");
        while let Some(lowest) = left
            .keys()
            .find(|module| left[*module].iter().all(|used| !left.contains_key(used)))
            .cloned()
        {
            left.remove(&lowest);
        }
        assert!(left.is_empty(), "a cycle in {name}, among {left:#?}");
    }
}

#[test]
fn only_the_list_of_hosts_names_their_folders() {
    let folders = [
        "claude", "codex", "copilot", "gemini", "guests", "opencode", "pi", "qwen",
    ];
    let mut uses = uses("hosts");
    uses.retain(|_, used| folders.iter().any(|folder| used.contains(*folder)));
    assert_eq!(uses.into_keys().collect::<Vec<_>>(), ["host"]);
}
