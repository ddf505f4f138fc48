//! What the judge may see of the project: regular files inside it that git would not ignore,
//! without `.git` and `.env` files. A file is redacted whole before any of it is matched or cut.

use std::fs;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use ignore::overrides::OverrideBuilder;
use kibitzer_base::files::slashed;
use kibitzer_core::{Redacted, cut};

use super::tools::Told;

pub(super) const READ_CHARS: usize = 6000;
const FILE_BYTES: u64 = 2 << 20;
const MAX_MATCHES: usize = 40;
const MATCH_CHARS: usize = 200;
const GREP_FILES: usize = 5000;
const GREP_BYTES: usize = 32 << 20;
const GREP_TIME: Duration = Duration::from_secs(3);
/// The same words for every refusal, so that they tell nothing of what is outside.
const NOT_THERE: &str = "there is no such file that you may read; ignored files, .git, .env files and all that is outside the project are closed";

pub(super) struct Workspace<'a> {
    /// Canonical.
    root: &'a Path,
}

fn is_private(name: &std::ffi::OsStr) -> bool {
    let name = name.to_string_lossy().to_lowercase();
    name == ".git" || name.starts_with(".env") || name.ends_with(".env")
}

impl<'a> Workspace<'a> {
    pub fn new(root: &'a Path) -> Self {
        Self { root }
    }

    pub fn read(&self, path: &str, offset: Option<u64>, limit: Option<u64>) -> Told {
        let target = self
            .resolve(path)
            .filter(|target| target.is_file())
            .ok_or(NOT_THERE)?;
        let file = self.files_at(target).next().ok_or(NOT_THERE)?;
        let text = text_of(&file).ok_or("it is not a text file")?;
        let lines = (1u64..)
            .zip(text.as_str().lines())
            .skip_while(|(number, _)| *number < offset.unwrap_or(1));
        let lines = lines.take(limit.map_or(READ_CHARS, |limit| {
            limit.clamp(1, READ_CHARS as u64) as usize
        }));
        let shown: Vec<String> = lines
            .map(|(number, line)| format!("{number}: {line}"))
            .collect();
        Ok(if shown.is_empty() {
            "There are no lines there.".into()
        } else {
            cut(&shown.join("\n"), READ_CHARS)
        })
    }

    pub fn grep(&self, pattern: &str, path: Option<&str>, glob: Option<&str>) -> Told {
        let pattern = regex::RegexBuilder::new(pattern)
            .size_limit(4 << 20)
            .build()
            .map_err(|error| error.to_string())?;
        // Given to the walker, a glob would win over the ignore files.
        let mut wanted = OverrideBuilder::new(self.root);
        glob.map(|glob| wanted.add(glob))
            .transpose()
            .map_err(|error| error.to_string())?;
        let wanted = wanted.build().map_err(|error| error.to_string())?;
        let target = self.resolve(path.unwrap_or(".")).ok_or(NOT_THERE)?;

        let (start, mut bytes, mut lines) = (Instant::now(), 0, Vec::new());
        for (count, file) in self.files_at(target).enumerate() {
            if count >= GREP_FILES || bytes >= GREP_BYTES || start.elapsed() >= GREP_TIME {
                lines.push(format!("Stopped after {count} files; narrow the path."));
                break;
            }
            let Some(text) = Some(&file)
                .filter(|file| !wanted.matched(file, false).is_ignore())
                .and_then(|file| text_of(file))
            else {
                continue;
            };
            bytes += text.as_str().len();
            let name = slashed(file.strip_prefix(self.root).unwrap_or(&file));
            let found = (1..)
                .zip(text.as_str().lines())
                .filter(|(_, line)| pattern.is_match(line))
                .take(MAX_MATCHES + 1);
            lines.extend(found.map(|(number, line)| {
                format!("{name}:{number}: {}", cut(line.trim(), MATCH_CHARS))
            }));
            if lines.len() > MAX_MATCHES {
                lines.truncate(MAX_MATCHES);
                lines.push(format!(
                    "Stopped at {MAX_MATCHES} matches; narrow the pattern."
                ));
                break;
            }
        }
        Ok(if lines.is_empty() {
            "No line matches.".into()
        } else {
            lines.join("\n")
        })
    }

    /// The real place of `path`, if both its name and that place are open to the judge.
    fn resolve(&self, path: &str) -> Option<PathBuf> {
        let real = fs::canonicalize(self.root.join(path)).ok()?;
        let given = Path::new(path)
            .strip_prefix(self.root)
            .unwrap_or(Path::new(path));
        let is_open = !given
            .iter()
            .chain(real.strip_prefix(self.root).ok()?)
            .any(is_private);
        is_open.then_some(real)
    }

    /// The open files at or below `target`. The walk starts at the top, so that every ignore file
    /// on the way counts.
    fn files_at(&self, target: PathBuf) -> impl Iterator<Item = PathBuf> {
        let mut walk = ignore::WalkBuilder::new(self.root);
        walk.hidden(false)
            .parents(false)
            .require_git(false)
            .sort_by_file_name(Ord::cmp)
            .filter_entry(move |entry| {
                !is_private(entry.file_name())
                    && (target.starts_with(entry.path()) || entry.path().starts_with(&target))
            });
        walk.build()
            .flatten()
            .filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()))
            .map(ignore::DirEntry::into_path)
    }
}

fn text_of(file: &Path) -> Option<Redacted> {
    let mut bytes = Vec::new();
    File::open(file)
        .ok()?
        .take(2 * FILE_BYTES)
        .read_to_end(&mut bytes)
        .ok()?;
    (!bytes.contains(&0))
        .then(|| Redacted::head(&String::from_utf8_lossy(&bytes), FILE_BYTES as usize))
}
