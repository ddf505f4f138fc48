//! Reading and editing a TOML file in place.

use std::io::ErrorKind;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use serde_json::Value;
use toml_edit::{DocumentMut, Item, TableLike};

use crate::encoding::decode;
use crate::foreign::to_toml;
use crate::lock::Lock;
use crate::{files, foreign};

const MAX_BYTES: u64 = 1 << 20;

/// The file's text and its document. A missing file is an empty one.
fn parse(file: &Path) -> Result<(Vec<u8>, DocumentMut)> {
    let bytes = match files::read(file, MAX_BYTES) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(Default::default());
        }
        bytes => bytes.map_err(|error| anyhow!("cannot read {}: {error}", file.display()))?,
    };
    let text = decode(&bytes).map_err(|cause| anyhow!("{}: {cause}", file.display()))?;
    // The parser's own message quotes the line, which may hold a token.
    let document = text.parse().map_err(|error: toml_edit::TomlError| {
        let line = text
            .bytes()
            .take(error.span().map_or(0, |span| span.start))
            .filter(|&byte| byte == b'\n')
            .count()
            + 1;
        anyhow!(
            "{}, line {line}: {}; mend the file or delete it",
            file.display(),
            error.message().trim()
        )
    })?;
    Ok((bytes, document))
}

/// Every value in the file, by dotted name.
pub(super) fn values(file: &Path) -> Result<Vec<(String, Value)>> {
    Ok(foreign::flatten(foreign::from_toml(
        parse(file)?.1.as_item(),
    )))
}

/// Changes the file's document, keeping its comments, order and line ends.
pub fn edit(file: &Path, change: impl FnOnce(&mut DocumentMut) -> Result<()>) -> Result<()> {
    let _lock = Lock::wait(
        &file.with_file_name(".config.lock"),
        Duration::from_secs(10),
    )?;
    let (before, mut document) = parse(file)?;
    change(&mut document)?;
    let crlf = before.windows(2).any(|pair| pair == b"\r\n");
    let text = if crlf {
        document.to_string().replace('\n', "\r\n")
    } else {
        document.to_string()
    };
    files::write(file, text.as_bytes())
}

/// Sets a dotted name, or removes it if `value` is null. `is_same` knows the name's other
/// spellings.
pub fn put(
    document: &mut DocumentMut,
    name: &str,
    value: &Value,
    is_same: impl Fn(&str) -> bool,
) -> Result<()> {
    let (tables, last) = name.rsplit_once('.').unwrap_or(("", name));
    let mut table: &mut dyn TableLike = document.as_table_mut();
    for part in tables.split('.').filter(|part| !part.is_empty()) {
        let mut new = toml_edit::Table::new();
        new.set_implicit(true);
        let Some(inner) = table
            .entry(part)
            .or_insert(Item::Table(new))
            .as_table_like_mut()
        else {
            bail!(
                "`{part}` is a value in the file, and {name} needs it to be a table; remove that line first"
            );
        };
        table = inner;
    }
    let prefix = &name[..name.len() - last.len()];
    let spelled = table
        .iter()
        .map(|(own, _)| own)
        .find(|own| is_same(&format!("{prefix}{own}")))
        .unwrap_or(last)
        .to_owned();
    match table.get_mut(&spelled).and_then(Item::as_value_mut) {
        _ if value.is_null() => drop(table.remove(&spelled)),
        Some(old) => {
            let comments = old.decor().clone();
            *old = to_toml(value);
            *old.decor_mut() = comments;
        }
        None => drop(table.insert(&spelled, Item::Value(to_toml(value)))),
    }
    Ok(())
}
