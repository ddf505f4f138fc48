"""Arming over the evaluation notes, and learning over real transcripts. The model is scripted: these tests check what
Kibitzer does with a model's answers, and not how good a real model's answers are."""

import json
import os
import re
import signal
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from rig import BINARY, EVAL, OUTSIDE, json_lines, kibitzer

REAL = OUTSIDE / "real"
CASES = sorted((EVAL / "cases").iterdir())
HOUR = 3600
INVENTED = "nobody in this session ever said this"


class Model(ThreadingHTTPServer):
    """Answers each conversation's first question with `script(question)`, as JSON."""

    def __init__(self, script):
        super().__init__(("127.0.0.1", 0), Handler)
        self.script, self.requests = script, []
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def handle_error(self, request, client_address):
        if not isinstance(sys.exc_info()[1], ConnectionError):
            super().handle_error(request, client_address)

    def settings(self):
        url = f"http://127.0.0.1:{self.server_port}/v1"
        return {"provider": "openai", "model": "scripted", "base_url": url}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if len(body) < int(self.headers["Content-Length"]):
            return
        messages = json.loads(body)["messages"]
        self.server.requests.append(messages)
        message = {"role": "assistant", "content": json.dumps(self.server.script(messages[1]["content"]))}
        reply = json.dumps({"choices": [{"message": message, "finish_reason": "stop"}]}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    def log_message(self, *args):
        pass


def configure(work, model):
    settings = {f"categories.quick.{key}": value for key, value in model.settings().items()}
    off = dict.fromkeys(["memory.recall.judge", "memory.auto_arm", "memory.embedding.enabled"], "false")
    for key, value in (off | settings).items():
        kibitzer(work, "config", "set", key, value)


def variables(work):
    return {"HOME": str(work / "home"), "PATH": "/usr/local/bin:/usr/bin:/bin"}


def test_the_checks_keep_what_a_good_model_writes(tmp_path):
    """The model answers with the evaluation's own triggers, so arming must score about as well as they do."""
    answers = {}
    model = Model(lambda question: answers.get(re.match(r'<note path="(.*)">', question)[1], {"triggers": []}))
    configure(tmp_path, model)
    for project in CASES:
        answers.clear()
        answers.update(json.loads((project / "triggers.json").read_text()))
        rows = json_lines(kibitzer(tmp_path, "arm", "--memory", project / "memory", "--json", check=False).stdout)
        kept = sum(len(row.get("triggers", [])) for row in rows)
        assert kept >= 0.95 * sum(len(answer["triggers"]) for answer in answers.values())

    def score(*flags):
        command = [sys.executable, EVAL / "score.py", *CASES, "--command", BINARY, *flags]
        return subprocess.check_output(command, cwd=tmp_path / "project", env=variables(tmp_path), text=True)

    assert score() == score("--armed")


def between(text, tag):
    found = re.search(rf"<{tag}>\n(.*)</{tag}>", text, re.DOTALL)
    return found and found[1]


def teacher(question):
    """Quotes the user's first long line in each piece, invents one lesson, and treats "We indent with X" as a rule."""
    if transcript := between(question, "transcript"):
        quotes = re.findall(r"^USER: (.{40,80})", transcript, re.MULTILINE)[:1]
        quotes += re.findall(r"We indent with \w+", transcript)
        lessons = [{"kind": "correction", "text": quote, "quote": quote} for quote in [*quotes, INVENTED]]
        return {"summary": "Work was done.", "lessons": lessons}
    if lessons := between(question, "lessons"):
        known = json_lines(question[len("<notes>") : question.index("</notes>\n<lessons>")])
        rules = [note["path"] for note in known if "We indent" in note["description"]]
        notes = [
            {
                "description": lesson["text"],
                "body": "The user said so.",
                "lessons": [lesson["number"]],
                "supersedes": rules if "We indent" in lesson["text"] else [],
            }
            for lesson in json_lines(lessons)
        ]
        return {"notes": notes}
    return {"hint": "A frobnication failed here before.", "triggers": [{"command": "frobnicate"}]}


def place(work, file, text, hours):
    file = work / "home" / file
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    os.utime(file, (time.time() - hours * HOUR,) * 2)


def with_history(work, model):
    """Puts each real transcript where its host keeps it, as if it had run in this project."""
    configure(work, model)
    folders = {
        "pi": ".pi/agent/sessions/p",
        "claude-code": ".claude/projects/p",
        "codex": ".codex/sessions/2026/05/11",
    }
    cwd = '"cwd":' + json.dumps(str(work / "project"))
    for hours, source in enumerate(sorted(REAL.glob("*/*.jsonl")), start=10):
        text = re.sub(r'"cwd": ?"(?:[^"\\]|\\.)*"', lambda _: cwd, source.read_text())
        place(work, f"{folders[source.parent.name]}/{source.name}", text, hours)


def decide(work, style, hours):
    lines = [
        {"type": "session", "id": style, "cwd": str(work / "project")},
        {"type": "message", "message": {"role": "user", "content": f"We indent with {style}"}},
    ]
    place(work, f".pi/agent/sessions/p/{style}.jsonl", "".join(json.dumps(line) + "\n" for line in lines), hours)


def learn(work):
    return json_lines(kibitzer(work, "memory", "learn", "--json").stdout)


def store(work):
    return work / kibitzer(work, "note", "dir").stdout.strip()


def notes(work):
    return {file.name: file.read_text() for file in store(work).glob("learned/*.md")}


@pytest.mark.outside
def test_learning_from_real_transcripts(tmp_path):
    model = Model(teacher)
    with_history(tmp_path, model)
    decide(tmp_path, "tabs", hours=5)
    rows = learn(tmp_path)
    learned = notes(tmp_path)
    assert len(rows) == len(learned) > 5 and all(row["triggers"] == 1 for row in rows)
    everything = "".join(learned.values())
    assert all(f", {host} session " in everything for host in ["pi", "Claude Code", "Codex"])
    assert INVENTED not in everything
    assert not any("<system-reminder>" in messages[1]["content"] for messages in model.requests)

    calls = len(model.requests)
    assert learn(tmp_path) == [] and notes(tmp_path) == learned and len(model.requests) == calls

    earlier = store(tmp_path) / "learned" / "we-indent-with-tabs.md"
    earlier.write_text(earlier.read_text() + "Written by hand.\n")
    decide(tmp_path, "spaces", hours=1)
    assert [row["supersedes"] for row in learn(tmp_path)] == [["learned/we-indent-with-tabs.md"]]
    assert earlier.read_text().endswith("Written by hand.\n") and "superseded_by:" in earlier.read_text()
    summary = (store(tmp_path).parent / "learned" / "memory_summary.md").read_text()
    assert "with spaces" in summary and "with tabs" not in summary


@pytest.mark.parametrize("whole_group", [False, True])
@pytest.mark.outside
def test_kills_at_many_points_end_in_the_same_notes(tmp_path, whole_group):
    """Each run is killed a little later after its first request, or its start, until one gets to the end."""
    calm, rough = tmp_path / "calm", tmp_path / "rough"
    with_history(calm, Model(teacher))
    expected = sorted(row["description"] for row in learn(calm))

    model = Model(teacher)
    with_history(rough, model)
    for kills in range(200):
        calls = len(model.requests)
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "start_new_session": True}
        run = subprocess.Popen([BINARY, "memory", "learn"], cwd=rough / "project", env=variables(rough), **quiet)
        while run.poll() is None and len(model.requests) == calls:
            time.sleep(0.001)
        time.sleep(0.002 * kills**2)
        if run.poll() is not None:
            break
        (os.killpg if whole_group else os.kill)(run.pid, signal.SIGKILL)
        run.wait()
    assert run.returncode == 0 and kills >= 3

    listed = json_lines(kibitzer(rough, "note", "list", "--json").stdout)
    assert sorted(row["description"] for row in listed) == [" ".join(text.split()) for text in expected]
    assert all("frobnicate" in text for text in notes(rough).values())
    assert subprocess.check_output(["git", "status", "--porcelain", "--", "*.md"], cwd=store(rough)) == b""
    assert (store(rough).parent / "learned" / "MEMORY.md").read_text().count("[[learned/") == len(expected)
