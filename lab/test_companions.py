"""Heads-ups, rejected turns and the refusal fallback in the real agents."""

import re
from pathlib import Path

import pytest
from agents import KEEP_LITTLE, WINDOWS, assert_only_appended, first_seen, install
from rig import json_lines, kibitzer, run_host

# Low but for the last, so that no host compacts before they are reached.
THRESHOLDS = [10, 20, 30, 90]
FALLBACK = r"printf 'retry:\n  fallbackChains:\n    default: [mock/backup]\nmodelRoles:\n  default: mock/main\n'"


def now(threshold):
    return f"has used {threshold}% of its context"


def earlier(threshold):
    return f"reached {threshold}% of its context"


@pytest.mark.parametrize("host", WINDOWS)
def test_heads_ups(host, tmp_path):
    def at(percent, text=None):
        # Claude Code needs a moment to write the usage to its transcript.
        reply = {"text": text} if text else {"shell": f"sleep {int(host == 'claude')}; echo {percent}"}
        return {**reply, "usage": {"input": 1000, "cache_read": WINDOWS[host] * percent // 100}}

    kibitzer(tmp_path, "config", "set", "heads_up.thresholds", str(THRESHOLDS))
    if host == "gemini":
        kibitzer(tmp_path, "config", "set", "heads_up.context_window", WINDOWS[host])
    # OpenCode would follow a compaction with a turn of its own, and Gemini CLI forgets its usage on exit.
    compacts = host not in ("opencode", "gemini")
    replies = [at(5), at(11), at(15), at(31), at(6), at(12), at(97 if compacts else 91, "All done.")]
    run = run_host(tmp_path, host, replies, "Begin. " * 200, *install(host, KEEP_LITTLE.get(host)))
    assert (run.code, len(run.turns)) == (0, len(replies)), run.stderr
    assert "All done." in run.stdout
    assert run.counts(now(10)) == [0, 0, 1, 1, 1, 1, 2], "once per crossing, and again after a fall"
    assert first_seen(run, now(30)) == 4
    assert not any(run.counts("20% of its context")), "a jump fires only the highest"
    assert_only_appended(run.turns)

    run = run_host(tmp_path, host, [at(24), at(25, "Done again.")], "Go on.", "--resume")
    assert "Done again." in run.stdout
    assert (run.counts("Mock summary")[0] > 0) == compacts
    assert run.counts(earlier(90)) == [1, 1], "the crossing on the answer comes with the next prompt"
    assert run.counts("outlive a compaction") == [1, 1]
    assert not any(run.counts(now(20)) + run.counts(now(90))), "nothing fires for the past"


@pytest.mark.parametrize("host", ["pi", "omp"])
def test_a_plain_reload_goes_on_from_the_last_good_turn(host, tmp_path):
    run_host(tmp_path, host, [{"text": "The good answer."}], "The good question.", *install(host))
    run_host(tmp_path, host, [{"error": 413, "repeat": 20}], "The oversized log.", "--resume")
    assert "413" in kibitzer(tmp_path, "status").stdout

    run = run_host(tmp_path, host, [{"shell": "true"}, {"text": "Back again."}], "And now?", "--resume")
    assert run.stdout.strip() == "Back again."
    assert run.counts("The good answer.") == run.counts("And now?") == [1, 1]
    assert run.counts("oversized") == [0, 0]
    saved = re.search(r"left out is in (.+)", run.stderr)
    assert saved, run.stderr
    assert Path(saved[1]).read_text().strip() == "The oversized log."
    assert "413" not in kibitzer(tmp_path, "status").stdout

    run = run_host(tmp_path, host, [{"text": "Still here."}], "And then?", "--resume")
    assert (run.counts("Back again."), run.counts("oversized")) == ([1], [0]), "the rewind lasts"


def test_a_rejected_tool_result_goes_with_its_call(tmp_path):
    replies = [{"shell": "echo small"}, {"shell": "printf 'over%s' sized"}, {"error": 413, "repeat": 20}]
    run_host(tmp_path, "pi", replies, "The good question.", *install("pi"))
    run = run_host(tmp_path, "pi", [{"text": "Back again."}], "And now?", "--resume")
    seen = {"The good question.": [1], "echo small": [1], "printf": [0], "oversized": [0], "calls did run": [1]}
    assert {text: run.counts(text) for text in seen} == seen


def test_a_passing_error_drops_nothing(tmp_path):
    no_retries = """echo '{"retry": {"enabled": false}}' >~/.pi/agent/settings.json"""
    run_host(tmp_path, "pi", [{"error": 529, "repeat": 20}], "The unlucky question.", *install("pi", no_retries))
    assert run_host(tmp_path, "pi", [{"text": "Hello."}], "Again.", "--resume").counts("unlucky") == [1]


@pytest.mark.parametrize("architect", [True, False])
def test_a_fallback_after_a_refusal_is_explained_only_with_an_architect(architect, tmp_path):
    kibitzer(tmp_path, "config", "set", "fallback.models", '["main"]')
    if architect:
        kibitzer(tmp_path, "config", "set", "categories.architect.agent", "planner")
    replies = [{"stop": "refusal"}, {"shell": "true"}, {"text": "From the backup."}]
    run = run_host(tmp_path, "omp", replies, "Design it.", *install("omp", f"{FALLBACK} >>~/.omp/agent/config.yml"))
    assert [turn["model"] for turn in run.turns] == ["main", "backup", "backup"]
    assert run.stdout.strip() == "From the backup."
    assert run.counts("the subagent `planner`") == [0, architect, architect]
    entries = json_lines((tmp_path / "transcript.jsonl").read_text())
    ours = sorted(entry["customType"] for entry in entries if entry.get("customType", "").startswith("kibitzer:fall"))
    assert ours == ["kibitzer:fallback-directive", "kibitzer:fallback-tip"] * architect
