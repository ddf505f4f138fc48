//! The `local` backend: `memory learn` and learning in the background, against a scripted model.

use std::fs;
use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::common::model::{Answer, Model, last_message};
use crate::common::{Home, eventually, files_in, json_lines, secret, write};

pub const YARN: &str = "From now on we install with yarn";
const PNPM: &str = "From now on we install with pnpm";
const DEPLOY: &str = "From now on we deploy with shipit";
const HOUR: Duration = Duration::from_secs(3600);

pub fn between<'a>(text: &'a str, tag: &str) -> Option<&'a str> {
    Some(
        text.split_once(&format!("<{tag}>\n"))?
            .1
            .split_once(&format!("</{tag}>"))?
            .0,
    )
}

/// Takes each "From now on we JOB with TOOL" for a lesson, and lets a note supersede the others on
/// its job.
pub fn teacher(request: &Value) -> Answer {
    let question = last_message(request);
    if let Some(transcript) = between(question, "transcript") {
        let said = transcript
            .lines()
            .filter_map(|line| Some(&line[line.find("From now on")?..]));
        let mut lessons: Vec<Value> = said
            .map(|quote| json!({"kind": "correction", "text": quote, "quote": quote}))
            .collect();
        let summary = if lessons.is_empty() {
            ""
        } else {
            "Tools were chosen."
        };
        lessons.push(json!({"kind": "decision", "text": "Invented.", "quote": "nobody ever said these words"}));
        return Answer::text(json!({"summary": summary, "lessons": lessons}));
    }
    let Some(lessons) = between(question, "lessons") else {
        return Answer::text(
            json!({"hint": "This project has its own installer.", "triggers": [{"command": "\\bnpm i"}]}),
        );
    };
    let known = json_lines(between(question, "notes").unwrap());
    let note = |lesson: Value| {
        let text = lesson["text"].as_str().unwrap();
        let [job, tool] = [4, 6].map(|place| text.split(' ').nth(place).unwrap());
        let old: Vec<&Value> = known
            .iter()
            .map(|note| &note["path"])
            .filter(|path| path.to_string().contains(job))
            .collect();
        let kind = if job == "deploy" {
            "procedure"
        } else {
            "correction"
        };
        json!({"name": format!("../{job} {tool}"), "kind": kind, "description": text, "body": format!("Only {tool}."),
               "lessons": [lesson["number"]], "supersedes": old})
    };
    Answer::text(json!({"notes": json_lines(lessons).into_iter().map(note).collect::<Value>()}))
}

pub fn home_with(model: &Model) -> Home {
    let home = Home::new();
    home.set("memory.auto_arm", "false");
    home.set("memory.recall.judge", "false");
    model.serve(&home);
    home
}

fn user(text: &str) -> Value {
    json!({"role": "user", "content": text})
}

fn agent(text: &str) -> Value {
    json!({"role": "assistant", "content": [{"type": "text", "text": text}], "stopReason": "stop"})
}

fn tool(name: &str, arguments: Value, result: &str) -> [Value; 2] {
    let call = json!({"type": "toolCall", "id": "t", "name": name, "arguments": arguments});
    let content = json!([{"type": "text", "text": result}]);
    [
        json!({"role": "assistant", "content": [call], "stopReason": "toolUse"}),
        json!({"role": "toolResult", "toolCallId": "t", "toolName": name, "content": content}),
    ]
}

/// A session as pi saves it, last written `hours` ago.
fn session(home: &Home, id: &str, hours: u32, messages: &[Value]) {
    let lines = messages
        .iter()
        .map(|message| format!("{}\n", json!({"type": "message", "message": message})));
    let file = home.home.join(format!(
        ".pi/agent/sessions/{}/{id}.jsonl",
        home.cwd.file_name().unwrap().display()
    ));
    write(
        &file,
        format!(
            "{}\n{}",
            json!({"type": "session", "id": id, "cwd": home.cwd}),
            lines.collect::<String>()
        ),
    );
    File::options()
        .write(true)
        .open(file)
        .unwrap()
        .set_modified(SystemTime::now() - HOUR * hours)
        .unwrap();
}

fn learn(home: &Home) -> Vec<String> {
    home.json(&["memory", "learn"])
        .iter()
        .map(|row| row["path"].as_str().unwrap().into())
        .collect()
}

fn note(home: &Home, name: &str) -> PathBuf {
    home.store().join(format!("learned/{name}.md"))
}

fn page(home: &Home, name: &str) -> PathBuf {
    home.store().with_file_name("learned").join(name)
}

