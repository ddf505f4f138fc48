//! Embeds the bundled skills and the source files that the tips cite, so that neither needs a list in the code.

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

/// A position-independent binary spends a third of a hook's time relocating tables that the hook never uses. The
/// libraries, heap and stack are still placed at random.
fn link_for_a_quick_start() {
    if env::var("TARGET").is_ok_and(|target| target.ends_with("-linux-gnu")) {
        println!("cargo::rustc-link-arg-bins=-no-pie");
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

/// A cited file that has gone is left out here, and fails a test.
fn cited() -> io::Result<String> {
    let catalog = fs::read_to_string(watched("assets/tips.yaml"))?;
    let keys = catalog.lines().filter_map(|line| Some(line.split_once(": [")?.0.trim()));
    let paths: BTreeSet<&str> = keys.filter(|key| key.contains('/') && watched(key).is_file()).collect();
    Ok(paths.into_iter().map(|path| format!("({path:?}, {}),", included(path))).collect())
}
