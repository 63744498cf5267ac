"""This module plays SignalWire's part in one call, with its resends, repeats and hang-ups."""

import re
import secrets
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from enum import Enum

import httpx

from offhook.dispatch.replies import APOLOGY, NO_STORE, TOO_SLOW, UNKNOWN
from tests.day.deployment import LINES
from tests.support.phone import Phone, sample

_PATIENCE_SECONDS = 120
_PAUSE_SECONDS = 0.25
_TRY_AGAIN = re.compile(f"{NO_STORE}|{TOO_SLOW}|this tool again with the same arguments")
_TROUBLES = {"none": 70, "lost reply": 10, "overlapping resend": 10, "repeat": 5, "hang-up": 5}


class Heard(Enum):
    """This is what a caller was left believing."""

    DONE = "done"
    REFUSED = "refused"
    NOTHING = "nothing"
    NEEDS_CHECKING = "needs checking"
    APOLOGY = "apology"


class Line:
    """This is one call. Each of its requests goes to either replica, as a balancer sends it."""

    def __init__(self, deployment, starter, number, random):
        self.id = str(uuid.uuid4())
        self.replies = []
        self.troubles = []
        self._replicas, self._random = deployment.replicas, random
        self._began = time.time_ns() // 1000
        self._strays = ThreadPoolExecutor()
        self._phone = self._until_answered(
            lambda replica: Phone(replica.url, self.id, number, LINES[starter])
        )
        self.replies.append(self._phone.document)

    def ask(self, tool, **arguments):
        """Call a tool until it has an answer other than "try again", and return its words."""
        give_up = time.monotonic() + _PATIENCE_SECONDS
        while _TRY_AGAIN.search(words := self._hear(tool, arguments)):
            assert time.monotonic() < give_up, f"{tool} of call {self.id} still says: {words}"
            time.sleep(_PAUSE_SECONDS)
        return words

    def write(self, tool, success, **arguments):
        """Call a tool that writes, perhaps with trouble. Return what was heard, and its words."""
        (trouble,) = self._random.choices(list(_TROUBLES), _TROUBLES.values())
        self.troubles.append(trouble)
        stray = None
        if trouble in ("lost reply", "overlapping resend", "hang-up"):
            stray = self._strays.submit(self._send, tool, arguments)
        if trouble == "hang-up":
            return Heard.NOTHING, ""
        if trouble == "lost reply":
            stray.result()
        words = self.ask(tool, **arguments)
        if stray:
            first = stray.result()["response"]
            if trouble == "overlapping resend" and re.search(success, first):
                # The resend may have run first, and found a time taken that was then freed.
                words = words if re.search(success, words) else self.ask(tool, **arguments)
        if re.search(success, words):
            if trouble == "repeat":
                self.ask(tool, **arguments)
            return Heard.DONE, words
        if UNKNOWN in words:
            return Heard.NEEDS_CHECKING, words
        return Heard.APOLOGY if words == APOLOGY else Heard.REFUSED, words

    def hang_up(self, said):
        """Report the call, now and then twice, with these words in its transcript and summary."""
        number, now = self._phone.caller, time.time_ns() // 1000
        log = [{"role": "user", "content": said}]
        report = {
            **dict.fromkeys(("call_start_date", "call_answer_date", "ai_start_date"), self._began),
            **dict.fromkeys(("call_end_date", "ai_end_date"), now),
            "ai_session_id": self.id,
            "caller_id_number": number,
            "SWMLCall": sample("post_prompt")["SWMLCall"] | {"call_id": self.id, "from": number},
            "call_log": log,
            "raw_call_log": log,
            "swaig_log": [],
            "global_data": self._phone.global_data,
            "post_prompt_data": {"parsed": [], "raw": f"The caller said: {said}"},
        }
        for _ in range(1 + (self._random.random() < 0.1)):
            self._until_answered(
                lambda replica: self._phone.report(via=replica, **report).raise_for_status()
            )
        self._strays.shutdown()

    def _hear(self, tool, arguments):
        reply = self._send(tool, arguments)
        for action in reply.get("action", []):
            self._phone.global_data = self._phone.global_data | action.get("set_global_data", {})
        return reply["response"]

    def _send(self, tool, arguments):
        reply = self._until_answered(
            lambda replica: self._phone.send(tool, arguments, via=replica).raise_for_status()
        ).json()
        self.replies.append(reply)
        return reply

    def _until_answered(self, request):
        give_up = time.monotonic() + _PATIENCE_SECONDS
        # Failures draw on no seeded choices, so they do not change what the caller does next.
        turn = secrets.randbelow(2)
        while True:
            turn += 1
            try:
                return request(self._replicas[turn % 2])
            except httpx.HTTPError as error:
                is_refusal = isinstance(error, httpx.HTTPStatusError) and (
                    error.response.status_code != 503
                )
                if is_refusal or time.monotonic() > give_up:
                    raise
                time.sleep(_PAUSE_SECONDS / 5)
