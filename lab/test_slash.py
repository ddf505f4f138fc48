"""`/kibitzer`, typed into the real agents."""

import pytest
from agents import add_note, hint, install
from rig import json_lines, kibitzer, run_host

WORK = [{"shell": "echo alpha"}, {"text": "Finished."}]


def muted(work):
    return [row["id"] for row in json_lines(kibitzer(work, "note", "list", "--json").stdout) if "muted" in row["marks"]]


def typing(*lines):
    return ["--tui", *(part for line in lines for part in ("--then", line))]


@pytest.mark.parametrize("host", ["pi", "omp"])
def test_the_answer_is_shown_without_a_model(tmp_path, host):
    add_note(tmp_path, "alpha", {"command": "echo alpha"})
    steps = typing("wait:Finished.", "/kibitzer status", "wait:1 armed", "/kibitzer mute", "wait:Muted alpha.md")
    run = run_host(tmp_path, host, WORK, "Go", *install(host), *steps)
    assert len(run.turns) == 2
    assert muted(tmp_path) == ["alpha.md"]


@pytest.mark.parametrize("host", ["claude", "opencode"])
def test_the_command_has_run_before_the_model_is_asked_to_show_it(tmp_path, host):
    add_note(tmp_path, "alpha", {"command": "echo alpha"})
    add_note(tmp_path, "bystander", {"prompt": "Muted"})
    replies = [*WORK, {"text": "First shown."}, {"text": "Second shown."}]
    steps = typing("wait:Finished.", "/kibitzer why", "wait:First shown.", "/kibitzer mute", "wait:Second shown.")
    run = run_host(tmp_path, host, replies, "Go", *install(host), *steps)
    assert run.counts(hint("alpha"))[2] > run.counts(hint("alpha"))[1]
    assert run.counts("Muted alpha.md")[-1] == 1
    assert run.counts(hint("bystander"))[-1] == 0
    assert muted(tmp_path) == ["alpha.md"]


@pytest.mark.parametrize("host", ["gemini", "qwen"])
def test_the_command_runs_where_templates_use_braces(tmp_path, host):
    add_note(tmp_path, "alpha", {"command": "echo alpha"})
    steps = typing("wait:Finished.", "/kibitzer mute", "wait:Shown.")
    run = run_host(tmp_path, host, [*WORK, *[{"text": "Shown."}] * 3], "Go", *install(host), *steps)
    assert any(run.counts("Muted alpha.md"))
    assert muted(tmp_path) == ["alpha.md"]
