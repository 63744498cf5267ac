"""This module is the `callers` skill."""

import asyncio
from collections.abc import Awaitable, Iterable, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field, InstanceOf

from offhook import (
    ActionContext,
    Briefing,
    Call,
    Event,
    OneOrMore,
    OptionError,
    Peers,
    Skill,
    SkillConfig,
    ToolError,
    Transaction,
    is_private_name,
    on,
    staff_action,
    unless_withheld,
    view,
)
from offhook.skill.fields import say_date
from offhook.skill.sheets import SHEET_SUFFIXES, SheetError
from offhook.skill.templates import Compiler, TemplateText, as_json
from offhook_skills.callers.blocklist import WITHHELD, Blocklist
from offhook_skills.callers.memory import READABLE, CallerMemory, values_of

_CALLER = "caller/{}/"
_MEMORY = f"{_CALLER}memory"
_BLOCK = f"{_CALLER}blocked"
_LISTED = "blocked/{}"
"""Each block is kept here too, so that listing them does not read every caller."""

_ALWAYS_KNOWN = {"calls": 0, "last_call": None}
_FOR_EVER = datetime(9000, 1, 1, tzinfo=UTC)
_ONLY_PROBABLY = (
    "Caller ID can be forged, so this is only probably the same person. It proves nothing."
)


def _file_or_entry(value: Any) -> Any:
    is_file = isinstance(value, str) and Path(value).suffix.lower() in {*SHEET_SUFFIXES, ".txt"}
    return Path(value) if is_file else str(value) if type(value) in (int, float) else value


class BlockedNumber(BaseModel):
    """This is a number that staff have blocked."""

    id: str = Field(title="Number")
    by: str = Field(title="Blocked by")
    at: datetime = Field(title="Since")