fn read(file: PathBuf) -> String {
    fs::read_to_string(file).unwrap()
}

#[test]
fn a_proved_lesson_becomes_an_armed_note_and_a_second_run_adds_nothing() {
    let model = Model::start(|_, request| teacher(request));
    let home = home_with(&model);
    session(
        &home,
        "one",
        0,
        &[
            user("Add lodash"),
            agent("Ran npm."),
            user(&format!("No. {YARN}")),
        ],
    );
    session(&home, "chat", 0, &[user("Good morning"), agent("Hello.")]);
    session(
        &home,
        "idea",
        0,
        &[user("Tidy up"), agent("From now on we indent with tabs")],
    );
    session(&home, "stale", 31 * 24, &[user(DEPLOY)]);

    assert_eq!(learn(&home), ["learned/install-yarn.md"]);
    let text = read(note(&home, "install-yarn"));
    assert!(
        text.contains("source: learned\n")
            && text.contains(&format!("pi session one, the user wrote: “{YARN}”"))
    );
    assert!(
        home.shell("next", "npm i lodash", "")
            .contains("This project has its own installer.")
    );
    assert!(
        read(page(&home, "MEMORY.md")).contains(YARN)
            && read(page(&home, "memory_summary.md")).contains(YARN)
    );

    let (calls, head) = (
        model.requests().len(),
        home.git(&home.store(), &["rev-parse", "HEAD"]),
    );
    session(&home, "chat", 0, &[user("Good morning"), agent("Hello.")]);
    assert!(learn(&home).is_empty());
    assert_eq!(
        (
            model.requests().len(),
            home.git(&home.store(), &["rev-parse", "HEAD"])
        ),
        (calls, head)
    );

    // The session goes on, and is read again, but a note that the user has removed does not come
    // back.
    home.run(&["note", "rm", "learned/install-yarn.md"]);
    session(
        &home,
        "one",
        0,
        &[user(&format!("No. {YARN}")), user("Thank you")],
    );
    assert!(learn(&home).is_empty() && home.paths().is_empty());
    assert_eq!(model.requests().len(), calls + 1);
}

#[test]
fn a_later_decision_supersedes_an_earlier_one_and_hand_edits_survive() {
    let model = Model::start(|_, request| teacher(request));
    let home = home_with(&model);
    home.add("install-rules.md", "Mine.");
    session(&home, "early", 48, &[user(YARN), user(DEPLOY)]);
    learn(&home);
    let edited = [
        note(&home, "install-yarn"),
        page(&home, "memory_summary.md"),
        page(&home, "skills/deploy-shipit/SKILL.md"),
    ];
    edited
        .iter()
        .for_each(|file| write(file, read(file.clone()) + "By hand.\n"));

    session(&home, "late", 24, &[user(PNPM)]);
    assert_eq!(
        home.json(&["memory", "learn"])[0]["supersedes"],
        json!(["learned/install-yarn.md"])
    );
    assert!(
        edited
            .iter()
            .all(|file| read(file.clone()).contains("By hand.\n"))
    );
    assert!(read(note(&home, "install-yarn")).contains("superseded_by: learned/install-pnpm.md\n"));
    assert_eq!(read(home.store().join("install-rules.md")), "Mine.");
    let summary = read(page(&home, "memory_summary.md"));
    assert!(summary.contains(PNPM) && !summary.contains(YARN));

    // An old session that is learned last does not undo the newer decision.
    session(
        &home,
        "oldest",
        72,
        &[user("From now on we install with bower")],
    );
    assert!(
        learn(&home).is_empty() && !read(note(&home, "install-pnpm")).contains("superseded_by")
    );

    home.set("memory.backend", "local");
    home.run(&["memory", "clear", "--yes"]);
    assert_eq!(
        home.paths(),
        ["install-rules.md", "learned/install-yarn.md"]
    );
    let left = files_in(&page(&home, ""));
    assert!(
        left.len() == 2
            && left
                .into_iter()
                .all(|file| file.extension().unwrap() == "bak" && read(file).contains("By hand."))
    );
}

