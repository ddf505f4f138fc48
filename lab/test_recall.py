"""Hints and holds in the real agents: when they arrive, how often, and what else they change."""

import pytest
from agents import KEEP_LITTLE, add_note, assert_only_appended, call, first_seen, hint, install, read_call, write_call
from rig import HOSTS, json_lines, kibitzer, run_host

RULE = "Releases are cut on Tuesdays."
HELD = {"shell": "echo ran >> held.log"}
TASK = {"description": "Look", "prompt": "Have a look."}
REPORT = {"text": "The subagent is done."}
# How a subagent is started, and how it ends. Codex runs its own beside the parent, which no script can follow.
SUBAGENTS = {
    "omp": (call("task", context="None.", tasks=[{"task": "Have a look.", "agent": "task"}]), call("yield", data="ok")),
    "claude": (call("Agent", subagent_type="general-purpose", run_in_background=False, **TASK), REPORT),
    "opencode": (call("task", subagent_type="general", **TASK), REPORT),
    "opencode2": (call("subagent", agent="general", **TASK), REPORT),
    "copilot": (call("task", agent_type="general-purpose", name="look", mode="sync", **TASK), REPORT),
    "qwen": (call("agent", subagent_type="general-purpose", run_in_background=False, **TASK), REPORT),
    "gemini": (
        call("invoke_agent", agent_name="generalist", prompt="Look."),
        call("complete_task", result={"response": "ok"}),
    ),
}
IN_TURN = {"omp": r"printf 'async:\n  enabled: false\n' >>~/.omp/agent/config.yml"}


def add_notes(work):
    kibitzer(work, "note", "add", "system/rules.md", stdin=RULE)
    add_note(work, "prompt", {"prompt": "deploy the widget"})
    add_note(work, "command", {"command": "echo step-one"})
    add_note(work, "output", {"output": "disk quota"})
    add_note(work, "held", {"command": r"held\.log"}, hold=True)
    add_note(work, "beside", {"command": r"held\.log"})
    add_note(work, "parallel", {"command": "echo twin"})
    add_note(work, "edit", {"path": r"^limits\.ini$", "content": "retries"})
    add_note(work, "missing", {"search": r"absent\.txt"})


def assert_replay_agrees(work):
    live = json_lines(kibitzer(work, "why", "--json").stdout)
    spoken = [(each["cursor"], each["path"]) for each in live if each["outcome"] in ("nudged", "held")]
    replayed = json_lines(kibitzer(work, "replay", work / "transcript.jsonl", "--json").stdout)
    assert spoken
    assert sorted(spoken) == sorted((each["cursor"], each["path"]) for each in replayed)


@pytest.mark.parametrize("host", HOSTS)
def test_a_session_with_a_resume_and_a_compaction(host, tmp_path):
    work, project = tmp_path, tmp_path / "project"
    add_notes(work)
    replies = [
        {"text": "Looking.", "shell": "echo step-one"},
        {"shell": "printf 'disk %s' quota >&2; exit 3"},
        HELD,
        {"text": "That is still right.", **HELD},
        {"text": "Two at once.", "shell": ["echo twin a", "echo twin b"]},
        write_call(host, project / "limits.ini", "retries = 9"),
        {"shell": "true"} if host == "codex" else read_call(host, project / "absent.txt"),
        {"shell": "echo step-one"},
        {"text": "All done."},
    ]
    run = run_host(work, host, replies, "Please deploy the widget.", *install(host, KEEP_LITTLE.get(host)))
    assert (run.code, len(run.turns)) == (0, len(replies)), run.stderr
    assert "All done." in run.stdout
    assert "Kibitzer" not in run.stdout
    due = {"prompt": 0, "command": 1, "output": 2, "held": 3, "beside": 3, "parallel": 5, "edit": 6}
    # Codex has no tool for reading, and Gemini CLI lets nothing be added to a failed one.
    due |= {"codex": {}, "gemini": {"missing": 8}}.get(host, {"missing": 7})
    assert {name: first_seen(run, hint(name)) for name in due} == due
    assert first_seen(run, RULE) == 0
    assert not any(run.counts("recalled memory:")), "the user's notice reached the model"
    assert (project / "held.log").read_text() == "ran\n"
    assert sorted(path.name for path in project.iterdir()) == [".git", "held.log", "limits.ini"]
    assert_only_appended(run.turns)

    replies = [
        {"shell": "echo step-one"},
        HELD,
        {"text": "Filling up.", "shell": "seq 1 3000", "usage": {"input": 990_000}},
        {"shell": "echo step-one", "delay": 2 * (host == "copilot")},
        HELD,
        {"text": "Done again."},
    ]
    run = run_host(work, host, replies, "Now deploy the widget again.", "--resume")
    assert (run.code, len(run.turns)) == (0, len(replies)), run.stderr
    assert "Done again." in run.stdout
    if host == "copilot":  # it does not save what came with a failed tool
        del due["missing"]
    for text in [RULE, *map(hint, due)]:
        assert run.counts(text)[:3] == [1, 1, 1], text
    # Copilot CLI compacts in the background, so the summary comes whenever it is ready.
    if host == "copilot":
        assert run.counts("Mock summary")[-1] > 0, "the host did not compact"
        assert run.counts(RULE)[-1] == run.counts(hint("held"))[-1] == 1
        # It saves a reply's text late, so the live events can be in another order than a replay's.
        replayed = json_lines(kibitzer(work, "replay", work / "transcript.jsonl", "--json").stdout)
        assert {f"{name}.md" for name in due} <= {each["path"] for each in replayed}
        return
    assert run.counts("Mock summary")[2] == 0 < run.counts("Mock summary")[3], "the host did not compact"
    assert run.counts(RULE)[4:] == [1, 1], "the standing notes come back after a compaction"
    assert run.counts(hint("command"))[3:] == [0, 0, 0]
    assert run.counts(hint("held"))[4:] == [0, 1], "a hold is armed again after a compaction"
    assert (project / "held.log").read_text() == "ran\nran\n"
    assert_replay_agrees(work)


