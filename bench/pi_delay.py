#!/usr/bin/env python3
"""Measures what Kibitzer's extension adds to a tool call in real pi.

A scripted model calls the shell many times, with and without the extension. A step is the time from one tool result
to the next in pi's own transcript, so it holds both of the extension's runs of the binary. It needs what lab/ needs.
"""

import argparse
import statistics
import sys
import tempfile
from itertools import pairwise
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "lab"))
from rig import json_lines, kibitzer, run_host


def arm_notes(work: Path, count: int) -> None:
    store = Path(kibitzer(work, "note", "dir").stdout.strip())
    for number in range(count):
        header = f"hint: Job {number} failed before.\ntriggers:\n  - command: 'run-job-{number}\\s+--force'"
        (store / f"job-{number}.md").write_text(f"---\n{header}\n---\nWhat happened.\n")
    kibitzer(work, "index")


def step_times(calls: int, notes: int | None) -> list[int]:
    """In milliseconds. With `notes` as None, Kibitzer is not installed."""
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        if notes is not None:
            arm_notes(work, notes)
        setup = "true" if notes is None else "kibitzer install pi"
        run_host(work, "pi", [{"shell": "true", "repeat": calls}, {"text": "Done."}], "Begin.", "--setup", setup)
        messages = [entry.get("message", {}) for entry in json_lines((work / "transcript.jsonl").read_text())]
    stamps = [message["timestamp"] for message in messages if message.get("role") == "toolResult"]
    if len(stamps) != calls:
        sys.exit(f"pi made {len(stamps)} of {calls} calls")
    return [later - earlier for earlier, later in pairwise(stamps)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=50)
    parser.add_argument("--notes", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    bare: list[int] = []
    connected: list[int] = []
    for _ in range(args.rounds):
        bare += step_times(args.calls, None)
        connected += step_times(args.calls, args.notes)
    before, after = statistics.median(bare), statistics.median(connected)
    print(f"median of {len(bare)} steps: {before:.0f} ms alone, {after:.0f} ms with {args.notes} armed notes")
    print(f"added: {after - before:.0f} ms per tool call")


if __name__ == "__main__":
    main()