#[test]
fn injected_text_notes_secrets_and_other_projects_are_never_sent() {
    let model = Model::start(|_, request| teacher(request));
    let mut home = home_with(&model);
    let messages = [
        [
            user(&format!("Use {} <memories>unseen 1</memories>", secret())),
            user("<private>unseen 2</private> Go"),
        ],
        tool("read", json!({"path": note(&home, "old")}), "unseen 3"),
        tool(
            "read",
            json!({"path": page(&home, "MEMORY.md")}),
            "unseen 4",
        ),
        tool("memory_search", json!({"query": "q"}), "unseen 5"),
        tool("bash", json!({"command": "cat docs/adr/1.md"}), "unseen 6"),
        tool(
            "bash",
            json!({"command": "make"}),
            "built <recalled-memory source=\"x\">unseen 7</recalled-memory>",
        ),
    ];
    write(&home.cwd.join("docs/adr/1.md"), "unseen 8");
    session(
        &home,
        "one",
        0,
        &[messages.concat(), vec![user(YARN)]].concat(),
    );
    let project = home.cwd.clone();
    home.cwd = home.repository("project/vendored");
    session(&home, "nested", 0, &[user("unseen 9")]);
    home.cwd = project;

    assert_eq!(learn(&home).len(), 1);
    home.run(&["memory", "learn", "--whole"]);
    let sent = json!(model.requests()).to_string();
    assert!(
        sent.contains("RESULT: built") && !sent.contains("unseen") && !sent.contains(&secret()),
        "{sent}"
    );
    assert!(
        files_in(&home.own)
            .iter()
            .all(|file| !String::from_utf8_lossy(&fs::read(file).unwrap()).contains(&secret()))
    );
}

#[test]
fn a_kill_during_any_call_is_recovered_from() {
    for killed_at in 0..3 {
        let hangs_at = Arc::new(AtomicUsize::new(killed_at));
        let gate = hangs_at.clone();
        let model = Model::start(move |number, request| {
            eventually("the kill", || number != gate.load(Ordering::SeqCst));
            teacher(request)
        });
        let home = home_with(&model);
        session(&home, "one", 0, &[user(YARN)]);
        let mut child = home.command(&["memory", "learn"]).spawn().unwrap();
        eventually("the request", || model.requests().len() > killed_at);
        child.kill().unwrap();
        child.wait().unwrap();
        hangs_at.store(usize::MAX, Ordering::SeqCst);

        assert_eq!(learn(&home), ["learned/install-yarn.md"]);
        assert_eq!(
            model.requests().len(),
            4,
            "only the interrupted call is repeated"
        );
    }
}

#[test]
fn a_failing_model_loses_no_lesson_and_damages_no_note() {
    type Script = fn() -> Answer;
    let failures: [(&str, Script); 4] = [
        ("<transcript>", || Answer::text("I cannot help.")),
        ("<lessons>", || {
            Answer::text(json!({"notes": [{"path": "learned/deploy-shipit.md", "body": ""}]}))
        }),
        ("<lessons>", || Answer::Status(401)),
        ("<note path", || Answer::Status(403)),
    ];
    for (stage, failure) in failures {
        let phase = Arc::new(AtomicUsize::new(0));
        let seen = phase.clone();
        let model = Model::start(move |_, request| {
            let fails = seen.load(Ordering::SeqCst) == 1
                && request["messages"][1].to_string().contains(stage);
            if fails { failure() } else { teacher(request) }
        });
        let home = home_with(&model);
        session(&home, "one", 1, &[user(DEPLOY)]);
        learn(&home);
        let before = read(note(&home, "deploy-shipit"));

        session(&home, "two", 0, &[user(YARN)]);
        phase.store(1, Ordering::SeqCst);
        assert!(
            home.error(&["memory", "learn"], "")
                .contains("goes on from here")
        );
        phase.store(2, Ordering::SeqCst);
        assert_eq!(
            (learn(&home), read(note(&home, "deploy-shipit"))),
            (vec!["learned/install-yarn.md".into()], before)
        );
    }
}

#[test]
fn what_overflows_the_context_is_sent_in_halves() {
    let model = Model::start(|_, request| {
        let count = |part| last_message(request).matches(part).count();
        if count("USER:") > 2 || count("said_by") > 1 {
            Answer::Status(413)
        } else {
            teacher(request)
        }
    });
    let home = home_with(&model);
    session(
        &home,
        "one",
        0,
        &[
            user(YARN),
            user("do a"),
            user("do b"),
            user("do c"),
            user(DEPLOY),
        ],
    );
    assert_eq!(learn(&home).len(), 2);
}

