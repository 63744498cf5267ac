"""This module holds the tool of the `lookup` skill."""

import asyncio
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from offhook import (
    Call,
    OptionError,
    Parameters,
    Peers,
    Skill,
    SwaigFunctionResult,
    Tool,
    ToolError,
    is_private_name,
)
from offhook.skill.fields import for_texts, is_left_out
from offhook.skill.sheets import SheetError, read_sheet
from offhook_skills.lookup.google_sheet import GoogleSheet
from offhook_skills.lookup.index import RowIndex, loose
from offhook_skills.lookup.options import LookupConfig
from offhook_skills.lookup.proof import Challenge
from offhook_skills.lookup.verifier import Verifier

_IN_DIGITS = ", with numbers in digits"


def _without_point(given: object) -> object:
    """Turn 7.0, which a model may give for 7, into 7. It would otherwise be taken for 70."""
    return int(given) if isinstance(given, float) and given.is_integer() else given


Digits = Annotated[str, Field(max_length=200), BeforeValidator(_without_point)]


class Lookup(Skill):
    """Answers from a CSV or Excel file, or a Google Sheet, by an exact key."""

    tags = ("front desk",)

    Config = LookupConfig
    config: LookupConfig

    async def setup(self) -> None:
        self._source: RowIndex | GoogleSheet
        if self.config.file:
            self._source = await asyncio.to_thread(self._read_file, self.config.file)
        else:
            self._source = await asyncio.to_thread(GoogleSheet, self, self.config)
            await self.agent.http.prepare()

    def watched(self) -> Iterable[Path]:
        return [self.config.file] if self.config.file else []

    def check(self, peers: Peers) -> Iterable[OptionError | str]:
        if isinstance(self._source, RowIndex):
            yield from self._source.warnings
        sender = self.config.verify and self.config.verify.from_
        if sender and not for_texts(sender, self.agent.region, receiving=False):
            yield OptionError("verify.from: give a number such as +12025550100", "verify", "from")

    def prerequisites(self) -> Mapping[str, Callable[[Any], str | None]]:
        first = f"First find the caller's {self.config.by} with {self.tool_name('look_up')}."
        return {self.id: lambda row: None if row else first}

    def tools(self) -> Iterable[Tool]:
        config, verify = self.config, self.config.verify
        description = f"Look up {', '.join(config.say)} by {config.by}."
        key = f"The {config.by}{_IN_DIGITS}"
        fields = {"value": Annotated[Digits, Field(description=key)]}
        if verify and verify.column:
            description += f" Ask for the {config.by} and the {verify.column} first."
            meaning = f"The {verify.column}"
        elif verify:
            description += " Without a code, it texts one to the number on file."
            meaning = "The texted code"
        if verify:
            meaning += _IN_DIGITS
            fields["code"] = Annotated[Digits, Field("", description=meaning)]
        yield Tool(
            name="look_up",
            description=description,
            parameters=Parameters.typed(fields),
            handler=self._look_up,
            sensitive=["code"] if verify else [],
        )

    async def _look_up(self, arguments: dict[str, Any], call: Call) -> str | SwaigFunctionResult:
        value, code = arguments["value"].strip(), arguments.get("code", "").strip()
        # A later tool must not act on an earlier row while the caller is asking about this one.
        call.state.pop(self.id, None)
        if not loose(value) or is_left_out(value):
            raise ToolError(f"Ask for the {self.config.by}.")
        index = self._source if isinstance(self._source, RowIndex) else await self._source.index()
        heard = index.as_heard(value, self.agent.language)
        rows = index.find(value) or index.find(heard)
        row = rows[0] if len(rows) == 1 else None
        key, proven = row[index.key] if row else "", call.state.get(f"_{self.id}_proven", [])
        if (verify := self.config.verify) and key not in proven:
            verifier = Verifier(self, verify, self.config.by)
            challenge, cells = Challenge(key or heard, key, call.id), row or {}
            if is_left_out(code):
                return await verifier.ask(challenge, cells.get(index.phone or "", ""), call)
            await verifier.check(challenge, code, index.pin and cells.get(index.pin, ""), call)
            call.state[f"_{self.id}_proven"] = [*proven, key]
        if row is None:
            problem = "Several records have" if rows else "No record has"
            raise ToolError(f"{problem} the {index.key} {value}. Check it with the caller.")
        call.state[self.id] = {
            name: cell
            for name, cell in row.items()
            if name != index.pin and (name in index.said or not is_private_name(name))
        }
        facts = "; ".join(f"{name}: {row[name] or 'not filled in'}" for name in index.said)
        return f"{index.key} {row[index.key]}. {facts}."

    def _read_file(self, file: Path) -> RowIndex:
        try:
            return RowIndex(
                read_sheet(file, self.config.sheet, language=self.agent.language), self.config
            )
        except SheetError as error:
            raise OptionError(f"{file.name}: {error}", "file") from None
