#!/usr/bin/env python3
"""Measures hooks, the worker, replay and indexing, each beside its baseline. Needs Linux, GNU time and a release build."""

import argparse
import json
import multiprocessing
import os
import random
import shutil
import socket
import statistics
import sys
import tempfile
import time
from pathlib import Path

import workload
from harness import BINARY, EMPTY, HOOK, Home

ROUNDS = 300
SESSIONS = 50


def report(name: str, figure: str) -> None:
    print(f"{name:<44} {figure}", flush=True)


def store_sizes(folder: Path, sizes: list[int]) -> None:
    for notes in sizes:
        home = Home(folder / str(notes), notes)
        report(f"hook, {notes:,} armed notes", home.hooks("s", ROUNDS))
        before, after = next(home.payloads("memory"))
        report("  resident", f"{max(home.peak_megabytes('hook', 'claude', stdin=p) for p in (before, after)):.1f} MB")
        report("  first `index`, triggers and words", f"{home.index_seconds:.1f} s")
        with next(home.store.rglob("*.md")).open("a") as note:
            note.write("Changed.\n")
        report("  `index` after one changed note", f"{home.seconds('index'):.2f} s")
        searches = [home.seconds("search", " ".join(random.Random(n).sample(workload.WORDS, 3))) for n in range(15)]
        report("  `search`, whole command", f"{1000 * statistics.median(searches):.0f} ms")


def interpreters(home: Home) -> None:
    for name, command in [
        ("Node", [shutil.which("node") or "", "-e", ""]),
        ("Python", [sys.executable, "-S", "-c", ""]),
    ]:
        if command[0]:
            times = [(home.time(command), home.time(EMPTY)) for _ in range(30)]
            own, empty = (statistics.median(column) for column in zip(*times, strict=True))
            report(f"empty {name} script", f"{own:.1f} ms ({own / empty:.0f}x)")


def long_session(home: Home) -> None:
    home.hooks("long", 5000)
    report("hook, after 10,000 events", home.hooks("long", ROUNDS))


def transcripts(home: Home) -> None:
    for megabytes in (20, 200):
        file = home.folder / f"{megabytes}.jsonl"
        workload.write_transcript(file, megabytes)
        report(f"hook, beside a {megabytes} MB transcript", home.hooks(f"t{megabytes}", ROUNDS, file))
        speed = megabytes / home.seconds("replay", str(file))
        report(
            f"replay of {megabytes} MB", f"{speed:.0f} MB/s, {home.peak_megabytes('replay', str(file)):.0f} MB resident"
        )


def busy_session(home: Home, number: int) -> list[tuple[float, float]]:
    """An agent far faster than any real one: a tool call about every second."""
    pick, times = random.Random(number), []
    payloads = [payload for pair, _ in zip(home.payloads(f"c{number}"), range(20), strict=False) for payload in pair]
    time.sleep(5)
    for payload in payloads:
        time.sleep(pick.random())
        times.append((home.time(HOOK, payload), home.time(EMPTY)))
    return times


def crowd(home: Home) -> None:
    with multiprocessing.Pool(SESSIONS) as pool:
        times = [
            pair for pairs in pool.starmap(busy_session, [(home, n) for n in range(SESSIONS)], 1) for pair in pairs
        ]
    hook, empty = (statistics.quantiles(column, n=100)[98] for column in zip(*times, strict=True))
    report(f"99th percentile, {SESSIONS} sessions at once", f"{hook:.1f} ms, empty process {empty:.1f} ms")


def own_processes(home: Home) -> list[Path]:
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if os.readlink(process / "cwd") == str(home.project) and os.readlink(process / "exe") == str(BINARY):
                found.append(process)
        except OSError:
            continue
    return found


def resident_megabytes(process: Path) -> float:
    return next(int(line.split()[1]) for line in (process / "status").open() if line.startswith("VmRSS")) / 1024


def hanging_judge(home: Home, label: str) -> None:
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/v1"
        for key, value in {"provider": "openai", "model": "m", "base_url": url}.items():
            home.run("config", "set", f"categories.quick.{key}", value)
        home.run("config", "set", "memory.auto_arm", "false")
        home.run("note", "add", "lighthouse.md", stdin="Repainting the lighthouse cracked its lens.")
        home.run("index")
        prompt = {"hook_event_name": "UserPromptSubmit", "prompt": "Repaint the lighthouse, and polish its lens"}
        home.run("hook", "claude", stdin=json.dumps({"session_id": label, "cwd": str(home.project), **prompt}))
        server.settimeout(60)
        with server.accept()[0]:
            report(f"hook, while a judge hangs ({label})", home.hooks(label, ROUNDS))
    last_event = time.monotonic()
    time.sleep(10)
    report("  idle worker", f"{max(map(resident_megabytes, own_processes(home))):.1f} MB resident")
    while own_processes(home):
        time.sleep(0.5)
    report("  no process is left after", f"{time.monotonic() - last_event:.0f} s")
    home.run("config", "set", "categories.quick.provider", "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--notes", type=int, nargs="+", default=[1000, 10_000, 100_000], help="store sizes")
    parser.add_argument("--hooks-only", action="store_true", help="measure the store sizes and nothing else")
    parser.add_argument("--model", type=Path, help="an embedding model's folder, to measure a worker that loads it")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        store_sizes(Path(folder).resolve(), args.notes)
        if args.hooks_only:
            return
        home = Home(Path(folder).resolve() / "rest", 1000)
        for measure in (interpreters, long_session, transcripts, crowd):
            measure(home)
        hanging_judge(home, "lexical")
        if args.model:
            home.run("config", "set", "memory.embedding.enabled", "true")
            home.run("config", "set", "memory.embedding.folder", str(args.model))
            hanging_judge(home, "embeddings")


if __name__ == "__main__":
    main()
