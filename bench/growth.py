#!/usr/bin/env python3
"""Times commands as past sessions and similar notes pile up, and the redactor on hostile text. Needs Linux."""

import argparse
import contextlib
import json
import os
import random
import re
import shutil
import sqlite3
import tempfile
import time
from pathlib import Path

import workload
from harness import HOOK, Home

CALLS_PER_SESSION = 20
# Each makes some rule of the redactor start again at every repetition.
HOSTILE = [
    "sort_key=1,",
    "a_key=",
    "SG.a.",
    "x://a:",
    "mysql -p ",
    "password '",
    "Cookie: a=b; ",
    "-----BEGIN A-----\n",
]


def report(home: Home, *args: str) -> None:
    """Twice, since the first run may fill a cache."""
    runs = []
    for _ in range(2):
        cpu, start = sum(os.times()[2:4]), time.perf_counter()
        home.run(*args, check=args != ("doctor",))
        runs.append(f"{time.perf_counter() - start:.2f} s ({sum(os.times()[2:4]) - cpu:.2f} s of CPU)")
    print(f"  {' '.join(args):<20} {runs[0]}, then {runs[1]}", flush=True)


def write_sessions(home: Home, count: int) -> None:
    """Copies of one recorded session, all of today, each with a transcript of its own."""
    for (before, after), _ in zip(home.payloads("seed"), range(CALLS_PER_SESSION), strict=False):
        home.time(HOOK, before)
        home.time(HOOK, after)
    state = home.folder / "own" / "state"
    listed = next(state.glob("projects/*/sessions"))
    saved = home.folder / ".claude" / "projects" / re.sub(r"[^A-Za-z0-9]", "-", str(home.project))
    saved.mkdir(parents=True)
    lines = "".join(home.transcript.read_text().splitlines(keepends=True)[: 2 * CALLS_PER_SESSION])
    for session in (f"s{number:06}" for number in range(count)):
        copy = shutil.copy(state / "sessions" / "claude-seed.db", state / "sessions" / f"claude-{session}.db")
        with contextlib.closing(sqlite3.connect(copy)) as database, database:
            database.execute("PRAGMA synchronous = OFF")
            database.execute("UPDATE state SET value = replace(value, '\"seed\"', ?)", [json.dumps(session)])
        (listed / f"claude-{session}").touch()
        own = f'"sessionId":"{session}","cwd":{json.dumps(str(home.project))}'
        (saved / f"{session}.jsonl").write_text(lines.replace('"sessionId":"s","cwd":"/p"', own))
        os.utime(copy, (time.time() - 3600,) * 2)


def write_similar_notes(folder: Path, count: int) -> None:
    pick = random.Random(count)
    template = pick.sample(workload.WORDS, 40)
    for number in range(count):
        words = " ".join([*template, *pick.sample(workload.WORDS, 4)])
        header = f"description: Incident {number}\ntriggers:\n  - command: 'deploy\\s+service-{number}'"
        (folder / f"{number}.md").write_text(f"---\n{header}\n---\n{words}.\n")


def redactor(home: Home) -> None:
    print("A hook with a result of one text repeated, 15 KB and 60 KB")
    for text in HOSTILE:
        times = []
        for size in (15_000, 60_000):
            call = {"tool_name": "Bash", "tool_input": {}, "tool_response": text * (size // len(text))}
            payload = {"session_id": "r", "cwd": str(home.project), "hook_event_name": "PostToolBatch"}
            runs = [{**payload, "tool_calls": [{**call, "tool_use_id": os.urandom(4).hex()}]} for _ in range(3)]
            times.append(min(home.time(HOOK, json.dumps(run).encode()) for run in runs))
        print(f"  {text!r:<24} {times[0]:.1f} ms, {times[1]:.1f} ms", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", type=int, default=5000)
    parser.add_argument("--notes", type=int, nargs="*", default=[10_000, 30_000])
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        home = Home(Path(folder).resolve() / "sessions", 100)
        write_sessions(home, args.sessions)
        print(f"{args.sessions:,} past sessions")
        for command in (["status"], ["why"], ["install", "claude"]):
            report(home, *command)
        redactor(home)
        for notes in args.notes:
            home = Home(Path(folder).resolve() / str(notes), 0)
            write_similar_notes(home.store, notes)
            # Any save commits what was written by hand.
            home.run("note", "add", "last.md", stdin="The last note.")
            home.run("index")
            print(f"{notes:,} similar notes")
            report(home, "note", "list")
            report(home, "doctor")


if __name__ == "__main__":
    main()
