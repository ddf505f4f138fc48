#![cfg(test)]

use kibitzer_core::{Action, Event};
use kibitzer_search::{Document, Index, MAX_CANDIDATES, Planner};

const NOTHING: [&str; 0] = [];

struct Session {
    index: Index,
    planner: Planner,
    cursor: u64,
}

impl Session {
    /// Three notes, and `more` as pairs of id and description.
    fn new(more: impl IntoIterator<Item = (String, String)>) -> Session {
        let base = [
            (
                "packages",
                "Install with pnpm, never npm",
                "The lockfile belongs to the workspace.",
            ),
            (
                "deploys",
                "Deploys go through staging",
                "Production is frozen on Fridays.",
            ),
            (
                "people",
                "Who reviews what",
                "Billing changes need a second reviewer.",
            ),
        ];
        let base =
            base.map(|(id, description, body)| (id.to_owned(), description.to_owned(), body));
        let notes = base.into_iter().chain(
            more.into_iter()
                .map(|(id, description)| (id, description, "")),
        );
        let index = Index::in_memory().unwrap();
        let document = |(id, description, body): (_, _, &str)| Document {
            id,
            description,
            body: body.into(),
            ..Document::default()
        };
        index.update(notes.map(document), &[]).unwrap();
        Session {
            index,
            planner: Planner::default(),
            cursor: 0,
        }
    }

    /// Stores and reloads the planner, as a worker that exits between events would.
    fn see(&mut self, event: Event<&str>) -> Vec<String> {
        self.cursor += 1;
        let offered = self
            .planner
            .observe(self.cursor, &event, &self.index, None, &|id| {
                id.starts_with("system/")
            });
        self.planner =
            serde_json::from_str(&serde_json::to_string(&self.planner).unwrap()).unwrap();
        offered
            .unwrap()
            .into_iter()
            .map(|candidate| candidate.id)
            .collect()
    }

    fn run(&mut self, command: &str) -> Vec<String> {
        self.call(Action::Shell { command })
    }

    fn call(&mut self, action: Action<&str>) -> Vec<String> {
        self.see(Event::ToolCall {
            id: String::new(),
            tool: "tool".into(),
            action,
            summary: None,
            folder: None,
        })
    }
}

#[test]
fn a_tiny_store_wakes_only_on_evidence() {
    let mut session = Session::new([]);
    assert_eq!(
        session.see(Event::Prompt {
            text: "What is the time in Lisbon?"
        }),
        NOTHING
    );
    assert_eq!(session.run("npm add left-pad"), ["packages"]);
    assert_eq!(
        session.run("sleep 1 # wait a second"),
        NOTHING,
        "one word of a body is too little"
    );
}

#[test]
fn a_declined_note_returns_only_on_much_stronger_evidence() {
    let mut session = Session::new([]);
    assert_eq!(session.run("npm ls"), ["packages"]);
    assert_eq!(session.run("npm ls"), NOTHING);
    assert_eq!(session.run("npm outdated"), NOTHING);
    assert_eq!(session.run("rm lockfile && npm install"), ["packages"]);
    assert_eq!(session.run("rm lockfile && npm install"), NOTHING);
}

#[test]
fn what_was_seen_while_looking_around_waits_for_a_decisive_step() {
    let look = |session: &mut Session| {
        session.call(Action::Read {
            path: "staging/billing.txt",
        })
    };
    let mut session = Session::new([]);
    assert_eq!(look(&mut session), NOTHING);
    assert_eq!(session.run("npm ls"), ["packages", "deploys", "people"]);

    let mut session = Session::new([]);
    look(&mut session);
    (0..10).for_each(|_| drop(session.call(Action::Read { path: "other.txt" })));
    assert_eq!(
        session.run("npm ls"),
        ["packages"],
        "old evidence has faded"
    );

    let mut session = Session::new([]);
    look(&mut session);
    session.index.update([], &["deploys".into()]).unwrap();
    assert_eq!(
        session.run("npm ls"),
        ["packages", "people"],
        "a deleted note is not offered"
    );
}

#[test]
fn a_read_never_wakes_and_its_evidence_counts_at_the_next_step() {
    let mut session = Session::new([]);
    let path = "deploys/staging/production-frozen-fridays.txt";
    assert_eq!(session.call(Action::Read { path }), NOTHING);
    assert_eq!(session.run("true"), ["deploys"]);
}

#[test]
fn excluded_and_judged_notes_use_no_place() {
    let system = (0..100).map(|n| {
        (
            format!("system/{n}"),
            "kafka broker topic offsets lag".to_owned(),
        )
    });
    let open = (0..12).map(|n| {
        (
            format!("open/{n}"),
            "kafka broker topic offsets lag, and more words".to_owned(),
        )
    });
    let filler = (0..500).map(|n| {
        (
            format!("filler/{n}"),
            format!("an unrelated remark number w{n}"),
        )
    });
    let mut session = Session::new(system.chain(open).chain(filler));
    let [first, second, third] = [(); 3].map(|()| session.run("kafka broker topic offsets lag"));
    assert_eq!(
        (first.len(), second.len(), third.len()),
        (MAX_CANDIDATES, 4, 0)
    );
    assert!(
        first
            .iter()
            .chain(&second)
            .all(|id| id.starts_with("open/"))
    );
    assert!(second.iter().all(|id| !first.contains(id)));
}

#[test]
fn a_late_event_is_served_like_an_early_one_and_the_state_stays_bounded() {
    let mut session = Session::new(
        (0..2400).map(|n| (format!("n{n:04}"), format!("g{0} h{0} i{0} j k l m", n / 8))),
    );
    let mut sizes = Vec::new();
    for group in 0..300 {
        assert_eq!(
            session.run(&format!("g{group} h{group} i{group}")).len(),
            MAX_CANDIDATES
        );
        sizes.push(serde_json::to_string(&session.planner).unwrap().len());
    }
    assert!(sizes[299] < sizes[150] * 11 / 10, "{sizes:?}");
    assert_eq!(session.run("npm install"), ["packages"]);
}
