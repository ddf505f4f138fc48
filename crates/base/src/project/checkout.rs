//! Finds the checkout that a folder belongs to, without running git.

use std::fs;
use std::path::{Path, PathBuf};

use crate::files;

#[derive(Debug, Clone, PartialEq)]
pub struct Checkout {
    /// The top of the working tree.
    pub workspace: PathBuf,
    /// The same for all worktrees of one repository.
    pub root: PathBuf,
}

/// `folder` must be canonical. A repository of dotfiles in `home` does not make one project of all
/// that is below it.
pub fn find(folder: &Path, home: &Path) -> Option<Checkout> {
    let mut above = folder
        .ancestors()
        .take_while(|each| *each != home || folder == home);
    let workspace = above.find(|each| each.join(".git").exists())?;
    Some(Checkout {
        workspace: workspace.into(),
        root: main_worktree(workspace).unwrap_or_else(|| workspace.into()),
    })
}

fn line(file: &Path) -> Option<String> {
    let text = String::from_utf8(files::read(file, 4096).ok()?).ok()?;
    Some(text.trim().to_owned())
}

/// The folder that `.git` names, where that is a file.
pub fn pointed_to(workspace: &Path) -> Option<PathBuf> {
    let pointer = line(&workspace.join(".git"))?;
    fs::canonicalize(workspace.join(pointer.strip_prefix("gitdir:")?.trim())).ok()
}

/// Follows a linked worktree to its repository. The repository must link back, so that an unpacked
/// archive cannot claim another project's notes.
fn main_worktree(workspace: &Path) -> Option<PathBuf> {
    let pointer = workspace.join(".git");
    let own = pointed_to(workspace)?;
    let common = fs::canonicalize(own.join(line(&own.join("commondir"))?)).ok()?;
    fs::canonicalize(&own)
        .ok()
        .filter(|own| own.starts_with(&common))?;
    let back = own.join(line(&own.join("gitdir"))?);
    // After a worktree is moved by hand, the link back leads nowhere.
    if fs::canonicalize(back).is_ok_and(|back| back != pointer) {
        return None;
    }
    Some(if common.ends_with(".git") {
        common.parent()?.into()
    } else {
        common
    })
}

/// The branch that is checked out at a path, if any is.
pub fn branch(path: &Path) -> Option<String> {
    let line = |file: PathBuf| String::from_utf8(files::read(&file, 4096).ok()?).ok();
    let workspace = path.ancestors().find(|each| each.join(".git").exists())?;
    let own = workspace.join(".git");
    let head = line(own.join("HEAD")).or_else(|| {
        line(
            workspace
                .join(line(own)?.strip_prefix("gitdir:")?.trim())
                .join("HEAD"),
        )
    })?;
    // A repository that keeps its references in a table has this stand-in.
    let name = head
        .trim()
        .strip_prefix("ref: refs/heads/")
        .filter(|name| *name != ".invalid")?;
    Some(name.into())
}

/// The top of the checkout that holds `path`, if it is a worktree of the same repository as
/// `other`.
pub fn worktree(path: &Path, other: &Path) -> Option<PathBuf> {
    let nowhere = Path::new("");
    let own = find(path, nowhere)?;
    (own.root == find(other, nowhere)?.root).then_some(own.workspace)
}
