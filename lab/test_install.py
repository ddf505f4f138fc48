"""What `install` writes works in each real agent, in a home folder with an awkward name, and comes out cleanly."""

import json
import re
import shutil
import subprocess

import pytest
from agents import name_of
from rig import BINARY, HOSTS, REPO, RIGS, TOOLS, json_lines, kibitzer, run_host

HINT = "The last purge took the only copy of the fixtures with it."
NOTE = f"---\nhint: {HINT}\nhold: true\ntriggers:\n  - command: 'touch purged'\n---\nCopy the fixtures first.\n"
PURGE = [{"shell": "touch purged"}, {"text": "Done."}]
SKILLS = sorted(path.name for path in (REPO / "assets" / "skills").iterdir())


@pytest.fixture
def work(tmp_path):
    """A run's folder, with a held note and a copy of the binary whose path tests every host's quoting."""
    work = tmp_path / "Zoë's work"
    folder = work / "home" / 'my "tools" $HOME {env:HOME} `id`'
    folder.mkdir(parents=True)
    shutil.copy(BINARY, folder)
    (work / "binary").symlink_to(folder / "kibitzer")
    subprocess.run(["git", "init", "-q", "-b", "main", work / "project"], check=True)
    kibitzer(work, "note", "add", "purge.md", stdin=NOTE)
    return work


def settings(home):
    """The hosts' files and folders, apart from transcripts, with their bytes."""
    paths = [path for folder in home.glob(".*") if folder.name != ".local" for path in (folder, *folder.rglob("*"))]
    return {path: path.is_file() and path.read_bytes() for path in paths if path.suffix != ".jsonl"}


@pytest.mark.parametrize("host", HOSTS)
def test_a_real_host_takes_the_install_and_gets_its_bytes_back(work, host):
    agent, host = host, name_of(host)
    run = run_host(work, agent, PURGE, "Purge it", "--setup", f'"$LAB_WORK/binary" install {host} --allow-tools')
    assert run.counts(HINT) == [0, 1] and not (work / "project" / "purged").exists()
    seen = json.dumps(run.turns[-1])
    assert host == "codex" or "memory_save" in seen  # Codex names a server's tools only when searched
    for skill in SKILLS:
        if host == "codex":  # it lists skills without their descriptions
            assert seen.count(f"{skill}/SKILL.md") == 1
            continue
        description = (REPO / "assets" / "skills" / skill / "SKILL.md").read_text().split("description: ")[1]
        assert seen.count(max(re.findall("[A-Za-z ]+", description[:80]), key=len)) == 1, skill

    # From here the settings are those that the lab seeded and the host itself has rewritten.
    kibitzer(work, "uninstall", host)
    before = settings(work / "home")
    assert not [path for path, text in before.items() if text and re.search(rb"# kibitzer|`; checksum \w{12}\s", text)]
    kibitzer(work, "install", host, "--allow-tools")
    installed = settings(work / "home")
    kibitzer(work, "install", host, "--allow-tools")
    assert before != installed == settings(work / "home")
    kibitzer(work, "uninstall", host)
    assert settings(work / "home") == before


@pytest.mark.parametrize("host", ["claude", "codex", "opencode"])
def test_a_write_needs_permission_until_the_tools_are_allowed(work, host):
    # The removal of a hold would wait for the user's review.
    kibitzer(work, "note", "add", "plain.md", stdin="The fixtures are in tests/data.")
    note = {"path": "plain.md"}
    call = {
        "claude": {"name": "mcp__kibitzer__memory_delete", "input": note},
        "codex": {"name": "exec", "input": f"text(await tools.mcp__kibitzer__memory_delete({json.dumps(note)}))"},
        "opencode": {"name": "kibitzer_memory_delete", "input": note},
    }[host]
    if host == "opencode":  # by default it asks about nothing
        (work / "home/.config/opencode").mkdir(parents=True)
        (work / "home/.config/opencode/opencode.jsonc").write_text('{"permission": {"*": "ask"}}')
    for flag, is_kept in (("", True), ("--allow-tools", False)):
        setup = f'"$LAB_WORK/binary" install {host} {flag}'
        run_host(work, host, [{"tool": call}, {"text": "Done."}], "Forget that", "--setup", setup)
        assert ("plain.md" in kibitzer(work, "note", "list").stdout) == is_kept


@pytest.mark.parametrize("host", ["claude", "gemini"])
def test_a_deleted_binary_does_not_stop_the_agent(work, host):
    setup = f'"$LAB_WORK/binary" install {host} && rm "$(readlink "$LAB_WORK/binary")"'
    run = run_host(work, host, PURGE, "Purge it", "--setup", setup)
    assert run.code == 0 and "Done." in run.stdout and (work / "project" / "purged").exists()
    doctor = kibitzer(work, "doctor", check=False)
    assert doctor.returncode == 1 and "no longer exists" in doctor.stdout


def test_doctor_sees_the_review_that_the_user_gives_in_codex(work):
    def pending():
        findings = json_lines(kibitzer(work, "doctor", "--json", check=False).stdout)
        return any("review" in each["text"] for each in findings if each["topic"] == "codex")

    kibitzer(work, "install", "codex")
    assert pending()
    (work / "home" / ".codex" / "config.toml").unlink()  # so that the lab seeds its own
    (work / "script.json").write_text("[]")
    command = [RIGS / "hosts" / "run_host.sh", "--tui", "--path", BINARY.parent, "--setup", "kibitzer install codex"]
    command += ["--then", "key:Down", "--then", "key:Enter"]
    command += [TOOLS / "hosts", "codex", work, work / "script.json", "wait:Hooks need review"]
    subprocess.run(command, stdin=subprocess.DEVNULL, check=True)
    assert not pending()
