"""`create_agent`: what goes in, what comes out, and what carries over."""

import asyncio
import json

import pytest
from pydantic import BaseModel, ValidationError

from offhook import (
    AgentInput,
    Artifact,
    Call,
    ConfigError,
    OptionError,
    Skill,
    SwaigFunctionResult,
    Tool,
    create_agent,
    tool,
)
from offhook.config.agent import ChatModel
from offhook.llm.endpoint import find_endpoint
from offhook.llm.model_choice import choose_model
from tests.fakes.models import KEY, use
from tests.support.playbooks import write_playbook
from tests.support.server import write

INPUT = {
    "taskId": "task-001",
    "userId": "user-001",
    "userEmail": "analyst@example.com",
    "data": {"city": "Oslo"},
    "integrations": {"googleDrive": True},
    "context": {
        "messages": [
            {"role": "system", "content": "Answer in French."},
            {"role": "assistant", "content": "Hello."},
            {"role": "user", "content": "First."},
            {"role": "model", "content": "Noted."},
            {"role": "user", "content": "Second."},
        ],
        "metadata": {"plan": "pro"},
    },
}


def build(fake, *tools, **options):
    return create_agent(tools=tools, env={}, **fake.options | options).build()


def after(output, text):
    """The next input, as it would be once stored as JSON."""
    earlier = json.loads(output.model_dump_json(by_alias=True))["messages"]
    return {"context": {"messages": [*earlier, {"role": "user", "content": text}]}}


async def test_the_model_gets_the_history_and_data_and_tools_get_the_rest(provider):
    seen = {}

    async def whoami(call: Call) -> str:
        seen.update(call.global_data)
        return "Known."

    provider.replies = [use("whoami")]
    assert (await build(provider, whoami, max_tokens=77)(INPUT)).success
    asked = provider.asked[0]
    assert asked.texts[-2:] == ["First.", 'Second.\n\nThe input\'s data:\n{"city":"Oslo"}']
    assert ("Answer in French." in asked.system, asked.max_tokens) == (True, 77)
    assert b"analyst@example.com" not in provider.requests[-1].body
    assert (
        seen.items()
        >= {
            "task_id": "task-001",
            "user_id": "user-001",
            "user_email": "analyst@example.com",
            "data": {"city": "Oslo"},
            "integrations": {"googleDrive": True},
            "metadata": {"plan": "pro"},
        }.items()
    )


async def test_the_output_has_data_artifacts_calls_and_usage(provider):
    link = Artifact(type="link", name="report", url="https://example.com/r", mime_type="text/html")

    async def publish(title: str) -> Artifact:
        return link

    async def remember() -> SwaigFunctionResult:
        return SwaigFunctionResult("Kept.").set_global_data({"order": 7})

    provider.replies = [
        [use("publish", title="a"), use("publish", title="b"), use("remember")],
        '```json\n{"total": 3}\n```',
    ]
    output = (await build(provider, publish, remember)("Go.")).model_dump(by_alias=True)
    assert (output["success"], output["data"]) == (True, {"order": 7, "total": 3})
    assert output["artifacts"] == [
        {"type": "link", "name": name, "url": link.url, "content": None, "mimeType": "text/html"}
        for name in ("report", "2-report")
    ]
    first, _, last = output["toolCalls"]
    assert (first["name"], first["args"], last["result"]) == ("publish", {"title": "a"}, "Kept.")
    assert first["durationMs"] > 0
    assert output["usage"] == {"promptTokens": 40, "completionTokens": 18, "totalTokens": 58}


async def test_register_tool_chains_and_takes_every_kind_of_tool(model):
    class Greeter(Skill):
        @tool
        def greet(self) -> str:
            return "Hello."

    def ping() -> str:
        return "Old."

    def newer() -> str:
        return "New."

    newer.__name__ = "ping"
    builder = create_agent(env={}, **model.options)
    handler = builder.register_tool("math").register_tool(Greeter).register_tool(ping)
    handler = builder.register_tool(newer).build()
    builder.register_tool("joke")
    model.replies = [[use("calculate", expression="6*7"), use("greet"), use("ping")]]
    output = await handler("Go.")
    assert sorted(model.asked[0].tools) == ["calculate", "greet", "ping"]
    assert "42" in output.message
    assert output.message.endswith("Hello. New.")


class Order(BaseModel):
    count: int


@pytest.mark.parametrize("parameters", [Order, Order.model_json_schema()], ids=["model", "schema"])
async def test_a_tools_parameters_may_be_a_model_or_a_schema(model, parameters):
    echo = Tool(name="echo", description="Echo.", parameters=parameters, handler=lambda a, _: a)
    model.replies = [[use("echo", count=2), use("echo", count="many")]]
    good, bad = (await build(model, echo)("Go.")).tool_calls
    assert (good.result, bad.status) == ({"count": 2}, "invalid")


def test_an_input_may_have_nulls_and_a_number_for_an_id():
    given = {"userId": 7, "userEmail": None, "context": {"messages": None, "metadata": None}}
    assert AgentInput.model_validate(given) == AgentInput(user_id="7", context={})


async def test_the_tools_of_a_round_use_the_table_that_it_parsed(model):
    rest = [use("statistics", column="n"), use("markdown_table", headers=["a"], rows=[[None]])]
    model.replies = [[use("csv_parse", csv="k,n\nx,100\ny,200"), *rest]]
    handler = build(model, skills=["csv_parse", "statistics", "markdown_table"])
    _, figures, table = (await handler({"data": {"other": "k,n\nx,1\ny,2"}})).tool_calls
    assert (figures.result["sum"], table.status) == (300, "ok")


