"""Each way of getting Kibitzer does the main job with the checkout gone."""

import os
import shutil
import subprocess
import tarfile
import uuid
from pathlib import Path

from rig import BINARY, REPO, json_lines, kibitzer, run_host
from test_install import HINT, NOTE, PURGE, SKILLS


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def snapshot(folder):
    """A git repository with the files of this checkout."""
    for name in run("git", "ls-files", "-z", cwd=REPO).strip("\0").split("\0"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(REPO / name, folder / name)
    git = ["git", "-C", folder, "-c", "user.name=lab", "-c", "user.email=lab@example.com", "-c", "commit.gpgsign=false"]
    for step in (["init", "-q"], ["add", "-Af"], ["commit", "-qm", "Snapshot"]):
        run(*git, *step)


def install_from_git(checkout, root, target):
    """Reuses a copy of the dependencies that built BINARY, and leaves Kibitzer's own crates unoptimised."""
    built = BINARY.parent
    shutil.copytree(built, target / built.name, ignore=shutil.ignore_patterns("*kibitzer*", "incremental"))
    profile = "dev" if built.name == "debug" else built.name
    command = ["cargo", "install", "--git", checkout.as_uri(), "kibitzer", "--locked", "--profile", profile]
    for crate in (checkout / "crates").iterdir():
        name = crate.name if crate.name == "kibitzer" else f"kibitzer-{crate.name}"
        command += ["--config", f"profile.{profile}.package.{name}.opt-level=0"]
    try:
        run(*command, "--root", root, "--target-dir", target, env={**os.environ, "CARGO_INCREMENTAL": "0"})
    finally:
        cargo_home = Path(os.environ.get("CARGO_HOME", Path.home() / ".cargo"))
        for folder in [target, *cargo_home.glob(f"git/*/{checkout.name}-*")]:
            shutil.rmtree(folder)


def assert_main_job(work, setup):
    run("git", "init", "-q", "-b", "main", work / "project")
    kibitzer(work, "note", "add", "purge.md", stdin=NOTE)
    result = run_host(work, "pi", PURGE, "Purge it", "--setup", setup)
    assert result.counts(HINT) == [0, 1] and not (work / "project" / "purged").exists()
    assert all(result.counts(f"<name>{skill}</name>") == [1, 1] for skill in SKILLS)


def test_git_install_and_archive_work_without_the_checkout(tmp_path):
    checkout = tmp_path / f"kibitzer-lab-{uuid.uuid4().hex}"
    snapshot(checkout)
    install_from_git(checkout, tmp_path / "cargo", tmp_path / "target")
    archive = Path(run(checkout / "packaging" / "archive.sh", tmp_path / "dist", tmp_path / "cargo/bin/kibitzer"))
    shutil.rmtree(checkout)

    run("sha256sum", "--check", f"{archive.name}.sha256", cwd=archive.parent)
    with tarfile.open(archive) as packed:
        packed.extractall(tmp_path, filter="data")
    prefix = tmp_path / archive.name.removesuffix(".tar.gz")
    assert "dry\\-run" in (prefix / "share/man/man1/kibitzer.1").read_text()
    completions = prefix / "share/bash-completion/completions/kibitzer"
    complete = "COMP_WORDS=(kibitzer doc) COMP_CWORD=1; _kibitzer kibitzer doc kibitzer; echo $COMPREPLY"
    assert run("bash", "-c", f"source {completions}; {complete}") == "doctor"

    for folder in (tmp_path / "cargo", prefix):
        work, binary = tmp_path / f"work-{folder.name}", folder / "bin" / "kibitzer"
        assert_main_job(work, f"{binary} install pi")
        assert str(binary) in (work / "home/.pi/agent/extensions/kibitzer.ts").read_text()
        cited = "crates/core/src/reply.rs"
        assert (
            run(binary, "tips", "source", cited, env={"HOME": str(work / "home")}) == (REPO / cited).read_text().strip()
        )


def test_the_pi_package_does_the_main_job(tmp_path):
    package = run(REPO / "packaging" / "pi-package.sh", tmp_path)
    work = tmp_path / "work"
    assert_main_job(work, f"pi install {package} && kibitzer install pi")
    assert not (work / "home/.pi/agent/extensions").exists()
    findings = json_lines(kibitzer(work, "doctor", "--json").stdout)
    assert any(each["topic"] == "pi" and each["text"].startswith("connected") for each in findings)
