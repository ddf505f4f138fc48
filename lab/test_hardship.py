"""A full disk, a read-only home and a clock that jumps, on a small file system in a mount namespace of its own."""

import json
import subprocess
import sys

from rig import BINARY, REPO, kibitzer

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


def test_the_agent_carries_on_doctor_names_the_cause_and_all_recovers(tmp_path):
    code = f"import pathlib, test_hardship; test_hardship.hardships(pathlib.Path({str(tmp_path)!r}))"
    command = ["unshare", "--mount", "--map-root-user", sys.executable, "-c", code]
    done = subprocess.run(command, cwd=REPO / "lab", capture_output=True, text=True)
    assert done.returncode == 0, f"{BINARY}: {done.stderr}"