async def test_a_yaml_file_gives_the_prompt_the_skills_and_the_model(model, tmp_path):
    yaml = f"""
        prompt: You work for ${{company}}.
        global_data: {{company: Maple}}
        model: {json.dumps({"name": model.model, "base_url": model.base_url, "api_key": KEY})}
        skills: [math]
    """
    config = write(tmp_path / "agent.yaml", yaml)
    assert (await create_agent(config=config, system_prompt="Be kind.").build()("Hi")).success
    assert model.asked[0].system.startswith("You work for Maple.")
    assert model.asked[0].system.endswith("Be kind.")
    assert list(model.asked[0].tools) == ["calculate"]


async def test_a_resumed_history_loads_its_skills_again_and_runs_nothing_else(provider, tmp_path):
    booked = []

    @tool(writes=True)
    async def book() -> str:
        booked.append(1)
        return "Booked."

    write_playbook(tmp_path / "playbooks", "refunds", body="Refund within 30 days.")
    yaml = "prompt: Hi.\nskills: {math: {lazy: true}}\nskill_sets: [{directory: playbooks}]"
    config = write(tmp_path / "agent.yaml", yaml)
    add = use("calculate", expression="1+1")
    loads = [use("load_skill", name=name) for name in ("math", "refunds")]
    provider.replies = [add, [*loads, use("book")], "Ready.", add]
    first = await build(provider, book, config=config)("Go.")
    assert [call.status for call in first.tool_calls] == ["unavailable", "ok", "ok", "ok"]

    write_playbook(tmp_path / "playbooks", "refunds", body="Refund within 60 days.")
    second = await build(provider, book, config=config)(after(first, "Add."))
    assert [(call.name, call.status) for call in second.tool_calls] == [("calculate", "ok")]
    assert "60 days" in provider.asked[-1].results[2]
    assert (provider.asked[-1].results[3], booked) == ("Booked.", [1])
    assert [m.role for m in second.messages] == ["user", "assistant"] * 2


async def test_a_history_can_go_on_after_a_failure(provider):
    provider.replies = [use("calculate", expression="1+1")] * 2
    handler = build(provider, "math", max_rounds=2)
    stopped = await handler("Go.")
    assert not stopped.success
    assert (await handler(after(stopped, "Well?"))).success
    assert len(provider.asked[-1].results) == 1


async def test_runs_at_once_share_one_setup_and_no_state(model):
    events = []

    class Counter(Skill):
        async def setup(self):
            events.append("setup")

        async def cleanup(self):
            events.append("cleanup")

        @tool
        async def count(self, call: Call) -> str:
            call.state["n"] = call.state.get("n", 0) + 1
            return f"{call.global_data['user_id']} {call.state['n']}"

    model.brain = lambda asked: asked.results[-1] if len(asked.results) == 2 else use("count")
    handler = build(model, Counter)
    outputs = await asyncio.gather(*(handler(AgentInput(user_id=u, data="Go.")) for u in "abc"))
    assert [output.message for output in outputs] == ["a 2", "b 2", "c 2"]
    assert events == ["setup", "cleanup"]


def test_a_handler_works_on_one_event_loop_after_another(model):
    handler = build(model)
    assert [asyncio.run(handler(text)).message for text in "ab"] == ["You said: a", "You said: b"]


async def test_a_missing_key_and_an_empty_input_are_told(model):
    assert "set GEMINI_API_KEY" in (await create_agent(env={}).build()("Hi")).message
    assert "nothing to answer" in (await build(model)(AgentInput())).message
    assert not model.requests


async def test_mistakes_in_the_program_raise(model):
    with pytest.raises(ValueError, match="max_rounds must be more than 0"):
        create_agent(max_rounds=0)
    with pytest.raises(OptionError, match='did you mean "anthropic"'):
        create_agent(model="antropic:claude")
    with pytest.raises(OptionError, match="name the model too"):
        await create_agent(api_key=KEY, env={}).build()("Hi")
    with pytest.raises(ConfigError, match="maths"):
        await build(model, config={"skills": ["maths"]})("Hi")
    with pytest.raises(ValidationError, match="userid"):
        await build(model)({"userid": "1"})


@pytest.mark.parametrize(
    ("name", "env", "found"),
    [
        (None, {"ANTHROPIC_API_KEY": KEY}, "anthropic:claude-haiku-5-5"),
        (None, {"GOOGLE_API_KEY": KEY, "OPENAI_API_KEY": "other"}, "google:gemini-3.8-flash"),
        ("gemini-3-flash-preview", {"GEMINI_API_KEY": KEY}, "google:gemini-3-flash-preview"),
        ("OpenAI:llama3.2:1b", {"OPENAI_API_KEY": f" {KEY}\n"}, "openai:llama3.2:1b"),
    ],
)
def test_the_model_and_its_key_are_found(name, env, found):
    endpoint = find_endpoint(name, None, None, env)
    assert (str(endpoint), endpoint.key) == (found, KEY)


def test_the_yamls_key_goes_to_no_other_provider_or_server():
    own = ChatModel(name="openai:a", base_url="http://one.example/v1", api_key=KEY)
    assert choose_model(own, "openai:b", None) == own.model_copy(update={"name": "openai:b"})
    assert choose_model(own, "anthropic", None) == ChatModel(name="anthropic")
    other = ChatModel(name="openai:a", base_url="http://two.example/v1")
    assert choose_model(own, None, other.base_url) == other
