"""Offhook as people get it: built, installed in a new environment, and run far from the source."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.phone import client
from tests.support.programs import need
from tests.support.server import ADMIN, ROOT, Server, clean_env

UV = [sys.executable, "-m", "uv"]
TEMPLATES = ROOT / "app/offhook/cli/starter/templates"


def run(*command, cwd, env=None):
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def files_of(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("[!.]*.*")}


@pytest.fixture
def repository(tmp_path):
    """The working tree as git would keep it, so that an ignored file is missed here too."""
    need(shutil.which("git"), "git")
    folder = tmp_path / "repository"
    for name in ("app", "skills"):
        shutil.copytree(ROOT / name, folder / name)
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    author = "-c", "user.name=Test", "-c", "user.email=test@example.com"
    for step in (["init"], ["add", "."], [*author, "commit", "--no-gpg-sign", "-m", "Source"]):
        run("git", *step, cwd=folder)
    return folder


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_init_then_serve_works_with_no_extra_installed(source, repository, tmp_path):
    package = f"git+{repository.as_uri()}"
    if source == "wheel":
        run(*UV, "build", "--out-dir", tmp_path / "dist", cwd=repository)
        [package] = tmp_path.glob("dist/*.whl")
    run(*UV, "venv", "--python", sys.executable, "venv", cwd=tmp_path)
    pinned = "--constraint", ROOT / "constraints.txt"
    run(*UV, "pip", "install", "--python", "venv", *pinned, package, cwd=tmp_path)
    shutil.rmtree(repository)

    command = Path(tmp_path, "venv/bin/offhook")
    run(command, "init", "shop", cwd=tmp_path, env=clean_env())
    for starter in TEMPLATES.iterdir():
        run(
            command, "init", starter.name, "--template", starter.name, cwd=tmp_path, env=clean_env()
        )
        assert files_of(starter).items() <= files_of(tmp_path / starter.name).items()
    assert "0 failed" in run(command, "test", cwd=tmp_path / "property", env=clean_env())
    assert "weather_api" in run(command, "skills", cwd=tmp_path, env=clean_env())
    server = Server(tmp_path / "shop")
    server.command = [command, "serve", "--port", str(server.port)]
    try:
        phone = server.start().dial()
        assert "42" in phone.says("calculate", expression="6*7")
        assert phone.report().status_code == 200
        assert client.get(f"{server.base}/console", auth=ADMIN).status_code == 200
        run(command, "doctor", "--url", server.base, cwd=server.folder, env=clean_env(server.env))
    finally:
        server.stop()
