"""These tests use each starter of `offhook init --template` as a newcomer would."""

import re
from pathlib import Path

import pytest

from offhook import cli
from offhook.cli.init import BusinessKind
from tests.support.server import offhook, write

TEMPLATES = Path(cli.__file__).with_name("starter") / "templates"


@pytest.mark.parametrize("kind", list(BusinessKind))
def test_a_starter_has_no_warning_and_passes_its_scenarios(kind, tmp_path):
    assert offhook("init", ".", "--template", kind, cwd=tmp_path).returncode == 0
    checked = offhook("check", cwd=tmp_path)
    assert (checked.returncode, checked.stderr) == (0, "")
    assert re.fullmatch(r"agent.yaml: OK\. .*\n  Prompt: .*\n", checked.stdout)
    tested = offhook("test", cwd=tmp_path)
    assert (tested.returncode, tested.stderr) == (0, ""), tested.stdout


def test_every_starter_in_the_package_is_offered():
    assert {folder.name for folder in TEMPLATES.iterdir()} == set(BusinessKind)


def test_every_phone_number_in_a_starter_is_fictional():
    text = "".join(path.read_text() for path in TEMPLATES.glob("*/**/*.yaml"))
    numbers = re.findall(r"(?:\+1\d{3}|\(\d{3}\) )([\d-]+)", text)
    assert {number.replace("-", "")[:5] for number in numbers} == {"55501"}


def test_a_starter_is_not_mixed_with_a_file_of_the_same_name(tmp_path):
    write(tmp_path / "tenants.csv", "mine")
    refused = offhook("init", ".", "--template", "property", cwd=tmp_path)
    assert (refused.returncode, "tenants.csv exists already" in refused.stderr) == (1, True)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [
        ("tenants.csv", "mine")
    ]


def test_an_unknown_starter_is_answered_with_the_choices(tmp_path):
    refused = offhook("init", "shop", "--template", "florist", cwd=tmp_path)
    assert (refused.returncode, "'restaurant'" in refused.stderr) == (2, True)
    assert not list(tmp_path.iterdir())
