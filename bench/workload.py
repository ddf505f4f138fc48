"""Makes the notes, payloads and transcripts that the benchmarks use. The same seed gives the same bytes."""

import json
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Json = dict[str, Any]
REPO = Path(__file__).resolve().parent.parent
WORDS = """account address alert archive asset audit backup badge balance batch billing branch bucket budget bundle cache
campaign catalog channel charge checkout client cluster comment config contact coupon cursor customer dashboard
delivery device digest discount document domain draft export feature feed filter gateway history image import index
invoice journal ledger license locale member message metric network order partner payment payout policy price profile
queue quota receipt refund region report review route schedule search segment session shipment stock stream
subscription tenant ticket topic upload usage vendor wallet webhook widget worker""".split()
COMMANDS = [
    "git status --short && git diff --stat",
    "cargo test --workspace 2>&1 | tail -n 40",
    "pytest tests/unit/test_{0}.py -x -q",
    "grep -rn '{0}_{1}' src | head -20",
    "docker compose up -d {0} && docker compose logs {0}",
    "git push origin feature/{0}-{1}",
    "kubectl get pods -n {0}",
    "npm run build -- --filter {0}",
]


def triggers(name: str, pick: random.Random) -> list[Json]:
    """One to four triggers of the shapes that models write: everyday tools, narrowed by something of the note's own."""
    dashed, camel = name.replace("_", "[-_]"), name.title().replace("_", "")
    shapes: list[Json] = [
        {
            "command": rf"(kubectl|helm)\b[^;&|]*(rollout\s+restart|delete|upgrade)[^;&|]*{dashed}",
            "unless": "--dry-run",
        },
        {"command": rf"(?s)git\s+(push|rebase|merge)\b.{{0,120}}{dashed}"},
        {
            "command": rf"(pnpm|npm|yarn)\s+(run\s+)?{name}:(sync|reset|seed)",
            "unless": rf"{name.upper()}_ENV\s*=\s*\W?dev",
        },
        {"command": rf"pytest[^;&|]*(\s-n\s*(auto|\d)[^;&|]*{name}|{name}[^;&|]*\s-n\s*(auto|\d))"},
        {
            "path": r"\.(py|sql)$",
            "content": rf"(?s)\b{name}\b.{{0,400}}(float\(|round\(|utcnow\()",
            "unless": "Decimal",
        },
        {"path": rf"(^|/)(src|lib)/.*{dashed}.*\.tsx?$", "content": r"useEffect\(|localStorage\.|fetch\("},
        {"output": rf"{camel}Error|(timed out|refused)[^\n]{{0,80}}{dashed}", "unless": rf"{name}\.retry"},
        {"output": rf"(?m)^(error|fatal)\b.*(relation|table) \W?{name}\W? (does not exist|is locked)"},
        {"prompt": rf"(?s)(slow|flaky|broken|fails).{{0,200}}{name.replace('_', '.?')}"},
        {"search": rf"{name}|{camel}Service"},
    ]
    return pick.sample(shapes, pick.randint(1, 4))


def write_notes(folder: Path, count: int) -> None:
    pick = random.Random(count)
    for number, code in enumerate(pick.sample(range(len(WORDS) ** 3), count)):
        words = [WORDS[code // len(WORDS) ** place % len(WORDS)] for place in range(3)]
        name = "_".join(words)
        header = {
            "description": f"What went wrong with the {' '.join(words)}",
            "hint": f"The {name} job shares its lock with the nightly run, and a restart there lost a day of work.",
            "triggers": triggers(name, pick),
        }
        keys = "".join(f"{key}: {json.dumps(value)}\n" for key, value in header.items())
        file = folder / str(number % 100) / f"{name}.md"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"---\n{keys}---\n{' '.join(pick.choices(WORDS, k=60))}.\n")


def calls(seed: int = 0) -> Iterator[tuple[str, str]]:
    """Endless everyday commands, each with 4 KB of output: some lines of a log, then some of this project's source."""
    pick = random.Random(seed)
    source = "".join(file.read_text() for file in sorted((REPO / "crates").rglob("*.rs")))
    while True:
        start = pick.randrange(len(source) - 4096)
        log = "".join("error: {}_{} {} timed out\n".format(*pick.choices(WORDS, k=3)) for _ in range(5))
        yield pick.choice(COMMANDS).format(*pick.choices(WORDS, k=2)), (log + source[start : start + 4096])[:4096]


def write_transcript(file: Path, megabytes: int) -> None:
    """A session in Claude Code's format."""
    with file.open("w") as out:
        for number, (command, output) in enumerate(calls()):
            call = {"type": "tool_use", "id": f"t{number}", "name": "Bash", "input": {"command": command}}
            result = {"type": "tool_result", "tool_use_id": f"t{number}", "content": output}
            usage = {"input_tokens": 1000, "output_tokens": 20}
            for role, block, parent in [
                ("assistant", call, f"user{number - 1}"),
                ("user", result, f"assistant{number}"),
            ]:
                message = {"id": f"m{number}", "role": role, "model": "m", "content": [block], "usage": usage}
                line = {"type": role, "uuid": f"{role}{number}", "parentUuid": parent, "sessionId": "s", "cwd": "/p"}
                out.write(json.dumps({**line, "message": message}, separators=(",", ":")) + "\n")
            if out.tell() >= megabytes * 1_000_000:
                return
