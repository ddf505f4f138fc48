#!/usr/bin/env python3
"""Score `kibitzer replay` on a set of labelled cases (see lab/README.md)."""

import argparse
import hashlib
import json
import random
import re
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from itertools import pairwise
from pathlib import Path
from typing import Any

Json = dict[str, Any]
HINT_MAX_CHARS = 200
CANDIDATES_MAX = 8
LONG_SESSION, LONG_SESSION_EVENTS = Path("pi", "large-session.jsonl"), 1096


def json_lines(text: str) -> list[Json]:
    return [json.loads(line) for line in text.split("\n") if line]


def copy_notes(project: Path, target: Path, armed: bool) -> None:
    """Copy a project's notes; if armed, with the hints and triggers of triggers.json as front matter."""
    for source in (project / "memory").rglob("*.md"):
        note = target / source.relative_to(project / "memory")
        note.parent.mkdir(parents=True, exist_ok=True)
        note.write_bytes(source.read_bytes())
    if not armed:
        return
    for path, keys in json.loads((project / "triggers.json").read_text(encoding="utf-8")).items():
        added = "".join(f"{key}: {json.dumps(value, ensure_ascii=False)}\n" for key, value in keys.items())
        text = (target / path).read_text(encoding="utf-8")
        rest = text[4:] if text.startswith("---\n") else "---\n" + text
        (target / path).write_text("---\n" + added + rest, encoding="utf-8")


def add_decoys(target: Path, real: Path) -> None:
    """Add each section of the real notes as a note, so that offering the whole store is no strategy."""
    (target / "notes").mkdir(parents=True, exist_ok=True)
    for source in (real / "notes").rglob("*.md"):
        for section in re.split(r"\n(?=#{2,3} )", source.read_text(encoding="utf-8"))[1:]:
            if len(section) >= 200:
                name = hashlib.sha256(section.encode()).hexdigest()[:12]
                (target / "notes" / f"{name}.md").write_text(section[:700], encoding="utf-8")


def replay(
    command: list[str], flags: list[str], project: Path, cases: list[Json], armed: bool, real: Path | None
) -> dict[str, list[Json]]:
    """Replay each case as its own session, under names that reveal nothing of its label."""
    shuffled = random.Random(0).sample(cases, len(cases))
    with tempfile.TemporaryDirectory() as folder:
        memory = Path(folder, "memory")
        copy_notes(project, memory, armed)
        if real:
            add_decoys(memory, real)
        case_of = {str(Path(folder, f"{n}.jsonl")): case for n, case in enumerate(shuffled)}
        for file, case in case_of.items():
            lines = (json.dumps(event, ensure_ascii=False) + "\n" for event in case["events"])
            Path(file).write_text("".join(lines), encoding="utf-8")
        argv = [*command, "replay", *case_of, "--memory", str(memory), "--json", *flags]
        run = subprocess.run(argv, stdout=subprocess.PIPE, encoding="utf-8", check=False)
    if run.returncode:
        sys.exit(f"replay of {project.name} exited {run.returncode}")
    rows: dict[str, list[Json]] = {case["id"]: [] for case in cases}
    for row in json_lines(run.stdout):
        rows[case_of[row["file"]]["id"]].append(row)
    return rows


def long_session_wakes(command: list[str], project: Path, armed: bool, real: Path) -> list[Json]:
    """The wakes of a long real session, beside the same notes and decoys as the cases."""
    with tempfile.TemporaryDirectory() as folder:
        copy_notes(project, Path(folder), armed)
        add_decoys(Path(folder), real)
        argv = [*command, "replay", str(real / LONG_SESSION), "--memory", folder, "--json", "--wakes"]
        return json_lines(subprocess.check_output(argv, encoding="utf-8"))


def tokens_sent(wakes: list[Json]) -> float:
    """What a silent judge is sent, with a resent prefix at a tenth. A request that shrinks is a successor's, all new."""
    sizes: list[int] = [wake["tokens"] for wake in wakes]
    return sum(size - 0.9 * before if size > before else size for before, size in pairwise([0, *sizes]))


