"""This module holds the skill that turns a destination's name into a script that rings it."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Annotated

from pydantic import Field

from offhook import (
    Call,
    Callback,
    OptionError,
    Peers,
    PromptSection,
    Skill,
    SwaigFunctionResult,
    Tool,
    ToolError,
    callback,
    did_you_mean,
    log,
    tool,
)
from offhook.skill.fields import is_left_out
from offhook.skill.hours import KeepsHours
from offhook.skill.templates import Compiler, Template, TemplateFault, scope_of
from offhook_skills.swml_transfer.addresses import asked_address, holds_login
from offhook_skills.swml_transfer.options import RING_SECONDS, TransferConfig, TransferDestination
from offhook_skills.swml_transfer.routes import Route, Routes
from offhook_skills.swml_transfer.script import TransferAttempt, is_final, verbs_for
from offhook_skills.swml_transfer.voicemail import keep_voicemail

_MOST_NAMES = 40
_LONGEST_WHISPER = 500
_TO_VOICEMAIL = "I will put you through to leave a message."


class SwmlTransfer(Skill):
    """Puts callers through to named people, departments or other agents."""

    tags = ("call control",)
    Config = TransferConfig
    config: TransferConfig

    async def setup(self) -> None:
        self._routes = Routes(self.config.patterns, self.agent.region, self.agent.timezone)
        self._whispers: dict[Route, Template] = {}
        self._faults: list[OptionError] = []
        self._whispers_use_state = False
        for route in self._routes.all:
            if route.options.whisper:
                compiler = Compiler(*route.at, owner=route.options.name)
                compiler.allow("summary")
                self._whispers[route] = compiler.text(route.options.whisper, "whisper")
                self._faults += compiler.faults
                self._whispers_use_state |= compiler.uses_state

    def check(self, peers: Peers) -> Iterable[OptionError | str]:
        yield from self._faults
        if not (self._routes.all or self.config.allow_arbitrary):
            yield "there is nowhere to transfer to until patterns is set"
        for route in self._routes.all:
            options, at = route.options, route.at
            if options.follows and not route.schedule(peers):
                keepers = KeepsHours.among(peers.skills)
                hint = did_you_mean(options.follows, keepers) or "; add one, or give hours by day"
                message = f'there is no working business_hours skill "{options.follows}"{hint}'
                yield OptionError(message, *at, "hours", "follows")
            if not self.config.secure and (
                options.password or any(map(holds_login, route.addresses))
            ):
                message = f'with "secure: false", anyone could read the login of "{options.name}"'
                yield OptionError(message, *at)
            if options.agent and not any(self.agent.folder.glob(f"{options.agent}.y*ml")):
                yield f'"{options.name}" needs {options.agent}.yaml beside this file'

    def prompt_sections(self) -> Iterable[PromptSection]:
        body = (
            f"To put the caller through, use {self.tool_name('transfer_call')}. Do not announce a"
            " transfer until it replies. If you are still with the caller afterwards, and they"
            " spoke to nobody, apologise and offer other help."
        )
        if self.config.allow_arbitrary:
            body += " It also takes a phone number or a SIP address."
        bullets = [_label(options) for options in self.config.patterns]
        return [PromptSection(title="Transfers", body=body, bullets=bullets)]

    def hints(self) -> Iterable[str]:
        return [options.name.replace("_", " ") for options in self.config.patterns]

    def tools(self) -> Iterable[Tool]:
        for offered in super().tools():
            if offered.name == "transfer_call" and not self._whispers:
                # The model would spend the caller's time on a summary that nobody hears.
                schema = offered.parameters.schema
                shown = {
                    name: part for name, part in schema["properties"].items() if name != "summary"
                }
                parameters = replace(offered.parameters, schema=schema | {"properties": shown})
                offered = replace(offered, parameters=parameters)
            yield replace(offered, uses_state=self._whispers_use_state)

    @tool
    async def transfer_call(
        self,
        destination: Annotated[str, Field(max_length=400)],
        call: Call,
        message: Annotated[str, Field(max_length=500)] | None = None,
        summary: str = "",
    ) -> SwaigFunctionResult:
        """Put the caller through to someone else.

        Args:
            destination: The name of a destination.
            message: What to tell the caller first. Leave it out for the usual words.
            summary: One sentence for the person who answers: who is calling, and why.
        """
        message = None if is_left_out(message) else message
        summary = "" if is_left_out(summary) else summary
        asked = self._routes.find(destination) or self._arbitrary(destination)
        attempts, obstacles = self._reachable(asked, call, summary)
        if not attempts:
            raise ToolError(f"No transfer was made. {obstacles} Offer other help.")
        first = attempts[0].route
        # The model's words were chosen for the destination that it asked for.
        usual = _TO_VOICEMAIL if first.is_voicemail else self.config.default_message
        words = first.options.message or (first is asked and message) or usual
        response = f'{obstacles} Transferring to {first.options.name}. Tell the caller: "{words}"'
        farewell = asked.options.if_unanswered or attempts[-1].route.options.if_unanswered
        verbs = verbs_for(attempts, farewell, self.config.voicemail)
        result = SwaigFunctionResult(response.strip()).after_speaking()
        return result.swml(verbs, transfer=is_final(attempts, farewell))

    @callback
    async def recorded(self, posted: Callback) -> None:
        """Put a voicemail in the inbox. The AI session may have ended long before."""
        await self.data.transaction(partial(keep_voicemail, posted=posted))

    @tool
    async def list_transfer_destinations(self, call: Call) -> str:
        """List who the caller can be put through to, and whether each is open."""
        now = self.agent.now()
        schedules = {route: route.schedule(call.agent) for route in self._routes.all}
        statuses = {hours: f" ({hours.status(now)})" for hours in {*schedules.values()} if hours}
        lines = [
            _label(route.options) + (statuses[hours] if hours else "")
            for route, hours in schedules.items()
        ]
        if self.config.allow_arbitrary:
            lines.append("Any phone number or SIP address")
        return "\n".join(f"- {line}" for line in lines) or "There is nobody to transfer to."

    def _arbitrary(self, text: str) -> Route:
        allowed = self.config.allow_arbitrary
        if address := allowed and asked_address(text, self.agent.region):
            options = TransferDestination(name=address, destination=[address])
            return Route(options, turns=[[{"to": address, "timeout": RING_SECONDS}]])
        choices = [options.name for options in self.config.patterns[:_MOST_NAMES]]
        if len(self.config.patterns) > _MOST_NAMES:
            choices.append("another from the list")
        if allowed:
            choices.append("a whole phone number that is not premium rate, or a SIP address")
        advice = f"Choose from: {', '.join(choices)}." if choices else "There are none."
        raise ToolError(f'No transfer was made: "{text[:60]}" is not a destination. {advice}')

    def _reachable(
        self, asked: Route, call: Call, summary: str
    ) -> tuple[list[TransferAttempt], str]:
        """Return the attempts to try in turn, and why any routes before them were passed over."""
        attempts: list[TransferAttempt] = []
        obstacles = []
        for route in self._routes.chain(asked):
            try:
                attempts.append(self._attempt(route, asked, call, summary))
            except ToolError as obstacle:
                if not attempts:
                    obstacles.append(str(obstacle))
            else:
                if not route.turns:  # A script and voicemail always answer.
                    break
        return attempts, " ".join(obstacles)

    def _attempt(self, route: Route, asked: Route, call: Call, summary: str) -> TransferAttempt:
        now, schedule = self.agent.now(), route.schedule(call.agent)
        if schedule and not schedule.is_open(now):
            raise ToolError(f"{route.options.name} is {schedule.status(now)}.")
        if route.is_voicemail:
            return TransferAttempt(
                route, url=call.callback_url(self.recorded, {"for": asked.options.name})
            )
        if route.options.agent:
            return TransferAttempt(route, url=call.agent.url_of(route.options.agent))
        return TransferAttempt(
            route, route.phones(now), route.script, self._whisper(route, call, summary)
        )

    def _whisper(self, route: Route, call: Call, summary: str) -> str:
        if not (template := self._whispers.get(route)):
            return ""
        try:
            words = template.text(scope_of(call, {}, self.agent.now()) | {"summary": summary})
        except TemplateFault as fault:  # The transfer matters more than its wording.
            log.warning("whisper not filled in", skill=self.id, cause=str(fault), call_id=call.id)
            words = summary
        return " ".join(words.split())[:_LONGEST_WHISPER]


def _label(options: TransferDestination) -> str:
    return f"{options.name}: {options.description}" if options.description else options.name
