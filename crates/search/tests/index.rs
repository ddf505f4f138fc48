#![cfg(test)]

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use kibitzer_search::{Document, Embedder, Emptied, Index, embedding};

fn note(id: &str, body: &str) -> Document {
    Document {
        id: id.into(),
        path: id.into(),
        version: body.len().to_string(),
        body: body.into(),
        ..Document::default()
    }
}

fn index_of(notes: impl IntoIterator<Item = Document>) -> Index {
    let index = Index::in_memory().unwrap();
    index.update(notes, &[]).unwrap();
    index
}

fn found(index: &Index, query: &str) -> Vec<String> {
    index
        .search(query, 8, None)
        .unwrap()
        .into_iter()
        .map(|hit| hit.id)
        .collect()
}

#[test]
fn every_field_and_script_is_searchable() {
    let described = Document {
        description: "Releases".into(),
        aliases: vec!["shipping".into()],
        hint: "Tags are signed".into(),
        ..note("ops/runbook.md", "")
    };
    let bodies = [
        (
            "code",
            "call parseHttpHeader in src/net/wire_format.rs when migrating",
        ),
        ("zh", "修改数据库之前必须先备份"),
        ("ja", "本番環境へのデプロイは金曜日に行わない"),
        ("ko", "금요일에는 배포하지 않는다"),
        ("th", "ห้ามลบฐานข้อมูล"),
        ("ru", "Не удаляйте Миграции"),
    ];
    let index = index_of(
        bodies
            .map(|(id, body)| note(id, body))
            .into_iter()
            .chain([described]),
    );
    let expected = [
        (
            "ops/runbook.md",
            ["release", "ship", "signing", "runbook"].as_slice(),
        ),
        (
            "code",
            &["http header", "parsehttpheader", "WireFormat", "migrations"],
        ),
        ("zh", &["备份", "数据库"]),
        ("ja", &["本番", "デプロイ"]),
        ("ko", &["배포"]),
        ("th", &["ข้อมูล"]),
        ("ru", &["миграции"]),
    ];
    for (id, queries) in expected {
        queries
            .iter()
            .for_each(|query| assert_eq!(found(&index, query), [id], "{query}"));
    }
    for query in [
        "",
        "  ",
        "the",
        "absent",
        "\"",
        "NEAR(x y) OR *",
        "terms:\0",
    ] {
        assert!(found(&index, query).is_empty(), "{query}");
    }
}

#[test]
fn the_last_of_many_notes_and_a_late_line_are_found() {
    let line = |n| {
        if n == 900 {
            "never feed the axolotl\n".into()
        } else {
            format!("line {n} is about caching\n")
        }
    };
    let long = note("long", &(1..1000).map(line).collect::<String>());
    let index = index_of(
        (1..=5000)
            .map(|n| note(&format!("n{n}"), &format!("caching rule {n}")))
            .chain([long]),
    );
    assert_eq!(found(&index, "caching rule 5000")[0], "n5000");
    let hits = index.search("axolotl", 8, None).unwrap();
    assert!(
        hits.len() == 1 && hits[0].excerpt.contains("never feed the axolotl"),
        "{hits:?}"
    );
    assert_eq!(index.search("caching", 200, None).unwrap().len(), 200);
}

#[test]
fn common_words_find_the_old_note_that_has_them_together() {
    let filler = (0..17_000).map(|n| note(&n.to_string(), ["red", "green"][n % 2]));
    let index = index_of([note("both", "red green")].into_iter().chain(filler));
    assert_eq!(found(&index, "red green")[0], "both");
}

#[test]
fn updates_end_where_a_fresh_index_would() {
    let index = index_of([
        note("a", "apple pear"),
        note("b", "pear plum"),
        note("c", "plum"),
    ]);
    index
        .update(
            [
                note("a", "fig"),
                note("a", "cherry pear pear"),
                note("d", "pear"),
            ],
            &["b".into(), "x".into()],
        )
        .unwrap();
    let fresh = index_of([
        note("a", "cherry pear pear"),
        note("c", "plum"),
        note("d", "pear"),
    ]);
    for query in ["apple", "fig", "pear", "plum cherry"] {
        assert_eq!(
            index.search(query, 8, None).unwrap(),
            fresh.search(query, 8, None).unwrap()
        );
    }
    let versions = [("a", "16"), ("c", "4"), ("d", "4")]
        .map(|(id, version)| (id.to_owned(), version.to_owned()));
    assert_eq!(index.versions().unwrap(), HashMap::from(versions));
}

