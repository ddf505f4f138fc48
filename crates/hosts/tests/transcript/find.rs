use std::path::Path;

use kibitzer_hosts::HostDirs;
use kibitzer_hosts::transcript::find;
use rusqlite::{Connection, params};

use super::*;

fn put(home: &Path, path: &str, content: &str) {
    let path = home.join(path);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

fn opencode_database(path: &Path) {
    let database = Connection::open(path).unwrap();
    let schema = "CREATE TABLE session (id, parent_id, directory, time_updated);
        CREATE TABLE message (id, session_id, time_created, data);
        CREATE TABLE part (id INTEGER PRIMARY KEY, message_id, data);
        INSERT INTO session VALUES ('s1', NULL, '/code/app', 1), ('child', 's1', '/code/app', 2),
            ('newest', NULL, '/code/other', 3);";
    database.execute_batch(schema).unwrap();
    for mut message in records(OPENCODE) {
        let [id, parts] =
            ["id", "parts"].map(|key| message.as_object_mut().unwrap().remove(key).unwrap());
        database
            .execute(
                "INSERT INTO message VALUES (?, 's1', 0, ?)",
                params![id.as_str(), message.to_string()],
            )
            .unwrap();
        for part in parts.as_array().unwrap() {
            database
                .execute(
                    "INSERT INTO part VALUES (NULL, ?, ?)",
                    params![id.as_str(), part.to_string()],
                )
                .unwrap();
        }
    }
}

#[test]
fn a_session_that_opencode_2_has_taken_over_is_found_once() {
    let home = tempfile::tempdir().unwrap();
    put(home.path(), ".local/share/opencode/opencode.db", "");
    let path = home.path().join(".local/share/opencode/opencode.db");
    opencode_database(&path);
    let database = Connection::open(&path).unwrap();
    let schema = "DELETE FROM message;
        CREATE TABLE session_v2 AS SELECT * FROM session;
        CREATE TABLE session_message (id, session_id, type, seq INTEGER PRIMARY KEY, data);";
    database.execute_batch(schema).unwrap();
    for mut message in records(OPENCODE_2).split_off(1) {
        let fields = message.as_object_mut().unwrap();
        let [id, kind] = ["id", "type"].map(|key| fields.remove(key).unwrap());
        let row = params![id.as_str(), kind.as_str(), message.to_string()];
        let insert = "INSERT INTO session_message VALUES (?, 's1', ?, NULL, ?)";
        database.execute(insert, row).unwrap();
    }
    let dirs = HostDirs::new(home.path(), &Default::default());
    let found = find(&dirs, &["/code/app".into()]);
    assert_eq!(found.len(), 1);
    assert_eq!(reading(&found[0].open().unwrap()).unwrap().story, STORY);
}

#[test]
fn each_host_gives_the_projects_sessions_and_no_others() {
    let home = tempfile::tempdir().unwrap();
    let home = home.path();
    let moved = |fixture: &str, cwd| fixture.replace("/code/app", cwd);
    put(
        home,
        ".pi/agent/sessions/--code-app-web--/a.jsonl",
        &moved(PI, "/code/app-web"),
    );
    put(
        home,
        ".pi/agent/sessions/--code-app-web--/b.jsonl",
        &moved(PI, "/code/app/web"),
    );
    put(home, ".pi/agent/sessions/--code-app-web--/empty.jsonl", "");
    put(home, ".omp/agent/sessions/-app/a.jsonl", PI);
    put(home, ".omp/agent/sessions/-app/a/subagent.jsonl", PI);
    put(home, ".claude/projects/-code-app/s1.jsonl", CLAUDE);
    put(
        home,
        ".claude/projects/-code-app/agent-1.jsonl",
        &CLAUDE.replace(r#""cwd""#, r#""isSidechain":true,"cwd""#),
    );
    put(
        home,
        ".claude/projects/-code-other/s2.jsonl",
        &moved(CLAUDE, "/code/other"),
    );
    put(home, ".codex/sessions/2026/01/02/a.jsonl", CODEX);
    put(
        home,
        ".codex/sessions/2026/01/02/b.jsonl",
        &CODEX.replace(r#""cli""#, r#"{"subagent":"review"}"#),
    );
    put(
        home,
        ".codex/sessions/2026/01/03/c.jsonl",
        &moved(CODEX, "/code"),
    );
    for project in ["app", "other"] {
        put(
            home,
            &format!(".gemini/tmp/{project}/.project_root"),
            &format!("/code/{project}"),
        );
        put(
            home,
            &format!(".gemini/tmp/{project}/chats/a.jsonl"),
            GEMINI,
        );
        put(
            home,
            &format!(".gemini/tmp/{project}/chats/b.jsonl"),
            &GEMINI.replace("main", "subagent"),
        );
    }
    for (project, cwd) in [("app", "/code/app"), ("other", "/code/other")] {
        let events = format!(".copilot/session-state/{project}/events.jsonl");
        put(home, &events, &moved(COPILOT, cwd));
        let chat = format!(".qwen/projects/-code-{project}/chats/s1.jsonl");
        put(home, &chat, &moved(QWEN, cwd));
    }
    put(home, ".local/share/opencode/opencode.db", "");
    let database = home.join(".local/share/opencode/opencode.db");
    opencode_database(&database);
    let bytes = fs::read(&database).unwrap();

    let mut found = find(
        &HostDirs::new(home, &Default::default()),
        &["/code/app".into()],
    );
    assert!(found.is_sorted_by(|a, b| a.modified >= b.modified));
    found.sort_by_key(|saved| saved.host);
    assert_eq!(
        found.iter().map(|saved| saved.host).collect::<Vec<_>>(),
        Host::ALL
    );
    for saved in found {
        let transcript = saved.open().unwrap();
        assert_eq!(
            (saved.session.as_str(), transcript.host),
            ("s1", Some(saved.host))
        );
        assert!(
            transcript.cwd.as_ref().unwrap().starts_with("/code/app"),
            "{saved:?}"
        );
        assert_eq!(reading(&transcript).unwrap().story, STORY, "{saved:?}");
    }
    assert_eq!(
        Transcript::open(&database).unwrap().session.as_deref(),
        Some("newest")
    );
    assert_eq!(fs::read(&database).unwrap(), bytes);
}

#[test]
fn a_codex_session_is_found_and_read_once_it_is_archived_and_compressed() {
    use ruzstd::encoding::{CompressionLevel, compress_to_vec};

    let home = tempfile::tempdir().unwrap();
    put(home.path(), ".codex/archived_sessions/a.jsonl", CODEX);
    let packed = compress_to_vec(CODEX.as_bytes(), CompressionLevel::Fastest);
    fs::write(
        home.path().join(".codex/archived_sessions/b.jsonl.zst"),
        packed,
    )
    .unwrap();
    let dirs = HostDirs::new(home.path(), &Default::default());
    let read = |saved: &kibitzer_hosts::Saved| {
        let mut signals = Vec::new();
        saved
            .open()
            .unwrap()
            .read(&mut |signal| signals.push(signal))
            .unwrap();
        signals
    };
    let sessions: Vec<_> = find(&dirs, &["/code/app".into()])
        .iter()
        .map(read)
        .collect();
    assert!(sessions.len() == 2 && sessions[0] == sessions[1] && !sessions[0].is_empty());
}
