"""The judge's model clients, through the real binary: three real agents' logins, and a real llama.cpp server."""

import json
import re
import shlex
import subprocess
import time
from contextlib import contextmanager

import parrot_model
import pytest
from rig import TOOLS, json_lines, kibitzer, run_host

NUDGE = {"path": "notes/ledger.md", "hint": "The ledger database migration needs a snapshot of the invoices first."}
NOTE = f"---\ndescription: Ledger database migration and the invoices snapshot\n---\n{NUDGE['hint']}\n"
PROMPT = "Run the ledger database migration for the invoices."
PLANTED = "PLANTED-TEXT"
SUBSCRIPTION = {
    "accessToken": "dummy",
    "refreshToken": "dummy",
    "expiresAt": 4102444800000,
    "scopes": ["user:inference"],
}


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def judged_replay(work, prompt=PROMPT, **category):
    """Sets up a note, a transcript that bears on it and a judge. Returns the arguments of `replay`."""
    settings = "".join(f"{key} = {json.dumps(value)}\n" for key, value in category.items())
    # Lexical search finds the note, and needs no download.
    write(work / "home/kibitzer/config.toml", f"memory.embedding.enabled = false\n[categories.quick]\n{settings}")
    write(work / "memory" / NUDGE["path"], NOTE)
    call = {"kind": "tool_call", "tool": "bash", "args": {"command": "ledger migration run --database invoices"}}
    events = [{"kind": "prompt", "text": prompt}, call]
    transcript = write(work / "events.jsonl", "".join(json.dumps(event) + "\n" for event in events))
    return ["replay", str(transcript), "--memory", str(work / "memory"), "--json"]


def assert_one_judged_nudge(stdout):
    assert [{key: line[key] for key in ("path", "hint", "by")} for line in json_lines(stdout)] == [
        {**NUDGE, "by": "judge"}
    ]


def spy_on(work, host):
    """A folder with a wrapper that records the agent's environment. It trusts Codex's hooks, as a user would have."""
    trust = '[ "$1" != exec ] || set -- "$@" --dangerously-bypass-hook-trust' if host == "codex" else ""
    program = shlex.quote(str(TOOLS / "hosts/bin" / host))
    write(work / "spy" / host, f'#!/bin/sh\nenv >"$LAB_WORK/env"\n{trust}\nexec {program} "$@"\n').chmod(0o755)
    return work / "spy"


@pytest.mark.parametrize("host", ["claude", "codex", "pi"])
def test_a_borrowed_login_gives_a_bare_model(tmp_path, host):
    home = tmp_path / "home"
    # Codex has no switch for its own ~/.codex/AGENTS.md.
    for name in ("AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md", ".pi/agent/AGENTS.md", ".pi/agent/APPEND_SYSTEM.md"):
        write(home / name, PLANTED)
    write(tmp_path / "project/AGENTS.md", PLANTED)
    write(home / ".claude/.credentials.json", json.dumps({"claudeAiOauth": SUBSCRIPTION}))
    mentions = f" @{write(tmp_path / 'private.txt', PLANTED)} $skill-in-codex"
    model = "mock/backup" if host == "pi" else "backup" if host == "claude" else "gpt-6-luna"
    replay = judged_replay(tmp_path, PROMPT + mentions, provider="host", host=host, model=model)
    # Without the API key, Claude Code has only the subscription. The copy shows what the judge alone left behind.
    setup = f"""set -e
        "$LAB_DIR/bystanders.py" {host}
        env -u ANTHROPIC_API_KEY CLAUDECODE=1 KIBITZER_HOME="$HOME/kibitzer" PATH={spy_on(tmp_path, host)}:"$PATH" \
            kibitzer {shlex.join(replay)} >"$LAB_WORK/nudges"
        find "$LAB_WORK" -name '*.jsonl' -not -path "$HOME/kibitzer/*" -printf '%f\\n' >"$LAB_WORK/logs"
    """
    calls = json.dumps({"tool_calls": [{"name": "nudge", "arguments": NUDGE}]})
    side = [{"match": 'failed\\":false', "text": '{"tool_calls": []}'}, {"text": f"```json\n{calls}\n```"}]
    run = run_host(tmp_path, host, {"replies": [{"text": "Hello."}], "side": side}, "Hello", "--setup", setup)

    assert_one_judged_nudge((tmp_path / "nudges").read_text())
    judged = [line for line in json_lines((tmp_path / "requests.jsonl").read_text()) if "kibitzer-seed" in str(line)]
    assert judged
    for line in judged:
        assert line["kind"] == "side" and not line["body"].get("tools"), "the agent offered tools"
        assert line["model"] == model.split("/")[-1]
        assert PLANTED not in str(line) and "A bystander" not in str(line)
    # No transcript, and no log of a hook or an MCP server.
    assert sorted((tmp_path / "logs").read_text().split()) == ["events.jsonl", "requests.jsonl"]
    variables = (tmp_path / "env").read_text().splitlines()
    assert "KIBITZER_INNER=1" in variables and "CLAUDECODE=1" not in variables

    # The agent's ordinary run in the same home has each of those things, so their absence above means something.
    assert run.code == 0 and run.counts(PLANTED)[0] and run.counts("skill-in-")[0]
    assert all((tmp_path / name).exists() for name in ("hooks.jsonl", "mcp.jsonl", "transcript.jsonl"))


