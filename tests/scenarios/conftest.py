from pathlib import Path
from textwrap import dedent

import pytest

from offhook.simulator.scenarios.report import run_scenarios
from tests.support.server import write
from tests.support.shop import AGENT, SHOP


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "agent.yaml", AGENT)
    write(tmp_path / "skills/shop.py", SHOP)

    async def run(scenarios=None, path="agent.yaml", only=""):
        if scenarios is not None:
            write(tmp_path / "tests/a.yaml", dedent(scenarios).lstrip("\n"))
        lines = []
        return await run_scenarios(Path(path), only, lines.append), "\n".join(lines)

    return run
