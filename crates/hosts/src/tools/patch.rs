//! Reads the patch languages: `apply_patch` envelopes, and omp's hashline and tagged forms.

use kibitzer_core::Change;

const FILE_HEADERS: &[&str] = &["*** Add File:", "*** Update File:", "*** Delete File:"];
const MOVES: &[&str] = &["*** Move to:", "MV "];
const TAGGED: &str = "<SM:EDIT";

/// One change for each file that the patch names. A move counts for both names.
pub fn changes(patch: &str) -> Vec<Change> {
    if patch.lines().any(|line| line.starts_with(TAGGED)) {
        return tagged(patch);
    }
    let mut files: Vec<(Vec<&str>, Vec<&str>)> = Vec::new();
    for line in patch.lines() {
        if let Some(path) = after(line, FILE_HEADERS).or_else(|| hashline_header(line)) {
            files.push((vec![path], Vec::new()));
        } else if let Some((paths, lines)) = files.last_mut() {
            match after(line, MOVES) {
                Some(path) => paths.push(path),
                None => lines.push(line),
            }
        }
    }
    let changes = files
        .iter()
        .flat_map(|(paths, lines)| paths.iter().map(move |&path| (path, lines)));
    changes
        .map(|(path, lines)| from_hunks(path.into(), lines.iter().copied()))
        .collect()
}

/// The removed and the added lines. Context is neither.
pub fn from_hunks<'a>(path: String, lines: impl Iterator<Item = &'a str> + Clone) -> Change {
    let marked = |mark| {
        lines
            .clone()
            .filter_map(|line| line.strip_prefix(mark))
            .collect::<Vec<_>>()
            .join("\n")
    };
    Change {
        path,
        old: marked('-'),
        new: marked('+'),
    }
}

fn after<'a>(line: &'a str, prefixes: &[&str]) -> Option<&'a str> {
    prefixes
        .iter()
        .find_map(|prefix| line.strip_prefix(prefix))
        .map(str::trim)
}

/// `[path#1a2b]`
fn hashline_header(line: &str) -> Option<&str> {
    Some(
        line.trim_end()
            .strip_prefix('[')?
            .strip_suffix(']')?
            .rsplit_once('#')?
            .0,
    )
}

/// `<SM:EDIT path="…">` with `<SM:FIND>`, `<SM:PUT>` and `<SM:AFTER>` inside. Without a path, the
/// last one holds.
fn tagged(patch: &str) -> Vec<Change> {
    let mut path = "";
    let change = |section: &str, path: &str| {
        let bodies = |tags: &[&str]| {
            let all = tags.iter().flat_map(|tag| section.split(tag).skip(1));
            let bodies = all.filter_map(|rest| rest.split("</SM:").next());
            bodies
                .map(|body| body.trim_matches('\n'))
                .collect::<Vec<_>>()
                .join("\n")
        };
        Change {
            path: path.into(),
            old: bodies(&["<SM:FIND>"]),
            new: bodies(&["<SM:PUT>", "<SM:AFTER>"]),
        }
    };
    let mut changes = Vec::new();
    for section in patch.split(TAGGED).skip(1) {
        let named = section
            .lines()
            .next()
            .and_then(|head| head.split_once("path=\"")?.1.split('"').next());
        path = named.unwrap_or(path);
        changes.push(change(section, path));
    }
    changes
}
