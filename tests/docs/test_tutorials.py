"""Follows each tutorial: saves its files, runs its commands, and compares what they print."""

import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from textwrap import indent

import pytest

from tests.support import processes
from tests.support.manual import shown_commands
from tests.support.programs import need
from tests.support.server import OFFHOOK, ROOT, clean_env, free_port, offhook
from tests.support.waiting import wait_for

EXAMPLES = ROOT / "config/examples"


class Reader:
    """Works in a copy of the clone, on free ports, with this Python's `offhook` on the path."""

    def __init__(self, home, exits):
        self.folder, self._exits, self._functions = home / "clone", exits, ""
        self._ports = {"8100": free_port(), "3000": free_port()}
        api = f"http://127.0.0.1:{self._ports['8100']}"
        path = f"{Path(sys.executable).parent}:{clean_env()['PATH']}"
        self._env = clean_env({"PATH": path, "CLINIC_API": api})
        skipped = shutil.ignore_patterns(".*")
        shutil.copytree(EXAMPLES, self.folder / "config/examples", ignore=skipped)

    def follow(self, page):
        for kind, title, written in re.findall(
            r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', page.read_text(), re.M | re.S
        ):
            text = re.sub(r"\b(8100|3000)\b", lambda port: str(self._ports[port[0]]), written)
            if kind == "console":
                for command, shown in shown_commands(text):
                    self._compare(command, shown, patient=title == "A moment later")
            elif title.startswith("Terminal"):
                self._serve(text)
            elif kind == "sh" and title != "Install":
                self._type(text)
            elif kind == "diff":
                self._edit(self.folder / title, text.splitlines(keepends=True))
            elif title.startswith("From "):
                quoted = self.folder / title.removeprefix("From ")
                assert indent(written, " " * 6) in quoted.read_text()
            elif kind == "yaml":
                with (self.folder / title.removeprefix("Add to ")).open("a") as file:
                    file.write(text)

    def _edit(self, file, diff):
        before, after = ("".join(line[1:] for line in diff if line[0] != other) for other in "+-")
        assert file.read_text().count(before) == 1, before
        file.write_text(file.read_text().replace(before, after))

    def _run(self, commands):
        script = ["bash", "-ec", f"exec 2>&1\n{self._functions}{commands}"]
        return subprocess.run(
            script, cwd=self.folder, env=self._env, capture_output=True, text=True, timeout=120
        )

    def _output(self, command):
        """Return all that a command prints. One that is only `offhook` and words needs no shell."""
        if not re.fullmatch(r'offhook [\w ./"=+-]+', command):
            return self._run(command).stdout.strip()
        with open(os.devnull) as nothing, tempfile.TemporaryFile("w+") as printed:
            streams = {"stdin": nothing, "stdout": printed, "stderr": printed}
            words = [*OFFHOOK, *shlex.split(command)[1:]]
            process = processes.start(words, cwd=self.folder, env=self._env, **streams)
            self._exits.callback(process.kill)
            process.wait(120)
            printed.seek(0)
            return printed.read().strip()

    def _type(self, commands):
        done = self._run(f"{{\n{commands}}} >/dev/null; declare -f; pwd")
        assert done.returncode == 0, done.stdout
        *functions, folder = done.stdout.splitlines()
        self._functions, self.folder = "\n".join([*functions, ""]), Path(folder)

    def _compare(self, command, pattern, patient):
        if patient:
            wait_for(lambda: pattern.fullmatch(self._output(command)), 60, command)
        else:
            printed = self._output(command)
            assert pattern.fullmatch(printed), f"$ {command}\n{printed}"

    def _serve(self, command):
        script = ["bash", "-c", f"exec env {command}"]
        server = self._exits.enter_context(subprocess.Popen(script, cwd=self.folder, env=self._env))
        self._exits.callback(server.terminate)

        def listens():
            assert server.poll() is None, command
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", int(command.split()[-1]))) == 0

        wait_for(listens, 90, command)


@pytest.fixture
def reader(tmp_path):
    with ExitStack() as exits:
        yield Reader(tmp_path, exits)


def test_the_api_example_has_no_warnings_and_passes_its_scenarios_by_itself(tmp_path):
    checked = offhook("check", EXAMPLES / "dental", cwd=tmp_path)
    assert (checked.returncode, checked.stderr, "warning" in checked.stdout) == (0, "", False)
    tested = offhook("test", EXAMPLES / "dental", cwd=tmp_path)
    assert (tested.returncode, tested.stderr) == (0, ""), tested.stdout


@pytest.mark.parametrize(
    "name", ["starters", "tutorial-salon", "tutorial-dental", "tutorial-plumber"]
)
def test_a_tutorial_prints_what_it_shows(name, reader):
    need(shutil.which("curl"), "curl")
    reader.follow(ROOT / f"docs/{name}.md")
