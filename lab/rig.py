"""Runs the built binary, alone and inside real agents, in throw-away homes."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

REPO = Path(__file__).resolve().parent.parent
RIGS = REPO / "lab" / "rigs"
EVAL = REPO / "lab" / "eval"
# Other people's transcripts and notes, which only the tests marked `outside` read.
OUTSIDE = Path(os.environ.get("KIBITZER_LAB_OUTSIDE", REPO.parent / "shared"))
# Where lab/prepare installs the agents, servers and models.
TOOLS = Path(os.environ.get("KIBITZER_LAB_TOOLS", REPO / "target" / "lab"))
BINARY = Path(os.environ.get("KIBITZER_LAB_BINARY", REPO / "target" / "release" / "kibitzer"))
HOSTS = ["pi", "omp", "claude", "codex", "opencode", "opencode2", "gemini", "copilot", "qwen"]


def json_lines(text):
    return [json.loads(line) for line in text.split("\n") if line.strip()]


def kibitzer(work, *args, stdin="", check=True, env=None):
    """Runs the binary with the home and the project that a host run in `work` has."""
    for name in ("home", "project"):
        (work / name).mkdir(parents=True, exist_ok=True)
    variables = {"HOME": str(work / "home"), "PATH": f"{BINARY.parent}:/usr/local/bin:/usr/bin:/bin", **(env or {})}
    command = [BINARY, *map(str, args)]
    done = subprocess.run(command, cwd=work / "project", env=variables, input=stdin, capture_output=True, text=True)
    assert not check or done.returncode == 0, f"{args} exited {done.returncode}: {done.stderr}"
    return done


@dataclass
class Run:
    code: int
    stdout: str
    stderr: str
    turns: list
    """The bodies of the agent's own model requests, in order."""

    def counts(self, text):
        """How often `text` occurs in each request."""
        return [json.dumps(turn, ensure_ascii=False).count(text) for turn in self.turns]


def run_host(work, host, replies, prompt, *options, host_args=()):
    """One run of a real agent against a scripted model. `options` are those of run_host.sh."""
    work.mkdir(parents=True, exist_ok=True)
    script = work / "script.json"
    script.write_text(json.dumps(replies))
    trust = ["--trust-hooks"] if host == "codex" else []
    command = [RIGS / "hosts" / "run_host.sh", "--path", BINARY.parent, "--timeout", "300", *trust, *options]
    command += [TOOLS / "hosts", host, work, script, prompt, *host_args]
    (work / "exit_code").unlink(missing_ok=True)
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.returncode != 125 and (work / "exit_code").exists(), f"the rig failed: {done.stdout}{done.stderr}"
    turns = [line["body"] for line in json_lines((work / "requests.jsonl").read_text()) if line["kind"] == "turn"]
    return Run(done.returncode, (work / "stdout").read_text(), (work / "stderr").read_text(), turns)
