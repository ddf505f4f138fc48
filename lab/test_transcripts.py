"""Transcripts that real agents wrote all replay, quietly, and notes fire at the right place in them."""

import json
import sys

import pytest
from rig import EVAL, OUTSIDE, json_lines, kibitzer, run_host

sys.path.insert(0, str(EVAL))
from score import copy_notes

REAL = sorted((OUTSIDE / "real").glob("*/*.jsonl"))
SAMPLES = sorted((OUTSIDE / "hosts" / "samples").glob("*/transcript.jsonl"))
PROJECTS = sorted(path.parent for path in (EVAL / "cases").glob("*/triggers.json"))


def note(work, key, pattern):
    """A folder with one note, which has one trigger."""
    memory = work / "memory"
    memory.mkdir(exist_ok=True)
    triggers = json.dumps([{key: pattern}])
    (memory / "aimed.md").write_text(f"---\nhint: This step went wrong before.\ntriggers: {triggers}\n---\n")
    return memory


def nudges(work, memory, *files, stdin=""):
    done = kibitzer(work, "replay", "--json", "--memory", memory, *files, stdin=stdin)
    assert "skipped" not in done.stderr
    return [(line["file"], line["cursor"]) for line in json_lines(done.stdout)]


@pytest.mark.outside
def test_every_transcript_replays_from_its_first_prompt(tmp_path):
    assert (len(REAL), len(SAMPLES), len(PROJECTS) > 0) == (8, 6, True)
    found = nudges(tmp_path, note(tmp_path, "prompt", "."), *REAL, *SAMPLES)
    assert [file for file, _ in found] == [str(path) for path in REAL + SAMPLES]


@pytest.mark.parametrize("project", PROJECTS, ids=lambda path: path.name)
@pytest.mark.outside
def test_notes_of_other_projects_stay_quiet(tmp_path, project):
    copy_notes(project, tmp_path / "memory", armed=True)
    assert nudges(tmp_path, tmp_path / "memory", *REAL) == []


@pytest.mark.outside
def test_a_note_fires_at_its_command_in_every_host(tmp_path):
    found = nudges(tmp_path, note(tmp_path, "command", "^touch DENYME$"), *SAMPLES)
    # A prompt, a text and two calls with results come first. Shortening the samples turned Gemini CLI's preamble
    # into a prompt, and took OpenCode's two results.
    expected = {"gemini": 8, "opencode": 5}
    assert found == [(str(path), expected.get(path.parent.name, 7)) for path in SAMPLES]


@pytest.mark.outside
def test_a_note_fires_at_its_command_late_in_a_long_session(tmp_path):
    """The expected cursor is counted here, apart from the reader."""
    path = OUTSIDE / "real" / "pi" / "large-session.jsonl"
    events = []
    for message in (line["message"] for line in json_lines(path.read_text()) if line["type"] == "message"):
        for block in message["content"]:
            if block["type"] == "toolCall":
                events.append(block["arguments"].get("command"))
            elif block["type"] == "text":
                events.append(None)
    assert len(events) == 1096
    command = max(filter(None, events), key=events.index)
    pattern = "^" + "".join(f"\\x{{{ord(char):x}}}" for char in command) + "$"
    memory = note(tmp_path, "command", pattern)
    assert nudges(tmp_path, memory, path) == [(str(path), events.index(command) + 1)]
    assert nudges(tmp_path, memory, "/dev/stdin", stdin=path.read_text()) == [("/dev/stdin", events.index(command) + 1)]


def test_opencode_reads_alike_from_its_database_and_its_exports(tmp_path):
    replies = [{"text": "Looking.", "shell": "echo found-$((6 * 7))"}, {"text": "Done."}]
    export = 'opencode export "$(opencode session list | grep -o "ses_[[:alnum:]]*" | head -n 1)" >../export.json'
    assert run_host(tmp_path, "opencode", replies, "Look", "--after", export).code == 0
    database = tmp_path / "home" / ".local" / "share" / "opencode" / "opencode.db"
    files = [database, tmp_path / "export.json", tmp_path / "transcript.jsonl"]
    assert nudges(tmp_path, note(tmp_path, "output", "found-42"), *files) == [(str(path), 4) for path in files]
