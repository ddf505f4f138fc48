//! Where Claude Code keeps the notes that it writes by itself.

use std::path::{Path, PathBuf};

use kibitzer_base::{files, foreign};

use crate::{Host, HostDirs};

/// A longer name is cut to this many characters, and gets a hash.
const MAX_SLUG: usize = 200;

pub fn folder(dirs: &HostDirs, project: &Path) -> PathBuf {
    let config = dirs.config(Host::Claude);
    moved(dirs, &config.join("settings.json"))
        .unwrap_or_else(|| config.join("projects").join(slug(project)).join("memory"))
}

pub fn folder_named_in(dirs: &HostDirs, workspace: &Path) -> Option<PathBuf> {
    ["settings.local.json", "settings.json"]
        .iter()
        .find_map(|name| moved(dirs, &workspace.join(".claude").join(name)))
}

fn moved(dirs: &HostDirs, settings: &Path) -> Option<PathBuf> {
    let named = foreign::text_setting(settings, "autoMemoryDirectory")?;
    let folder = match named.strip_prefix("~/") {
        Some(below) => dirs.home.join(below),
        None => named.into(),
    };
    // A folder that holds the whole home is no place for notes alone.
    (folder.is_absolute() && !dirs.home.starts_with(&folder)).then_some(folder)
}

/// The folder's name for a project. Claude Code counts in UTF-16, and hashes as Java does.
fn slug(project: &Path) -> String {
    let units: Vec<u16> = files::slashed(project).encode_utf16().collect();
    let letter = |&unit: &u16| match u8::try_from(unit) {
        Ok(byte) if byte.is_ascii_alphanumeric() => char::from(byte),
        _ => '-',
    };
    let slug: String = units.iter().map(letter).collect();
    if slug.len() <= MAX_SLUG {
        return slug;
    }
    let hash = units.iter().fold(0i32, |hash, &unit| {
        hash.wrapping_mul(31).wrapping_add(unit.into())
    });
    let quotients = std::iter::successors(Some(hash.unsigned_abs()), |&rest| {
        (rest >= 36).then_some(rest / 36)
    });
    let digits: Vec<char> = quotients
        .filter_map(|rest| char::from_digit(rest % 36, 36))
        .collect();
    format!(
        "{}-{}",
        &slug[..MAX_SLUG],
        String::from_iter(digits.iter().rev())
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slug_counts_utf16_units_and_a_long_one_ends_in_a_hash() {
        assert_eq!(slug("/a/🚀 é/b".as_ref()), "-a------b");
        let long = format!("/{}", "x".repeat(250));
        assert_eq!(slug(long.as_ref()), format!("-{}-v734pd", "x".repeat(199)));
    }
}
