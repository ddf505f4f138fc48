//! Windows. `unix.rs` says what each item is for.

use std::fs::{DirBuilder, File, Metadata, OpenOptions};
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

pub const EDITOR: &str = "notepad";

pub fn private_folders(builder: &mut DirBuilder) -> &mut DirBuilder {
    builder
}

pub fn private_file(options: &mut OpenOptions) -> &mut OpenOptions {
    options
}

pub fn has_other_names(_: &Metadata) -> bool {
    false
}

pub fn copy_owner(_: &Metadata, _: &File) {}

pub fn file_version(file: &Metadata) -> String {
    format!("{:?}.{}", file.modified().ok(), file.len())
}

pub fn folder_identity(_: &Path) -> Option<String> {
    None
}

pub fn free_bytes(_: &Path) -> Option<u64> {
    None
}

pub fn own_group(command: &mut Command) -> &mut Command {
    command
}

pub fn kill_group(_: &Child) {}

pub fn command_on_file(line: &str, file: &Path) -> Command {
    let mut command = Command::new("cmd");
    command.args(["/c", line]).arg(file);
    command
}

/// A slash stands before the drive's letter.
pub fn from_url_path(path: &str) -> PathBuf {
    path.trim_start_matches('/').into()
}
