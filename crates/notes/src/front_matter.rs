//! The YAML header of a note. It is read key by key, so that one bad key costs only itself, and
//! edited key by key, so that the others keep their bytes.

use serde_json::{Map, Value};

const MAX_BYTES: usize = 256 * 1024;

#[derive(Debug, Default)]
pub struct Header {
    /// By lower-case key.
    pub values: Map<String, Value>,
    pub problems: Vec<String>,
}

/// The header and the body. Some tools put a second header after the first; the first wins where
/// they differ.
pub fn read(text: &str) -> (Header, &str) {
    let mut header = Header::default();
    let mut body = text;
    for _ in 0..3 {
        let Some((yaml, rest)) = split(body) else {
            break;
        };
        header.add(yaml);
        body = rest;
    }
    if body.len() == text.len() && opening(text).is_some_and(starts_with_key) {
        header
            .problems
            .push("the front matter has no closing `---` line, so it is read as text".into());
    }
    (header, body)
}

/// The text after an opening `---` line.
fn opening(text: &str) -> Option<&str> {
    let (first, rest) = text.trim_start().split_once('\n')?;
    (first.trim_end() == "---").then_some(rest)
}

fn split(text: &str) -> Option<(&str, &str)> {
    let rest = opening(text)?;
    let mut length = 0;
    for line in rest.split_inclusive('\n') {
        if matches!(line.trim_end(), "---" | "...") {
            let yaml = &rest[..length];
            // Two horizontal rules with prose between them are no header.
            let is_header = yaml.trim().is_empty()
                || yaml.trim_start().starts_with('{')
                || yaml.lines().any(|line| key_of(line.trim_start()).is_some());
            return is_header.then(|| (yaml, &rest[length + line.len()..]));
        }
        length += line.len();
    }
    None
}

fn starts_with_key(yaml: &str) -> bool {
    yaml.lines().next().and_then(key_of).is_some()
}

/// The key that a line starts, in lower case.
fn key_of(line: &str) -> Option<String> {
    let key = line.split_once(':')?.0.trim_end().trim_matches(['"', '\'']);
    let is_name = key.starts_with(char::is_alphabetic)
        && key
            .chars()
            .all(|c| c.is_alphanumeric() || "_-.".contains(c));
    is_name.then(|| key.to_lowercase())
}

/// Cuts text before each line for which `starts` holds.
fn blocks(text: &str, starts: impl Fn(&str) -> bool) -> Vec<&str> {
    let mut cuts = vec![0];
    let mut at = 0;
    for line in text.split_inclusive('\n') {
        if at > 0 && starts(line) {
            cuts.push(at);
        }
        at += line.len();
    }
    cuts.push(text.len());
    cuts.windows(2)
        .map(|pair| &text[pair[0]..pair[1]])
        .collect()
}

fn parse(yaml: &str) -> Option<Value> {
    serde_saphyr::from_str_with_options(yaml, serde_saphyr::options! { strict_booleans: true }).ok()
}

impl Header {
    fn add(&mut self, yaml: &str) {
        if yaml.len() > MAX_BYTES {
            return self.problems.push(format!(
                "the front matter is larger than {} KB, and is ignored",
                MAX_BYTES / 1024
            ));
        }
        for block in blocks(yaml, |line| key_of(line).is_some()) {
            let (Some(key), Some((_, raw))) = (key_of(block), block.split_once(':')) else {
                continue;
            };
            // To YAML, the `#42` in "Bug #42 broke it" starts a comment.
            let has_number_sign = raw
                .split(" #")
                .skip(1)
                .any(|rest| rest.starts_with(char::is_alphanumeric));
            if has_number_sign
                && raw.trim_start().starts_with(char::is_alphanumeric)
                && ["hint", "description"].contains(&key.as_str())
            {
                self.keep(&key, raw.trim().into());
            }
        }
        if let Some(Value::Object(values)) = parse(yaml) {
            return values
                .into_iter()
                .for_each(|(key, value)| self.keep(&key, value));
        }
        for block in blocks(yaml, |line| key_of(line).is_some()) {
            let (Some(key), Some((_, raw))) = (key_of(block), block.split_once(':')) else {
                continue;
            };
            let raw = raw
                .replace("\n\t\t", "\n    ")
                .replace("\n\t", "\n  ")
                .replace('\u{a0}', " ");
            let strict = parse(&format!("key: {raw}")).map(|mut one| one["key"].take());
            match strict.or_else(|| read_loosely(&raw)) {
                Some(value) => self.keep(&key, value),
                None => self
                    .problems
                    .push(format!("`{key}` is not valid YAML, and is ignored")),
            }
        }
    }

    fn keep(&mut self, key: &str, value: Value) {
        self.values.entry(key.to_lowercase()).or_insert(value);
    }
}

/// Reads what is not YAML as its writer meant it: text with a colon in it, or a list of `key: text`
/// lines whose backslashes were not doubled.
fn read_loosely(raw: &str) -> Option<Value> {
    let is_item = |line: &str| line.trim_start().starts_with("- ");
    let (first, rest) = raw.split_once('\n').unwrap_or((raw, ""));
    if !first.trim().is_empty() {
        let lines: Vec<&str> = raw
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty())
            .collect();
        return Some(unquote(&lines.join(" ")).into());
    }
    let item = |block: &str| {
        let strict = parse(block).and_then(|mut list| list.get_mut(0).map(Value::take));
        let lines = block
            .lines()
            .map(|line| line.trim().trim_start_matches("- "))
            .filter(|line| !line.is_empty() && !line.starts_with('#'));
        let pairs = lines.map(|line| {
            Some((
                key_of(line)?,
                Value::from(unquote(line.split_once(':')?.1.trim())),
            ))
        });
        strict
            .or_else(|| pairs.collect::<Option<Map<_, _>>>().map(Value::Object))
            .unwrap_or_default()
    };
    let items: Vec<Value> = blocks(rest, is_item)
        .into_iter()
        .filter(|block| is_item(block))
        .map(item)
        .collect();
    (!items.is_empty()).then_some(items.into())
}