class Callers(Skill):
    """Remembers returning callers for the greeting and the prompt, and blocks unwanted ones."""

    tags = ("call control",)

    class Config(SkillConfig):
        """These are the options of `callers`."""

        remember: dict[str, TemplateText] = Field(
            {}, description="Templates by name, filled when a call ends. Next time: caller.NAME."
        )
        block: OneOrMore[Annotated[str | InstanceOf[Path], BeforeValidator(_file_or_entry)]] = (
            Field([], description="Numbers, prefixes such as +1900*, withheld, or files of them.")
        )

    config: Config

    async def setup(self) -> None:
        self._findings: list[OptionError | str] = []
        compiler = Compiler("remember", owner="remember")
        compiler.offer_only(READABLE)
        self._templates = {
            name: compiler.text(text, name) for name, text in self.config.remember.items()
        }
        for name, template in self._templates.items():
            if name in _ALWAYS_KNOWN or not name.isidentifier():
                compiler.report("choose another name, of letters, digits and _", name)
            elif any(is_private_name(read or "") for _, read in [*template.reads, ("", name)]):
                compiler.report("caller ID can be forged, so nothing sensitive is kept", name)
        self._findings += compiler.faults
        self._blocklist = await asyncio.to_thread(self._read_blocklist)

    def check(self, peers: Peers) -> Iterable[OptionError | str]:
        if self.config.lazy:
            yield OptionError("it cannot be lazy, since it acts before the call begins", "lazy")
        yield from self._findings

    def watched(self) -> Iterable[Path]:
        return self.config.named_files()

    def caller_defaults(self) -> Mapping[str, Any]:
        return dict.fromkeys(self.config.remember) | _ALWAYS_KNOWN

    def briefing(self, call: Call) -> Briefing | Awaitable[Briefing | None] | None:
        """Turn a blocked caller away, or say what is known of this one.

        The YAML's list needs no database, so it holds even while that is down.
        """
        if call.outbound or not (call.caller or call.dialled):
            entry = None  # A request that names no parties is not a call from a withheld number.
        else:
            entry = self._blocklist.match(call.person)
        if entry:
            why = "the number was withheld" if entry == WITHHELD else f"{entry} is on the list"
            return Briefing(turn_away=f"Blocked, because {why}.")
        return self._recall(call.person, call.outbound) if call.person else None

    async def _recall(self, person: str, outbound: bool) -> Briefing | None:
        found = await self.data.range(prefix=_CALLER.format(person))  # This is one query for both.
        stored, blocked = found.get(_MEMORY.format(person)), found.get(_BLOCK.format(person))
        if blocked and not outbound:
            return Briefing(turn_away=f"Blocked by {blocked['by']}.")
        if not stored:
            return None
        memory = CallerMemory.model_validate(stored)
        values = {name: value for name, value in memory.values.items() if name in self._templates}
        last = memory.last_call and memory.last_call.astimezone(self.agent.timezone)
        times = "once" if memory.calls == 1 else f"{memory.calls} times"
        facts = [
            f"This number has called {times} before, last on {say_date(last)}." if last else "",
            f"Noted then: {as_json(values)}." if values else "",
        ]
        known = {"calls": memory.calls, "last_call": last and last.isoformat(timespec="seconds")}
        text = " ".join(filter(None, [*facts, _ONLY_PROBABLY])) if any(facts) else ""
        return Briefing(text, values | known)

    @on("call.completed")
    async def remember_call(self, event: Event) -> None:
        if unless_withheld(event.person):
            values = values_of(self._templates, event, self.agent.now())
            await self.data.change(
                _MEMORY.format(event.person),
                lambda stored: CallerMemory.model_validate(stored).after(event, values),
                {},
                person=event.person,
            )

    @staff_action("Block this number", on="call")
    async def block_caller(self, context: ActionContext) -> str:
        """Turn this number's calls away before they are answered."""
        if not unless_withheld(context.caller):
            raise ToolError(f"This number was withheld. To block all such calls, list {WITHHELD}.")
        blocked = BlockedNumber(id=context.caller, by=context.user, at=self.agent.now())

        def block(data: Transaction) -> None:
            for key in (_BLOCK, _LISTED):  # `retention_days` must not lift a block.
                data.set(key.format(blocked.id), blocked, person=blocked.id, needed_until=_FOR_EVER)

        await self.data.transaction(block)
        return f"{context.caller} is blocked."

    @staff_action("Unblock this number", on="call")
    async def unblock_caller(self, context: ActionContext) -> str:
        """Answer this number's calls again."""
        return await self._unblock(context.caller)

    @view("Blocked numbers")
    async def blocked_numbers(self) -> list[BlockedNumber]:
        """Staff have blocked these numbers. Those in the agent's YAML are not shown."""
        stored = await self.data.range(prefix=_LISTED.format(""))
        return [BlockedNumber.model_validate(one) for one in stored.values()]

    @staff_action("Unblock", on="row", view="blocked_numbers")
    async def unblock_number(self, context: ActionContext) -> str:
        """Answer this number's calls again."""
        return await self._unblock(context.row)

    async def _unblock(self, number: str) -> str:
        def unblock(data: Transaction) -> bool:
            data.delete(_LISTED.format(number))
            return data.delete(_BLOCK.format(number))

        was_blocked = await self.data.transaction(unblock)
        if entry := self._blocklist.match(unless_withheld(number)):
            raise ToolError(f"It stays blocked, because the agent's own list has {entry}.")
        return f"{number} is no longer blocked." if was_blocked else "This number is not blocked."

    def _read_blocklist(self) -> Blocklist:
        blocklist = Blocklist(self.agent.region)
        for index, entry in enumerate(self.config.block):
            where = f"block: {entry.name}: " if isinstance(entry, Path) else "block: "
            try:
                if isinstance(entry, Path):
                    warnings = blocklist.add_file(entry, self.agent.language)
                    self._findings += (where + warning for warning in warnings)
                else:
                    blocklist.add(entry)
            except (SheetError, ValueError) as error:
                self._findings.append(OptionError(f"{where}{error}", "block", index))
        return blocklist
