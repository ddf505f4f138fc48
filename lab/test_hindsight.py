"""The hindsight backend against a real server, driven by hook payloads. It is one test, since a start takes a minute."""

import contextlib
import json
import os
import socket
import socketserver
import subprocess
import threading
import time
import urllib.request
import uuid

import pytest
from rig import RIGS, TOOLS, json_lines, kibitzer

TOKEN = "lab-" + uuid.uuid4().hex


@pytest.fixture
def server():
    script, folder = RIGS / "hindsight" / "server.sh", TOOLS / "hindsight"
    # A server that an aborted run left behind would want another token.
    subprocess.run(["bash", script, "stop", folder], check=True)
    try:
        variables = {**os.environ, "HS_TOKEN": TOKEN}
        started = subprocess.run(["bash", script, "start", folder], env=variables, stdout=subprocess.PIPE, check=True)
        yield started.stdout.decode().split()[-1]
    finally:
        subprocess.run(["bash", script, "stop", folder], check=True)


class Gate(socketserver.ThreadingTCPServer):
    """A port that refuses connections until it is opened, and then leads to the server."""

    daemon_threads = True

    def __init__(self, server_url):
        super().__init__(("127.0.0.1", 0), None, bind_and_activate=False)
        self.server_bind()
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.target = ("127.0.0.1", int(server_url.rsplit(":", 1)[1]))

    def open(self):
        self.server_activate()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def finish_request(self, request, client_address):
        def relay(source, sink):
            # The other direction may have closed the sockets already.
            with contextlib.suppress(OSError):
                while chunk := source.recv(65536):
                    sink.sendall(chunk)

        with socket.create_connection(self.target) as upstream:
            threading.Thread(target=relay, args=(upstream, request), daemon=True).start()
            relay(request, upstream)
            upstream.shutdown(socket.SHUT_RDWR)


def eventually(what, holds):
    deadline = time.monotonic() + 120
    while not (value := holds()):
        assert time.monotonic() < deadline, f"never happened: {what}"
        time.sleep(0.2)
    return value


class User:
    """Someone with a home and a checkout of their own, who works in Claude Code."""

    def __init__(self, work, url, bank, clone_of=None):
        self.work, self.project, self.variables = work, work / "project", {}
        self.project.mkdir(parents=True)
        if clone_of:
            self.git("clone", clone_of.project, ".")
        else:
            self.git("init")
            self.git("commit", "--allow-empty", "-m", work.name)
        settings = {"apiUrl": url, "apiToken": TOKEN, "bankId": bank, "bankMission": "Keep decisions"}
        for key, value in settings.items():
            self.run("config", "set", f"hindsight.{key}", value)
        self.run("config", "set", "memory.embedding.enabled", "false")
        self.run("config", "set", "memory.backend", "hindsight")

    def git(self, *args):
        command = ["git", "-c", "user.name=lab", "-c", "user.email=lab@localhost", *args]
        variables = {"PATH": os.environ["PATH"], "HOME": str(self.work)}
        subprocess.run(command, cwd=self.project, env=variables, check=True, capture_output=True)

    def run(self, *args, **options):
        return kibitzer(self.work, *args, env=self.variables, **options).stdout

    def hook(self, session, event, **fields):
        payload = {"session_id": session, "cwd": str(self.project), "hook_event_name": event, **fields}
        return self.run("hook", "claude", stdin=json.dumps(payload))

    def turn(self, session, prompt):
        reply = self.hook(session, "UserPromptSubmit", prompt=prompt)
        self.hook(session, "Stop", last_assistant_message="Understood.")
        return reply

    def end(self, session):
        self.hook(session, "SessionEnd")

    def stats(self):
        return json.loads(self.run("memory", "stats", "--json"))

    def await_delivery(self):
        eventually("the queue empties", lambda: self.stats()["queued"] == 0)

    def recalled(self, prompt):
        """What a new session is given with its prompt, or with the tool result after a late answer."""
        session = uuid.uuid4().hex
        self.variables["HINDSIGHT_AUTO_RETAIN"] = "false"
        given = self.hook(session, "UserPromptSubmit", prompt=prompt)
        eventually("the recall ends", lambda: not list(self.work.glob(f"home/**/asking/*{session}")))
        call = {"tool_name": "Bash", "tool_input": {"command": "true"}, "tool_use_id": "1", "tool_response": ""}
        given += self.hook(session, "PostToolBatch", tool_calls=[call])
        del self.variables["HINDSIGHT_AUTO_RETAIN"]
        return given

    def tool(self, name, **args):
        reply = json.loads(self.run("mcp", "--call", name, stdin=json.dumps(args)))
        assert not reply["is_error"], reply
        return reply["text"]

    def problems(self):
        rows = json_lines(self.run("doctor", "--json", check=False))
        return " ".join(row["text"] for row in rows if row["topic"] == "hindsight" and row["level"] == "problem")


