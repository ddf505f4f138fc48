//! `.kibitzer/notes`, the one folder of a repository that Kibitzer writes to, and only when asked.
//! The repository's own git is its history, so nothing here commits.

use std::fs;

use anyhow::{Context, Result, ensure};
use kibitzer_base::{Git, Lock, files};
use kibitzer_core::Past;

use super::change::WRITER_TIMEOUT;
use super::firmness;
use super::saving::{Applied, check};
use crate::sources::TEAM;
use crate::{
    Author, Choices, Library, Note, NotePath, Store, Write, catalog, note, packages, trusted_copy,
};

impl<'a> Store<'a> {
    /// The notes of the repository, given as `.kibitzer/notes`, or of one of its packages.
    pub fn in_repository(library: Library<'a>, label: &str) -> Result<Self> {
        let workspace = &library.project.workspace;
        let root = workspace.join(label);
        let existing = root
            .ancestors()
            .find(|each| each.symlink_metadata().is_ok())
            .unwrap_or(workspace);
        ensure!(
            fs::canonicalize(existing).is_ok_and(|real| real == existing)
                && existing.starts_with(workspace),
            "{label} lies behind a link or outside the project; make it a plain folder"
        );
        Ok(Self {
            root,
            repository: Some(label.into()),
            ..Self::new(library, false)
        })
    }

    /// The store of a note in a `.kibitzer/notes` folder, from the label of its source.
    pub fn of_team(library: Library<'a>, label: &str) -> Option<Result<Self>> {
        let is_team = label == TEAM || packages::folder_of(label).is_some();
        (is_team && !label.contains("..")).then(|| Self::in_repository(library, label))
    }

    /// Whether the note's file holds text that the user has not admitted.
    pub fn waits_for_trust(&self, path: &NotePath) -> Result<bool> {
        let (choices, id) = (Choices::load(self.library)?, self.id(&self.resolve(path)?));
        Ok(match &self.repository {
            Some(_) => self
                .read(path)?
                .is_some_and(|text| !choices.trusts(&id, &note::hash(&text))),
            None => choices.is_waiting(&id),
        })
    }

    /// `kibitzer trust` takes the place of the inbox here: what needs the user's review is written,
    /// but not admitted, and the earlier text stays in force.
    pub(super) fn apply_in_repository(
        &self,
        writes: &[Write],
        author: Author,
        past: &Past,
    ) -> Result<Applied> {
        let _lock = Lock::wait(&self.beside("notes.lock"), WRITER_TIMEOUT)?;
        let mut applied = Applied::default();
        let mut checked = Vec::new();
        for write in writes {
            let path = &write.path;
            let (text, remarks) = check(self, write, author, past)?;
            ensure!(
                text.is_some() || author == Author::User,
                "{path} belongs to the repository; only the user removes it"
            );
            let old = self.read(path)?;
            let weakens =
                author != Author::User && firmness::weakens(old.as_deref(), text.as_deref());
            ensure!(
                !(weakens && Choices::load(self.library)?.is_always()),
                "that would weaken a hold in {path}; only the user can do that"
            );
            let is_users = weakens
                || old.is_some_and(|old| {
                    Note::without_triggers(&old).source.as_deref() != Some(author.name())
                });
            applied.waits |=
                author != Author::User && (is_users || self.library.config.is_reviewed());
            let remarks = remarks.iter().map(|remark| format!("{path}: {remark}"));
            applied.remarks.extend(remarks);
            checked.push((path, text));
        }
        for (path, text) in checked {
            applied.copy = self.set_aside_uncommitted(path, text.as_deref())?;
            let file = self.file(path)?;
            let Some(text) = text else {
                files::remove(&file)?;
                continue;
            };
            if !applied.waits {
                trusted_copy::keep(self.library.dirs, &text)?;
                Choices::update(self.library, |choices| {
                    choices.admit(&self.id(path.as_str()), &note::hash(&text));
                })?;
            }
            // Our own files are private. These get the mode of any other file in the checkout.
            fs::create_dir_all(file.parent().unwrap_or(&self.root))
                .and_then(|()| fs::File::options().append(true).create(true).open(&file))
                .with_context(|| format!("cannot write {}", file.display()))?;
            files::write(&file, text.as_bytes())?;
            if self.ask_git(&["check-ignore", "--quiet"], path).is_ok() {
                let remark = format!("git ignores {path}, so no commit will share it");
                applied.remarks.push(remark);
            }
        }
        if packages::folder_of(self.label()).is_some() {
            packages::remember(self.library, [self.label().into()].into())?;
        }
        catalog::notes_changed(self.library)?;
        Ok(applied)
    }

    /// Keeps a text that is about to go, unless git has it.
    fn set_aside_uncommitted(
        &self,
        path: &NotePath,
        new: Option<&str>,
    ) -> Result<Option<std::path::PathBuf>> {
        let Some(old) = self.read(path)?.filter(|old| Some(old.as_str()) != new) else {
            return Ok(None);
        };
        let status = self.ask_git(&["status", "--porcelain", "--ignored"], path);
        if status.is_ok_and(|changes| changes.is_empty()) {
            return Ok(None);
        }
        let name = format!(
            "{}-{}",
            files::digest(&old, 8),
            path.as_str().replace('/', "-")
        );
        let copy = self.set_aside_folder().join(name);
        files::write(&copy, old.as_bytes())?;
        Ok(Some(copy))
    }

    fn ask_git(&self, command: &[&str], path: &NotePath) -> Result<String> {
        let file = format!("{}/{path}", self.repository.as_deref().unwrap_or(TEAM));
        let git = Git::new(&self.library.project.workspace, self.library.variables);
        // `check-ignore` takes paths as they are, and refuses to be told so.
        let options = ["--no-optional-locks", "--no-literal-pathspecs"];
        git.run(&[&options, command, &["--", &file]].concat())
    }
}
