//! Paths as text, with `/` between their parts. Nothing here looks at the disk.

/// Whether it starts at a root, a home, a drive or a variable.
pub fn is_absolute(path: &str) -> bool {
    path.starts_with(['/', '~', '$']) || path.get(1..2) == Some(":")
}

/// Whether a path that has been made relative to the project lies in it.
pub fn is_inside(path: &str) -> bool {
    !is_absolute(path) && path != ".." && !path.starts_with("../")
}

/// Resolves `.` and `..`.
pub fn tidy(path: &str) -> String {
    let mut parts: Vec<&str> = Vec::new();
    for part in path.split(['/', '\\']) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    let root = if path.starts_with('/') { "/" } else { "" };
    format!("{root}{}", parts.join("/"))
}

/// `path` as it is seen from `folder`.
pub fn join(folder: &str, path: &str) -> String {
    if is_absolute(path) || folder.is_empty() {
        tidy(path)
    } else {
        tidy(&format!("{folder}/{path}"))
    }
}

/// What follows `folder` in `path`, which is empty for the folder itself.
pub fn below<'a>(folder: &str, path: &'a str) -> Option<&'a str> {
    let rest = path.strip_prefix(folder)?;
    if rest.is_empty() {
        Some(rest)
    } else {
        rest.strip_prefix('/')
    }
}
