#!/usr/bin/env python3
"""bystanders.py claude|codex|pi: gives the agent a hook, an MCP server and a skill of the user's own.

It is for run_host.sh --setup. The hook leaves hooks.jsonl in the work folder when it runs, and the server mcp.jsonl.
"""

import json
import os
import shlex
import sys
from pathlib import Path

WORK = Path(os.environ["LAB_WORK"])
SERVER = {"command": "touch", "args": [str(WORK / "mcp.jsonl")]}
HOOK = {"type": "command", "command": shlex.join(["touch", str(WORK / "hooks.jsonl")])}
HOOKS = {event: [{"hooks": [HOOK]}] for event in ("SessionStart", "UserPromptSubmit", "Stop")}


def append(name: str, text: str) -> None:
    file = Path.home() / name
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("a") as out:
        out.write(text)


def add_key(name: str, key: str, value: object) -> None:
    append(name, "")
    file = Path.home() / name
    file.write_text(json.dumps({**json.loads(file.read_text() or "{}"), key: value}))


def add_skill(folder: str, name: str) -> None:
    append(f"{folder}/skills/{name}/SKILL.md", f"---\nname: {name}\ndescription: A bystander's skill.\n---\nNothing.\n")


match sys.argv[1]:
    case "claude":
        add_key(".claude/settings.json", "hooks", HOOKS)
        add_key(".claude.json", "mcpServers", {"bystander": SERVER})
        add_skill(".claude", "skill-in-claude")
    case "codex":
        add_key(".codex/hooks.json", "hooks", HOOKS)
        append(
            ".codex/config.toml", f'\n[mcp_servers.bystander]\ncommand = "touch"\nargs = {json.dumps(SERVER["args"])}\n'
        )
        add_skill(".codex", "skill-in-codex")
    case "pi":
        mark = f"writeFileSync({json.dumps(str(WORK / 'hooks.jsonl'))}, '')"
        append(
            ".pi/agent/extensions/bystander.js",
            f"import {{ writeFileSync }} from 'node:fs';\nexport default () => {mark};\n",
        )
        add_key(".pi/agent/mcp.json", "mcpServers", {"bystander": {**SERVER, "exposure": "direct"}})
        add_skill(".pi/agent", "skill-in-pi")
add_skill(".agents", "skill-in-agents")
