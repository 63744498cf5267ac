"""Runs the examples on a page of the manual."""

import os
import re
import shlex
import sys
from pathlib import Path

from tests.support.server import ROOT, offhook, write


def read_page(name):
    return (ROOT / "docs" / name).read_text()


def save_examples(page, folder):
    """Each block with a title becomes the file of that name."""
    for name, text in re.findall(r'```\w+ title="(.+?)"\n(.*?)```', read_page(page), re.DOTALL):
        write(folder / name, text)


def shown_commands(text):
    """Pair each `$ command` of a console block with a pattern for the output below it.

    In that output, `...` stands for any text.
    """
    return [
        (command, re.compile(".*".join(map(re.escape, shown.strip().split("..."))), re.DOTALL))
        for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE)
    ]


def assert_commands_hold(page, folder):
    """Each `$ offhook ...` of a console block with no title prints what the page shows."""
    blocks = re.findall(r"^```console\n(.*?)^```", read_page(page), re.MULTILINE | re.DOTALL)
    env = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    assert blocks
    for command, shown in shown_commands("".join(blocks)):
        done = offhook(*shlex.split(command)[1:], cwd=folder, env=env)
        assert done.returncode == 0, done.stdout + done.stderr
        assert shown.fullmatch(done.stdout.strip()), f"$ {command}\n{done.stdout}"
