"""`replay --why` names the true cause of each evaluation case that triggers get wrong.

The causes are worked out again here with Python's own regular expressions, and nothing of the product's.
"""

import importlib.util
import json
import re
import subprocess
import sys

from rig import BINARY, EVAL, json_lines, kibitzer

SCORER = EVAL / "score.py"
PROJECTS = sorted((EVAL / "cases").iterdir())


def seen_by_keys(event):
    args = event.get("args", {})
    match event["kind"], event.get("tool"):
        case "prompt", _:
            return {"prompt": event["text"]}
        case "tool_result", _:
            return {"output": event["text"]}
        case "tool_call", "bash":
            return {"command": args["command"]}
        case "tool_call", "edit" | "write":
            return {"path": args["path"], "content": args.get("new", args.get("content"))}
        case "tool_call", "read" | "grep":
            return {"search": args.get("pattern", args.get("path"))}
    return {}


def whole_text(event):
    return event.get("text") or "\n".join(str(value) for key, value in event.get("args", {}).items() if key != "old")


def found(pattern, text):
    return text is not None and re.search(pattern, text, re.IGNORECASE) is not None


def true_cause(triggers, events):
    """The outcome, the cursors at which it may be reported, and the patterns of which a reason must quote one."""
    vetoed, half = [], []
    for cursor, event in enumerate(events, 1):
        for trigger in triggers:
            conditions = {key: pattern for key, pattern in trigger.items() if key != "unless"}
            holds = [found(pattern, seen_by_keys(event).get(key)) for key, pattern in conditions.items()]
            earlier = events[max(0, cursor - 31) : cursor]
            if all(holds) and "unless" in trigger and any(found(trigger["unless"], whole_text(e)) for e in earlier):
                vetoed.append((cursor, trigger["unless"]))
            elif all(holds):
                return "nudged", [cursor], list(conditions.values())
            elif any(holds):
                half += [
                    (cursor, pattern) for pattern, held in zip(conditions.values(), holds, strict=True) if not held
                ]
    for outcome, misses in (("vetoed", vetoed), ("no_match", half)):
        if misses:
            return outcome, [cursor for cursor, _ in misses], [pattern for _, pattern in misses]
    patterns = [pattern for trigger in triggers for key, pattern in trigger.items() if key != "unless"]
    return ("no_match" if triggers else "no_triggers"), [len(events)], patterns


def listed_errors(work):
    command = [sys.executable, SCORER, *PROJECTS, "--command", BINARY, "--armed", "--errors"]
    done = subprocess.run(command, cwd=work, env={"HOME": str(work)}, capture_output=True, text=True, check=True)
    return {line.split()[0] for line in done.stdout.splitlines() if "): expected " in line}


def test_each_listed_error_gets_its_true_cause(tmp_path):
    spec = importlib.util.spec_from_file_location("score", SCORER)
    score = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(score)
    errors, explained = listed_errors(tmp_path), set()
    for project in PROJECTS:
        score.copy_notes(project, tmp_path / project.name, armed=True)
        armings = json.loads((project / "triggers.json").read_text())
        for case in (case for case in json_lines((project / "cases.jsonl").read_text()) if case["id"] in errors):
            file = tmp_path / "case.jsonl"
            file.write_text("".join(json.dumps(event) + "\n" for event in case["events"]))
            replay = kibitzer(tmp_path, "replay", file, "--memory", tmp_path / project.name, "--why", "--json")
            rows = json_lines(replay.stdout)
            for path in {item["path"] for item in case["expect"]} | {row["path"] for row in rows if row["hint"]}:
                outcome, cursors, patterns = true_cause(armings.get(path, {}).get("triggers", []), case["events"])
                own = [row for row in rows if row["path"] == path]
                row = next((row for row in own if row["hint"]), own[0])
                print(case["id"], row["outcome"], row["cursor"], row["reason"])
                names = {"nudged": {"nudged", "held"}, "no_triggers": {"unarmed", "background_only"}}
                assert row["outcome"] in names.get(outcome, {outcome}), (case["id"], row)
                assert row["cursor"] in cursors, (case["id"], row)
                assert not patterns or any(f"`{pattern}`" in row["reason"] for pattern in patterns), (case["id"], row)
                explained.add(case["id"])
    assert errors and explained == errors
