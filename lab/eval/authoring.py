#!/usr/bin/env python3
"""Runs arming or learning on one project's real sessions, with a model behind Kibitzer's own prompts.

arm     arms the instruction files with the first half of the sessions as history, and replays the second half
learn   goes through the sessions in order, replaying each with the model's check and then learning from it
check   replays the second half again after `arm`, with the model's check

Each writes WORK/STEP.jsonl, a line per nudge, and WORK/STEP.txt, which shows a reader each nudge with the events
around it. `learn` also writes WORK/repeats.txt: each costly repeat in labels.jsonl, with the nudges that came in time
for it. A run that was stopped goes on where it was.
"""

import argparse
import json
import shutil
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

Json = dict[str, Any]
PROMPTS_SHOWN = 3
ACTS_SHOWN = 14
EVENTS_AFTER = 6


def rows(text: str) -> list[Json]:
    return [json.loads(line) for line in text.split("\n") if line]


class Project:
    """A throw-away home, and a checkout with the project's instruction files and empty others."""

    def __init__(self, data: Path, work: Path, command: Path) -> None:
        self.work, self.command = work, command
        self.sessions = sorted((data / "sessions").glob("*.jsonl"))
        self.history, self.checkout = work / "history", work / "project"
        if self.checkout.exists():
            return
        texts = dict.fromkeys((data / "files.txt").read_text().splitlines(), "")
        for path, text in (texts | json.loads((data / "instructions.json").read_text())).items():
            (self.checkout / path).parent.mkdir(parents=True, exist_ok=True)
            (self.checkout / path).write_text(text)
        self.history.mkdir()
        subprocess.run(["git", "init", "--quiet"], cwd=self.checkout, check=True)

    def run(self, *args: object) -> list[Json]:
        variables = {"HOME": str(self.work / "home"), "PATH": "/usr/local/bin:/usr/bin:/bin"}
        line = [str(self.command), *map(str, args), "--json"]
        return rows(subprocess.check_output(line, cwd=self.checkout, env=variables, text=True))

    def use_model(self, url: str, model: str) -> None:
        config = self.work / "home/.config/kibitzer/config.toml"
        config.parent.mkdir(parents=True, exist_ok=True)
        config.write_text(
            "[memory]\nauto_arm = false\ndaily_token_limit = 100000000\n[memory.recall]\njudge = false\n"
            f'[categories.quick]\nprovider = "openai"\nmodel = "{model}"\nbase_url = "{url}"\n'
        )

    def nudges(self, sessions: list[Path], *flags: str) -> list[Json]:
        """Each rule's first in each session."""
        first: dict[tuple[str, str, str], Json] = {}
        for nudge in self.run("replay", *sessions, *flags):
            first.setdefault((nudge["file"], nudge["path"], nudge.get("rule", "")), nudge)
        return list(first.values())

    def arm(self) -> list[Json]:
        half = len(self.sessions) // 2
        for session in self.sessions[:half]:
            shutil.copy(session, self.history)
        self.run("arm", "--history", self.history, "--yes")
        return self.nudges(self.sessions[half:], "--no-judge")

    def check(self) -> list[Json]:
        return self.nudges(self.sessions[len(self.sessions) // 2 :])

    def learn(self) -> list[Json]:
        found: list[Json] = []
        for session in self.sessions:
            kept = self.work / f"before-{session.stem}.json"
            if not kept.exists():
                kept.write_text(json.dumps(self.nudges([session])))
            if not (self.history / session.name).exists():
                shutil.copy(session, self.history)
            done = kept.with_suffix(".learned")
            if not done.exists():
                done.write_text(json.dumps(self.run("memory", "learn", "--history", self.history)))
            found += json.loads(kept.read_text())
        return found


def scene(nudge: Json) -> str:
    """The user's last prompts, the agent's last calls, the step itself, and what followed."""
    events = rows(Path(nudge["file"]).read_text())
    at = nudge["cursor"] - 1
    prompts = [place for place, event in enumerate(events) if event["kind"] == "prompt"]
    calls = [place for place in range(at) if events[place]["kind"] == "tool_call"]
    places = {*[place for place in prompts if place < at][-PROMPTS_SHOWN:], *calls[-ACTS_SHOWN:]}
    places |= {*range(max(at - 2, 0), min(at + EVENTS_AFTER, len(events))), *[p for p in prompts if p > at][:1]}

    def line(place: int) -> str:
        width = 900 if place == at else 400 if place in prompts else 220
        text = json.dumps({key: value for key, value in events[place].items() if key != "id"}, ensure_ascii=False)
        return f"{'>>' if place == at else '  '} [{place + 1}] {text[:width]}"

    head = f"{Path(nudge['file']).stem} {nudge.get('rule') or nudge['path']}\nhint: {nudge['hint']}"
    return "\n".join([head, *map(line, sorted(places))])


def repeats(labels: list[Json], nudges: list[Json]) -> Iterator[str]:
    """A nudge that comes in time may be about something else, so a reader decides whether it meets the repeat."""
    for label in labels:
        if label["cost"] == "none-seen" or "session" not in label["known_from"]:
            continue
        start = min(label["from"], label.get("cue") or label["from"])
        timely = [
            f"nudge {number}: {nudge['hint']}"
            for number, nudge in enumerate(nudges, 1)
            if Path(nudge["file"]).stem == label["session"] and start <= nudge["cursor"] <= label["by"]
        ]
        yield "\n".join([f"{label['session']} {label['lesson']}", label["evidence"], *(timely or ["no nudge"])])


def write_numbered(file: Path, items: Iterable[str]) -> None:
    file.write_text("".join(f"## {number}. {item}\n\n" for number, item in enumerate(items, 1)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("step", choices=["arm", "learn", "check"])
    parser.add_argument("data", type=Path, help="a folder with sessions/, instructions.json, files.txt, labels.jsonl")
    parser.add_argument("work", type=Path, help="a folder for the home and the results")
    parser.add_argument("--command", type=Path, required=True, help="the binary")
    parser.add_argument("--url", required=True, help="of an OpenAI-compatible server that needs no key")
    parser.add_argument("--model", default="model")
    args = parser.parse_args()
    project = Project(args.data.resolve(), args.work.resolve(), args.command.resolve())
    project.use_model(args.url, args.model)
    nudges = {"arm": project.arm, "learn": project.learn, "check": project.check}[args.step]()
    result = project.work / args.step
    result.with_suffix(".jsonl").write_text("".join(f"{json.dumps(nudge)}\n" for nudge in nudges))
    write_numbered(result.with_suffix(".txt"), map(scene, nudges))
    if args.step == "learn":
        write_numbered(project.work / "repeats.txt", repeats(rows((args.data / "labels.jsonl").read_text()), nudges))
    print(f"{len(nudges)} nudges in {result}.txt")


if __name__ == "__main__":
    main()
