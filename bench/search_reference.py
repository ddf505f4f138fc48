"""Checks our tokenizer against `tokenizers`, and our vectors against onnxruntime's, on the lines of some text files.

DIR/embedding-reference/bin/python bench/search_reference.py DIR/embedding FILE...
"""

import sys
import tempfile
from pathlib import Path

from search_probe import Probe, build, reference

MAX_TOKENS = 256
AWKWARD = [
    "",
    "İstanbul'da ΟΔΥΣΣΕΥΣ Straße naïve ǅ ﬁn",
    "デプロイは金曜日に行わない。 배포하지 않는다 数据库，备份！",
    "ห้ามลบฐานข้อมูล हिन्दी مرحبًا שָׁלוֹם",
    "a\x00b\u200bc\ufffdd\u00a0e\u2028f\x0bg\x85h\ue000i ❤️ 👩‍💻 €5 «x» — y…",
    "x" * 100 + " " + "x" * 101,
    "word " * 400,
]


def main() -> None:
    model, *files = map(Path, sys.argv[1:])
    texts = AWKWARD + [line for file in files for line in file.read_text(encoding="utf-8").split("\n") if line]
    tokens, embed = reference(model)
    with tempfile.TemporaryDirectory() as folder, Probe(build(release=False), Path(folder), model) as probe:
        for text in texts:
            assert probe.ask(tokens=text) == tokens(text, MAX_TOKENS), text
        # An unoptimised build takes seconds for each of these.
        sample = texts[1:3] + texts[len(AWKWARD) + 1 : len(AWKWARD) + 3]
        pairs = zip(probe.ask(embed=[sample, MAX_TOKENS]), (embed(text, MAX_TOKENS) for text in sample), strict=True)
        least = min(sum(a * b for a, b in zip(*pair, strict=True)) for pair in pairs)
    print(f"{len(texts)} texts have the same tokens; the least cosine between the two vectors is {least:.4f}")
    assert least > 0.98


if __name__ == "__main__":
    main()
