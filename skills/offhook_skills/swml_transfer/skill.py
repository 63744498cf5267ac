"""The `swml_transfer` skill turns the name of a destination into a script that rings it."""

from collections.abc import Iterable, Sequence
from typing import Annotated, Any

from pydantic import Field

from offhook import (
    Call,
    OptionError,
    Peers,
    PromptSection,
    Skill,
    SwaigFunctionResult,
    ToolError,
    did_you_mean,
    tool,
)
from offhook.skill.hours import KeepsHours
from offhook_skills.swml_transfer.addresses import asked_address, holds_login
from offhook_skills.swml_transfer.options import RING_SECONDS, Destination, TransferConfig
from offhook_skills.swml_transfer.routes import Route, Routes

Verbs = list[dict[str, Any]]

_MOST_NAMES = 40
_NO_ANSWER = "Nobody answered the transfer. Apologise, and offer other help."
_CAME_BACK = "The caller is back from the transfer. Ask if they need anything else."


class SwmlTransfer(Skill):
    """Puts callers through to named people, departments or other agents."""

    tags = ("call control",)
    Config = TransferConfig
    config: TransferConfig

    async def setup(self) -> None:
        self._routes = Routes(self.config.patterns, self.agent.region, self.agent.timezone)

    def check(self, peers: Peers) -> Iterable[OptionError | str]:
        if not (self._routes.all or self.config.allow_arbitrary):
            yield "there is nowhere to transfer to until patterns is set"
        for route in self._routes.all:
            options, at = route.options, route.at
            if options.follows and not route.schedule(peers):
                keepers = [id for id, s in peers.skills.items() if isinstance(s, KeepsHours)]
                hint = did_you_mean(options.follows, keepers) or "; add one, or give hours by day"
                message = f'there is no working business_hours skill "{options.follows}"{hint}'
                yield OptionError(message, *at, "hours", "follows")
            if not self.config.secure and (options.password or holds_login(route.address)):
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

    @tool
    async def transfer_call(
        self,
        destination: Annotated[str, Field(max_length=400)],
        call: Call,
        message: Annotated[str, Field(max_length=500)] | None = None,
    ) -> SwaigFunctionResult:
        """Put the caller through to someone else.

        Args:
            destination: The name of a destination.
            message: What to tell the caller first. Leave it out for the usual words.
        """
        asked = self._routes.find(destination) or self._arbitrary(destination)
        stops, obstacles = self._reachable(asked, call)
        if not stops:
            raise ToolError(f"No transfer was made. {obstacles} Offer other help.")
        first = stops[0][0]
        # The model's words were chosen for the destination that it asked for.
        words = first.options.message or (first is asked and message) or self.config.default_message
        response = f'{obstacles} Transferring to {first.options.name}. Tell the caller: "{words}"'
        last, _ = stops[-1]
        # Only while the agent stays on the call can an unanswered caller come back to it.
        farewell = asked.options.if_unanswered or last.options.if_unanswered
        can_return = last.connect and not farewell
        final = not can_return and all(route.options.final for route, _ in stops)
        result = SwaigFunctionResult(response.strip()).after_speaking()
        return result.swml(_verbs(stops, farewell), transfer=final)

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
            options = Destination(name=address, destination=address)
            return Route(options, address, {"to": address, "timeout": RING_SECONDS})
        choices = [options.name for options in self.config.patterns[:_MOST_NAMES]]
        if len(self.config.patterns) > _MOST_NAMES:
            choices.append("another from the list")
        if allowed:
            choices.append("a whole phone number that is not premium rate, or a SIP address")
        advice = f"Choose from: {', '.join(choices)}." if choices else "There are none."
        raise ToolError(f'No transfer was made: "{text[:60]}" is not a destination. {advice}')

    def _reachable(self, asked: Route, call: Call) -> tuple[list[tuple[Route, str]], str]:
        """The routes to try in turn with their addresses, and why any before them were passed."""
        stops: list[tuple[Route, str]] = []
        obstacles = []
        for route in self._routes.chain(asked):
            try:
                stops.append((route, self._address(route, call)))
            except ToolError as obstacle:
                if not stops:
                    obstacles.append(str(obstacle))
            else:
                if not route.connect:  # A script always answers.
                    break
        return stops, " ".join(obstacles)

    def _address(self, route: Route, call: Call) -> str:
        schedule = route.schedule(call.agent)
        if schedule and not schedule.is_open(now := self.agent.now()):
            raise ToolError(f"{route.options.name} is {schedule.status(now)}.")
        return call.agent.url_of(route.options.agent) if route.options.agent else route.address


def _verbs(stops: Sequence[tuple[Route, str]], farewell: str | None) -> Verbs:
    if not stops and farewell:
        return [{"play": {"url": f"say:{farewell}"}}, {"hangup": {}}]
    if not stops:
        return [{"set": {"ai_response": _NO_ANSWER}}]
    route, address = stops[0]
    come_back = {"set": {"ai_response": _CAME_BACK}}
    if not route.connect:
        return [*([] if route.options.final else [come_back]), {"transfer": {"dest": address}}]
    outcome = {
        "variable": "connect_result",
        "case": {"connected": [{"hangup": {}} if route.options.final else come_back]},
        "default": _verbs(stops[1:], farewell),
    }
    return [{"connect": route.connect}, {"switch": outcome}]


def _label(options: Destination) -> str:
    return f"{options.name}: {options.description}" if options.description else options.name
