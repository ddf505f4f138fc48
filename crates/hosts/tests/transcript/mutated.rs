use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::*;

fn config() -> ProptestConfig {
    ProptestConfig {
        cases: 600,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

fn any_fixture() -> impl Strategy<Value = &'static str> {
    select(FIXTURES.map(|(_, fixture)| fixture).to_vec())
}

fn odd_bytes() -> impl Strategy<Value = &'static [u8]> {
    select(vec![
        &b""[..],
        b"\n",
        b"\"",
        b"\\",
        b"\\u",
        b"\\ud83d",
        b"\xff",
        b"\0",
        b"{",
        b"[[",
        b"}",
        b"\xf0\x9f",
    ])
}

fn odd_value() -> impl Strategy<Value = Value> {
    let odd = json!([null, "", "a", "é", 0, -1, 1e300, u64::MAX, true, [], [null], {}, [{"type": "text"}]]);
    select(odd.as_array().unwrap().clone())
}

fn pointers(value: &Value, at: &str) -> Vec<String> {
    let children: Vec<_> = match value {
        Value::Object(fields) => fields
            .iter()
            .map(|(key, child)| (key.clone(), child))
            .collect(),
        Value::Array(items) => items
            .iter()
            .enumerate()
            .map(|(key, child)| (key.to_string(), child))
            .collect(),
        _ => Vec::new(),
    };
    children
        .iter()
        .flat_map(|(key, child)| pointers(child, &format!("{at}/{key}")))
        .chain([at.into()])
        .collect()
}

/// Whatever opens must also read to its end, and checking it must not panic.
fn survives(content: &[u8]) {
    let (_folder, path) = saved(content);
    match Transcript::open(&path) {
        Ok(transcript) => drop(reading(&transcript).unwrap()),
        Err(error) => assert!(error.cause.starts_with("not a transcript"), "{error}"),
    }
    let _ = kibitzer_hosts::repair::check(&path);
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn spliced_bytes(fixture in any_fixture(), edits in prop::collection::vec((any::<Index>(), 0..9_usize, odd_bytes()), 1..9)) {
        let mut bytes = fixture.as_bytes().to_vec();
        for (at, length, new) in edits {
            let at = at.index(bytes.len());
            bytes.splice(at..bytes.len().min(at + length), new.iter().copied());
        }
        survives(&bytes);
    }

    #[test]
    fn odd_fields_and_order(fixture in any_fixture(), edits in prop::collection::vec((any::<[Index; 3]>(), odd_value()), 1..6)) {
        let mut records = records(fixture);
        for ([line, field, other], value) in edits {
            let (line, other) = (line.index(records.len()), other.index(records.len()));
            let fields = pointers(&records[line], "");
            *records[line].pointer_mut(field.get::<String>(&fields)).unwrap() = value;
            records.swap(line, other);
        }
        survives(lines(records).as_bytes());
    }

    #[test]
    fn a_cut_anywhere_reads_like_the_whole_lines_before_it(fixture in any_fixture(), at: Index) {
        let cut = &fixture.as_bytes()[..at.index(fixture.len())];
        let ends = |end: &usize| fixture.as_bytes()[*end] == b'\n';
        let whole = &cut[..(0..=cut.len()).rev().find(ends).unwrap_or(0)];
        prop_assert_eq!(read(cut).ok(), read(whole).ok());
    }

    #[test]
    fn the_live_branch_of_any_tree_is_the_last_entry_and_its_ancestors(choices in prop::collection::vec(any::<Index>(), 1..40)) {
        let parents: Vec<_> = choices.iter().enumerate().map(|(id, choice)| choice.index(id + 1).checked_sub(1)).collect();
        let entry = |(id, parent): (usize, &Option<usize>)| {
            let message = json!({"role": "user", "content": id.to_string()});
            json!({"type": "message", "id": id.to_string(), "parentId": parent.map(|id| id.to_string()), "message": message})
        };
        let ancestors = std::iter::successors(Some(parents.len() - 1), |&id| parents[id]);
        let mut expected: Vec<_> = ancestors.map(|id| format!("prompt: {id}")).collect();
        expected.reverse();
        prop_assert_eq!(read(lines(parents.iter().enumerate().map(entry))).unwrap().story, expected);
    }
}
