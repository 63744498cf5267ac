from types import SimpleNamespace

import pytest

from tests.fakes.models import KEY, FakeOpenAI
from tests.support import clinic, history
from tests.support.server import Server, write
from tests.web.console import salon
from tests.web.console.visitor import HOSTILE, page_of

SHAPES = '''
from typing import Literal

from offhook import Skill, SwaigFunctionResult, tool


class Shapes(Skill):
    """Takes a parameter of each kind."""

    @tool
    def order(
        self,
        size: Literal["small", "large"],
        count: int,
        gift: bool = False,
        notes: list[str] | None = None,
        extra: dict | None = None,
    ) -> SwaigFunctionResult:
        """Price an order."""
        return SwaigFunctionResult(repr((size, count, gift, notes, extra))).say("One moment.")
'''


@pytest.fixture(scope="package")
def office(tmp_path_factory):
    """One server for the tests that leave it as it is. It has a model, and calls of every kind."""
    folder = tmp_path_factory.mktemp("office")
    with FakeOpenAI() as model:
        named = f"model: {{name: '{model.model}', base_url: '{model.base_url}', api_key: {KEY}}}"
        write(folder / "agent.yaml", f"{clinic.YAML}  shapes:\ngreeting: Good day.\n{named}")
        write(folder / "skills/clinic.py", clinic.SKILL)
        write(folder / "skills/shapes.py", SHAPES)
        ids = history.fill(folder, 120)
        server = Server(folder).start()
        try:
            yield SimpleNamespace(server=server, model=model, ids=ids, hostile=_hostile(server))
        finally:
            server.stop()


def _hostile(server):
    """A call with markup in everything that a caller or a model can choose."""
    phone = server.dial(call_id=f"../{HOSTILE}?&#", caller=HOSTILE)
    phone.send("note", {"field": HOSTILE, "value": HOSTILE}, caller_id_name=HOSTILE)
    phone.send(HOSTILE, {HOSTILE: [HOSTILE]})
    phone.report(
        call_log=[{"role": "user", "content": HOSTILE}],
        swaig_log=[{"command_name": HOSTILE, "command_arg": HOSTILE, "native": True}],
        post_prompt_data={"raw": HOSTILE},
        global_data={HOSTILE: {HOSTILE: HOSTILE}},
        caller_id_name=HOSTILE,
        call_ended_by=HOSTILE,
        call_start_date=None,
        ai_start_date=None,
        SWMLVars={"record_call_url": "javascript:document.title='hit'"},
    ).raise_for_status()
    page_of(server, phone, "Not done")
    return phone


@pytest.fixture(scope="package")
def shop(tmp_path_factory):
    """One salon's server, for the tests that add things and look only at their own."""
    folder = tmp_path_factory.mktemp("shop")
    for name, text in {"agent.yaml": salon.YAML, **salon.FILES}.items():
        write(folder / name, text)
    server = Server(folder).start()
    try:
        yield server
    finally:
        server.stop()
