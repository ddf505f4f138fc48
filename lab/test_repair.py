"""In the agents that send a rejected request again for ever, a repair lets the session go on."""

import json
import shlex
import signal
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from rig import kibitzer, run_host

SESSIONS = {
    "pi": ".pi/agent/sessions/*/*.jsonl",
    "omp": ".omp/agent/sessions/*/*.jsonl",
    "claude": ".claude/projects/*/*.jsonl",
    "codex": ".codex/sessions/*/*/*/*.jsonl",
}
REJECT = {"error": 413, "repeat": 20}


def session_command(work, host, verb, check=True):
    (session,) = (work / "home").glob(SESSIONS[host])
    done = kibitzer(work, "session", verb, "--json", session, check=check)
    return done.returncode, json.loads(done.stdout)


def try_repair_while_running(work, host):
    """Resumes with a model that never answers, tries a repair beside the agent, and kills the process that it names."""
    script = f"""
        until grep -qs SECOND-TRY ../runs/*/requests.jsonl; do sleep 0.2; done
        kibitzer session repair ~/{SESSIONS[host]} 2>../refusal
        echo $? >../code
        kill -KILL "$(grep -oP '[(]process \\K[0-9]+' ../refusal)"
    """
    run = run_host(
        work, host, [{"delay": 600}], "SECOND-TRY", "--resume", "--setup", f"bash -c {shlex.quote(script)} &"
    )
    assert run.counts("HUGE-PROMPT") == [1], "without a repair, the agent sends the rejected prompt again"
    assert ((work / "code").read_text(), run.code) == ("1\n", 128 + signal.SIGKILL)
    assert "may still be using it" in (work / "refusal").read_text()


@pytest.mark.parametrize("host", SESSIONS)
def test_a_repaired_session_resumes_without_what_was_rejected(tmp_path, host):
    assert run_host(tmp_path, host, [{"text": "GOOD-ANSWER"}], "GOOD-PROMPT").code == 0
    assert session_command(tmp_path, host, "check")[1]["status"] == "healthy"
    run_host(tmp_path, host, [REJECT], "HUGE-PROMPT", "--resume")
    code, found = session_command(tmp_path, host, "check", check=False)
    assert (code, found["status"], found["host"], found["largest"]["kind"]) == (1, "rejected", host, "prompt")

    try_repair_while_running(tmp_path, host)
    _, repaired = session_command(tmp_path, host, "repair")
    assert Path(repaired["prompt"]).read_text().startswith("HUGE-PROMPT")
    assert Path(repaired["backup"]).read_bytes() == (tmp_path / "transcript.jsonl").read_bytes()

    # This run's own tool result is rejected in turn.
    resumed = run_host(tmp_path, host, [{"shell": "echo HUGE-$((6 * 7))"}, REJECT], "NEXT-PROMPT", "--resume")
    first = [resumed.counts(text)[0] for text in ("GOOD-PROMPT", "GOOD-ANSWER", "NEXT-PROMPT", "HUGE-PROMPT")]
    assert first == [1, 1, 1, 0]
    assert resumed.counts("HUGE-42")[1] == 1

    assert session_command(tmp_path, host, "repair")[1]["largest"]["kind"] == "tool_result"
    resumed = run_host(tmp_path, host, [{"text": "LAST-ANSWER"}], "LAST-PROMPT", "--resume")
    texts = ("GOOD-ANSWER", "NEXT-PROMPT", "LAST-PROMPT", "HUGE-")
    assert [resumed.counts(text) for text in texts] == [[1], [1], [1], [0]]
    assert "LAST-ANSWER" in resumed.stdout
    assert session_command(tmp_path, host, "check")[1]["status"] == "healthy"

    if host == "codex":
        (index,) = (tmp_path / "home" / ".codex").glob("thread_history_*.sqlite")
        with closing(sqlite3.connect(index)) as database:
            items = " ".join(item for (item,) in database.execute("SELECT item_json FROM thread_items"))
        assert "LAST-PROMPT" in items
        assert "LAST-ANSWER" in items
