//! A change to a store: writes that are made under its lock, and recorded in its history as one
//! commit.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use kibitzer_base::git::Blobs;
use kibitzer_base::{Lock, files, now};
use kibitzer_core::card::is_system_path;

use super::repository;
use crate::choices::Choices;
use crate::path::is_markdown;
use crate::{Catalog, NotePath, Store, catalog, note, standing, vetting};

pub(super) const HAND_EDITS: &str = "Keep edits made by hand";
pub(super) const WRITER_TIMEOUT: Duration = Duration::from_secs(120);

/// Writes that become one commit.
#[derive(Debug)]
pub struct Change<'a> {
    store: &'a Store<'a>,
    _lock: Lock,
    paths: Vec<String>,
    /// The ids of the notes that were given a text here, and whether each is new.
    authored: Vec<(String, bool)>,
    removed: Vec<String>,
    /// Hand edits that stay out of git, for the secrets in them.
    private: Vec<String>,
    /// What git holds, once that has been asked.
    recorded: Option<Blobs>,
    /// The notes whose earlier text git did not hold, each with the file that now does.
    copies: Vec<(NotePath, PathBuf)>,
    history_fault: Option<anyhow::Error>,
}

impl<'a> Change<'a> {
    pub(super) fn begin(store: &'a Store<'a>) -> Result<Self> {
        store.create()?;
        let lock = Lock::wait(&store.root.with_extension("lock"), WRITER_TIMEOUT)?;
        let (paths, authored, removed, private, recorded, copies, history_fault) =
            Default::default();
        let mut change = Self {
            store,
            _lock: lock,
            paths,
            authored,
            removed,
            private,
            recorded,
            copies,
            history_fault,
        };
        change.history_fault = change.keep_hand_edits().err();
        Ok(change)
    }

    /// No write gets past this check for secrets, since git would keep them for good.
    pub fn write(&mut self, path: &NotePath, text: &str) -> Result<()> {
        let is_new = !self.store.file(path)?.exists();
        self.restore(path, text.as_bytes())?;
        self.authored.push((self.store.id(path.as_str()), is_new));
        Ok(())
    }

    /// Changes a few lines of a note. Its line ends stay, and a secret that the user put there by
    /// hand stays out of git.
    pub fn amend(&mut self, path: &NotePath, text: &str) -> Result<()> {
        let file = self.store.file(path)?;
        let uses_crlf = fs::read(&file)?.windows(2).any(|pair| pair == b"\r\n");
        let text = if uses_crlf {
            text.replace('\n', "\r\n")
        } else {
            text.into()
        };
        if is_private(&file) {
            files::write(&file, text.as_bytes())
        } else {
            self.write(path, &text)
        }
    }

    /// Writes a version from the history or a remote. If the note waits for `trust`, it goes on
    /// waiting.
    pub fn restore(&mut self, path: &NotePath, bytes: &[u8]) -> Result<()> {
        vetting::admit_bytes(path, bytes)?;
        self.set_aside(path)?;
        files::write(&self.store.file(path)?, bytes)?;
        self.paths.push(self.store.resolve(path)?);
        Ok(())
    }

    /// Copies text that is about to go, and that the history could not bring back, to a folder
    /// beside the store.
    fn set_aside(&mut self, path: &NotePath) -> Result<()> {
        let (file, name) = (self.store.file(path)?, self.store.resolve(path)?);
        if !file.is_file() || self.paths.contains(&name) {
            return Ok(());
        }
        if self.history_fault.is_none() && !self.private.contains(&name) {
            let recorded = self
                .recorded
                .get_or_insert_with(|| self.store.git().index().unwrap_or_default());
            if recorded.contains_key(&name) {
                return Ok(());
            }
        }
        let bytes = fs::read(&file).with_context(|| format!("cannot read {}", file.display()))?;
        let copy = self
            .store
            .set_aside_folder()
            .join(files::digest(&bytes, 12))
            .join(path.as_str());
        files::write(&copy, &bytes)?;
        self.copies.push((path.clone(), copy));
        Ok(())
    }

    /// Where the text that was last replaced or removed is kept, if not in the history. The caller
    /// tells the user.
    pub fn take_copy(&mut self) -> Option<PathBuf> {
        self.copies.pop().map(|(_, copy)| copy)
    }

    pub fn rename(&mut self, from: &NotePath, to: &NotePath) -> Result<()> {
        let (old, new) = (self.store.file(from)?, self.store.file(to)?);
        fs::rename(&old, &new).with_context(|| format!("cannot move {}", old.display()))?;
        self.paths.push(from.to_string());
        if is_private(&new) {
            &mut self.private
        } else {
            &mut self.paths
        }
        .push(to.to_string());
        Ok(())
    }

    /// For work that cannot be done without git.
    pub fn require_history(&self) -> Result<()> {
        self.history_fault.as_ref().map_or(Ok(()), |fault| {
            bail!("the notes' history cannot be used: {fault:#}")
        })
    }

    /// Whether there is a file at `path` whose text is not among those `recorded`.
    pub fn is_unrecorded(&self, path: &NotePath, recorded: &Blobs) -> bool {
        self.private.iter().any(|private| private == path.as_str())
            || (!recorded.contains_key(path.as_str())
                && self
                    .store
                    .root
                    .join(path.as_str())
                    .symlink_metadata()
                    .is_ok())
    }