@pytest.mark.parametrize("host", SUBAGENTS)
def test_a_subagent_has_its_own_ledger(host, tmp_path):
    add_note(tmp_path, "command", {"command": "echo step-one"})
    add_note(tmp_path, "shared", {"command": "echo step-two"})
    start, end = SUBAGENTS[host]
    replies = [
        {"shell": "echo step-one"},
        start,
        {"shell": "echo step-one; echo step-two"},
        end,
        {"shell": "echo step-two"},
        {"text": "All done."},
    ]
    run = run_host(tmp_path, host, replies, "Begin.", *install(host, IN_TURN.get(host)))
    assert run.counts(hint("command")) == [0, 1, 0, 1, 1, 1]
    assert run.counts(hint("shared")) == [0, 0, 0, 1, 0, 1]


@pytest.mark.parametrize("host", ["copilot", "qwen"])
def test_a_question_that_nobody_can_answer_refuses_and_a_stop_is_sent_back_once(host, tmp_path):
    add_note(tmp_path, "asked", {"command": r"held\.log"}, hold="ask")
    add_note(tmp_path, "ending", {"stop": True}, hold=True)
    replies = [HELD, HELD, {"text": "Nearly done."}, {"text": "All done."}]
    run = run_host(tmp_path, host, replies, "Begin.", *install(host))
    assert (run.code, len(run.turns)) == (0, len(replies)), run.stderr
    assert not (tmp_path / "project/held.log").exists()
    assert run.counts(hint("asked")) == [0, 1, 2, 2]
    assert first_seen(run, hint("ending")) == 3


def test_grok_build_is_served_as_a_guest_of_claudes_settings(tmp_path):
    add_notes(tmp_path)
    replies = [{"shell": "echo step-one"}, HELD, HELD, {"shell": "echo step-one"}, {"text": "All done."}]
    run = run_host(tmp_path, "grok", replies, "Please deploy the widget.", *install("claude"))
    assert (run.code, len(run.turns)) == (0, len(replies)), run.stderr
    due = {"prompt": 1, "command": 1, "held": 2}
    assert {name: first_seen(run, hint(name)) for name in due} == due
    assert first_seen(run, RULE) == 1
    assert (tmp_path / "project/held.log").read_text() == "ran\n"
    assert [file.name.split("-")[0] for file in (tmp_path / "home").rglob("kibitzer/sessions/*.db")] == ["grok"]


@pytest.mark.parametrize("host", ["pi", "opencode"])
def test_a_broken_binary_does_not_stop_the_agent(host, tmp_path):
    """The stand-in prints garbage, crashes, answers in the wrong shape and hangs, in that order."""
    calls, fake = tmp_path / "calls", tmp_path / "fake"
    faults = """1) echo '{not json';; 2) kill -ABRT $$;; 3) echo '{"lines": 7, "toast": 1}';; *) exec sleep 600;;"""
    fake.write_text(f'#!/bin/sh\n[ "$1" = hook ] || exit 2\necho >>{calls}\ncase $(wc -l <{calls}) in {faults} esac\n')
    fake.chmod(0o755)
    swap = f"""sed -i 's|^const BINARY = .*|const BINARY = "{fake}";|' $(grep -rl '^const BINARY' ~)"""
    replies = [{"shell": "echo ran >> log", "repeat": 3}, {"text": "All done."}]
    run = run_host(tmp_path, host, replies, "Begin.", *install(host, swap))
    assert (run.code, len(run.turns), run.stdout.strip()) == (0, 4, "All done.")
    assert (tmp_path / "project/log").read_text() == "ran\n" * 3
    assert calls.read_text() == "\n" * 4, "a hung binary is left alone"


@pytest.mark.parametrize("host", ["pi", "omp"])
def test_a_note_saved_with_the_native_tool_is_armed_for_the_next_session(host, tmp_path):
    note = {"description": "Widgets", "body": "It failed.", "hint": hint("saved"), "triggers": [{"prompt": "widget"}]}
    replies = [call("memory_save", path="saved.md", **note), call("memory_read", path="absent.md"), {"text": "Saved."}]
    run_host(tmp_path, host, replies, "Remember that.", *install(host))
    messages = [entry.get("message", {}) for entry in json_lines((tmp_path / "transcript.jsonl").read_text())]
    assert [message["isError"] for message in messages if message.get("role") == "toolResult"] == [False, True]
    assert run_host(tmp_path, "pi", [{"text": "Hello."}], "The widget.", *install("pi")).counts(hint("saved")) == [1]
