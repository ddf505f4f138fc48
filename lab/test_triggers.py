"""Triggers against the evaluation cases."""

import subprocess
import sys

from rig import BINARY, EVAL


def test_armed_notes_reach_the_published_figures(tmp_path):
    least = ["--min-precision", "0.95", "--min-recall", "0.75", "--min-quiet", "0.95"]
    cases = sorted((EVAL / "cases").iterdir())
    command = [sys.executable, EVAL / "score.py", *cases, "--command", BINARY, "--armed", *least]
    done = subprocess.run(command, cwd=tmp_path, env={"HOME": str(tmp_path)}, capture_output=True, text=True)
    print(done.stdout)
    assert done.returncode == 0, done.stdout + done.stderr
