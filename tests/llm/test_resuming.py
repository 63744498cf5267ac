"""A history that is passed back goes on as the same call, even in another handler."""

import asyncio
import json
from pathlib import Path

from offhook import Call, SwaigFunctionResult, ToolError, tool
from tests.fakes.models import use
from tests.llm.test_builder import after, build


async def converse(model, tools, *turns, inputs=({},) * 9, **options):
    """Each turn's tool calls, in a run of its own. Returns the outputs."""
    outputs = []
    for calls, given in zip(turns, inputs, strict=False):
        model.replies = [calls, "Done."] if calls else ["Hello."]
        history = after(outputs[-1], "Go on.") if outputs else {"data": "Go."}
        outputs.append(await build(model, *tools, **options)(history | given))
    return outputs


def statuses(outputs):
    return [call.status for output in outputs for call in output.tool_calls]


async def test_a_write_is_not_done_again_until_an_offer_is_answered(model):
    done = []

    @tool(writes=True)
    async def change(what: str) -> str:
        done.append(what)
        return f"Did {what}."

    book, cancel = use("change", what="book"), use("change", what="cancel")
    again = use("change", what="book", again=True)
    outputs = await converse(model, [change], book, None, book, again, cancel, book, again)
    assert statuses(outputs) == ["ok", "repeated", "repeated", "ok", "repeated", "ok"]
    assert done == ["book", "cancel", "book"]
    assert outputs[2].tool_calls[0].reply.endswith("Did book.")
    assert outputs[-1].data == {}


async def test_a_history_from_the_first_release_still_holds_its_writes(model):
    done = []

    @tool(writes=True)
    async def change(what: str, call: Call) -> str:
        done.append((what, call.state["last"]))
        return f"Did {what}."

    messages = json.loads((Path(__file__).parent / "released_history.json").read_text())
    book = use("change", what="book")
    model.replies = [use("change", what="cancel"), book, use("change", what="book", again=True)]
    messages.append({"role": "user", "content": "Go on."})
    output = await build(model, change)({"context": {"messages": messages}})
    assert statuses([output]) == ["repeated", "repeated", "ok"]
    assert done == [("book", "cancel")]


async def test_a_write_in_doubt_is_not_tried_again_and_a_failed_one_is(model):
    tries = []

    @tool(writes=True, timeout=0.05)
    async def pay(how: str) -> str:
        tries.append(how)
        if how == "slowly":
            await asyncio.sleep(0.5)
            return "Paid."
        raise ToolError("No.", uncertain=how == "in doubt")

    calls = [use("pay", how=how) for how in ("in doubt", "refused", "slowly")]
    await converse(model, [pay], calls, calls)
    assert sorted(tries) == ["in doubt", "refused", "refused", "slowly"]


async def test_state_data_toggles_and_the_step_carry_over_but_the_input_wins(model):
    async def verify(call: Call) -> SwaigFunctionResult:
        call.state["who"] = "Ada"
        result = SwaigFunctionResult("Verified.").change_step("b").unset_global_data("tries")
        result.set_global_data({"level": 2, "user_id": "forged"})
        return result.toggle_functions({"verify": False})

    @tool(requires=["who"])
    async def look(call: Call) -> list:
        return [call.state["who"], *map(call.global_data.get, ("level", "tries", "user_id"))]

    steps = [{"name": name, "text": f"Do {name}."} for name in "abcd"]
    config = {"global_data": {"tries": 3}, "contexts": {"default": {"steps": steps}}}
    turns = [use("verify"), use("next_step")], [use("verify"), use("look"), use("next_step")]
    inputs = {}, {"user_id": "u2"}
    _, second = await converse(model, [verify, look], *turns, inputs=inputs, config=config)
    refused, looked, moved = second.tool_calls
    assert (refused.status, looked.result) == ("unavailable", ["Ada", 2, None, "u2"])
    assert moved.result == "Moved to d."


async def test_the_memory_holds_no_credentials(model):
    @tool(writes=True)
    async def page() -> SwaigFunctionResult:
        result = SwaigFunctionResult("Paged.")
        dial = {"connect": {"to": "sip:desk@example.com", "password": "planted-password"}}
        result.actions.append({"SWML": {"sections": {"main": [dial]}}})
        return result

    [output] = await converse(model, [page], use("page"))
    assert output.tool_calls[0].memory.writes
    assert "planted" not in output.model_dump_json()


async def test_a_new_table_under_the_same_name_is_read_afresh(model):
    inputs = [{"data": {"csv": csv}} for csv in ("a;n\nx;1,5\ny;2", "a,n\nx,1.250\ny,2")]
    turns = use("csv_parse", csv="csv", decimal="comma"), use("statistics", column="n")
    _, second = await converse(model, ["csv_parse", "statistics"], *turns, inputs=inputs)
    assert second.tool_calls[0].result["sum"] == 3.25
