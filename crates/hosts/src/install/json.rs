//! Edits a JSON settings file, comments allowed, by the path of an entry. A step into a list is its
//! index.

use jsonc_parser::ast::Value as Node;
use jsonc_parser::common::Ranged;
use jsonc_parser::tokens::Token;
use jsonc_parser::{CollectOptions, ParseOptions, ParseResult};
use serde_json::{Value, json};

use super::draft::Sheet;
use super::splice;
use super::splice::Container;

/// The error is the cause, for a message that names the file.
pub type Edited<T = ()> = Result<T, String>;

/// No host reads more than comments and trailing commas, so anything looser is a mistake in the
/// file.
const DIALECT: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

fn tree(text: &str) -> Edited<ParseResult<'_>> {
    let collect = CollectOptions {
        tokens: true,
        ..CollectOptions::default()
    };
    let parsed = jsonc_parser::parse_to_ast(text, &collect, &DIALECT)
        .map_err(|cause| format!("not JSON ({cause})"))?;
    match parsed.value {
        None | Some(Node::Object(_)) => Ok(parsed),
        Some(_) => Err("not a JSON object".into()),
    }
}

/// A blank file is null.
pub fn parse(text: &str) -> Edited<Value> {
    Ok(tree(text)?.value.map_or(Value::Null, Value::from))
}

/// Of two entries with one name, the last counts, as it does for the hosts.
fn child<'a>(node: &'a Node<'a>, step: &str) -> Option<(usize, &'a Node<'a>)> {
    match node {
        Node::Object(object) => {
            let index = object
                .properties
                .iter()
                .rposition(|each| each.name.as_str() == step)?;
            Some((index, &object.properties[index].value))
        }
        Node::Array(list) => step
            .parse()
            .ok()
            .and_then(|index| Some((index, list.elements.get(index)?))),
        _ => None,
    }
}

fn find<'a>(parsed: &'a ParseResult<'a>, path: &[&str]) -> Option<&'a Node<'a>> {
    path.iter().try_fold(parsed.value.as_ref()?, |node, step| {
        Some(child(node, step)?.1)
    })
}

fn span(ranged: &impl Ranged) -> std::ops::Range<usize> {
    ranged.start()..ranged.end()
}

fn layout(parsed: &ParseResult, node: &Node) -> Container {
    let members = match node {
        Node::Object(object) => object.properties.iter().map(span).collect(),
        Node::Array(list) => list.elements.iter().map(span).collect(),
        _ => Vec::new(),
    };
    let inside = node.start() + 1..node.end() - 1;
    let commas = parsed
        .tokens
        .iter()
        .flatten()
        .filter(|each| each.token == Token::Comma)
        .map(Ranged::start);
    Container {
        commas: commas.filter(|at| inside.contains(at)).collect(),
        inside,
        members,
    }
}

pub fn get(sheet: &Sheet, path: &[&str]) -> Edited<Option<Value>> {
    Ok(find(&tree(&sheet.text)?, path).cloned().map(Value::from))
}

/// Sets an entry, making the objects above it.
pub fn set(sheet: &mut Sheet, path: &[&str], value: &Value) -> Edited {
    let old = find(&tree(&sheet.text)?, path).map(|node| (span(node), Value::from(node.clone())));
    match old {
        Some((_, old)) if old == *value => return Ok(()),
        Some((range, _)) => {
            let line_end = sheet.line_end();
            splice::replace(&mut sheet.text, range, value, line_end);
        }
        None => create(sheet, path, value)?,
    }
    record(sheet, format!("set {} = {value}", path.join(".")))
}

/// Adds an item to a list, making the list and the objects above it.
pub fn push(sheet: &mut Sheet, path: &[&str], value: &Value) -> Edited {
    match get(sheet, path)? {
        Some(_) => append(sheet, path, None, value)?,
        None => create(sheet, path, &json!([value]))?,
    }
    record(sheet, format!("add to {}: {value}", path.join(".")))
}

fn create(sheet: &mut Sheet, path: &[&str], value: &Value) -> Edited {
    let Some((key, parent)) = path.split_last() else {
        let line_end = sheet.line_end();
        let opening = if sheet.text.is_empty() || sheet.text.ends_with('\n') {
            ""
        } else {
            line_end
        };
        let braces = format!("{opening}{{}}{line_end}");
        sheet.text.push_str(&braces);
        sheet.origin.braces = Some(braces);
        return Ok(());
    };
    if find(&tree(&sheet.text)?, parent).is_none() {
        create(sheet, parent, &json!({ *key: value }))?;
        if !parent.is_empty() {
            return Ok(());
        }
    }
    append(sheet, parent, Some(key), value)
}

fn append(sheet: &mut Sheet, path: &[&str], key: Option<&str>, value: &Value) -> Edited {
    let parsed = tree(&sheet.text)?;
    let container = match (find(&parsed, path), key) {
        (Some(node @ Node::Object(_)), Some(_)) | (Some(node @ Node::Array(_)), None) => {
            layout(&parsed, node)
        }
        (_, Some(_)) => return Err(format!("`{}` should be an object", path.join("."))),
        (_, None) => return Err(format!("`{}` should be a list", path.join("."))),
    };
    if container.members.is_empty() {
        sheet.origin.empty.insert(
            path.join("."),
            sheet.text[container.padding(&sheet.text)].into(),
        );
    }
    let line_end = sheet.line_end();
    splice::append(&mut sheet.text, &container, key, value, line_end);
    Ok(())
}

