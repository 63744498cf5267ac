"""This module runs a SWML script as the platform would, against the far ends that it is given."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from offhook.simulator.conditions import CannotFollow, holds
from offhook.simulator.far_ends import FarEnds
from offhook.simulator.variables import expand, look_up
from offhook.telemetry.redaction import map_strings

CALLER = "caller"
RECORDING_URL = "https://recordings.example.com/message.wav"

_MOST_VERBS = 1_000
# These keep their parameters as written, until each part is reached.
_WITH_VERBS_INSIDE = ("switch", "cond", "connect", "set", "ai")
_SHORTHANDS = {"play": "url", "transfer": "dest", "execute": "dest", "goto": "label"}


@dataclass(frozen=True)
class PlatformEvent:
    """This is one thing that the platform did. A `connect` has one for each phone that rang."""

    verb: str
    parameters: Mapping[str, Any] = field(default_factory=dict, repr=False)
    """These have their variables filled in, and may hold credentials."""
    result: str = ""
    """For a phone, this is `connected`, `no_answer`, `declined` or `cancelled`."""
    party: str = CALLER
    """This is whose line the verb ran on: the caller's, or inside `confirm` a phone's address."""

    @property
    def speech(self) -> str:
        """These are the words that a `play` or a `prompt` spoke."""
        given = self.parameters
        urls = given.get("urls") or given.get("url") or given.get("play") or []
        spoken = [urls] if isinstance(urls, str) else urls
        return " ".join(url[4:] for url in spoken if str(url).startswith("say:"))


class _LineLeft(Exception):
    """This ends a script whose call has left it. The argument says how, such as `hangup`."""


class _Jump(Exception):
    """This carries a `goto` to the label in its argument, or a `return` if that is empty."""


class ScriptRun:
    """This runs scripts on one line. It changes `variables`, and adds to `platform_events`."""

    def __init__(
        self,
        far_ends: FarEnds,
        scope: Mapping[str, Any],
        variables: dict[str, Any],
        platform_events: list[PlatformEvent],
        party: str = CALLER,
    ) -> None:
        self._far_ends = far_ends
        self._scope = scope
        self._variables = variables
        self._platform_events = platform_events
        self._party = party
        self._sections: Mapping[str, Any] = {}
        self._verbs_left = _MOST_VERBS
        self.was_connected = False
        self.ai: Mapping[str, Any] = {}
        """These are the parameters of the `ai` verb, if the script reached one."""

    def run(self, document: Mapping[str, Any]) -> str | None:
        """Return how the line was left, or None if the verbs ran out.

        That is `hangup`, `caller_hangup`, `transfer`, `ai`, or `elsewhere` for another document.
        """
        self._sections = document.get("sections", {})
        try:
            self._section(self._sections.get("main", ()))
        except _LineLeft as left:
            return str(left)
        except CannotFollow as error:
            self._note("unknown", {"what": str(error)})
        except (AttributeError, TypeError, KeyError, ValueError, RecursionError):
            self._note("unknown", {"what": "a verb whose parameters are malformed"})
        return None

    @property
    def _known(self) -> dict[str, Any]:
        return {**self._scope, **self._variables, "vars": self._variables}

    def _section(self, verbs: Sequence[Any]) -> None:
        start = 0
        while True:
            try:
                return self._follow(verbs[start:])
            except _Jump as jump:
                if not str(jump):
                    return None
                start = list(verbs).index({"label": str(jump)})

    def _follow(self, verbs: Sequence[Any]) -> None:
        for verb in verbs:
            self._verbs_left -= 1
            if self._verbs_left < 0:
                raise CannotFollow(f"a script that runs over {_MOST_VERBS} verbs")
            given: Any
            [(name, given)] = verb.items() if isinstance(verb, Mapping) else [(verb, {})]
            if name not in _WITH_VERBS_INSIDE:
                given = self._filled(given)
                if not isinstance(given, Mapping):
                    given = {_SHORTHANDS.get(name, "value"): given}
            if self._party == CALLER and name == self._far_ends.caller_hangs_up_during:
                self._note(name, given, "cancelled")
                raise _LineLeft("caller_hangup")
            perform: Callable[[Any], None] | None = getattr(self, f"_do_{name}", None)
            if perform:
                perform(given)
            elif name != "label":
                self._note(name, given)

    def _filled(self, value: Any) -> Any:
        known = self._known
        return map_strings(value, lambda text: expand(text, known))

    def _note(self, verb: str, parameters: Mapping[str, Any], result: str = "") -> None:
        self._platform_events.append(PlatformEvent(verb, parameters, result, self._party))

    def _finish(self, verb: str, parameters: Mapping[str, Any], result: str) -> None:
        self._variables[f"{verb}_result"] = result
        self._note(verb, parameters, result)

    def _do_set(self, given: Mapping[str, Any]) -> None:
        for name, value in given.items():
            # The platform fills in `ai_response` only when the model is about to read it.
            self._variables[name] = value if name == "ai_response" else self._filled(value)

    def _do_unset(self, given: Mapping[str, Any]) -> None:
        names = given.get("vars") or given["value"]
        for name in [names] if isinstance(names, str) else names:
            self._variables.pop(name, None)

    def _do_switch(self, given: Mapping[str, Any]) -> None:
        value = look_up(self._known, given.get("variable", "return_value"))
        self._follow(given.get("case", {}).get(str(value), given.get("default", ())))

    def _do_cond(self, branches: Sequence[Mapping[str, Any]]) -> None:
        for branch in branches:
            is_met = "when" in branch and holds(branch["when"], self._known)
            if is_met or "else" in branch:
                self._follow(branch.get("then", ()) if is_met else branch["else"])
                break

    def _do_goto(self, given: Mapping[str, Any]) -> None:
        counter = f"goto {given['label']}"
        jumps = self._variables.get(counter, 0)
        if jumps < given.get("max", 100) and holds(given.get("when", "true"), self._known):
            self._variables[counter] = jumps + 1
            raise _Jump(given["label"])

    def _do_return(self, given: Mapping[str, Any]) -> None:
        self._variables["return_value"] = given.get("value", given)
        raise _Jump

    def _do_execute(self, given: Mapping[str, Any]) -> None:
        if given["dest"] in self._sections:
            self._section(self._sections[given["dest"]])
        else:
            self._note("execute", given)

    def _do_transfer(self, given: Mapping[str, Any]) -> None:
        if given["dest"] in self._sections:
            self._section(self._sections[given["dest"]])
            raise _Jump
        self._note("transfer", given)
        raise _LineLeft("elsewhere")

    def _do_sip_refer(self, given: Mapping[str, Any]) -> None:
        self._finish("sip_refer", given, "success")
        raise _LineLeft("transfer")

    def _do_hangup(self, given: Mapping[str, Any]) -> None:
        self._note("hangup", given)
        raise _LineLeft("hangup")

    def _do_ai(self, given: Mapping[str, Any]) -> None:
        self.ai = given
        raise _LineLeft("ai")

    def _do_send_sms(self, given: Mapping[str, Any]) -> None:
        self._finish("send_sms", given, self._far_ends.text_result)

    def _do_pay(self, given: Mapping[str, Any]) -> None:
        self._finish("pay", given, self._far_ends.pay_result)

    def _do_record(self, given: Mapping[str, Any]) -> None:
        has_message = self._far_ends.caller_leaves_message
        if has_message:
            self._variables["record_url"] = RECORDING_URL
        self._finish("record", given, "success" if has_message else "failed")

    def _do_prompt(self, given: Mapping[str, Any]) -> None:
        ends = self._far_ends
        keys = ends.caller_presses if self._party == CALLER else ends.phone(self._party).presses
        self._variables["prompt_value"] = keys[: int(given.get("max_digits", 1))]
        self._finish("prompt", given, "match_digits" if keys else "no_input")

    def _do_connect(self, given: Mapping[str, Any]) -> None:
        result = next(filter(None, map(self._ring, _groups(given))), "failed")
        self._variables |= {"connect_result": result, "return_value": result}
        self._variables.pop("connect_failed_reason", None)
        if result == "failed":
            self._variables["connect_failed_reason"] = "no_answer"
        if isinstance(after := given.get("result"), Mapping):
            self._do_switch(after)
        elif after:
            self._do_cond(after)
        if result == "connected" and (dest := given.get("transfer_after_bridge")):
            self._do_transfer({"dest": self._filled(dest)})

    def _ring(self, phones: Sequence[Mapping[str, Any]]) -> str | None:
        """Ring phones together. Return the result of the `connect`, if they settle it."""
        settled = None
        for given in phones:
            phone = self._filled({key: given[key] for key in given if key != "confirm"})
            if settled:
                result = "cancelled"
            elif not self._far_ends.phone(phone["to"]).answers:
                result = "no_answer"
            elif self._accepts(phone["to"], given.get("confirm")):
                result = settled = "connected"
                self.was_connected = True
            else:
                result, then = "declined", self._far_ends.after_declining
                settled = None if then == "next" else then
            self._note("connect", phone, result)
        return settled

    def _accepts(self, address: str, confirm: object) -> bool:
        """Run `confirm` on the answering phone's own line, whose variables are its own."""
        if not isinstance(confirm, list):
            return True
        leg = ScriptRun(self._far_ends, self._known, {}, self._platform_events, address)
        return leg.run({"sections": {"main": confirm}}) != "hangup"


def _groups(connect: Mapping[str, Any]) -> Iterator[list[dict[str, Any]]]:
    """Give the phones that ring together, group by group, each with the shared parameters."""
    apart = ("serial", "parallel", "serial_parallel", "result")
    shared = {key: value for key, value in connect.items() if key not in apart}
    groups = connect.get("serial_parallel") or [[phone] for phone in connect.get("serial", ())]
    for group in groups or [connect.get("parallel") or [{}]]:
        yield [shared | phone for phone in group]
