"""This skill hands a question to a second model, which may use some of the agent's tools.

A model does not work the same way twice, so a second run could book with other arguments, which
no receipt would catch. So the delegate is a write itself, and a resent request gets the first
reply. A question that has led to writes goes to the model again only after an offer and
`again: true`, which only the agent's own model may give, since it alone has heard the caller.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping
from contextvars import ContextVar
from dataclasses import replace
from typing import Annotated, Any, TypedDict

from pydantic import Field, SecretStr

from offhook import (
    Call,
    LanguageModel,
    OneOrMore,
    OptionError,
    Outcome,
    Peers,
    PromptSection,
    Skill,
    SkillConfig,
    SwaigFunctionResult,
    Tool,
    ToolChain,
    ToolError,
    did_you_mean,
)

_SECONDS = 30.0
_WRITES = "delegated_writes"
_OFFERS = "delegated_offers"
_UNFINISHED = "This is still in progress. Ask the same question again to get its result."
_DONE = "This was already done, so nothing was sent now."
_OFFER = (
    "Only if that was undone, or the caller wants another, ask the same question with again: true."
)


class DelegatedWrite(TypedDict):
    """This is one write that the delegate has run, as the call's state keeps it."""

    tool: str
    arguments: object
    reply: str


_delegating: ContextVar[bool] = ContextVar("delegating", default=False)


class Delegate(Skill):
    """Hands a question to a model of your choice, with some of the agent's tools."""

    tags = ("models",)

    class Config(SkillConfig):
        """These are the options of `delegate`."""

        model: str | None = Field(
            None, description="PROVIDER:NAME. By default, the first provider whose key is set."
        )
        base_url: str | None = Field(
            None, description="Where the model is, if not at its provider."
        )
        api_key: SecretStr | None = Field(
            None, description="By default GEMINI_API_KEY, ANTHROPIC_API_KEY or OPENAI_API_KEY."
        )
        tools: OneOrMore[str] = Field([], description="The agent's tools that the model may use.")
        prompt: str = Field(
            "You work for a phone agent. Answer its question briefly, and use no Markdown.",
            description="The model's instructions.",
        )
        max_rounds: int = Field(6, gt=0, description="How often the model may be asked.")
        max_tokens: int = Field(
            4096, gt=0, description="The longest reply, hidden reasoning included."
        )
        temperature: float | None = Field(None, ge=0, le=2, description="Sent only if it is set.")

    config: Config

    async def setup(self) -> None:
        config = self.config
        self._model = await LanguageModel.open(
            self.agent,
            config.model,
            base_url=config.base_url,
            api_key=config.api_key.get_secret_value() if config.api_key else None,
            max_tokens=config.max_tokens,
            temperature=config.temperature,
        )

    def missing_env(self) -> list[str]:
        return list(filter(None, [self._model.endpoint.missing_key]))

    def check(self, peers: Peers) -> Iterable[OptionError]:
        for index, name in enumerate(self.config.tools):
            if not (listed := peers.tools.get(name)):
                fault = f'the agent has no tool "{name}"{did_you_mean(name, peers.tools)}'
            elif isinstance(peers.skills[listed.skill], Delegate):
                fault = f'"{name}" is a delegate, and a delegate cannot use one'
            elif listed.handler is None:
                fault = f'"{name}" runs on SignalWire\'s side, where a delegate cannot reach it'
            else:
                continue
            yield OptionError(fault, "tools", index)

    def prompt_sections(self) -> Iterable[PromptSection]:
        body = (
            f"Use {self.tool_name('delegate')} for a question that takes several steps. The"
            " assistant has not heard the call, so give it every fact it needs."
        )
        return [PromptSection(title="Delegating", body=body)]

    def tools(self) -> Iterable[Tool]:
        listed = ", ".join(self.config.tools)
        offered = Tool.from_function(
            self.delegate,
            writes=bool(listed),
            repeatable=True,
            timeout=self.config.timeout or _SECONDS,
        )
        can_use = f" It can use: {listed}." if listed else ""
        return [replace(offered, description=offered.description + can_use)]

    async def delegate(
        self, question: Annotated[str, Field(pattern=r"\S")], call: Call, again: bool = False
    ) -> SwaigFunctionResult:
        """Hand a question to an assistant, which works it out and reports back.

        Args:
            question: The whole question, with every fact that it needs.
            again: Leave out, unless this tool's reply offers it.
        """
        if _delegating.get():  # Through a tool of the operator's that runs other tools.
            raise ToolError("A delegate cannot use a delegate.")
        inside = _delegating.set(True)
        try:
            return await self._work(question, call, again)
        finally:
            _delegating.reset(inside)

    async def _work(self, question: str, call: Call, again: bool) -> SwaigFunctionResult:
        done = call.state.get(_WRITES, {}) if self.config.tools else {}
        key = hashlib.sha256(f"{self.id} {question.casefold().split()}".encode()).hexdigest()[:16]
        offers = set(call.state.get(_OFFERS, ())) if self.config.tools else set()
        work = _DelegatedWork(call, may_repeat=again and key in offers)
        if key in done and not work.may_repeat:
            answer = await work.recall(done[key])
        else:
            answer = await self._ask(question, call, work, {} if work.may_repeat else done)
        if work.writes:
            call.state[_WRITES] = {**done, key: work.writes}
        if work.is_repeat or key in offers:
            call.state[_OFFERS] = sorted(offers | {key} if work.is_repeat else offers - {key})
        return work.chain.result(f"{answer} {_OFFER}" if work.is_repeat else answer)

    async def _ask(
        self,
        question: str,
        call: Call,
        work: "_DelegatedWork",
        done: Mapping[str, list[DelegatedWrite]],
    ) -> str:
        try:
            return await self._model.ask(
                question,
                system_prompt=self._prompt(done),
                tools=[call.agent.tools[name] for name in dict.fromkeys(self.config.tools)],
                run=work.run,
                max_rounds=self.config.max_rounds,
                timeout=self.config.timeout or _SECONDS,
            )
        except ToolError as error:
            if not work.writes:
                raise
            # A failure would mean that nothing happened, and would lose the receipts.
            return f"{error} The work is unfinished, but this much stands: {_told(work.writes)}"

    def _prompt(self, done: Mapping[str, list[DelegatedWrite]]) -> str:
        earlier = _told([write for writes in done.values() for write in writes])
        reminder = f"\n\nEarlier in this call, and not to be done twice: {earlier}"
        return self.config.prompt + (reminder if earlier else "")


