"""This module asks a caller for proof that a row is theirs, and judges their answer."""

from functools import partial

from offhook import Call, SignalWireAccount, Skill, SwaigFunctionResult, ToolError, Transaction, log
from offhook.skill.fields import for_texts, is_left_out, spoken_as_digits
from offhook.skill.templates import lines_of
from offhook_skills.lookup.index import loose
from offhook_skills.lookup.options import Verification
from offhook_skills.lookup.proof import CODE_LIFETIME, Challenge

_LOCKED = "There have been too many wrong tries, so this is locked for an hour. Offer other help."


class Verifier:
    """This words each step of a proof. Its words never depend on whether the row exists."""

    def __init__(self, skill: Skill, options: Verification, key_name: str) -> None:
        self._skill, self._options, self._key_name = skill, options, key_name

    async def check(self, challenge: Challenge, code: str, pin: str | None, call: Call) -> None:
        """Return if the code is right, and otherwise raise `ToolError`."""
        heard = loose(spoken_as_digits(code, self._skill.agent.language))
        call.keep_private(heard)  # The transcript may have digits where the model gave words.
        if pin and is_left_out(pin):  # Anyone could guess a cell that says N/A.
            pin = ""
        check = partial(challenge.check, readings=[code, heard], pin=pin)
        verdict = await self._skill.data.transaction(check)
        if verdict == "locked":
            raise ToolError(_LOCKED)
        if verdict == "wrong":
            proof = self._options.column or "code"
            raise ToolError(f"That {self._key_name} and {proof} do not match. Ask for both again.")

    async def ask(self, challenge: Challenge, phone: str, call: Call) -> SwaigFunctionResult:
        """Have the model ask for the PIN, or else text a code to the row's `phone`."""
        again = f"then call {self._skill.tool_name('look_up')} again with it as code."
        if self._options.column:
            return SwaigFunctionResult(f"Ask the caller for the {self._options.column}, {again}")
        reply = SwaigFunctionResult(
            f"If that {self._key_name} is on file, a code is being texted to its number."
            f" Ask the caller for it, {again}"
        )
        await self._text_code(challenge, phone, call, reply)
        return reply

    async def _text_code(
        self, challenge: Challenge, phone: str, call: Call, reply: SwaigFunctionResult
    ) -> None:
        skill, options = self._skill, self._options
        region, now = skill.agent.region, skill.agent.now()
        if not (sender := for_texts(options.from_ or lines_of(call)[1], region, receiving=False)):
            log.warning('this line has no number to text from; set "from"', skill=skill.id)
            raise ToolError("No code can be texted from this line, so this cannot be looked up.")
        to = for_texts(phone, region, receiving=True) or ""
        if challenge.row and not to:
            log.warning("the row has no number that takes texts", skill=skill.id, call_id=call.id)
        # An action goes through the platform alone, so it also serves without REST credentials.
        # It is lost with its reply, though, and only this mark shows that the reply arrived.
        by_action = not SignalWireAccount.of(skill.agent.env).is_complete
        mark = f"offhook_code_{skill.id}"

        def issue(data: Transaction) -> tuple[str | None, bool]:
            """Return any new code, and whether it can be texted."""
            if challenge.is_locked(data):
                raise ToolError(_LOCKED)
            fresh = challenge.fresh_code_time(data, now.timestamp())
            if fresh and (not by_action or call.global_data.get(mark) == str(fresh)):
                return None, False
            can_text = data.may_text(to, sender)
            code = challenge.issue_code(
                data, now.timestamp(), options.codes_per_hour, is_real=can_text
            )
            if code is None:
                raise ToolError("Too many codes have been asked for. Try again in an hour.")
            if can_text and not by_action:
                until, body = now + CODE_LIFETIME, self._text(code)
                data.send_text(to=to, from_=sender, body=body, expires_at=until, sensitive=True)
            return code, can_text

        code, can_text = await skill.data.transaction(issue)
        if code and by_action:
            reply.set_global_data({mark: str(now.timestamp())})
        if code and can_text:
            call.keep_private(code)
            if by_action:
                reply.send_sms(to=to, from_=sender, body=self._text(code))

    def _text(self, code: str) -> str:
        words = f"your code is {code}. Say it only on a call that you made to us."
        return self._skill.agent.sign(words)
