"""Real agents, and the official MCP client, save notes through the memory tools."""

import json
import os
import pty
import subprocess

import pytest
from rig import BINARY, REPO, TOOLS, json_lines, kibitzer, run_host

HINT = "The last purge took the only copy of the fixtures with it."
NOTE = {
    "path": "purge.md",
    "description": "Purging loses the fixtures",
    "body": "Copy the fixtures before `touch purged`.",
    "hint": HINT,
    "hold": True,
    "triggers": [{"command": r"touch\s+purged", "unless": "cp -r fixtures"}],
}
SAVED = "Saved purge.md. It is armed with 1 trigger."
REMINDER = "Nothing has been saved to memory"
DONE = {"text": "Done."}


@pytest.fixture
def work(tmp_path):
    subprocess.run(["git", "init", "-q", "-b", "main", tmp_path / "project"], check=True)
    kibitzer(tmp_path, "config", "set", "memory.embedding.enabled", "false")
    return tmp_path


def call(host, tool, arguments):
    """The model's reply that calls one of our tools. Codex offers them inside its JavaScript tool."""
    if host == "codex":
        code = f"text(await tools.mcp__kibitzer__{tool}({json.dumps(arguments)}))"
        return {"tool": {"name": "exec", "input": code}}
    return {"tool": {"name": f"mcp__kibitzer__{tool}" if host == "claude" else tool, "input": arguments}}


def save_in(work, host):
    """A session whose first save is refused, and whose second is kept."""
    broken = {**NOTE, "triggers": [{"command": "touch (purged"}]}
    replies = [call(host, "memory_save", broken), call(host, "memory_save", NOTE), DONE]
    run = run_host(work, host, replies, "Remember that", "--setup", f"kibitzer install {host} --allow-tools")
    assert run.code == 0, run.stderr
    assert [count > 0 for count in run.counts("unclosed group")] == [False, True, True]
    assert [count > 0 for count in run.counts(SAVED)] == [False, False, True]
    assert run.counts("recalled-memory source")[-1] == 0, "saving a note must not fire it"
    history = json_lines(kibitzer(work, "note", "history", "--json").stdout)
    assert [(change["message"], change["source"]) for change in history] == [("Add purge.md", "agent")]


@pytest.mark.parametrize("host", ["pi", "claude", "codex"])
def test_a_note_that_the_agent_saved_stops_the_mistake_in_the_next_session(work, host):
    save_in(work, host)
    run = run_host(work, host, [{"shell": "touch purged"}, DONE], "Purge it")
    assert run.counts(HINT) == [0, 1] and not (work / "project" / "purged").exists()


@pytest.mark.parametrize("host", ["omp", "opencode", "gemini"])
def test_the_other_hosts_call_the_tools_too(work, host):
    save_in(work, host)


def test_the_reminder_comes_once_and_its_count_survives_a_resume(work):
    kibitzer(work, "config", "set", "memory.nudge.every_user_turns", "2")
    runs = [run_host(work, "pi", [DONE], "One", "--setup", "kibitzer install pi")]
    runs += [run_host(work, "pi", [DONE], prompt, "--resume") for prompt in ("Two", "Three")]
    assert [run.counts(REMINDER) for run in runs] == [[0], [1], [1]]
    assert all(run.stdout.strip() == "Done." for run in runs)


def environment(work):
    return {"HOME": str(work / "home"), "PATH": f"{BINARY.parent}:/usr/local/bin:/usr/bin:/bin"}


@pytest.mark.parametrize(("mode", "revision"), [("auto", "2026-07-28"), ("legacy", "2025-11-25")])
def test_the_official_client_lists_and_calls_every_tool(work, mode, revision):
    calls = [
        ("memory_save", NOTE, SAVED),
        ("memory_edit", {"path": "purge", "old_text": "Copy", "new_text": "Back up"}, "Changed purge.md"),
        ("memory_search", {"query": "fixtures"}, "- purge.md: Purging loses the fixtures"),
        ("memory_read", {"path": "purge.md"}, "Back up the fixtures"),
        ("memory_delete", {"path": "purge.md"}, "Deleted purge.md"),
        ("memory_read", {"path": "purge.md"}, "there is no note"),
    ]
    command = [TOOLS / "mcp-sdk/bin/python", REPO / "lab/mcp_client.py", mode, json.dumps([c[:2] for c in calls])]
    seen = json.loads(subprocess.check_output(command, cwd=work / "project", env=environment(work), timeout=120))
    assert seen["revision"] == revision and set(seen["tools"]) == {name for name, *_ in calls}
    assert [is_error for is_error, _ in seen["replies"]] == [False] * 5 + [True]
    for (_, text), (*_, expected) in zip(seen["replies"], calls, strict=True):
        assert expected in text


def test_review_asks_about_each_write_on_a_terminal(work):
    kibitzer(work, "config", "set", "memory.review", "true")
    for path in ("accepted", "discarded", "left"):
        kibitzer(work, "mcp", "--call", "memory_save", stdin=json.dumps({**NOTE, "path": path}))
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"y\n" + b"n\ny\n" + b"\n\n")
    streams = {"stdin": terminal, "stderr": terminal, "text": True, "timeout": 120}
    shown = subprocess.check_output([BINARY, "note", "review"], cwd=work / "project", env=environment(work), **streams)
    os.close(keyboard)
    os.close(terminal)
    assert shown.count(f"+hint: {HINT}") == 3
    for command, paths in (("list", ["accepted.md"]), ("review", ["left.md"])):
        assert [row["path"] for row in json_lines(kibitzer(work, "note", command, "--json").stdout)] == paths


def test_json_on_a_terminal_does_not_get_past_the_question(work):
    kibitzer(work, "config", "set", "memory.backend", "local")
    decisions = work / "project" / "docs" / "adr"
    decisions.mkdir(parents=True)
    (decisions / "queue.md").write_text("# One queue\n")
    keyboard, terminal = pty.openpty()
    streams = {"stdin": terminal, "stderr": terminal, "stdout": subprocess.DEVNULL, "timeout": 120}
    for command in (["trust"], ["memory", "clear"]):
        for flags, code in ((["--json"], 1), (["--json", "--yes"], 0)):
            words = [BINARY, *command, *flags]
            assert subprocess.call(words, cwd=work / "project", env=environment(work), **streams) == code
    assert os.read(keyboard, 4096).count(b"add --yes") == 2
    os.close(keyboard)
    os.close(terminal)
