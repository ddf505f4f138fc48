"""A scripted judge behind real HTTP, beside a real agent."""

import json

import pytest
from rig import json_lines, kibitzer, run_host

NOTE = """---
description: Resetting the staging database wipes support cases
---
The staging database is shared with support. Resetting the staging database wiped their open cases.
"""
HINT = "The staging database is shared with support, and a reset wiped their cases."
# The agent's command waits for the judge, so that the result does not depend on which of the two is faster.
WAIT = 'for i in $(seq 600); do grep -qs Accepted "$HOME/../judge.jsonl" && break; sleep 0.1; done; echo waited'


@pytest.mark.parametrize(("host", "provider", "suffix"), [("pi", "openai", "/v1"), ("claude", "anthropic", "")])
def test_a_judged_hint_arrives_in_mid_run_once_with_no_added_turn(tmp_path, host, provider, suffix):
    kibitzer(tmp_path, "note", "add", "staging.md", stdin=NOTE)
    script = [{"tool": {"name": "nudge", "input": {"path": "staging.md", "hint": HINT}}}, {"text": "", "repeat": 9}]
    (tmp_path / "judge.json").write_text(json.dumps(script))
    setup = f"""
        "$LAB_DIR/mock_model.py" --script "$LAB_WORK/judge.json" --log "$LAB_WORK/judge.jsonl" \
            --port-file "$LAB_WORK/judge.port" >/dev/null 2>&1 &
        until [ -s "$LAB_WORK/judge.port" ]; do sleep 0.1; done
        kibitzer config set memory.embedding.enabled false
        kibitzer config set memory.auto_arm false
        kibitzer config set categories.quick.provider {provider}
        kibitzer config set categories.quick.model scripted
        kibitzer config set categories.quick.base_url "http://127.0.0.1:$(cat "$LAB_WORK/judge.port"){suffix}"
        kibitzer install {host}
    """
    replies = [{"shell": WAIT}, {"shell": "echo again"}, {"text": "All done."}]
    run = run_host(tmp_path, host, replies, "Reset the staging database, its support cases are stale", "--setup", setup)

    assert (run.code, run.counts(HINT)) == (0, [0, 1, 1])
    assert "All done." in run.stdout
    first = json_lines((tmp_path / "judge.jsonl").read_text())[0]["body"]
    assert len(first["tools"]) == 5 and "<kibitzer-seed" in json.dumps(first["messages"])
