//! Finds the parts of a transcript that the user went back on.

use std::fs::File;
use std::io;
use std::ops::{ControlFlow, Range};

use super::lines;

/// Stretches of the file that are off the live branch, last first.
#[derive(Debug, Default)]
pub struct Abandoned(Vec<Range<u64>>);

impl Abandoned {
    /// For a format that never goes back.
    pub fn none(_: &File) -> io::Result<Self> {
        Ok(Self::default())
    }

    /// `stretch` must start before all that were added so far.
    pub fn add(&mut self, stretch: Range<u64>) {
        self.0.push(stretch);
    }

    /// `offset` must not fall from one call to the next.
    pub fn covers(&mut self, offset: u64) -> bool {
        while self.0.pop_if(|stretch| stretch.end <= offset).is_some() {}
        self.0
            .last()
            .is_some_and(|stretch| stretch.contains(&offset))
    }
}

/// A line's place in a tree.
pub enum Link {
    Node {
        id: String,
        parent: Parent,
    },
    /// Bookkeeping that has no place in it.
    Outside,
    /// The file is a plain list.
    NoTree,
}

pub enum Parent {
    Id(String),
    None,
    /// Whichever node comes before.
    Previous,
}

impl From<Option<String>> for Parent {
    fn from(id: Option<String>) -> Self {
        id.map_or(Self::None, |id| {
            if id.is_empty() {
                Self::Previous
            } else {
                Self::Id(id)
            }
        })
    }
}

/// The default for a parent field, which tells a missing one from the `null` of a root.
pub fn unstated() -> Option<String> {
    Some(String::new())
}

/// Walks from the last node to the root. A parent always precedes its child, so one id is all there
/// is to remember.
///
/// Nodes that lie between a child and its parent are abandoned from the first one for which
/// `starts_branch` holds. Where a parent is missing, what came before is kept.
pub fn follow(
    file: &File,
    mut link: impl FnMut(&str) -> serde_json::Result<Link>,
    starts_branch: impl Fn(&str) -> bool,
) -> io::Result<Abandoned> {
    let mut abandoned = Abandoned::default();
    let (mut wanted, mut child, mut branch) = (Parent::Previous, 0, None);
    lines::backwards(file, |offset, line| {
        let next = match (link(line), &wanted) {
            (Ok(Link::NoTree), _) => return ControlFlow::Break(()),
            (Ok(Link::Node { parent, .. }), Parent::Previous) => parent,
            (Ok(Link::Node { id, parent }), Parent::Id(wanted)) if id == *wanted => parent,
            (Ok(Link::Node { .. }), _) => {
                branch = starts_branch(line).then_some(offset).or(branch);
                return ControlFlow::Continue(());
            }
            // The parent itself may be the damaged line.
            (Err(_), Parent::Id(wanted)) if line.contains(wanted) => Parent::Previous,
            (Ok(Link::Outside) | Err(_), _) => return ControlFlow::Continue(()),
        };
        if let Some(start) = branch.take() {
            abandoned.add(start..child);
        }
        (wanted, child) = (next, offset);
        ControlFlow::Continue(())
    })?;
    if let (Parent::None, Some(start)) = (wanted, branch) {
        abandoned.add(start..child);
    }
    Ok(abandoned)
}
