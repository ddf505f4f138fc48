"""Sequences, firmness and instruction files, in real agents."""

import pytest
from agents import add_note, call, hint, install
from rig import kibitzer, run_host


def shell(*commands):
    return [{"shell": command} for command in commands]


def count(work, name):
    file = work / "project" / name
    return len(file.read_text().split()) if file.exists() else 0


@pytest.mark.parametrize("host", ["pi", "omp", "claude", "codex", "gemini", "opencode"])
def test_a_commit_waits_for_the_lint_and_a_stop_is_sent_back_once(tmp_path, host):
    trigger = {"run": "git commit", "after": {"edit": "*.go"}, "missing": {"run": "git diff --check"}}
    add_note(tmp_path, "lint", trigger, hold="always")
    add_note(tmp_path, "tests", {"stop": "finished"}, hold=True)
    commit = "git commit --dry-run; echo ran >>commits"
    replies = shell("echo package >a.go", commit, commit, commit, "git diff --check", commit)
    replies += [{"text": "All finished."}, {"text": "Really finished."}, {"text": "One turn too many."}]
    run = run_host(tmp_path, host, replies, "Commit it", *install(host))
    assert count(tmp_path, "commits") == 1
    assert run.counts(hint("lint"))[4] >= 3
    sends_back = host != "opencode"
    assert len(run.turns) == 7 + sends_back
    assert (run.counts(hint("tests"))[-1] > 0) == sends_back
    assert ("Really finished." if sends_back else "All finished.") in run.stdout


@pytest.mark.parametrize("host", ["pi", "claude"])
def test_ask_opens_the_hosts_dialog(tmp_path, host):
    add_note(tmp_path, "deploy", {"run": "echo deploy"}, hold="ask")
    replies = [*shell("echo deploy >>deploys"), {"text": "It is out."}]
    steps = ["wait:earlier failure", "key:Enter", "wait:It is out."]
    options = [word for step in steps for word in ("--then", step)]
    run = run_host(tmp_path, host, replies, "Ship it", *install(host), "--tui", *options)
    assert hint("deploy") in run.stdout
    assert count(tmp_path, "deploys") == 1


@pytest.mark.parametrize("host", ["pi", "claude"])
def test_the_agent_arms_its_instructions_and_the_next_session_is_stopped(tmp_path, host):
    kibitzer(tmp_path, "note", "dir")
    (tmp_path / "project" / "AGENTS.md").write_text("# Rules\n\nNever announce a release.\n")
    rule = (
        '[{"name": "quiet", "quote": "Never announce a release.", "hint": "Releases go unannounced.", "hold": true,'
        ' "triggers": [{"run": "echo release"}], "examples": {"fires": ["echo release"]}}]'
    )
    prefix = "mcp__kibitzer__" if host == "claude" else ""
    arming = [
        call(f"{prefix}memory_search", unarmed=True),
        call(f"{prefix}memory_edit", path="AGENTS.md", rules=rule),
        {"text": "Armed."},
    ]
    run = run_host(tmp_path, host, arming, "Arm my rules", "--setup", f"kibitzer install {host} --allow-tools")
    assert run.counts("instructions:AGENTS.md")[1] and run.counts("Rules kept: 1")[2]
    run = run_host(tmp_path, host, [*shell("echo release >>news"), {"text": "Stopped."}], "Release it")
    assert run.counts("AGENTS.md line 3")[1] and count(tmp_path, "news") == 0
