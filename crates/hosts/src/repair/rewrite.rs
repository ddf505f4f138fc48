//! Writes a session without its rejected tail. The result takes the original's place in one step,
//! once a backup is safely on disk.

use std::collections::HashSet;
use std::fs::File;
use std::io::{BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::{fs, io};

use kibitzer_base::files;
use kibitzer_base::files::Draft;

use super::{Checked, Fate, Rejection, Repaired};
use crate::transcript::branch::{Link, Parent};
use crate::transcript::lines::Lines;

#[derive(Default)]
struct Plan {
    /// Lines, and what takes their place.
    edits: Vec<(Range<u64>, String)>,
    appended: String,
}

pub fn rewind(
    checked: &Checked,
    rejection: &Rejection,
    keep: &Path,
    output: Option<&Path>,
) -> io::Result<Repaired> {
    let original = checked.transcript.file();
    let written = match output {
        Some(path) if path.symlink_metadata().is_ok() => {
            return Err(io::Error::other(format!(
                "{} already exists; name a new file",
                path.display()
            )));
        }
        Some(path) => std::path::absolute(path)?,
        None => checked.transcript.path().canonicalize()?,
    };
    let plan = plan(checked, rejection.cut)?;
    let draft = Draft::beside(&written).map_err(cannot_write(&written))?;
    apply(&plan, original, draft.file()).map_err(cannot_write(&written))?;

    // Until the last step, dropping these removes all that was written.
    fs::create_dir_all(keep).map_err(cannot_write(keep))?;
    let prefix = jiff::Timestamp::now()
        .strftime("%Y%m%dT%H%M%S-")
        .to_string();
    let folder = tempfile::Builder::new()
        .prefix(&prefix)
        .tempdir_in(keep)
        .map_err(cannot_write(keep))?;
    let prompts: Vec<_> = rejection.prompts().collect();
    let prompts = (!prompts.is_empty()).then(|| {
        save(
            folder.path().join("prompt.txt"),
            prompts.join("\n\n").as_bytes(),
        )
    });
    let name = written.file_name().unwrap_or_default();
    let backup = output
        .is_none()
        .then(|| save(folder.path().join(name), part(original, 0..u64::MAX)?));
    let (prompts, backup) = (prompts.transpose()?, backup.transpose()?);

    if checked.transcript.path().metadata()?.len() != checked.length {
        return Err(io::Error::other(
            "it changed while it was being read; quit the agent and try again",
        ));
    }
    let placed = if output.is_some() {
        draft.create_target()
    } else {
        draft.replace_target()
    };
    placed.map_err(cannot_write(&written))?;
    let _ = folder.keep();
    Ok(Repaired {
        written,
        backup,
        prompts,
        removed_lines: plan.edits.len(),
    })
}

/// The line at `cut` goes with all that descends from it. Other branches stay, wherever they lie.
fn plan(checked: &Checked, cut: u64) -> io::Result<Plan> {
    let dialect = checked.dialect;
    let mut plan = Plan::default();
    let mut removed = HashSet::new();
    let (mut last_kept, mut last_good) = (None, None);
    let mut lines = Lines::new(checked.transcript.file())?;
    while let Some(line) = lines.next()? {
        let fate = match (dialect.link)(&line.text) {
            Ok(Link::Node { id, parent }) => {
                let parent = if let Parent::Id(parent) = parent {
                    Some(parent)
                } else {
                    None
                };
                if line.span.start == cut {
                    last_good = Some((id.clone(), parent));
                } else if parent.is_none_or(|parent| !removed.contains(&parent)) {
                    last_kept = Some(id);
                    continue;
                }
                removed.insert(id);
                Fate::Drop
            }
            Ok(_) if line.span.start >= cut => (dialect.fate)(&line),
            _ => Fate::Keep,
        };
        match fate {
            Fate::Keep => {}
            Fate::Drop => plan.edits.push((line.span, String::new())),
            Fate::Replace(text) => plan.edits.push((line.span, text)),
        }
    }
    // A host goes on from the last node in the file, which may now be on another branch.
    if let Some((first_removed, parent)) = last_good.filter(|(_, parent)| *parent != last_kept) {
        let id = u128::from_str_radix(&files::digest(first_removed, 32), 16).unwrap_or_default();
        let records = (dialect.anchor)(&checked.transcript, id, parent.as_deref());
        plan.appended = records.iter().map(|record| format!("{record}\n")).collect();
    }
    Ok(plan)
}

fn apply(plan: &Plan, original: &File, draft: &File) -> io::Result<()> {
    let mut writer = BufWriter::new(draft);
    let mut from = 0;
    for (span, replacement) in &plan.edits {
        io::copy(&mut part(original, from..span.start)?, &mut writer)?;
        writer.write_all(replacement.as_bytes())?;
        from = span.end;
    }
    let mut rest = Vec::new();
    part(original, from..u64::MAX)?.read_to_end(&mut rest)?;
    if rest.last().is_some_and(|&last| last != b'\n') {
        rest.push(b'\n');
    }
    writer.write_all(&rest)?;
    writer.write_all(plan.appended.as_bytes())?;
    writer.flush()?;
    draft.set_permissions(original.metadata()?.permissions())
}

fn part(mut file: &File, span: Range<u64>) -> io::Result<impl Read> {
    file.seek(SeekFrom::Start(span.start))?;
    Ok(file.take(span.end - span.start))
}

fn save(path: PathBuf, mut content: impl Read) -> io::Result<PathBuf> {
    let write = |draft: Draft| {
        io::copy(&mut content, &mut draft.file()).and_then(|_| draft.create_target())
    };
    Draft::beside(&path)
        .and_then(write)
        .map_err(cannot_write(&path))?;
    Ok(path)
}

fn cannot_write(path: &Path) -> impl Fn(io::Error) -> io::Error {
    move |error| {
        let (path, kind) = (path.display(), error.kind());
        io::Error::other(format!(
            "could not write {path} ({kind}); check that its folder is writable and has room"
        ))
    }
}