    pub fn remove(&mut self, path: &NotePath) -> Result<()> {
        let file = self.store.file(path)?;
        self.set_aside(path)?;
        fs::remove_file(&file).with_context(|| format!("cannot remove {}", file.display()))?;
        let _ = file
            .ancestors()
            .skip(1)
            .take_while(|folder| *folder != self.store.root)
            .try_for_each(fs::remove_dir);
        self.paths.push(path.to_string());
        self.removed.push(self.store.id(path.as_str()));
        Ok(())
    }

    /// Writes the note, or removes it if there is no text.
    pub fn set(&mut self, path: &NotePath, text: Option<&str>) -> Result<()> {
        match text {
            Some(text) => self.write(path, text),
            None if self.store.file(path)?.exists() => self.remove(path),
            None => Ok(()),
        }
    }

    /// Commits, and makes the change count at once. The notes are safe by now, so what fails here
    /// is a warning.
    pub fn commit(mut self, message: &str) -> Vec<String> {
        let kept_out =
            |path| format!("{path} holds something like a secret, and is kept out of git");
        let mut warnings: Vec<String> = self
            .private
            .iter()
            .filter(|path| !self.paths.contains(path))
            .map(kept_out)
            .collect();
        warnings.extend(self.copies.iter().map(|(path, copy)| {
            format!(
                "the history lacks the earlier text of {path}, so it is kept in {}",
                copy.display()
            )
        }));
        let fault = self
            .history_fault
            .take()
            .or_else(|| self.record(&self.paths, message).err());
        warnings.extend(
            fault.map(|fault| format!("this change is not in the notes' history yet: {fault:#}")),
        );
        warnings.extend(
            self.settle_choices()
                .unwrap_or_else(|error| vec![format!("{error:#}")]),
        );
        let is_standing = self.paths.iter().any(|path| is_system_path(path));
        let Self {
            store, _lock: lock, ..
        } = self;
        drop(lock);
        if let Err(error) = catalog::notes_changed(store.library) {
            warnings.push(format!("the change counts from the next prompt: {error:#}"));
        }
        if is_standing && let Ok(catalog) = Catalog::recent(store.library) {
            warnings.extend(standing::overflow(&catalog).unwrap_or_default());
        }
        warnings
    }

    /// A mute ends with its note, and a new note inherits neither that nor the wait for `trust` of
    /// one that had its name. A changed note that stays silent gets a warning.
    fn settle_choices(&self) -> Result<Vec<String>> {
        let choices = Choices::load(self.store.library)?;
        let authored = |new| {
            self.authored
                .iter()
                .filter(move |(_, is_new)| *is_new == new)
                .map(|(id, _)| id)
        };
        let is_muted = |id: &&String| choices.muted(id, now()).is_some();
        let is_waiting = |id: &&String| choices.is_waiting(id);
        let unmuted: Vec<_> = authored(true)
            .chain(&self.removed)
            .filter(is_muted)
            .collect();
        let admitted: Vec<_> = authored(true).filter(is_waiting).collect();
        if !unmuted.is_empty() || !admitted.is_empty() {
            Choices::update(self.store.library, |choices| {
                unmuted.iter().for_each(|id| _ = choices.unmute(id));
                admitted.iter().for_each(|id| choices.admit(id, ""));
            })?;
        }
        let waits =
            |id| format!("{id} came from someone else, and still waits for `kibitzer trust`");
        let muted = |id| format!("{id} is muted, and stays silent until `kibitzer unmute`");
        Ok(authored(false)
            .filter(is_waiting)
            .map(waits)
            .chain(authored(false).filter(is_muted).map(muted))
            .collect())
    }

    /// Hand edits get a commit of their own, so that undoing a later write leaves them alone.
    fn keep_hand_edits(&mut self) -> Result<()> {
        let (git, root) = (self.store.git(), &self.store.root);
        let mut edited = Vec::new();
        for path in &repository::changed_paths(&git, root)? {
            if is_markdown(path) {
                if is_private(&root.join(path)) {
                    &mut self.private
                } else {
                    &mut edited
                }
                .push(path.to_owned());
            } else if path
                .rsplit('/')
                .next()
                .is_some_and(|name| name.starts_with(files::Draft::PREFIX))
            {
                // We hold the lock, so its writer was killed.
                let _ = fs::remove_file(root.join(path));
            }
        }
        self.record(&edited, HAND_EDITS)
    }

    fn record(&self, paths: &[String], message: &str) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        let git = self.store.git();
        git.run_with_input(
            &[
                "update-index",
                "--add",
                "--remove",
                "--replace",
                "-z",
                "--stdin",
            ],
            (paths.join("\0") + "\0").as_bytes(),
        )?;
        if git.run(&["diff", "--cached", "--quiet"]).is_err() {
            git.run(&["commit", "--quiet", "--no-verify", "--message", message])?;
        }
        Ok(())
    }
}

fn is_private(file: &Path) -> bool {
    note::read_text(file).is_ok_and(|text| vetting::holds_secret(&text))
}
