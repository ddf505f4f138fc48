"""Times the timeline page of a 10,000-event session in Chromium. Needs lab/prepare/chromium.sh.

PYTHONPATH=target/lab/chromium python3 bench/timeline.py target/release/kibitzer
"""

import json
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

EVENTS = 10_000
RUNS = 5
NOTE = "---\nhint: The last step failed before.\ntriggers: [{command: 'step 4999$'}]\n---\n"
# Each action is timed up to the second frame after it, so that layout and painting count.
MEASURE = """async () => {
  const painted = () => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)));
  const timed = async (action) => {
    const start = performance.now();
    action();
    await painted();
    return performance.now() - start;
  };
  const search = document.getElementById("search");
  await painted();
  return {
    "open the page": performance.now(),
    "jump to the last nudge": await timed(() => document.getElementById("next").click()),
    "first search": await timed(() => { search.value = "step 77"; search.dispatchEvent(new Event("input")); }),
  };
}"""


def write_page(binary: Path, folder: Path) -> Path:
    (folder / "notes").mkdir()
    (folder / "notes" / "last.md").write_text(NOTE)
    with (folder / "session.jsonl").open("w") as session:
        for step in range(EVENTS // 2):
            call = {"kind": "tool_call", "tool": "bash", "args": {"command": f"make step {step}"}}
            result = {"kind": "tool_result", "tool": "bash", "text": f"Compiled unit {step} without warnings\n" * 50}
            session.write(f"{json.dumps(call)}\n{json.dumps(result)}\n")
    command = [str(binary), "replay", "session.jsonl", "--memory", "notes", "--html", "page.html"]
    subprocess.run(command, cwd=folder, env={"HOME": str(folder)}, capture_output=True, check=True)
    return folder / "page.html"


def main() -> None:
    runs: list[dict[str, float]] = []
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        file = write_page(Path(sys.argv[1]).resolve(), Path(folder))
        print(f"{EVENTS} events, {file.stat().st_size / 1e6:.1f} MB")
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        for _ in range(RUNS):
            page = browser.new_page()
            page.goto(file.as_uri())
            runs.append(page.evaluate(MEASURE))
            page.close()
    for action in runs[0]:
        print(f"{action}: {statistics.median(run[action] for run in runs):.0f} ms")


if __name__ == "__main__":
    main()
