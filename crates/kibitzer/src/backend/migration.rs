//! Rewrites `memories.enabled` as `memory.backend`.

use anyhow::Result;
use kibitzer_base::config::{Origin, file};
use serde_json::json;
use toml_edit::{Decor, DocumentMut, Item};

use crate::app::App;

/// The surroundings with the new settings, if the file was rewritten. One that cannot be written
/// stays as it is, and its old key is honoured.
pub fn migrate(app: &App) -> Option<App> {
    let enabled = app.config.old_switch?;
    if *app.config.origin("memory.backend") == Origin::File(app.dirs.config_file.clone()) {
        return None;
    }
    file::edit(&app.dirs.config_file, |document| rewrite(document, enabled))
        .ok()
        .map(|()| app.reloaded())
}

fn rewrite(document: &mut DocumentMut, enabled: bool) -> Result<()> {
    if document
        .get("memory")
        .and_then(|memory| memory.get("backend"))
        .is_some()
    {
        return Ok(());
    }
    let comments = remove_old_key(document);
    file::put(
        document,
        "memory.backend",
        &json!(if enabled { "local" } else { "off" }),
        |_| false,
    )?;
    match document["memory"]
        .as_table_mut()
        .and_then(|memory| memory.key_mut("backend"))
    {
        Some(mut key) => key.leaf_decor_mut().set_prefix(comments),
        // An inline table has no room for comments.
        None => document.set_trailing(format!(
            "{}{comments}",
            document.trailing().as_str().unwrap_or_default()
        )),
    }
    Ok(())
}

/// Removes the key, and its table if that leaves it empty. Returns the comments that went with
/// them.
fn remove_old_key(document: &mut DocumentMut) -> String {
    let Some(table) = document
        .get_mut("memories")
        .and_then(Item::as_table_like_mut)
    else {
        return String::new();
    };
    let of_key = table
        .get_key_value("enabled")
        .map(comments_of)
        .unwrap_or_default();
    table.remove("enabled");
    if !table.is_empty() {
        return of_key;
    }
    let of_table = document
        .get_key_value("memories")
        .map(comments_of)
        .unwrap_or_default();
    document.remove("memories");
    of_table + &of_key
}

fn comments_of((key, item): (&toml_edit::Key, &Item)) -> String {
    let own = item
        .as_table()
        .map(|table| table.decor())
        .or(item.as_value().map(|value| value.decor()));
    let texts = [Some(key.leaf_decor()), own]
        .into_iter()
        .flatten()
        .flat_map(|decor: &Decor| [decor.prefix(), decor.suffix()]);
    let lines = texts
        .flatten()
        .filter_map(|text| text.as_str())
        .flat_map(str::lines)
        .map(str::trim);
    lines
        .filter(|line| line.starts_with('#'))
        .map(|line| format!("{line}\n"))
        .collect()
}
