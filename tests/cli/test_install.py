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


def install(package, repository, folder):
    """Install into a new environment, remove the source, and return the `offhook` command."""
    run(*UV, "venv", "--python", sys.executable, "venv", cwd=folder)
    pinned = "--constraint", ROOT / "constraints.txt"
    run(*UV, "pip", "install", "--python", "venv", *pinned, package, cwd=folder)
    shutil.rmtree(repository)
    return Path(folder, "venv/bin/offhook")


def test_an_install_from_git_has_every_starters_files(repository, tmp_path):
    command = install(f"git+{repository.as_uri()}", repository, tmp_path)
    for starter in TEMPLATES.iterdir():
        name = starter.name
        run(command, "init", name, "--template", name, cwd=tmp_path, env=clean_env())
        assert files_of(starter).items() <= files_of(tmp_path / name).items()


def test_init_then_serve_works_from_a_wheel_with_no_extra_installed(repository, tmp_path):
    # The wheel is built from the source archive, which leaves out what git ignores.
    run(*UV, "build", "--out-dir", tmp_path / "dist", cwd=repository)
    [wheel] = tmp_path.glob("dist/*.whl")
    command = install(wheel, repository, tmp_path)
    run(command, "init", "shop", cwd=tmp_path, env=clean_env())
    run(command, "init", "property", "--template", "property", cwd=tmp_path, env=clean_env())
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