class _DelegatedWork:
    """This runs the inner tools for one question, and notes the writes among them."""

    def __init__(self, call: Call, *, may_repeat: bool) -> None:
        self._tools = call.agent.tools
        self.chain = ToolChain(call)
        self.may_repeat = may_repeat
        self.writes: list[DelegatedWrite] = []
        self.is_repeat = False
        """This becomes true if a write was held back because it had been done before."""

    async def run(self, name: str, arguments: object) -> Outcome:
        tool = self._tools.get(name)
        if not (tool and tool.writes):
            return await self.chain.run(name, arguments)
        given = _as_mapping(arguments or {}) if tool.takes_again else None
        if given and "again" in given:
            arguments = given = {key: value for key, value in given.items() if key != "again"}
        # It is noted first, since a write goes on even if time runs out while we wait for it.
        self.writes.append(
            write := DelegatedWrite(tool=name, arguments=arguments, reply=_UNFINISHED)
        )
        outcome = await self.chain.run(name, arguments)
        if outcome.status == "repeated" and self.may_repeat and given is not None:
            write["arguments"] = given | {"again": True}
            outcome = await self.chain.run(name, write["arguments"])
        write["reply"] = outcome.response
        self.is_repeat |= outcome.status == "repeated"
        if not (outcome.ok or outcome.status == "unknown"):
            self.writes.pop()
        return outcome

    async def recall(self, writes: list[DelegatedWrite]) -> str:
        """Say what a question did before, or collect the result of its unfinished last write."""
        *earlier, last = self.writes = writes
        if last["reply"] != _UNFINISHED:
            self.is_repeat = True
            return f"{_DONE} {_told(writes)}"
        outcome = await self.chain.run(last["tool"], last["arguments"])
        self.writes = [*earlier, {**last, "reply": outcome.response}]
        return _told(self.writes)


def _as_mapping(arguments: object) -> dict[str, Any] | None:
    """Return a tool call's arguments as a mapping, or None.

    A provider may give the arguments as JSON text. The dispatcher explains any that are bad.
    """
    try:
        given = json.loads(arguments) if isinstance(arguments, str) else arguments
    except (ValueError, RecursionError):
        return None
    return given if isinstance(given, dict) else None


def _told(writes: list[DelegatedWrite]) -> str:
    return " ".join(f"{w['tool']} with {w['arguments']}: {w['reply']}" for w in writes)
