"""What the tests of live sessions need to know about each agent."""

import json
from itertools import pairwise

from rig import kibitzer

# These compact only what is older than their last 20,000 tokens or so.
KEEP_LITTLE = {
    "pi": """echo '{"compaction": {"keepRecentTokens": 100}}' >~/.pi/agent/settings.json""",
    "omp": r"printf 'compaction:\n  keepRecentTokens: 100\n' >>~/.omp/agent/config.yml",
}
# The context window that each agent has in the rig.
WINDOWS = {"pi": 200_000, "omp": 200_000, "claude": 10**6, "codex": 258_400, "opencode": 200_000, "gemini": 10**6}


def name_of(host):
    """Kibitzer's name for one of the rig's agents."""
    return host.removesuffix("2")


def install(host, *more):
    """Options for a first run, which connects Kibitzer and then runs `more`."""
    return "--setup", " && ".join([f"kibitzer install {name_of(host)}", *filter(None, more)])


def add_note(work, name, trigger, hold=False):
    """A note whose hint is `hint(name)`."""
    header = {"hint": hint(name), "hold": hold, "triggers": [trigger]}
    lines = "".join(f"{key}: {json.dumps(value)}\n" for key, value in header.items())
    kibitzer(work, "note", "add", f"{name}.md", stdin=f"---\n{lines}---\nWhat happened.\n")


def hint(name):
    return f"The {name} note records an earlier failure."


def call(tool, **arguments):
    return {"tool": {"name": tool, "input": arguments}}


def write_call(host, path, content):
    if host == "codex":
        return {"shell": f"apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: {path}\n+{content}\n*** End Patch\nEOF"}
    if host == "copilot":
        return call("create", path=str(path), file_text=content)
    name = {"claude": "Write", "gemini": "write_file", "qwen": "write_file"}.get(host, "write")
    return call(name, content=content, **{path_key(host): str(path)})


def read_call(host, path):
    name = {"claude": "Read", "gemini": "read_file", "qwen": "read_file", "copilot": "view"}.get(host, "read")
    return call(name, **{path_key(host): str(path)})


def path_key(host):
    return {"claude": "file_path", "gemini": "file_path", "qwen": "file_path", "opencode": "filePath"}.get(host, "path")


def conversation(request):
    """A request's messages, without the cache marks that hosts move along as it grows."""

    def plain(value):
        if isinstance(value, list):
            return [plain(item) for item in value]
        if not isinstance(value, dict):
            return value
        if isinstance(value.get("content"), str):
            value = {**value, "content": [{"type": "text", "text": value["content"]}]}
        return {key: plain(item) for key, item in value.items() if key != "cache_control"}

    return plain(request.get("messages") or request.get("input") or request["contents"])


def assert_only_appended(requests):
    for number, (earlier, later) in enumerate(pairwise(requests)):
        start = conversation(earlier)
        assert conversation(later)[: len(start)] == start, f"request {number} is no prefix of the next"


def first_seen(run, text):
    """The request in which `text` arrived. From then on each must hold it exactly once."""
    counts = run.counts(text)
    assert 1 in counts, f"{text!r} did not arrive once: {counts}"
    first = counts.index(1)
    assert counts == [0] * first + [1] * (len(counts) - first), f"{text!r}: {counts}"
    return first
