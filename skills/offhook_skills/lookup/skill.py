"""This module holds the tool of the `lookup` skill."""

import asyncio
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from offhook import (
    Call,
    OptionError,
    Parameters,
    Peers,
    SignalWireAccount,
    Skill,
    SwaigFunctionResult,
    Tool,
    ToolError,
    Transaction,
    is_private_name,
    log,
)
from offhook.skill.fields import for_texts, is_placeholder
from offhook.skill.sheets import SheetError, read_sheet
from offhook.skill.templates import lines_of
from offhook_skills.lookup.google_sheet import GoogleSheet
from offhook_skills.lookup.index import RowIndex, loose
from offhook_skills.lookup.options import LookupConfig, Verification
from offhook_skills.lookup.proof import CODE_LIFETIME, Challenge

_IN_DIGITS = ", with numbers in digits"
_LOCKED = "There have been too many wrong tries, so this is locked for an hour. Offer other help."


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
        fields = {"value": Annotated[str, Field(max_length=200, description=key)]}
        if verify and verify.column:
            description += f" Ask for the {config.by} and the {verify.column} first."
            meaning = f"The {verify.column}"
        elif verify:
            description += " Without a code, it texts one to the number on file."
            meaning = "The texted code"
        if verify:
            meaning += _IN_DIGITS
            fields["code"] = Annotated[str, Field("", max_length=100, description=meaning)]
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
        if not loose(value):
            raise ToolError(f"Ask for the {self.config.by}.")
        index = self._source if isinstance(self._source, RowIndex) else await self._source.index()
        value = index.without_heading(value)
        rows = index.find(value)
        row = rows[0] if len(rows) == 1 else None
        proven = call.state.get(f"{self.id}_proven", [])
        if (verify := self.config.verify) and not (row and row[index.key] in proven):
            challenge = Challenge(value, call.id)
            if not code or is_placeholder(code):
                return await self._ask_for_proof(
                    verify, challenge, row and row.get(index.phone or ""), call
                )
            await self._check(
                verify, challenge, code, (row or {}).get(index.pin, "") if index.pin else None, row
            )
            assert row is not None
            call.state[f"{self.id}_proven"] = [*proven, row[index.key]]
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

    async def _check(
        self, verify: Verification, challenge: Challenge, code: str, pin: str | None, row: object
    ) -> None:
        verdict = await self.data.transaction(partial(challenge.check, given=code, pin=pin))
        if verdict == "locked":
            raise ToolError(_LOCKED)
        if verdict == "wrong" or not row:
            proof = verify.column or "code"
            raise ToolError(f"That {self.config.by} and {proof} do not match. Ask for both again.")

    async def _ask_for_proof(
        self, verify: Verification, challenge: Challenge, phone: object, call: Call
    ) -> SwaigFunctionResult:
        again = f"then call {self.tool_name('look_up')} again with it as code."
        if verify.column:
            return SwaigFunctionResult(f"Ask the caller for the {verify.column}, {again}")
        region, now = self.agent.region, self.agent.now()
        if not (sender := for_texts(verify.from_ or lines_of(call)[1], region, receiving=False)):
            log.warning('this line has no number to text from; set "from"', skill=self.id)
            raise ToolError("No code can be texted from this line, so this cannot be looked up.")
        to = for_texts(str(phone), region, receiving=True) if phone else None
        # An action goes through the platform alone, so it also serves without REST credentials.
        by_action = not SignalWireAccount.of(self.agent.env).is_complete

        def issue(data: Transaction) -> str | None:
            if challenge.is_locked(data):
                raise ToolError(_LOCKED)
            if challenge.has_fresh_code(data, now.timestamp()):
                return None
            can_text = bool(to) and data.may_text(to, sender)
            code = challenge.issue_code(
                data, now.timestamp(), verify.codes_per_hour, is_real=can_text
            )
            if code is None:
                raise ToolError("Too many codes have been asked for. Try again in an hour.")
            if to and can_text and not by_action:
                until = now + CODE_LIFETIME
                data.send_text(
                    to=to, from_=sender, body=self._text(code), expires_at=until, sensitive=True
                )
            return code if can_text else None

        reply = SwaigFunctionResult(
            f"If that {self.config.by} is on file, a code is being texted to its number."
            f" Ask the caller for it, {again}"
        )
        if (code := await self.data.transaction(issue)) and to:
            call.keep_private(code)
            if by_action:
                reply.send_sms(to=to, from_=sender, body=self._text(code))
        return reply

    def _text(self, code: str) -> str:
        return f"{self.agent.name}: your code is {code}. Say it only on a call that you made to us."

    def _read_file(self, file: Path) -> RowIndex:
        try:
            return RowIndex(
                read_sheet(file, self.config.sheet, language=self.agent.language), self.config
            )
        except SheetError as error:
            raise OptionError(f"{file.name}: {error}", "file") from None
