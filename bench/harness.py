"""Runs and times the binary in a throw-away home."""

import fcntl
import json
import os
import shutil
import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import workload

BINARY = Path(os.environ.get("KIBITZER_LAB_BINARY", workload.REPO / "target" / "release" / "kibitzer"))
EMPTY = [shutil.which("true") or "/bin/true"]
HOOK = [str(BINARY), "hook", "claude"]
PIPE_BYTES = 65_536


class Home:
    def __init__(self, folder: Path, notes: int) -> None:
        self.folder, self.project = folder, folder / "project"
        (self.project / ".git").mkdir(parents=True)
        self.env = {"HOME": str(folder), "KIBITZER_HOME": str(folder / "own"), "PATH": os.environ["PATH"]}
        self.run("config", "set", "memory.embedding.enabled", "false")
        self.store = Path(self.run("note", "dir").strip())
        workload.write_notes(self.store, notes)
        self.transcript = folder / "transcript.jsonl"
        workload.write_transcript(self.transcript, 1)
        self.index_seconds = self.seconds("index")

    def run(self, *args: str, stdin: str = "", check: bool = True) -> str:
        command = [str(BINARY), *args]
        return subprocess.run(
            command, cwd=self.project, env=self.env, input=stdin, text=True, stdout=subprocess.PIPE, check=check
        ).stdout

    def seconds(self, *args: str, stdin: str = "") -> float:
        start = time.perf_counter()
        self.run(*args, stdin=stdin)
        return time.perf_counter() - start

    def payloads(self, session: str, transcript: Path | None = None) -> Iterator[tuple[bytes, bytes]]:
        """Claude Code's payloads before and after each call."""
        file = str(transcript or self.transcript)
        common = {"session_id": session, "cwd": str(self.project), "transcript_path": file}
        for number, (command, output) in enumerate(workload.calls(len(session))):
            call = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": f"{time.time()}-{number}"}
            before = {**common, "hook_event_name": "PreToolUse", **call}
            after = {**common, "hook_event_name": "PostToolBatch", "tool_calls": [{**call, "tool_response": output}]}
            yield json.dumps(before).encode(), json.dumps(after).encode()

    def time(self, command: list[str], payload: bytes = b"") -> float:
        """Milliseconds from spawn to exit. The payload is in the pipe already, so that Python's own time stays out."""
        reader, writer = os.pipe()
        if len(payload) > PIPE_BYTES:
            fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, len(payload))
        os.write(writer, payload)
        os.close(writer)
        actions = [(os.POSIX_SPAWN_DUP2, reader, 0), (os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
        os.chdir(self.project)
        start = time.perf_counter()
        _, status = os.waitpid(os.posix_spawn(command[0], command, self.env, file_actions=actions), 0)
        elapsed = time.perf_counter() - start
        os.close(reader)
        assert status == 0, command
        return elapsed * 1000

    def hooks(self, session: str, rounds: int, transcript: Path | None = None) -> str:
        """Medians of hooks that take turns with an empty process, so that both meet the same load."""
        times = [
            (self.time(EMPTY), self.time(HOOK, before), self.time(HOOK, after))
            for (before, after), _ in zip(self.payloads(session, transcript), range(rounds), strict=False)
        ]
        empty, before_call, after_call = (statistics.median(column) for column in zip(*times, strict=True))
        self.assert_no_faults()
        return (
            f"before a call {before_call:.2f} ms ({before_call / empty:.1f}x), "
            f"after one {after_call:.2f} ms ({after_call / empty:.1f}x), empty process {empty:.2f} ms"
        )

    def assert_no_faults(self) -> None:
        faults = self.folder / "own" / "state" / "faults.jsonl"
        assert not faults.exists(), f"a hook that fails early is no measure: {faults.read_text()[:500]}"

    def peak_megabytes(self, *args: str, stdin: bytes = b"") -> float:
        """GNU time starts the binary, since a child of Python would be charged with Python's own peak."""
        command = ["/usr/bin/time", "-f", "%M", str(BINARY), *args]
        done = subprocess.run(command, cwd=self.project, env=self.env, input=stdin, capture_output=True, check=True)
        return int(done.stderr.split()[-1]) / 1024
