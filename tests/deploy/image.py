"""Runs a built image as docker-compose.yml would, with buildah, which needs no engine.

`make test` leaves this out, since a build takes minutes and gigabytes. As root:

    buildah --storage-driver vfs build --format docker --isolation chroot --tag offhook .
    IMAGE=offhook .venv/bin/pytest tests/deploy/image.py

With no registry in reach, make a base first, and build with `--build-arg BASE=localhost/base`:

    debootstrap --variant=minbase --include=python3,python3-venv,ca-certificates bookworm /tmp/base
    base=$(buildah --storage-driver vfs from scratch)
    buildah --storage-driver vfs add $base /tmp/base /
    buildah --storage-driver vfs config --env PATH=/usr/sbin:/usr/bin $base
    buildah --storage-driver vfs commit --rm $base localhost/base
"""

import json
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from datetime import date, timedelta
from pathlib import Path

import psutil
import pytest

from tests.deploy.proxies import listening, program
from tests.support.phone import Phone
from tests.support.server import ROOT, clean_env, free_port
from tests.support.waiting import wait_for

STORAGE = {"STORAGE_DRIVER": "vfs", "CONTAINERS_STORAGE_CONF": os.getenv("CONTAINERS_STORAGE_CONF")}


def buildah(*arguments):
    command = program("buildah"), *arguments
    return subprocess.check_output(command, env=clean_env(STORAGE), text=True).strip()


@pytest.fixture(scope="module")
def image():
    name = buildah("from", "--pull-never", os.environ["IMAGE"])
    # Among many mounts, buildah may put a volume of its own in place of the one that it is given.
    buildah("config", "--volume", "/data-", name)
    yield name
    buildah("rm", name)


class Container:
    def __init__(self, name, folder):
        self.config = shutil.copytree(ROOT / "config", folder / "config")
        self.data = folder / "data"
        self.settings = json.loads(buildah("inspect", name))["Docker"]["config"]
        self.port = free_port()
        self.env = {"PORT": self.port}
        self._name = name
        self._root = Path(buildah("mount", name))
        (tmp := folder / "tmp").mkdir()
        tmp.chmod(0o1777)
        self._volumes = [*self._read_only_root(), f"{self.config}:/app/config:ro"]
        self._volumes += [f"{self.data}:/data", f"{tmp}:/tmp"]
        # Docker fills a new volume from the image, with its owner and mode.
        subprocess.run(["cp", "-a", self._root / "data", self.data], check=True)

    def run(self, *command):
        return buildah(*self._arguments(*command))

    def is_healthy(self):
        try:
            self.run(*self.settings["Healthcheck"]["Test"][1:])
        except subprocess.CalledProcessError:
            return False
        return True

    def dial(self, path=""):
        return Phone(self.run("offhook", "url").splitlines()[1].strip() + path)

    @contextmanager
    def serving(self, *arguments):
        # It shares this machine's network, so the last --host keeps it on loopback.
        command = self._arguments(*self.settings["Cmd"], *arguments, "--host", "127.0.0.1")
        with listening([program("buildah"), *command], self.port, self.data.parent, STORAGE) as run:
            children = psutil.Process(run.pid).children(recursive=True)
            server = next(child for child in children if child.name() == "offhook")
            try:
                yield server
            finally:
                server.terminate()
            assert run.wait(90) == 0

    def _read_only_root(self):
        """Buildah has no `--read-only`, so each of the image's folders is mounted that way."""
        for folder in self._root.iterdir():
            is_own = folder.name not in ("data", "dev", "proc", "run", "sys", "tmp")
            if is_own and folder.is_dir() and not folder.is_symlink():
                yield f"{folder}:/{folder.name}:ro"

    def _arguments(self, *command):
        mounts = (f"--volume={volume}" for volume in self._volumes)
        env = (f"--env={name}={value}" for name, value in self.env.items())
        return "run", "--isolation=chroot", "--cap-drop=all", *mounts, *env, self._name, *command


@pytest.fixture
def container(image, tmp_path):
    return Container(image, tmp_path)


def test_it_serves_a_call_as_a_plain_user_and_keeps_its_data(container):
    assert not container.is_healthy()
    with container.serving() as server:
        assert set(server.uids()) == {10001}
        assert container.is_healthy()
        phone = container.dial()
        assert "42" in phone.says("calculate", expression="6*7")
        container.run("offhook", "doctor", "--url", f"http://127.0.0.1:{container.port}")
    with container.serving():
        assert phone.report().json() == {"stored": True}
        assert phone.call_id in container.run("offhook", "calls", "list", "--json")
    assert (container.data / "offhook.db").stat().st_mode & 0o077 == 0


def test_it_can_write_to_its_data_and_to_tmp_alone(container):
    writable = container.run("sh", "-c", "find /* -maxdepth 2 -type d -writable 2>/dev/null; true")
    assert {path.split("/")[1] for path in writable.split()} - {"dev", "proc", "run"} == {
        "data",
        "tmp",
    }


def test_no_env_file_gets_into_it(image):
    assert not list(Path(buildah("mount", image), "app").rglob(".env"))


@pytest.mark.parametrize("thorough", [False, True])
def test_it_searches_by_meaning_with_no_hub(container, thorough):
    options = {"documents": "Dogs are welcome.", "in_prompt": False, "thorough": thorough}
    (container.config / "agent.yaml").write_text(
        f"prompt: Hi\nskills:\n  native_vector_search: {options}"
    )
    container.env["HF_HUB_OFFLINE"] = "1"
    reply = container.run("offhook", "call", "search_documents", "query=can I bring my puppy")
    assert "Dogs are welcome." in reply


def test_every_built_in_switches_on_in_the_mounted_config(container):
    file = container.config / "agent.yaml"
    with container.serving():
        assert "generate_chart" not in container.dial().tools
        edited = file.read_text().replace("enabled: false", "enabled: true")
        # Its tool has the same name as that of `datasphere`.
        edited = edited.replace("serverless: {", "serverless: {prefix: direct, ")
        file.with_suffix(".new").write_text(edited)
        file.with_suffix(".new").replace(file)
        container.run("offhook", "check")
        wait_for(lambda: "generate_chart" in container.dial().tools, 90)
        phone = container.dial()
        assert "free" in phone.says("search_documents", query="Is there parking?")
        assert "not configured" in phone.says("get_weather", location="Oslo")


def test_the_dental_example_books_an_appointment(container, tmp_path):
    dental, port = "config/examples/dental", free_port()
    container.env["CLINIC_API"] = f"http://127.0.0.1:{port}"
    api = [sys.executable, ROOT / dental / "demo_api.py", str(port)]
    with listening(api, port, tmp_path), container.serving(f"{dental}/agent.yaml"):
        phone = container.dial()
        days = (date.today() + timedelta(days=ahead) for ahead in range(2, 9))
        offers = (phone.says("find_slots", day=str(day)) for day in days)
        slot = next(text for text in offers if "(slot " in text).split("(slot ")[1].split(")")[0]
        phone.call("save_info", full_name="Ann Example", reason="cleaning")
        assert phone.says("book_appointment", slot=slot).startswith("Booked")
        assert phone.report().json() == {"stored": True}
