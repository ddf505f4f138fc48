//! A token that changes with every write through Kibitzer, in any project. Catalogs compare it.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use kibitzer_base::files;

use crate::Library;

fn file(library: Library) -> PathBuf {
    library.dirs.state.join("generation")
}

pub fn current(library: Library) -> String {
    fs::read_to_string(file(library)).unwrap_or_default()
}

pub fn renew(library: Library) -> Result<()> {
    files::write_quickly(&file(library), fastrand::u64(..).to_string().as_bytes())
}