fn unquote(text: &str) -> String {
    let between = |open, close| text.strip_prefix(open)?.strip_suffix(close);
    let single = between('\'', '\'').map(|inner| inner.replace("''", "'"));
    let double =
        || between('"', '"').map(|inner| inner.replace("\\\\", "\\").replace("\\\"", "\""));
    single.or_else(double).unwrap_or_else(|| text.into())
}

/// The note with one key set, or removed if `value` is null. A header is added if there is none.
pub fn set(text: &str, key: &str, value: &Value) -> String {
    let (yaml, body) = split(text).unwrap_or(("", text));
    let line = if value.is_null() {
        String::new()
    } else {
        emit(key, value)
    };
    let regular = as_block_mapping(yaml);
    let mut parts = blocks(regular.as_deref().unwrap_or(yaml), |line| {
        key_of(line).is_some()
    });
    let is_old = |block: &&str| key_of(block).as_deref() == Some(key);
    let place = parts.iter().position(is_old).unwrap_or(parts.len());
    parts.retain(|block| !is_old(block));
    parts.insert(place, &line);
    format!("---\n{}---\n{body}", parts.concat())
}

/// A header in braces, or indented as a whole, has no lines that start with a key, and is written
/// afresh.
fn as_block_mapping(yaml: &str) -> Option<String> {
    let values = parse(yaml).filter(|_| !yaml.lines().any(|line| key_of(line).is_some()))?;
    Some(
        values
            .as_object()?
            .iter()
            .map(|(key, value)| emit(key, value))
            .collect(),
    )
}

/// A key with its value, through the end of its last line.
fn emit(key: &str, value: &Value) -> String {
    let options =
        serde_saphyr::ser_options! { prefer_block_scalars: false, compact_list_indent: false };
    let entry = serde_saphyr::to_string_with_options(&serde_json::json!({key: value}), options);
    entry.unwrap_or_else(|_| format!("{key}: {value}\n"))
}

/// Every text, number and flag in a value, at any depth.
pub fn texts(value: &Value) -> Vec<String> {
    match value {
        Value::Array(items) => items.iter().flat_map(texts).collect(),
        Value::Object(keys) => keys.values().flat_map(texts).collect(),
        other => kibitzer_core::text::scalar(other).into_iter().collect(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    fn values(text: &str) -> Value {
        read(text).0.values.into()
    }

    #[test]
    fn one_bad_key_costs_only_that_key() {
        let text =
            "---\ndescription: Rule: no rebases\nglobs: *.ts\nodd:\n  [\nHold: true\n---\nBody";
        let (header, body) = read(text);
        assert_eq!(
            Value::from(header.values),
            json!({"description": "Rule: no rebases", "globs": "*.ts", "hold": true})
        );
        assert_eq!(
            (header.problems, body),
            (
                vec!["`odd` is not valid YAML, and is ignored".to_owned()],
                "Body"
            )
        );
    }

    #[test]
    fn triggers_survive_tabs_and_undoubled_backslashes() {
        let text = "---\ntriggers:\n\t- command: \"git\\s+push\"\n\t  unless: 'it''s'\n\t- output: [Ee]rror: x\n---\n";
        let expected =
            json!([{"command": "git\\s+push", "unless": "it's"}, {"output": "[Ee]rror: x"}]);
        assert_eq!(values(text)["triggers"], expected);
    }

    #[test]
    fn a_number_sign_in_a_hint_is_no_comment() {
        let text = "---\nhint: Bug #42 broke it\ndescription: Deploys # mine\n---\n";
        assert_eq!(
            values(text),
            json!({"hint": "Bug #42 broke it", "description": "Deploys"})
        );
    }

    #[test]
    fn doubled_headers_merge_and_rules_are_no_header() {
        assert_eq!(
            values("\n--- \na: 1\n---\n\n---\na: 2\nb: 3\n...\ntext"),
            json!({"a": 1, "b": 3})
        );
        assert_eq!(
            read("---\nJust prose.\n---\nMore").1,
            "---\nJust prose.\n---\nMore"
        );
    }

    #[test]
    fn setting_a_key_leaves_the_others_as_they_were() {
        let text = "---\n# mine\nodd:  [\nhint: old\n  and more\nz: 1 # why\n---\nBody\n";
        assert_eq!(
            set(text, "hint", &json!("It's: new")),
            text.replace("old\n  and more", r#""It's: new""#)
        );
        assert_eq!(
            set("Body", "hold", &json!(true)),
            "---\nhold: true\n---\nBody"
        );
        assert_eq!(
            values(&set("---\n{\"a\": 1}\n---\n", "b", &json!(2))),
            json!({"a": 1, "b": 2})
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn what_is_set_is_read_back(start in "(---\n|a: |\\[|'|- |\n|\t|é|&x|\\*x){0,12}", text in "[ -~é\n]{0,30}") {
            let triggers = json!([{"command": text, "unless": text}]);
            let note = set(&set(&start, "hint", &json!(text)), "triggers", &triggers);
            prop_assert_eq!(&values(&note)["triggers"], &triggers);
            prop_assert_eq!(&values(&note)["hint"], &json!(text));
        }
    }
}
