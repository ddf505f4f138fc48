//! Embeds the bundled skills and the source files that the tips cite, so that neither needs a list
//! in the code.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

/// Cargo runs this script in the crate's folder.
const REPOSITORY: &str = "../..";

fn main() -> io::Result<()> {
    link_for_a_quick_start();
    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or(io::ErrorKind::NotFound)?);
    fs::write(out.join("skills.rs"), format!("[{}]", skills()?))?;
    fs::write(out.join("cited.rs"), format!("[{}]", cited()?))
}

/// A position-independent binary spends a third of a hook's time relocating tables that the hook
/// never uses. The libraries, heap and stack are still placed at random. With the unwinder
/// linked in, there is one library less to load.
fn link_for_a_quick_start() {
    if env::var("TARGET").is_ok_and(|target| target.ends_with("-linux-gnu")) {
        println!("cargo::rustc-link-arg-bins=-no-pie");
        println!("cargo::rustc-link-lib=static:-bundle=gcc_eh");
    }
}

fn watched(path: &str) -> PathBuf {
    println!("cargo::rerun-if-changed={REPOSITORY}/{path}");
    Path::new(REPOSITORY).join(path)
}

fn included(path: &str) -> String {
    format!("include_str!(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/{REPOSITORY}/\", {path:?}))")
}

fn skills() -> io::Result<String> {
    let mut entries = BTreeSet::new();
    for folder in fs::read_dir(watched("assets/skills"))? {
        let folder = folder?;
        if folder.path().join("SKILL.md").is_file() {
            let name = folder.file_name().to_string_lossy().into_owned();
            let text = included(&format!("assets/skills/{name}/SKILL.md"));
            entries.insert(format!("Skill {{ name: {name:?}, text: {text} }},"));
        }
    }
    Ok(entries.into_iter().collect())
}

/// For each line of items under a tip's `sources`, the one file that defines them all. Items that
/// no file defines, or several do, are left out here, and fail a test.
fn cited() -> io::Result<String> {
    let mut files = Vec::new();
    for folder in fs::read_dir(Path::new(REPOSITORY).join("crates"))? {
        sources(
            &format!("crates/{}/src", folder?.file_name().display()),
            &mut files,
        )?;
    }
    files.retain(|(path, _)| !path.ends_with("tests.rs"));
    for shim in ["shims/pi.ts", "shims/opencode.ts"] {
        files.push((shim.into(), defined_in(&fs::read_to_string(watched(shim))?)));
    }
    let catalog = fs::read_to_string(watched("assets/tips.yaml"))?;
    let lists = catalog
        .lines()
        .filter_map(|line| line.strip_prefix("    - [")?.strip_suffix(']'));
    let mut entries = String::new();
    for list in lists.collect::<BTreeSet<_>>() {
        let mut holders = files
            .iter()
            .filter(|(_, items)| list.split(", ").all(|item| items.contains(item)));
        if let (Some((path, _)), None) = (holders.next(), holders.next()) {
            entries += &format!(
                "Cited {{ items: {list:?}, path: {path:?}, text: {} }},",
                included(path)
            );
        }
    }
    Ok(entries)
}

/// Adds each file below `folder`, with the items that it defines.
fn sources(folder: &str, files: &mut Vec<(String, BTreeSet<String>)>) -> io::Result<()> {
    for entry in fs::read_dir(watched(folder))? {
        let entry = entry?;
        let path = format!("{folder}/{}", entry.file_name().display());
        if entry.path().is_dir() {
            sources(&path, files)?;
        } else if path.ends_with(".rs") {
            files.push((path, defined_in(&fs::read_to_string(entry.path())?)));
        }
    }
    Ok(())
}

fn defined_in(code: &str) -> BTreeSet<String> {
    let words: Vec<&str> = code
        .split(|c: char| !c.is_alphanumeric() && c != '_')
        .collect();
    let definers = ["fn", "struct", "enum", "const", "function"];
    words
        .windows(2)
        .filter(|pair| definers.contains(&pair[0]))
        .map(|pair| pair[1].into())
        .collect()
}
