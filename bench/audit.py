"""How long `kibitzer audit` takes over a folder of transcripts, with the first 60 rules of some JSON lists.

python3 bench/audit.py SESSIONS_FOLDER RULES.json...
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import BINARY

RULES = 60
BUDGET_SECONDS = 3.0


def main() -> int:
    history, *lists = (Path(name).resolve() for name in sys.argv[1:])
    rules = [rule for file in lists for rule in json.loads(file.read_text(encoding="utf-8"))][:RULES]
    rules = [{**rule, "name": f"rule-{number}"} for number, rule in enumerate(rules)]
    with tempfile.TemporaryDirectory() as home:
        Path(home, "rules.md").write_text(f"---\nrules: {json.dumps(rules, ensure_ascii=False)}\n---\n", "utf-8")
        command = [str(BINARY), "audit", "--memory", home, "--history", str(history)]
        start = time.perf_counter()
        done = subprocess.run(command, cwd=home, env={"HOME": home}, check=True, capture_output=True, text=True)
        seconds = time.perf_counter() - start
    print(f"{done.stdout.splitlines()[0]} That took {seconds:.2f} s.")
    return int(seconds > BUDGET_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
