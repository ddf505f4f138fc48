use super::*;
use crate::signal::{Stop, Via};

fn ended(ending: Ending) -> Signal {
    Signal::Companion(Companion::Ending(ending))
}

fn stranded(error: &str, ran_tools: bool) -> Signal {
    let (id, from, text) = ("../s-1".into(), "1".into(), "a big log".into());
    Signal::Companion(Companion::Stranded(Stranded {
        id,
        from,
        ending: Ending::failed(error),
        text,
        ran_tools,
    }))
}

#[test]
fn an_error_stays_pinned_until_a_turn_succeeds() {
    for (next, pinned) in [
        (
            Signal::Event(Event::Prompt {
                text: "again".into(),
            }),
            Some("413 big"),
        ),
        (Signal::Compacted, Some("413 big")),
        (
            ended(Ending {
                stop: Stop::Aborted,
                ..Ending::default()
            }),
            Some("413 big"),
        ),
        (
            ended(Ending {
                has_content: true,
                ..Ending::failed("cut off")
            }),
            Some("413 big"),
        ),
        (ended(Ending::failed("529 busy")), Some("529 busy")),
        (
            ended(Ending {
                stop: Stop::ToolUse,
                ..Ending::default()
            }),
            None,
        ),
        (Signal::Answered, None),
    ] {
        let (mut pin, mut outbox) = (Pin::default(), Outbox::default());
        pin.step(
            None,
            &ended(Ending::failed("413\nbig")),
            Carrier::Nothing,
            &mut outbox,
        );
        pin.step(None, &next, Carrier::Nothing, &mut outbox);
        assert_eq!(pin.error(), pinned, "{next:?}");
        assert_eq!(outbox, Outbox::default());
    }
}

#[test]
fn an_error_is_recorded_once_and_shown_again_on_resume() {
    let (mut pin, mut outbox) = (Pin::default(), Outbox::default());
    let failed = ended(Ending::failed("413"));
    let recorded = Some(Incident::Rejected {
        error: "413".into(),
    });
    for (signal, record) in [
        (&failed, recorded),
        (&failed, None),
        (&Signal::Started { resumed: true }, None),
    ] {
        assert_eq!(pin.step(None, signal, Carrier::Screen, &mut outbox), record);
        assert_eq!(
            outbox.take(Carrier::Screen).notice_text().unwrap(),
            "The last request failed: 413"
        );
    }
}

#[test]
fn only_a_rejection_for_size_is_set_aside() {
    for (error, ran_tools, lines, hidden) in [
        ("413", false, 1, 0),
        ("413", true, 1, 1),
        ("429 slow down", true, 0, 0),
        ("500", false, 0, 0),
    ] {
        let mut outbox = Outbox::default();
        let folder = Some(Path::new("saved"));
        let record = Pin::default().step(
            folder,
            &stranded(error, ran_tools),
            Carrier::Screen,
            &mut outbox,
        );
        let expected = Incident::SetAside {
            file: Path::new("saved").join("s-1.md"),
            text: Redacted::new("a big log"),
        };
        assert_eq!(record, (lines > 0).then_some(expected));
        let reply = outbox.take(Carrier::Model(Via::Prompt));
        assert_eq!(
            (reply.lines.len(), reply.hidden.len()),
            (lines, hidden),
            "{error}"
        );
        assert!(reply.lines.iter().all(|line| line.text.ends_with("s-1.md")));
    }
}
