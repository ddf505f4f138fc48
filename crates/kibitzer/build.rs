//! Lists the bundled skills, so that adding a folder under `assets/skills` is all it takes to ship one.

use std::path::PathBuf;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let variable = |name| env::var_os(name).map(PathBuf::from).ok_or(io::ErrorKind::NotFound);
    println!("cargo::rerun-if-changed=../../assets/skills");
    let folders = fs::read_dir(variable("CARGO_MANIFEST_DIR")?.join("../../assets/skills"))?;
    let mut names = Vec::new();
    for folder in folders {
        let folder = folder?;
        names.extend(folder.path().join("SKILL.md").is_file().then(|| folder.file_name()));
    }
    names.sort();
    let entry = |name| {
        let file = format!("concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/../../assets/skills/\", {name:?}, \"/SKILL.md\")");
        format!("Skill {{ name: {name:?}, text: include_str!({file}) }},")
    };
    fs::write(variable("OUT_DIR")?.join("skills.rs"), format!("[{}]", names.iter().map(entry).collect::<String>()))
}
