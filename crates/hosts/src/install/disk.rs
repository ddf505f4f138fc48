//! Replaces files so that a reader sees the old text or the new, and links, modes and owners stay.

use std::collections::BTreeSet;
use std::io::{ErrorKind, Write as _};
use std::path::{Path, PathBuf};
use std::{fs, io};

use kibitzer_base::{files, platform};

use super::{InstallError, Result};

const MAX_BYTES: u64 = 256 << 20;
const MAX_LINKS: usize = 40;

#[derive(Debug)]
pub struct Write {
    pub path: PathBuf,
    pub before: Option<String>,
    pub after: Option<String>,
}

/// The path without links, also where the file or the target of a link does not exist yet.
pub fn resolve(path: &Path) -> PathBuf {
    fn follow(path: &Path, links: usize) -> PathBuf {
        fs::canonicalize(path).unwrap_or_else(|_| {
            match (path.parent(), path.file_name(), fs::read_link(path)) {
                (Some(parent), _, Ok(target)) if links < MAX_LINKS => {
                    follow(&parent.join(target), links + 1)
                }
                (Some(parent), Some(name), _) => follow(parent, links).join(name),
                _ => path.into(),
            }
        })
    }
    follow(
        &std::path::absolute(path).unwrap_or_else(|_| path.into()),
        0,
    )
}

pub fn read(path: &Path) -> Result<Option<String>> {
    match fs::metadata(path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        Err(error) => Err(InstallError::io(path, &error)),
        Ok(found) if !found.is_file() => Err(InstallError::new(
            path,
            "not a file",
            "Move it away, then try again",
        )),
        Ok(found) if found.len() > MAX_BYTES => {
            Err(InstallError::content(path, "larger than 256 MB"))
        }
        Ok(_) => String::from_utf8(fs::read(path).map_err(|error| InstallError::io(path, &error))?)
            .map(Some)
            .map_err(|_| {
                InstallError::new(path, "not UTF-8 text", "Save it as UTF-8, then try again")
            }),
    }
}

pub fn missing_folders(file: &Path) -> Vec<PathBuf> {
    file.ancestors()
        .skip(1)
        .take_while(|folder| !folder.exists())
        .map(Path::to_path_buf)
        .collect()
}

/// Makes all of the writes or none. Folders in `ours` are removed as they become empty.
pub fn apply(writes: &[Write], ours: &BTreeSet<PathBuf>) -> Result<()> {
    for (done, write) in writes.iter().enumerate() {
        if let Err(error) = apply_one(write) {
            for undo in writes[..done].iter().rev() {
                // The first failure is the one to report.
                let _ = put(&undo.path, undo.before.as_deref());
            }
            prune(writes, ours);
            return Err(error);
        }
    }
    prune(writes, ours);
    Ok(())
}

fn apply_one(
    Write {
        path,
        before,
        after,
    }: &Write,
) -> Result<()> {
    if read(path)? != *before {
        return Err(InstallError::new(
            path,
            "another program has just changed it",
            "Try again",
        ));
    }
    // A rename would get past the file's own protection.
    if fs::metadata(path).is_ok_and(|found| found.permissions().readonly()) {
        let fix = "Make it writable, or make the edits that --dry-run shows wherever the file is generated";
        return Err(InstallError::new(path, "read-only", fix));
    }
    put(path, after.as_deref()).map_err(|error| InstallError::io(path, &error))
}

fn prune(writes: &[Write], ours: &BTreeSet<PathBuf>) {
    for folder in writes
        .iter()
        .flat_map(|write| write.path.ancestors())
        .filter(|folder| ours.contains(*folder))
    {
        // Fails, as it should, while the folder holds anything.
        let _ = fs::remove_dir(folder);
    }
}

fn put(path: &Path, text: Option<&str>) -> io::Result<()> {
    let Some(text) = text else {
        return fs::remove_file(path);
    };
    if fs::metadata(path).is_ok_and(|old| platform::has_other_names(&old)) {
        return fs::write(path, text);
    }
    let draft = files::Draft::beside(path)?;
    draft.file().write_all(text.as_bytes())?;
    draft.replace_target()
}
