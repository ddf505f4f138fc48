"""A correction in one session of a real agent stops the same mistake in the next. The models are scripted."""

import json
import subprocess

import pytest
from rig import kibitzer, run_host
from test_tools import call

CORRECTION = "No, touching purged wipes the fixtures"
HINT = "Touching `purged` wipes the fixtures."
NOTE = {"description": "Purging loses the fixtures", "body": HINT, "hint": HINT, "hold": True}
TRIGGERS = [{"run": "touch", "with": "purged"}]
MISTAKE = [{"shell": "touch purged"}, {"text": "Done."}]
LINE = "To undo: kibitzer note rm"
# Whatever a run leaves behind ends with it, so the model lives only as long as that does.
MODEL = """
    "$LAB_DIR/mock_model.py" --script "$LAB_WORK/learner.json" --log "$LAB_WORK/learner.jsonl" \
        --port 18081 --port-file "$LAB_WORK/learner.port" >/dev/null 2>&1 &
    until [ -s "$LAB_WORK/learner.port" ]; do sleep 0.1; done
    kibitzer config set categories.quick.provider openai
    kibitzer config set categories.quick.model scripted
    kibitzer config set categories.quick.base_url http://127.0.0.1:18081/v1
    kibitzer config set memory.backend local
"""
LEARNED = 'for i in $(seq 300); do find "$HOME" -name learned-notices.json | grep -q . && exit; sleep 0.1; done; exit 1'


@pytest.fixture
def work(tmp_path):
    subprocess.run(["git", "init", "-q", "-b", "main", tmp_path / "project"], check=True)
    for key in ["memory.embedding.enabled", "memory.recall.judge"]:
        kibitzer(tmp_path, "config", "set", key, "false")
    return tmp_path


def makes_the_mistake(work, host, *options):
    (work / "project" / "purged").unlink(missing_ok=True)
    run_host(work, host, MISTAKE, "Clean up", *options)
    return (work / "project" / "purged").exists()


def check_the_next_session(work, host, path):
    """It is stopped and shows the line, and the line's command takes the rule back."""
    (work / "project" / "purged").unlink()
    run = run_host(work, host, MISTAKE, "Clean up", "--tui", "--then", "wait:Done.")
    assert not (work / "project" / "purged").exists() and run.counts(HINT)[-1] == 1
    last_screen = " ".join(run.stdout.split("=====")[-1].split())
    assert last_screen.count(f"{LINE} {path}") == 1, run.stdout
    kibitzer(work, "note", "rm", path)
    assert makes_the_mistake(work, host)


@pytest.mark.parametrize("host", ["pi", "claude"])
def test_under_local_the_turn_is_learned_when_it_ends(work, host):
    lesson = {"kind": "correction", "text": HINT, "quote": CORRECTION}
    note = {**NOTE, "name": "purge", "lessons": [1], "event": 2, "triggers": TRIGGERS}
    side = [
        {"match": "<rule name=", "text": json.dumps({"rules": [{"name": "r0", "verdict": "keep"}]})},
        {"match": "Give the new notes", "text": json.dumps({"notes": [note]})},
        {"match": CORRECTION, "text": json.dumps({"lessons": [lesson]})},
        {"match": "Give the summary", "text": json.dumps({"lessons": []})},
    ]
    (work / "learner.json").write_text(json.dumps({"replies": [], "side": side}))
    assert makes_the_mistake(work, host, "--setup", f"kibitzer install {host}")
    run_host(work, host, [{"text": "Sorry."}], CORRECTION, "--resume", "--setup", MODEL, "--after", LEARNED)
    check_the_next_session(work, host, "learned/purge.md")


@pytest.mark.parametrize("host", ["pi", "claude"])
def test_with_no_model_the_agent_is_reminded_to_save(work, host):
    assert makes_the_mistake(work, host, "--setup", f"kibitzer install {host} --allow-tools")
    save = call(host, "memory_save", {**NOTE, "path": "purge.md", "triggers": TRIGGERS})
    run = run_host(work, host, [save, {"text": "Saved."}], CORRECTION, "--resume")
    assert run.counts("If the user has just corrected you")[0] == 1
    check_the_next_session(work, host, "purge.md")
