#!/usr/bin/env python3
"""Times the hook on recorded sessions with all their rules, beside an empty process.

Each PROJECT is a folder with `rules.json` and `sessions/*.jsonl`, in the neutral format.
Needs Linux and a release build.
"""

import argparse
import json
import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from harness import EMPTY, HOOK, Home
from workload import Json

TOOLS = {"bash": "Bash", "read": "Read", "edit": "Edit", "write": "Write", "grep": "Grep"}
FILE_ARGUMENTS = {"path": "file_path", "old": "old_string", "new": "new_string"}
SLOWEST_SHOWN = 5


class Call(NamedTuple):
    hook: float
    empty: float
    place: str


def tool_call(home: Home, event: Json) -> Json:
    tool, args = TOOLS.get(event["tool"], event["tool"]), event.get("args") or {}
    if tool in ("Read", "Edit", "Write"):
        args = {FILE_ARGUMENTS.get(key, key): value for key, value in args.items()}
        args["file_path"] = str(home.project / args.get("file_path", ""))
    return {"tool_name": tool, "tool_input": args, "tool_use_id": event.get("id", "")}


def append(transcript: Path, number: int, role: str, text: str) -> None:
    usage = {"input_tokens": 1000, "output_tokens": 20}
    message = {"id": f"m{number}", "model": "m", "content": [{"type": "text", "text": text}], "usage": usage}
    with transcript.open("a") as out:
        out.write(json.dumps({"type": role, "message": message}, separators=(",", ":")) + "\n")


def payloads(home: Home, session: Path, transcript: Path) -> Iterator[tuple[int, Json]]:
    """What Claude Code would send. The transcript, the branch and the folder follow the session."""
    events = [json.loads(line) for line in session.read_text().split("\n") if line.strip()]
    calls: dict[str, Json] = {}
    for number, (event, following) in enumerate(zip(events, [*events[1:], {"kind": "prompt"}], strict=True), 1):
        kind, text = event["kind"], event.get("text", "")
        if kind == "prompt":
            append(transcript, number, "user", text)
            yield number, {"hook_event_name": "UserPromptSubmit", "prompt": text}
        elif kind == "assistant":
            append(transcript, number, "assistant", text)
            if following["kind"] == "prompt":
                yield number, {"hook_event_name": "Stop", "last_assistant_message": text}
        elif kind == "tool_call":
            (home.project / ".git" / "HEAD").write_text(f"ref: refs/heads/{event.get('branch') or 'main'}\n")
            folder = (home.project / (event.get("cwd") or ".")).resolve()
            folder = folder if folder.is_relative_to(home.project) else home.project
            folder.mkdir(parents=True, exist_ok=True)
            call = calls[event.get("id", "")] = tool_call(home, event)
            yield number, {"hook_event_name": "PreToolUse", "cwd": str(folder), **call}
        elif kind == "tool_result" and event.get("id", "") in calls:
            response = f"Exit code 1\n{text}" if event.get("is_error") else text
            call = {**calls.pop(event.get("id", "")), "tool_response": response}
            yield number, {"hook_event_name": "PostToolBatch", "tool_calls": [call]}


def measure(project: Path, folder: Path, limit: int | None) -> list[Call]:
    home = Home(folder, 0)
    rules = json.loads((project / "rules.json").read_text())
    (home.store / "rules.md").write_text(f"---\nrules: {json.dumps(rules, ensure_ascii=False)}\n---\n")
    assert json.loads(home.run("index", "--json"))["armed"], "rules that are not read are no measure"
    times = []
    for session in sorted((project / "sessions").glob("*.jsonl"))[:limit]:
        transcript = folder / session.name
        common = {"session_id": session.stem, "cwd": str(home.project), "transcript_path": str(transcript)}
        home.run("hook", "claude", stdin=json.dumps({**common, "hook_event_name": "SessionStart"}))
        # A person takes longer than this to type, and the session's chores are done by then.
        time.sleep(0.2)
        for number, payload in payloads(home, session, transcript):
            hook = home.time(HOOK, json.dumps({**common, **payload}).encode())
            place = f"{project.name}/{session.name}:{number} {payload['hook_event_name']}"
            times.append(Call(hook, home.time(EMPTY), place))
    home.assert_no_faults()
    return times


def report(name: str, calls: list[Call]) -> None:
    hook, empty = sorted(call.hook for call in calls), sorted(call.empty for call in calls)
    usual, rare = statistics.median(empty), len(calls) * 99 // 100
    median = statistics.median(hook)
    print(
        f"{name:<14} {len(calls):>6} calls: median {median:.2f} ms ({median / usual:.2f}x), "
        f"99th percentile {hook[rare]:.2f} ms ({hook[rare] / usual:.1f}x), maximum {hook[-1]:.1f} ms; "
        f"empty process {usual:.2f}, {empty[rare]:.2f} and {empty[-1]:.1f} ms",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("projects", metavar="PROJECT", type=lambda path: Path(path).resolve(), nargs="+")
    parser.add_argument("--sessions", type=int, help="use only this many of each project's sessions")
    args = parser.parse_args()
    calls: list[Call] = []
    with tempfile.TemporaryDirectory() as folder:
        for project in args.projects:
            own = measure(project, Path(folder).resolve() / project.name, args.sessions)
            report(project.name, own)
            calls += own
    report("all", calls)
    print("Multiples are of the empty process's median. The slowest calls:")
    for call in sorted(calls, reverse=True)[:SLOWEST_SHOWN]:
        print(f"  {call.hook:.1f} ms  {call.place}")


if __name__ == "__main__":
    main()