def test_against_a_real_server(server, tmp_path):
    bank = f"lab {uuid.uuid4().hex}"
    ours, theirs = User(tmp_path / "ours", server, bank), User(tmp_path / "theirs", server, bank)
    mate = User(tmp_path / "mate", server, bank, clone_of=ours)

    def get(path):
        url = f"{server}/v1/default/banks/{urllib.request.quote(bank)}{path}"
        request = urllib.request.Request(url, headers={"Authorization": f"Bearer {TOKEN}"})
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
            return json.load(response)

    def held(word):
        return sum(item["text"].count(word) for item in get("/memories/list?limit=1000")["items"])

    # A one-turn session is recalled in the next, in a second clone too, and in no other project.
    assert ours.turn("one", "Deploys to staging need make migrate first.") == ""
    ours.end("one")
    ours.await_delivery()
    question = "How do deploys to staging work?"
    assert "make migrate" in ours.recalled(question)
    assert "make migrate" in mate.recalled(question)
    assert theirs.recalled(question) == ""
    assert "No memory" in theirs.tool("recall", query=question)
    assert get("/config")["config"]["reflect_mission"] == "Keep decisions"

    # A fact from before a compaction is still recalled.
    for prompt in ("The billing service listens on port 7412.", "Rename the module.", "Run the linter."):
        ours.turn("long", prompt)
    ours.await_delivery()
    ours.hook("long", "SessionStart", source="compact")
    ours.turn("long", "Invoices are rounded half up.")
    ours.end("long")
    ours.await_delivery()
    assert "7412" in ours.recalled("Which port does billing listen on?")
    assert (held("7412"), held("half up"), ours.stats()["documents"]) == (1, 1, 2)

    # What was retained during an outage arrives once afterwards.
    with Gate(server) as gate:
        ours.run("config", "set", "hindsight.apiUrl", gate.url)
        ours.turn("dark", "The cache key includes the locale.")
        ours.end("dark")
        ours.tool("retain", content="Releases are cut on Tuesdays.")
        assert "cannot be reached" in ours.problems()
        assert (ours.stats()["queued"], held("locale"), held("Tuesdays")) == (2, 0, 0)

        # The environment beats the settings, which still name the closed port.
        theirs.run("config", "set", "hindsight.apiUrl", gate.url)
        theirs.variables["HINDSIGHT_API_URL"] = server
        theirs.turn("own", "Our mascot is a heron.")
        theirs.end("own")
        theirs.await_delivery()
        assert held("heron") == 1

        gate.open()
        ours.hook("after", "SessionStart", source="startup")
        ours.await_delivery()
        ours.run("memory", "learn")
        assert (held("locale"), held("Tuesdays"), ours.problems()) == (1, 1, "")
        ours.run("config", "set", "hindsight.apiUrl", server)
        gate.shutdown()

    # A wrong token is refused and shows in doctor, and nothing is lost.
    mate.variables["HINDSIGHT_API_TOKEN"] = "wrong"
    assert "make migrate" not in mate.turn("locked", f"{question} Fixtures live in testdata.")
    mate.end("locked")
    assert "401" in mate.problems() and held("testdata") == 0
    mate.variables.clear()
    mate.run("memory", "learn")
    assert held("testdata") == 1

    # The tools, a bank for each project, and a reset that spares other projects.
    assert "Tuesdays" in mate.tool("recall", query="When are releases cut?")
    assert mate.tool("reflect", query=question) == "mock response"
    mate.variables["HINDSIGHT_DYNAMIC_BANK_ID"] = "true"
    mate.tool("retain", content="Walruses guard the backups.")
    mate.await_delivery()
    assert "Walruses" in mate.recalled("Who guards the backups?") and held("Walruses") == 0
    assert json.loads(ours.run("memory", "clear", "--json"))["removed"] == 5
    assert ours.recalled(question) == "" and held("heron") == 1
    assert [file.read_text() for file in tmp_path.glob("**/faults.jsonl")] == []