fn filled_folder() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    Index::open(folder.path())
        .unwrap()
        .update((0..300).map(|n| note(&n.to_string(), "apple")), &[])
        .unwrap();
    folder
}

fn rewrite(file: &Path, change: impl FnOnce(&mut Vec<u8>)) {
    let mut bytes = fs::read(file).unwrap();
    change(&mut bytes);
    fs::write(file, bytes).unwrap();
}

#[test]
fn a_newer_index_is_left_alone() {
    let folder = filled_folder();
    let db = rusqlite::Connection::open(folder.path().join("search.db")).unwrap();
    db.execute_batch("PRAGMA user_version = 99").unwrap();
    assert!(
        format!("{:#}", Index::open(folder.path()).unwrap_err()).contains("from a newer Kibitzer")
    );
    assert_eq!(
        db.query_row("SELECT count(*) FROM notes", (), |row| row.get(0)),
        Ok(300)
    );
}

#[test]
fn a_damaged_index_starts_again() {
    let harms: [fn(&Path); 4] = [
        |file| rewrite(file, |bytes| bytes.fill(b'x')),
        |file| rewrite(file, |bytes| bytes.truncate(5000)),
        |file| rewrite(file, |bytes| bytes[4096..].fill(7)),
        |file| fs::remove_file(file).unwrap(),
    ];
    for harm in harms {
        let folder = filled_folder();
        assert_eq!(
            Index::open(folder.path())
                .unwrap()
                .versions()
                .unwrap()
                .len(),
            300
        );
        harm(&folder.path().join("search.db"));
        let index = Index::open(folder.path()).unwrap();
        assert_eq!(index.versions().unwrap(), HashMap::new());
        index.update([note("new", "apple")], &[]).unwrap();
        assert_eq!(found(&index, "apple"), ["new"]);
    }
}

#[test]
fn damage_that_only_a_query_meets_empties_the_index_for_everyone() {
    let folder = filled_folder();
    let [index, other] = [(); 2].map(|()| Index::open(folder.path()).unwrap());
    assert_eq!(found(&other, "apple").len(), 8);
    rusqlite::Connection::open(folder.path().join("search.db"))
        .unwrap()
        .execute("DELETE FROM sections", [])
        .unwrap();
    assert!(matches!(index.search("apple", 8, None), Err(error) if error.is::<Emptied>()));
    assert_eq!(other.versions().unwrap(), HashMap::new());
    other.update([note("new", "apple")], &[]).unwrap();
    assert_eq!(found(&index, "apple"), ["new"]);
}

#[test]
fn parallel_writers_lose_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let write = |writer: usize| {
        for n in 0..10 {
            let index = Index::open(folder.path()).unwrap();
            index
                .update(
                    [
                        note(&format!("{writer}-{n}"), "apple"),
                        note("shared", &format!("pear {n}")),
                    ],
                    &[],
                )
                .unwrap();
            assert_eq!(found(&index, "pear"), ["shared"]);
        }
    };
    std::thread::scope(|scope| (0..6).for_each(|writer| drop(scope.spawn(move || write(writer)))));
    assert_eq!(
        Index::open(folder.path())
            .unwrap()
            .search("apple", 100, None)
            .unwrap()
            .len(),
        60
    );
}

#[test]
fn a_bad_model_folder_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let complaint = || Embedder::load(folder.path()).err().unwrap().to_string();
    assert!(complaint().contains("vocab.txt"));
    fs::write(folder.path().join("vocab.txt"), "[UNK]\n[CLS]\n[SEP]").unwrap();
    assert!(
        complaint().contains("vocab.txt: its checksum is wrong")
            && !embedding::is_downloaded(folder.path())
    );
}
