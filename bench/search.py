"""Speed and memory of search, against its budgets. Exits 1 if one is missed.

lab/prepare/embedding.sh DIR && DIR/embedding-reference/bin/python bench/search.py DIR/embedding
"""

import argparse
import itertools
import os
import random
import sqlite3
import statistics
import sys
import tempfile
import time
from pathlib import Path

from search_probe import Probe, build, reference

NOTES = 100_000
BATCH = 2000
Row = tuple[str, float, float | None, float | None]
"""What was measured, the figure by the clock, the figure in CPU time, and the budget."""


class Prose:
    """Random text whose words are as unevenly common as in real language."""

    def __init__(self, model: Path) -> None:
        vocabulary = (model / "vocab.txt").read_text(encoding="utf-8").split("\n")
        self.words = [word for word in vocabulary if word.isascii() and word.isalpha() and len(word) > 2]
        self.weights = list(itertools.accumulate(1 / rank for rank in range(1, len(self.words) + 1)))
        self.random = random.Random(0)

    def text(self, words: int) -> str:
        return " ".join(self.random.choices(self.words, cum_weights=self.weights, k=words))

    def note(self, number: int) -> list[str]:
        return [f"notes/{number}.md", self.text(8), self.text(self.random.randint(20, 100))]


def search_time(probe: Probe, name: str, queries: list[str], budget: float | None) -> Row:
    times = []
    for query in queries:
        probe.ask(search=query)
        times.append((probe.wall * 1000, probe.cpu * 1000))
    wall, cpu = (statistics.quantiles(each, n=20)[-1] for each in zip(*times, strict=True))
    return f"{name}, p95 ms", wall, cpu, budget


def lexical(probe: Probe, prose: Prose) -> list[Row]:
    wall = cpu = 0.0
    for start in range(0, NOTES, BATCH):
        probe.ask(update=[prose.note(number) for number in range(start, start + BATCH)])
        wall, cpu = wall + probe.wall, cpu + probe.cpu
    rows: list[Row] = [(f"index {NOTES:,} notes, s", wall, cpu, 60)]
    probe.ask(update=[prose.note(7)])
    rows.append(("index one changed note, ms", probe.wall * 1000, probe.cpu * 1000, 1000))
    for words in (3, 12, 100):
        rows.append(search_time(probe, f"lexical search, {words} words", [prose.text(words) for _ in range(100)], 50))
    commonest = [" ".join(prose.random.sample(prose.words[20:60], 4)) for _ in range(100)]
    return [*rows, search_time(probe, "lexical search, only very common words", commonest, 50)]


def embedding(probe: Probe, prose: Prose, model: Path) -> list[Row]:
    _, embed = reference(model)
    rows: list[Row] = []
    for tokens in (16, 64, 160):
        rounds = []
        for _ in range(9):
            texts = [prose.text(tokens) for _ in range(10)]
            probe.ask(embed=[texts, tokens])
            wall, cpu = time.perf_counter(), time.process_time()
            for text in texts:
                embed(text, tokens)
            wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
            rounds.append((probe.wall * 100, probe.cpu * 100, probe.wall / wall, probe.cpu / cpu))
        wall, cpu, wall_ratio, cpu_ratio = map(statistics.median, zip(*rounds, strict=True))
        rows.append((f"embed {tokens} tokens, ms", wall, cpu, None))
        rows.append((f"embed {tokens} tokens, times onnxruntime's", wall_ratio, cpu_ratio, 1.3))
    return rows


def hybrid(probe: Probe, prose: Prose, index: Path) -> list[Row]:
    """Embedding the whole store would take many minutes, so most vectors are random: they cost the same to scan."""
    with sqlite3.connect(index / "search.db") as db:
        db.execute("INSERT INTO vectors SELECT id, randomblob(384) FROM sections WHERE id > 200")
        db.execute("UPDATE totals SET vectors = (SELECT count(*) FROM vectors)")
    probe.ask(embed_missing=None)
    rows: list[Row] = [("embed 200 notes, s", probe.wall, probe.cpu, None)]
    return [*rows, search_time(probe, "hybrid search, 12 words", [prose.text(12) for _ in range(40)], None)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    model = parser.parse_args().model
    program, prose = build(), Prose(model)
    with tempfile.TemporaryDirectory() as folder:
        index = Path(folder)
        with Probe(program, index) as probe:
            rows = lexical(probe, prose)
        with Probe(program, index, model) as probe:
            rows += embedding(probe, prose, model) + hybrid(probe, prose, index)
            rows.append(("peak resident memory with the model, MB", probe.peak_megabytes(), None, 100))
    print(f"{f'load average {os.getloadavg()[0]:.1f}':<46}{'clock':>9}{'CPU':>9}{'budget':>9}")
    for name, *figures in rows:
        print(f"{name:<46}" + "".join(f"{'':>9}" if figure is None else f"{figure:>9.2f}" for figure in figures))
    return int(any(budget is not None and figure > budget for _, figure, _, budget in rows))


if __name__ == "__main__":
    sys.exit(main())
