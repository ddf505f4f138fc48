"""A full disk, a read-only home, a clock that jumps and processes that die, each in namespaces of its own."""

import contextlib
import json
import os
import random
import signal
import subprocess
import sys
import time

from rig import REPO, kibitzer

NOTE = "---\nhint: The purge failed before.\ntriggers:\n  - prompt: purge\n---\n"


def hears(work, session, shift=None):
    """Whether a prompt brings the hint. Whatever is wrong, the hook must exit 0 with nothing or with valid JSON."""
    payload = {"session_id": session, "cwd": str(work / "project"), "hook_event_name": "UserPromptSubmit"}
    env = None
    if shift:
        library = subprocess.check_output(["faketime", "-f", shift, "printenv", "LD_PRELOAD"], text=True).strip()
        env = {"LD_PRELOAD": library, "FAKETIME": shift, "NO_FAKE_STAT": "1"}
    done = kibitzer(work, "hook", "claude", stdin=json.dumps({**payload, "prompt": "purge"}), env=env)
    assert done.stderr == ""
    return "The purge failed before." in json.dumps(json.loads(done.stdout or "{}"))


def diagnosis(work):
    done = kibitzer(work, "doctor", check=False)
    return done.stdout.lower() if done.returncode == 1 else ""


def hardships(work):
    home = work / "home"
    home.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=400m", "tmpfs", home], check=True)
    kibitzer(work, "config", "set", "memory.embedding.enabled", "false")
    kibitzer(work, "install", "claude")
    kibitzer(work, "note", "add", "purge.md", stdin=NOTE)
    assert hears(work, "first") and diagnosis(work) == ""

    subprocess.run(["dd", "if=/dev/zero", f"of={home}/filler", "bs=1M"], capture_output=True)
    assert not hears(work, "full") and not hears(work, "first")
    assert "space" in kibitzer(work, "note", "add", "purge.md", stdin="New text", check=False).stderr
    assert "free" in diagnosis(work) or "space" in diagnosis(work)
    (home / "filler").unlink()
    assert hears(work, "full") and not hears(work, "first")
    assert kibitzer(work, "note", "show", "purge.md").stdout == NOTE

    # Background chores hold files open for a moment, and until then the file system cannot be made read-only.
    remount = f"until mount -o remount,ro '{home}'; do sleep 0.1; done"
    subprocess.run(["sh", "-c", remount], check=True, timeout=60, capture_output=True)
    assert not hears(work, "frozen") and "read-only" in diagnosis(work)
    subprocess.run(["mount", "-o", "remount,rw", home], check=True)
    assert hears(work, "frozen")

    for shift in ("-3650d", "+3650d"):
        assert hears(work, f"clock{shift}", shift) and not hears(work, f"clock{shift}")
    assert "clock" in kibitzer(work, "doctor", check=False).stdout
    assert not hears(work, "first") and hears(work, "last")


def isolated(scenario, work, *namespaces):
    code = f"import pathlib, test_hardship; test_hardship.{scenario.__name__}(pathlib.Path({str(work)!r}))"
    command = ["unshare", "--map-root-user", *namespaces, sys.executable, "-c", code]
    done = subprocess.run(command, cwd=REPO / "lab", capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_the_agent_carries_on_doctor_names_the_cause_and_all_recovers(tmp_path):
    isolated(hardships, tmp_path, "--mount")


def leftovers(work):
    """In a process and network namespace of its own, where all that runs or listens is this test's."""
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    settings = {"memory.embedding.enabled": "false", "categories.quick.base_url": "http://127.0.0.1:9/v1"}
    for key, value in {**settings, "categories.quick.model": "m", "categories.quick.provider": "openai"}.items():
        kibitzer(work, "config", "set", key, value)
    kibitzer(work, "note", "add", "purge.md", stdin=NOTE)
    kibitzer(work, "note", "add", "cache.md", stdin="A purge of the cache took an hour.")

    def ours():
        found = subprocess.run(["pgrep", "-x", "-r", "R,S,D", "kibitzer"], capture_output=True, text=True)
        return [int(number) for number in found.stdout.split()]

    pick = random.Random(1)
    for number in range(40):
        hears(work, f"s{number % 8}")
        if running := ours():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pick.choice(running), signal.SIGKILL)
    hears(work, "last")
    assert ours() and subprocess.check_output(["ss", "-Hltux"], text=True) == ""
    deadline = time.monotonic() + 120
    while ours():
        assert time.monotonic() < deadline, "a process outlived the idle time"
        time.sleep(0.5)


def test_nothing_listens_and_after_random_kills_nothing_is_left(tmp_path):
    isolated(leftovers, tmp_path, "--pid", "--fork", "--mount-proc", "--net")