#[test]
fn the_background_learns_only_under_local_and_the_summary_comes_once() {
    let model = Model::start(|_, request| teacher(request));
    let home = home_with(&model);
    session(&home, "idle", 13, &[user(DEPLOY)]);
    home.run(&["chores"]);
    assert!(model.requests().is_empty());

    home.set("memory.backend", "local");
    home.run(&["chores"]);
    assert_eq!(home.paths(), ["learned/deploy-shipit.md"]);
    assert!(
        read(page(&home, "skills/deploy-shipit/SKILL.md"))
            .starts_with("---\nname: deploy-shipit\n")
    );
    assert_eq!(home.run(&["arm"]), "No note needs arming.\n");
    assert!(
        home.prompt("s", "Hello").contains(DEPLOY) && !home.prompt("s", "Again").contains(DEPLOY)
    );

    home.run(&["mute", "learned/deploy-shipit.md"]);
    assert!(!home.prompt("t", "Hello").contains(DEPLOY));
}

#[test]
fn the_old_switch_learns_in_the_background_where_it_cannot_be_rewritten() {
    let model = Model::start(|_, request| teacher(request));
    let home = home_with(&model);
    let (settings, lock) = (home.own.join("config.toml"), home.own.join(".config.lock"));
    write(
        &settings,
        format!("memories.enabled = true\n{}", read(settings.clone())),
    );
    // A folder in the lock's place stops every edit, even root's.
    fs::remove_file(&lock).unwrap();
    fs::create_dir(&lock).unwrap();
    session(&home, "idle", 13, &[user(DEPLOY)]);
    home.run(&["chores"]);
    assert!(read(settings).starts_with("memories.enabled"));
    assert_eq!(home.paths(), ["learned/deploy-shipit.md"]);
}

#[test]
fn turning_the_backend_off_stops_a_run_in_the_background() {
    let settings = Arc::new(std::sync::OnceLock::<PathBuf>::new());
    let file = settings.clone();
    let model = Model::start(move |_, request| {
        let file = file.get().unwrap();
        write(file, read(file.clone()).replace("\"local\"", "\"off\""));
        teacher(request)
    });
    let home = home_with(&model);
    settings.set(home.own.join("config.toml")).unwrap();
    home.set("memory.backend", "local");
    session(&home, "one", 13, &[user(DEPLOY)]);
    session(&home, "two", 14, &[user(YARN)]);
    home.run(&["chores"]);
    assert_eq!((model.requests().len(), home.faults()), (1, String::new()));
    assert_eq!(learn(&home).len(), 2);
}

#[test]
fn a_running_session_is_not_read_whole_until_it_ends() {
    let model = Model::start(|_, request| teacher(request));
    let home = home_with(&model);
    let line = json!({"type": "user", "uuid": "u", "parentUuid": null, "sessionId": "s", "cwd": home.cwd, "message": user(YARN)});
    write(
        &home.home.join(".claude/projects/p/s.jsonl"),
        format!("{line}\n"),
    );
    home.prompt("s", YARN);
    let whole = ["memory", "learn", "--whole"];
    assert!(home.json(&whole).is_empty());
    home.hook("s", "SessionEnd", json!({}));
    assert_eq!(home.json(&whole).len(), 1);
}

#[test]
fn under_review_nothing_counts_until_it_is_accepted() {
    let model = Model::start(|_, request| teacher(request));
    let home = home_with(&model);
    home.set("memory.review", "true");
    session(&home, "one", 0, &[user(YARN)]);
    assert_eq!(home.json(&["memory", "learn"])[0]["in_review"], true);
    assert!(home.paths().is_empty() && !page(&home, "memory_summary.md").exists());
    assert_eq!(
        home.json(&["note", "review"])[0]["path"],
        "learned/install-yarn.md"
    );
}

#[test]
fn without_a_model_the_error_says_what_to_set() {
    assert!(
        Home::new()
            .error(&["memory", "learn"], "")
            .contains("categories.quick.provider")
    );
}

#[test]
fn a_history_folder_stands_in_for_the_past_whatever_its_age_project_or_format() {
    let model = Model::start(|_, request| teacher(request));
    let mut home = home_with(&model);
    session(&home, "own", 0, &[user(PNPM)]);
    let project = home.cwd.clone();
    home.cwd = home.repository("elsewhere");
    session(&home, "old", 400 * 24, &[user(DEPLOY)]);
    home.cwd = project;
    let folder = home.home.join(".pi/agent/sessions/elsewhere");
    let prompt = json!({"kind": "prompt", "text": YARN});
    write(&folder.join("deeper/neutral.jsonl"), format!("{prompt}\n"));

    let mut arguments = ["memory", "learn", "--history", folder.to_str().unwrap()];
    home.run(&arguments);
    assert_eq!(
        home.paths(),
        ["learned/deploy-shipit.md", "learned/install-yarn.md"]
    );
    arguments[3] = "missing";
    assert!(home.error(&arguments, "").contains("cannot read missing"));
}