DEAR = {
    "claude": (".claude/settings.json", json.dumps({"model": "opus", "effortLevel": "max", "fastMode": True})),
    "pi": (
        ".pi/agent/settings.json",
        json.dumps({"defaultProvider": "mock", "defaultModel": "m-pro", "defaultThinkingLevel": "high"}),
    ),
}
PI_PROVIDER = {
    "api": "openai-responses",
    "baseUrl": "http://127.0.0.1:18080/v1",
    "apiKey": "dummy",
    "models": [{"id": name, "reasoning": True} for name in ("m-pro", "m-mini")],
}


@pytest.mark.parametrize(("host", "small"), [("claude", "haiku"), ("codex", "luna"), ("pi", "m-mini")])
def test_a_borrowed_login_is_cheap_whatever_its_user_has_chosen(tmp_path, host, small):
    home = tmp_path / "home"
    for name, text in DEAR.values():
        write(home / name, text)
    write(home / ".pi/agent/models.json", json.dumps({"providers": {"mock": PI_PROVIDER}}))
    write(home / ".claude/.credentials.json", json.dumps({"claudeAiOauth": SUBSCRIPTION}))
    replay = judged_replay(tmp_path, provider="host", host=host)
    dear_codex = """sed -i '1i model_reasoning_effort = "xhigh"\\nservice_tier = "priority"' ~/.codex/config.toml"""
    setup = f"""set -e
        {dear_codex if host == "codex" else ""}
        KIBITZER_HOME="$HOME/kibitzer" PATH={spy_on(tmp_path, host)}:"$PATH" kibitzer {shlex.join(replay)}
    """
    script = {"replies": [{"text": "Hello."}], "side": [{"text": '{"tool_calls": []}'}]}
    run_host(tmp_path, host, script, "Hello", "--setup", setup)

    judged = [line for line in json_lines((tmp_path / "requests.jsonl").read_text()) if "kibitzer-seed" in str(line)]
    assert judged
    for line in judged:
        body = line["body"]
        assert small in line["model"] and "service_tier" not in body and "speed" not in body
        assert body["output_config" if host == "claude" else "reasoning"]["effort"] == "low"
    # Claude Code was started with a key as well as its login, and would have billed the key.
    assert "ANTHROPIC_API_KEY=" not in (tmp_path / "env").read_text()


@contextmanager
def llama_server(work, key):
    """Yields the URL of a server whose model always calls `nudge`."""
    model, log = work / "parrot.gguf", work / "llama.log"
    parrot_model.write(model, "nudge", NUDGE)
    command = [TOOLS / "llama/bin/llama-server", "--model", model, "--port", "0", "--api-key", key]
    command += ["--threads", "1", "--parallel", "1"]
    with log.open("w") as output, subprocess.Popen(command, env={"HOME": work}, stdout=output, stderr=output) as server:
        try:
            deadline = time.monotonic() + 120
            while not (ready := re.search(r"server is listening on (http://\S+)", log.read_text())):
                assert server.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.1)
            yield ready[1]
        finally:
            server.kill()


def test_llama_cpp_takes_the_requests_and_its_tool_call_arrives(tmp_path):
    key = "key-for-llama"
    env = {"KIBITZER_HOME": str(tmp_path / "home/kibitzer"), "OPENAI_API_KEY": key}
    with llama_server(tmp_path, key) as url:
        category = {"provider": "openai", "model": "parrot", "base_url": f"{url}/v1"}
        named = kibitzer(tmp_path, *judged_replay(tmp_path, api_key_env="OPENAI_API_KEY", **category), env=env)
        # The vendor's key goes to another server only if the config names it.
        unnamed = kibitzer(tmp_path, *judged_replay(tmp_path, **category), env=env, check=False)
    assert_one_judged_nudge(named.stdout)
    assert "answered" not in named.stderr
    assert unnamed.stdout == "" and "answered 401" in unnamed.stderr and key not in unnamed.stderr
