//! Adds a `[section.name]` table to a TOML file and takes it out again, leaving every other byte
//! alone.
//!
//! The parser only locates things: writing its document back would change line ends and the end of
//! the file.

use std::ops::Range;

use kibitzer_base::foreign::{from_toml, to_toml};
use serde_json::{Map, Value};
use toml_edit::{Document, Item, Table};

use super::draft::Sheet;
use super::json::Edited;

pub fn parse(text: &str) -> Edited<Document<&str>> {
    Document::parse(text).map_err(|error| {
        let line = error
            .span()
            .and_then(|span| text.get(..span.start))
            .map_or(1, |head| head.split('\n').count());
        format!("not TOML ({} on line {line})", error.message().trim())
    })
}

/// Only a table with a header of its own can be cut out by lines.
fn find<'a>(document: &'a Document<&str>, [section, name]: [&str; 2]) -> Option<&'a Table> {
    document
        .get(section)?
        .get(name)?
        .as_table()
        .filter(|table| !table.is_dotted() && !table.is_implicit())
}

/// From the header to the end of the line of the last entry.
fn extent(text: &str, table: &Table) -> Range<usize> {
    let header = table.span().unwrap_or_default();
    let ends = table
        .get_values()
        .into_iter()
        .filter_map(|(_, value)| value.span())
        .map(|span| span.end);
    let last = ends.max().unwrap_or(header.end);
    header.start
        ..text[last..]
            .find(['\r', '\n'])
            .map_or(text.len(), |offset| last + offset)
}

/// The table's values.
pub fn get(sheet: &Sheet, path: [&str; 2]) -> Edited<Option<Value>> {
    let document = parse(&sheet.text)?;
    Ok(find(&document, path).map(|table| from_toml(&table.clone().into())))
}

/// Sets strings and lists of strings in the table, which is added at the end of the file if need
/// be.
pub fn set(sheet: &mut Sheet, path: [&str; 2], fields: &Map<String, Value>) -> Edited {
    let (name, line_end) = (path.join("."), sheet.line_end());
    if get(sheet, path)?.is_none() {
        let header = match sheet.text.as_str() {
            "" => (0, format!("[{name}]{line_end}")),
            text => (
                without_line_end(text).len(),
                format!("{line_end}{line_end}[{name}]"),
            ),
        };
        sheet.text.insert_str(header.0, &header.1);
    }
    for (key, value) in fields {
        let inline = || {
            format!(
                "`{}` is written inline, where [{name}] cannot be added",
                path[0]
            )
        };
        let document = parse(&sheet.text).map_err(|_| inline())?;
        let table = find(&document, path).ok_or_else(inline)?;
        let new = to_toml(value).to_string();
        let (range, text) = match table.get(key).and_then(Item::as_value) {
            Some(old) if from_toml(&old.clone().into()) == *value => continue,
            Some(old) => (old.span().unwrap_or_default(), new.clone()),
            None => {
                let end = extent(&sheet.text, table).end;
                (end..end, format!("{line_end}{key} = {new}"))
            }
        };
        sheet.text.replace_range(range, &text);
        sheet.edits.push(format!("set {name}.{key} = {new}"));
    }
    parse(&sheet.text).map(drop)
}

/// Removes the table and those below it, such as the approvals that a host stores for a server's
/// tools.
pub fn remove(sheet: &mut Sheet, path: [&str; 2]) -> Edited {
    fn collect(text: &str, table: &Table, found: &mut Vec<Range<usize>>) {
        if !table.is_implicit() && !table.is_dotted() {
            found.push(extent(text, table));
        }
        table
            .iter()
            .filter_map(|(_, item)| item.as_table())
            .for_each(|child| collect(text, child, found));
    }
    let mut extents = Vec::new();
    if let Some(table) = find(&parse(&sheet.text)?, path) {
        collect(&sheet.text, table, &mut extents);
        sheet.edits.push(format!("remove {}", path.join(".")));
    }
    extents.sort_by_key(|extent| extent.start);
    for Range { start, end } in extents.into_iter().rev() {
        let start = without_line_end(without_line_end(&sheet.text[..start])).len();
        let end = if start == 0 && !sheet.text.starts_with(['\r', '\n']) {
            sheet.text.len() - sheet.text[end..].trim_start_matches(['\r', '\n']).len()
        } else {
            end
        };
        sheet.text.replace_range(start..end, "");
    }
    parse(&sheet.text).map(drop)
}

fn without_line_end(text: &str) -> &str {
    text.strip_suffix("\r\n")
        .or_else(|| text.strip_suffix('\n'))
        .unwrap_or(text)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const PATH: [&str; 2] = ["servers", "ours"];

    fn added(text: &str) -> Edited<Sheet> {
        let mut sheet = Sheet {
            text: text.into(),
            ..Sheet::default()
        };
        set(
            &mut sheet,
            PATH,
            json!({"command": "a\"b'", "args": ["mcp"]})
                .as_object()
                .unwrap(),
        )
        .map(|()| sheet)
    }

    #[test]
    fn removal_restores_every_byte() {
        for text in [
            "",
            "\n",
            "a = 1",
            "# c\r\na = 1 # d\r\n\r\n\r\n",
            "[servers.x]\nb = 1\n# end",
            "servers.x.b = 1\n",
        ] {
            let mut sheet = added(text).unwrap();
            assert_eq!(
                get(&sheet, PATH).unwrap(),
                Some(json!({"command": "a\"b'", "args": ["mcp"]}))
            );
            remove(&mut sheet, PATH).unwrap();
            assert_eq!(sheet.text, text);
        }
    }

    #[test]
    fn removal_takes_subtables_and_keeps_the_tables_between() {
        let mut sheet = added("a = 1\n").unwrap();
        sheet.text += "\n# mine\n[b]\nc = 1\n\n[servers.ours.tools.save]\nmode = 'approve'\n";
        remove(&mut sheet, PATH).unwrap();
        assert_eq!(sheet.text, "a = 1\n\n# mine\n[b]\nc = 1\n");
    }

    #[test]
    fn an_inline_section_is_refused() {
        assert!(
            added("servers = { x = {} }\n")
                .unwrap_err()
                .contains("written inline")
        );
    }
}
