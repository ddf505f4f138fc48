"""Talks to the `probe` example of the search crate, and runs onnxruntime as its yardstick."""

import json
import os
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

REPO = Path(__file__).resolve().parent.parent


def build(release: bool = True) -> Path:
    """Without `release`, this is the build that `cargo test --workspace` has already made."""
    command = ["cargo", "build", "--quiet", "--workspace", "--example", "probe", *(["--release"] if release else [])]
    subprocess.run(command, cwd=REPO, check=True)
    return REPO / "target" / ("release" if release else "debug") / "examples" / "probe"


class Probe:
    """One process with one index. `wall` and `cpu` are the seconds that the last request took. Linux only."""

    def __init__(self, program: Path, index: Path, model: Path | None = None) -> None:
        command = [program, index, *([model] if model else [])]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8")
        self.wall = self.cpu = 0.0
        self.ask(search="")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.communicate()

    def ask(self, **request: Any) -> Any:
        assert self.process.stdin and self.process.stdout
        line = json.dumps(request) + "\n"
        cpu, wall = self.cpu_so_far(), time.perf_counter()
        self.process.stdin.write(line)
        self.process.stdin.flush()
        answer = self.process.stdout.readline()
        self.wall = time.perf_counter() - wall
        assert answer, "the probe failed"
        self.cpu = self.cpu_so_far() - cpu
        return json.loads(answer)

    def cpu_so_far(self) -> float:
        # The kernel's id for the clock that counts all the threads of another process.
        return time.clock_gettime((~self.process.pid << 3) | 2)

    def peak_megabytes(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def reference(model: Path) -> tuple[Callable[[str, int], list[int]], Callable[[str, int], list[float]]]:
    """Functions that give a text's tokens by `tokenizers`, and its vector by onnxruntime on one thread."""
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    import numpy
    import onnxruntime
    import tokenizers

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model / "model_quantized.onnx", options)
    tokenizer = tokenizers.Tokenizer.from_file(str(model / "tokenizer.json"))
    tokenizer.no_padding()

    def tokens(text: str, limit: int) -> list[int]:
        tokenizer.enable_truncation(limit)
        return list(tokenizer.encode(text).ids)

    def embed(text: str, limit: int) -> list[float]:
        ids = numpy.array([tokens(text, limit)])
        inputs = {"input_ids": ids, "attention_mask": numpy.ones_like(ids), "token_type_ids": numpy.zeros_like(ids)}
        mean = session.run(None, inputs)[0][0].mean(axis=0)
        return list((mean / numpy.linalg.norm(mean)).tolist())

    return tokens, embed
