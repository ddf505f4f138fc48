"""How well notes are found and offered on labelled cases, with and without the model.

Beyond the scorer's coverage and wake rate, it plays each case again at the end of the long session, to show that
late events are not starved, and it ranks notes for two kinds of search query.

python3 bench/search_quality.py REAL_FOLDER MODEL_FOLDER
"""

import argparse
import json
import re
import runpy
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from search_probe import Probe, build

EVAL = Path(__file__).resolve().parent.parent / "lab" / "eval"

Json = dict[str, Any]


def read_note(store: Path, file: Path) -> list[str]:
    text = file.read_text(encoding="utf-8")
    front = re.match(r"---\n.*?\n---\n", text, re.DOTALL)
    named = re.search(r"^(?:description|title): *(.*)" if front else r"^#+ +(.*)", text, re.MULTILINE)
    return [str(file.relative_to(store)), named[1].strip('"') if named else "", text[front.end() if front else 0 :]]


def call(tool: str, args: Json) -> Json:
    path = args.get("path", "")
    old, new = args.get("old", args.get("oldText", "")), args.get("new", args.get("newText", args.get("content", "")))
    edit = {"does": "edit", "changes": [{"path": path, "old": old, "new": new}]}
    actions = {
        "bash": {"does": "shell", "command": args.get("command", "")},
        "read": {"does": "read", "path": path},
        "grep": {"does": "grep", "pattern": args.get("pattern", ""), "path": path},
        "edit": edit,
        "write": edit,
    }
    action = actions.get(tool, {"does": "other", "args": json.dumps(args)})
    return {"kind": "tool_call", "id": "", "tool": tool, "action": action}


def case_event(event: Json) -> Json:
    return call(event["tool"], event["args"]) if event["kind"] == "tool_call" else {"id": "", **event}


def pi_events(file: Path) -> Iterator[Json]:
    with file.open(encoding="utf-8") as lines:
        messages = [entry["message"] for entry in map(json.loads, lines) if "message" in entry]
    for message in messages:
        blocks = message.get("content", [])
        text = "\n".join(block["text"] for block in blocks if block["type"] == "text")
        if message["role"] == "toolResult":
            yield {"kind": "tool_result", "id": "", "tool": "", "text": text, "is_error": message["isError"]}
        elif text.strip():
            yield {"kind": "prompt" if message["role"] == "user" else "assistant", "text": text}
        yield from (call(block["name"], block["arguments"]) for block in blocks if block["type"] == "toolCall")


def coverage(probe: Probe, cases: list[Json], planner: Json) -> Iterator[bool]:
    for case in cases:
        for item in case["expect"]:
            offers, after = probe.ask(plan=[list(map(case_event, case["events"][: item["by"]])), planner])
            holding = item["path"] in planner.get("offered", {})
            first = 1 if holding else next((n for n, ids in enumerate(offers, 1) if item["path"] in ids), 0)
            yield item["path"] in after["offered"] and any(offers[max(first, item["from"]) - 1 :])


def queries(cases: list[Json], notes: list[list[str]], own: set[str]) -> Iterator[tuple[str, str, str]]:
    """The kind of query, the query, and the note that it should find."""
    for case in cases:
        for item in case["expect"]:
            talk = [event["text"] for event in case["events"] if event["kind"] in ("prompt", "assistant")]
            yield "talk", " ".join(talk), item["path"]
    words = {path: set(re.findall(r"[a-z]{4,}", body.lower())) for path, _, body in notes}
    frequency = Counter(word for each in words.values() for word in each)
    for path in sorted(own):
        if rarest := sorted(words[path], key=lambda word: (frequency[word], word))[:2]:
            yield "keywords", " ".join(rarest), path


def measure(probe: Probe, cases: list[Json], session: list[Json]) -> Iterator[tuple[str, list[bool]]]:
    offers, tired = probe.ask(plan=[session, {}])
    woke, half = list(map(bool, offers)), len(offers) // 2
    yield "coverage", list(coverage(probe, cases, {}))
    yield "coverage after the long session", list(coverage(probe, cases, tired))
    yield "wakes per event", woke
    yield "wakes per event, second half", woke[half:]
    short = [probe.ask(plan=[list(map(case_event, case["events"])), {}])[0] for case in cases]
    yield "wakes per event, short sessions", list(map(bool, chain(*short)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("real", type=Path)
    parser.add_argument("model", type=Path)
    args = parser.parse_args()
    scorer = runpy.run_path(str(EVAL / "score.py"))
    program, session = build(), list(pi_events(args.real / scorer["LONG_SESSION"]))
    results: dict[tuple[str, str], list[list[bool]]] = defaultdict(list)
    for project in sorted((EVAL / "cases").iterdir()):
        cases = scorer["json_lines"]((project / "cases.jsonl").read_text(encoding="utf-8"))
        with tempfile.TemporaryDirectory() as folder:
            store = Path(folder, "memory")
            scorer["copy_notes"](project, store, False)
            own = {str(file.relative_to(store)) for file in store.rglob("*.md")}
            scorer["add_decoys"](store, args.real)
            notes = [read_note(store, file) for file in sorted(store.rglob("*.md"))]
            for mode, model in (("lexical", None), ("hybrid", args.model)):
                with Probe(program, Path(folder), model) as probe:
                    probe.ask(update=notes)
                    if model:
                        probe.ask(embed_missing=None)
                    outcomes = defaultdict(list, measure(probe, cases, session))
                    for kind, query, path in queries(cases, notes, own):
                        hits = probe.ask(search=query)
                        outcomes[f"search by {kind}: first"].append(path in hits[:1])
                        outcomes[f"search by {kind}: top 8"].append(path in hits)
                for name, outcome in outcomes.items():
                    results[mode, name].append(outcome)
    for (mode, name), projects in results.items():
        overall, *each = (sum(outcome) / len(outcome) for outcome in [list(chain(*projects)), *projects])
        print(f"{mode:<8}{name:<34}{overall:.3f}   by project:", *(f"{share:.3f}" for share in each))


if __name__ == "__main__":
    main()
