"""Search with the real embedding model. Needs a release binary: a debug one embeds far too slowly."""

import os
import shlex
import subprocess
import sys

import pytest
from rig import BINARY, EVAL, OUTSIDE, REPO, TOOLS, json_lines, kibitzer

MODEL = TOOLS / "embedding"
NOTES = {
    "queues.md": "---\ndescription: The outage in May\n---\nAn unbounded queue grew until the kernel killed the process.",
    "deploys.md": "---\ndescription: Deploys go through staging\n---\nProduction is frozen on Fridays.",
    "people.md": "---\ndescription: Who reviews what\n---\nBilling changes need a second reviewer.",
}


def configure(work, setting=f'memory.embedding.folder = "{MODEL}"'):
    config = work / "home" / ".config" / "kibitzer" / "config.toml"
    config.parent.mkdir(parents=True)
    config.write_text(setting)


def write_notes(work):
    memory = work / "memory"
    memory.mkdir()
    for name, text in NOTES.items():
        (memory / name).write_text(text)
    return memory


@pytest.mark.parametrize(
    ("hybrid", "least", "tokens"), [(True, "0.90", "8000"), (False, "0.70", "20000")], ids=["hybrid", "lexical"]
)
@pytest.mark.outside
def test_coverage_at_the_allowed_wake_rate(tmp_path, hybrid, least, tokens):
    if hybrid:
        configure(tmp_path)
    else:
        configure(tmp_path, "memory.embedding.enabled = false")
    command = [sys.executable, EVAL / "score.py", *sorted((EVAL / "cases").iterdir())]
    command += [
        "--command",
        shlex.quote(str(BINARY)),
        "--real",
        OUTSIDE / "real",
        "--wakes",
        "--max-wake-rate",
        "12",
        "--max-tokens",
        tokens,
        "--min-coverage",
        least,
    ]
    variables = {"HOME": str(tmp_path / "home"), "PATH": os.environ["PATH"]}
    done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True, check=False)
    print(done.stdout)
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_tiny_store_is_matched_by_meaning_and_only_when_relevant(tmp_path):
    configure(tmp_path)
    memory = write_notes(tmp_path)
    hits = json_lines(kibitzer(tmp_path, "search", "out of memory crash", "--memory", memory, "--json").stdout)
    assert [hit["path"] for hit in hits] == ["queues.md"]

    prompts = ["Make the heading blue", "Rename this variable", "Who has to approve an invoicing patch?"]
    session = tmp_path / "session.jsonl"
    session.write_text("".join(f'{{"kind": "prompt", "text": "{text}"}}\n' for text in prompts))
    wakes = json_lines(kibitzer(tmp_path, "replay", session, "--memory", memory, "--wakes", "--json").stdout)
    assert [(wake["cursor"], wake["candidates"][0]) for wake in wakes] == [(3, "people.md")]


def test_the_model_downloads_from_the_hub_and_damage_is_mended(tmp_path):
    network = {name: value for name, value in os.environ.items() if name.upper().endswith("_PROXY") or "SSL_" in name}
    search = ["search", "out of memory crash", "--memory", write_notes(tmp_path)]
    kibitzer(tmp_path, *search, env=network)
    (model,) = (tmp_path / "home").rglob("model_quantized.onnx")
    whole = (MODEL / model.name).read_bytes()
    assert model.read_bytes() == whole
    for damaged in (whole[:5_000_000], whole[:-100] + bytes(100)):
        model.write_bytes(damaged)
        assert "queues.md" in kibitzer(tmp_path, *search, env=network).stdout
        assert model.read_bytes() == whole


@pytest.mark.outside
def test_tokens_and_vectors_agree_with_the_reference_libraries():
    python = TOOLS / "embedding-reference" / "bin" / "python"
    notes = [*(EVAL / "cases").rglob("*.md"), *(OUTSIDE / "real" / "notes").rglob("*.md")]
    command = [python, REPO / "bench" / "search_reference.py", MODEL, *notes]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
