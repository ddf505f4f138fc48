//! Linux and macOS.

use std::fs;
use std::fs::{DirBuilder, File, Metadata, OpenOptions};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, fchown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use rustix::process::{Pid, Signal, kill_process_group};

/// The editor to use when the user has named none.
pub const EDITOR: &str = "vi";

/// Makes folders that only their owner can enter.
pub fn private_folders(builder: &mut DirBuilder) -> &mut DirBuilder {
    builder.mode(0o700)
}

/// Makes a file that only its owner can read.
pub fn private_file(options: &mut OpenOptions) -> &mut OpenOptions {
    options.mode(0o600)
}

/// Whether the file has hard links, from which a rename would part it.
pub fn has_other_names(file: &Metadata) -> bool {
    file.nlink() > 1
}

/// Gives `new` the owner of `old`. That matters under sudo; anyone else owns it already.
pub fn copy_owner(old: &Metadata, new: &File) {
    let _ = fchown(new, Some(old.uid()), Some(old.gid()));
}

/// A text that changes whenever the file does, even by a copy that keeps modification times.
pub fn file_version(file: &Metadata) -> String {
    format!(
        "{:x}.{:x}.{:x}.{:x}",
        file.ctime(),
        file.ctime_nsec(),
        file.size(),
        file.ino()
    )
}

/// What stays the same when a folder is renamed within one file system.
pub fn folder_identity(folder: &Path) -> Option<String> {
    let metadata = fs::metadata(folder).ok()?;
    // Inode numbers are reused, so the number alone would give a new folder the notes of a deleted
    // one.
    let born = metadata
        .created()
        .ok()?
        .duration_since(std::time::UNIX_EPOCH)
        .ok()?;
    Some(format!("{}-{}", metadata.ino(), born.as_nanos()))
}

/// The room left on the folder's disk.
pub fn free_bytes(folder: &Path) -> Option<u64> {
    let disk = rustix::fs::statvfs(folder).ok()?;
    Some(disk.f_bavail.saturating_mul(disk.f_frsize))
}

/// Starts the command in a process group of its own.
pub fn own_group(command: &mut Command) -> &mut Command {
    command.process_group(0)
}

/// Kills the rest of the group that `own_group` gave a child, if it still runs.
pub fn kill_group(child: &Child) {
    let _ = kill_process_group(Pid::from_child(child), Signal::KILL);
}

/// Runs a command line of the user's, such as `code --wait`, on a file.
pub fn command_on_file(line: &str, file: &Path) -> Command {
    let mut command = Command::new("sh");
    command
        .args(["-c", &format!("{line} \"$1\""), "sh"])
        .arg(file);
    command
}

/// The file that the path of a `file:` URL names.
pub fn from_url_path(path: &str) -> PathBuf {
    path.into()
}