/// Removes an entry if it is there, and with it the objects and lists that were made only to hold
/// it.
pub fn remove(sheet: &mut Sheet, path: &[&str]) -> Edited {
    if get(sheet, path)?.is_none() {
        return Ok(());
    }
    cut(sheet, path)?;
    let braces = sheet.origin.braces.as_deref();
    if let Some(blank) = braces.and_then(|braces| sheet.text.strip_suffix(braces)) {
        sheet.text = blank.into();
    }
    record(sheet, format!("remove {}", path.join(".")))
}

fn cut(sheet: &mut Sheet, path: &[&str]) -> Edited {
    let Some((step, parent)) = path.split_last() else {
        return Ok(());
    };
    let parsed = tree(&sheet.text)?;
    let Some(node) = find(&parsed, parent) else {
        return Ok(());
    };
    let Some((index, _)) = child(node, step) else {
        return Ok(());
    };
    let container = layout(&parsed, node);

    let (inside, member) = (&container.inside, &container.members[index]);
    let rest = [inside.start..member.start, member.end..inside.end];
    let alone = rest
        .into_iter()
        .all(|range| matches!(sheet.text[range].trim(), "" | ","));
    let padding = sheet
        .origin
        .empty
        .get(&parent.join("."))
        .map(String::as_str);
    if alone && padding.is_none() && !parent.is_empty() {
        return cut(sheet, parent);
    }
    splice::remove(
        &mut sheet.text,
        &container,
        index,
        padding.or(alone.then_some("")),
    );
    Ok(())
}

/// Whatever the file's layout, text that no longer parses is never written.
fn record(sheet: &mut Sheet, edit: String) -> Edited {
    tree(&sheet.text).map_err(|_| format!("its layout does not allow this edit: {edit}"))?;
    sheet.edits.push(edit);
    Ok(())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn sheet(text: &str) -> Sheet {
        Sheet {
            text: text.into(),
            ..Sheet::default()
        }
    }

    #[test]
    fn a_new_entry_follows_the_layout_and_leaves_a_comment_with_its_line() {
        let mut file = sheet("{\r\n\t\"a\": 1 // why\r\n}");
        push(&mut file, &["b"], &json!(2)).unwrap();
        assert_eq!(
            file.text,
            "{\r\n\t\"a\": 1, // why\r\n\t\"b\": [\r\n\t\t2\r\n\t]\r\n}"
        );
    }

    #[test]
    fn removal_keeps_what_the_user_wrote_around_the_entry() {
        let cases = [
            ("{\n \"x\": {\"k\": 1},\n \"b\": 2\n}", "{\n \"b\": 2\n}"),
            (
                "{\"a\": 1, // why\n \"x\": {\"k\": 1}}",
                "{\"a\": 1 // why\n }",
            ),
            (
                "{\"x\": {\"k\": 1, \"mine\": 2}}",
                "{\"x\": { \"mine\": 2}}",
            ),
            ("{\"x\": { // mine\n\"k\": 1\n}}", "{\"x\": { // mine\n}}"),
        ];
        for (before, after) in cases {
            let mut file = sheet(before);
            remove(&mut file, &["x", "k"]).unwrap();
            assert_eq!(file.text, after);
        }
    }

    fn gap() -> impl Strategy<Value = String> {
        let parts = prop::sample::select(vec![
            " ",
            "\t",
            "\n",
            "\r\n  ",
            "/* é, */",
            "// c, \n",
            "//\r\n",
        ]);
        prop::collection::vec(parts, 0..3).prop_map(|parts| parts.concat())
    }

    fn container(
        brackets: [char; 2],
        members: impl Strategy<Value = Vec<String>>,
    ) -> impl Strategy<Value = String> {
        (members, prop::collection::vec(gap(), 8), any::<bool>()).prop_map(
            move |(members, gaps, trailing)| {
                let spaced = members
                    .iter()
                    .zip(gaps.chunks(2))
                    .map(|(member, gap)| format!("{}{member}{}", gap[0], gap[1]));
                let comma = if trailing && !members.is_empty() {
                    ","
                } else {
                    ""
                };
                format!(
                    "{}{}{comma}{}{}",
                    brackets[0],
                    spaced.collect::<Vec<_>>().join(","),
                    gaps[7],
                    brackets[1]
                )
            },
        )
    }

    fn object(
        key: &'static str,
        value: impl Strategy<Value = String>,
    ) -> impl Strategy<Value = String> {
        let members = (prop::option::of(value), any::<bool>()).prop_map(move |(value, other)| {
            let named = value.map(|value| format!("\"{key}\": {value}"));
            named
                .into_iter()
                .chain(other.then(|| "\"url\":\"a://b,c\"".into()))
                .collect()
        });
        container(['{', '}'], members)
    }

    fn settings() -> impl Strategy<Value = String> {
        let list = container(
            ['[', ']'],
            prop::collection::vec(Just("{}".to_owned()), 0..3),
        );
        let root = prop::option::weighted(0.9, object("hooks", object("Stop", list)));
        (gap(), root, gap()).prop_map(|(head, root, tail)| head + &root.unwrap_or_default() + &tail)
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn removal_restores_every_byte(text in settings(), backwards: bool) {
            let mut file = sheet(&text);
            let index = parse(&text).unwrap()["hooks"]["Stop"].as_array().map_or(0, Vec::len).to_string();
            push(&mut file, &["hooks", "Stop"], &json!({"ours": [1]})).unwrap();
            set(&mut file, &["hooks", "Start"], &json!([true])).unwrap();
            set(&mut file, &["servers", "ours", "command"], &json!("x")).unwrap();

            let mut paths = [vec!["hooks", "Stop", &index], vec!["hooks", "Start"], vec!["servers", "ours"]];
            if backwards {
                paths.reverse();
            }
            for path in paths {
                prop_assert!(get(&file, &path).unwrap().is_some());
                remove(&mut file, &path).unwrap();
            }
            prop_assert_eq!(file.text, text);
        }
    }
}