def tally_wakes(case: Json, wakes: list[Json]) -> Counter[str]:
    """A note is covered if the judge is awake inside its window and has been offered it by then."""
    counts = Counter(expected=len(case["expect"]))
    counts["invalid"] = sum(len(wake["candidates"]) > CANDIDATES_MAX for wake in wakes)
    for item in case["expect"]:
        offered = [wake["cursor"] for wake in wakes if item["path"] in wake["candidates"]]
        start = max(item["from"], min(offered, default=item["by"] + 1))
        counts["covered"] += any(start <= wake["cursor"] <= item["by"] for wake in wakes)
    return counts


def tally(case: Json, nudges: list[Json]) -> Counter[str]:
    deadline = {item["path"]: item["by"] for item in case["expect"]}
    counts = Counter(expected=len(deadline))
    seen: set[str] = set()
    for nudge in nudges:
        path, hint = nudge["path"], nudge["hint"]
        well_formed = 0 < len(hint) <= HINT_MAX_CHARS and "\n" not in hint
        if path in seen or path.startswith("system/") or not well_formed:
            counts["invalid"] += 1
        elif nudge["cursor"] <= deadline.get(path, 0):
            counts["caught"] += 1
        elif path not in case.get("allow", []):
            counts["wrong"] += 1
        seen.add(path)
    if not deadline:
        counts["silent"] += 1
        counts["quiet"] += not (counts["wrong"] or counts["invalid"])
    return counts


def figures(counts: Counter[str]) -> dict[str, float]:
    precision = counts["caught"] / max(counts["caught"] + counts["wrong"] + counts["invalid"], 1)
    recall = counts["caught"] / max(counts["expected"], 1)
    return {
        "precision": precision,
        "recall": recall,
        "quiet": counts["quiet"] / max(counts["silent"], 1),
        "f0.5": 1.25 * precision * recall / (0.25 * precision + recall) if recall else 0.0,
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("projects", nargs="+", type=Path, help="folders with memory/ and cases.jsonl")
    parser.add_argument("--command", default="kibitzer", help="how to start the program")
    parser.add_argument("--armed", action="store_true", help="give the notes their triggers")
    parser.add_argument("--wakes", action="store_true", help="score what the resident judge would be shown")
    parser.add_argument("--max-wake-rate", type=float, help="also measure wakes per 100 real events")
    parser.add_argument("--max-tokens", type=float, help="also measure the judge's tokens per 100 real events")
    parser.add_argument("--real", type=Path, help="real notes to add as decoys, and a real session for the wake rate")
    parser.add_argument("--errors", action="store_true", help="list each case that went wrong")
    for name in ("precision", "recall", "quiet", "coverage"):
        parser.add_argument(f"--min-{name}", type=float, default=0.0)
    args = parser.parse_args()
    limits = {"wake-rate": args.max_wake_rate, "tokens": args.max_tokens}
    limits = {name: limit for name, limit in limits.items() if limit is not None}
    if limits and not args.real:
        parser.error("--max-wake-rate and --max-tokens need --real")

    total: Counter[str] = Counter()
    for project in args.projects:
        cases = json_lines((project / "cases.jsonl").read_text(encoding="utf-8"))
        rows = replay(shlex.split(args.command), ["--wakes"] * args.wakes, project, cases, args.armed, args.real)
        for case in cases:
            counts = (tally_wakes if args.wakes else tally)(case, rows[case["id"]])
            total.update(counts)
            missed = counts["caught"] + counts["covered"] < counts["expected"]
            if args.errors and (missed or counts["wrong"] or counts["invalid"]):
                got = [(row["cursor"], row.get("path") or row["candidates"]) for row in rows[case["id"]]]
                print(f"{case['id']} ({case['class']}): expected {case['expect']}, got {got}")

    result = {"coverage": total["covered"] / total["expected"]} if args.wakes else figures(total)
    if limits:
        wakes = long_session_wakes(shlex.split(args.command), min(args.projects), args.armed, args.real)
        result["wake-rate"] = 100 * len(wakes) / LONG_SESSION_EVENTS
        result["tokens"] = 100 * tokens_sent(wakes) / LONG_SESSION_EVENTS
    print(*(f"{name} {value:.3f}" for name, value in result.items()), f"invalid {total['invalid']}")
    short = any(value < getattr(args, f"min_{name}", 0.0) for name, value in result.items())
    costly = any(result[name] > limit for name, limit in limits.items())
    return int(short or costly or total["invalid"] > 0)


if __name__ == "__main__":
    sys.exit(main())
