//! Makes one checkout share the notes of another.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};

use crate::choices::Choices;
use crate::sources::Source;
use crate::store::inbox::Inbox;
use crate::{Library, NotePath, Store, note};

/// Joins `own` to `other`, with its notes, choices and inbox. Returns how many notes came along.
pub fn link(own: Library, other: Library, warnings: &mut Vec<String>) -> Result<usize> {
    if other.project.id == own.project.id {
        return Ok(0);
    }
    Store::new(other, false).create()?;
    let mut places = Places::new();
    let brought = bring_notes(own, other, &mut places, warnings)?;
    // The id of a note outside the store has a colon, and stays as it is.
    let id_there = |id: &str| {
        if id.contains(':') {
            Some(id.into())
        } else {
            places.get(id).cloned()
        }
    };
    Choices::update(other, |choices| choices.adopt(&own.project.id, id_there))?;
    bring_inbox(own, other, &places, warnings);
    own.project.join(own.dirs, other.project)?;
    Ok(brought)
}

/// For each of this checkout's notes that the other store now has, its path there.
type Places = BTreeMap<String, String>;

/// Copies this checkout's notes into the other's store. Where both have a note of one name, both
/// texts are kept.
fn bring_notes(
    own: Library,
    other: Library,
    places: &mut Places,
    warnings: &mut Vec<String>,
) -> Result<usize> {
    let Ok(source) = Source::given(&own.project.store()) else {
        return Ok(0);
    };
    let store = Store::new(other, false);
    let mut change = store.begin()?;
    let (choices, mut brought) = (Choices::load(own)?, 0);
    for file in source.files() {
        let mut copy = || -> Result<()> {
            ensure!(
                !choices.is_waiting(&file.path),
                "it came from someone else, and has not been trusted"
            );
            let text = note::read_text(&source.root.join(&file.path))?;
            let mut path = NotePath::new(&file.path)?;
            if store.read(&path)?.is_some_and(|theirs| theirs != text) {
                path = NotePath::new(&format!(
                    "{}-from-{}",
                    file.path.trim_end_matches(".md"),
                    own.project.id
                ))?;
                warnings.push(format!(
                    "both checkouts have {}; this one's is now {path}",
                    file.path
                ));
            }
            if store.read(&path)?.is_none() {
                change.write(&path, &text)?;
                brought += 1;
            }
            places.insert(file.path.clone(), path.to_string());
            Ok(())
        };
        if let Err(error) = copy() {
            warnings.push(format!(
                "{} stays in {}: {error:#}",
                file.path,
                source.root.display()
            ));
        }
    }
    warnings.extend(change.commit("Bring the notes of a linked checkout"));
    Ok(brought)
}

fn bring_inbox(own: Library, other: Library, places: &Places, warnings: &mut Vec<String>) {
    let (own, theirs) = (Store::new(own, false), Store::new(other, false));
    let inbox = Inbox::of(&own);
    let (proposals, unread) = inbox.list();
    warnings.extend(unread);
    for mut proposal in proposals {
        proposal.path = places.get(&proposal.path).cloned().unwrap_or(proposal.path);
        if let Err(error) = Inbox::of(&theirs).adopt(&proposal) {
            warnings.push(format!(
                "the unreviewed write to {} stays in {}: {error:#}",
                proposal.path,
                inbox.folder.display()
            ));
        }
    }
}
