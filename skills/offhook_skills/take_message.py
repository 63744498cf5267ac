"""This skill takes a message for staff, and tells them while the caller is still on the line."""

from collections.abc import Iterable
from typing import Annotated

from pydantic import Field

from offhook import Call, PromptSection, Skill, SkillConfig, ToolError, Transaction, tool
from offhook.skill.fields import is_left_out, is_placeholder, read_spoken_phone

_DAY = 86_400
_DECLINED = "none"
_OWN_NUMBER = {_DECLINED, "same", "this", "own", "current", "calling", "caller", "withheld"}
_ASK_FOR_A_NUMBER = (
    "The caller's number is withheld, so a message needs a callback number."
    f' Ask for one, and give "{_DECLINED}" if they decline.'
)


class TakeMessage(Skill):
    """Takes a message, keeps it in the inbox, and tells staff at once."""

    tags = ("telephony",)

    class Config(SkillConfig):
        """These are the options of `take_message`."""

        urgent_if: str = Field(
            "it cannot wait", description="What makes a message urgent, for the model."
        )

    config: Config

    def prompt_sections(self) -> Iterable[PromptSection]:
        body = (
            f"If you cannot help, offer to take a message with {self.tool_name('take_message')}."
            f" Get the caller's name first. A message is urgent if {self.config.urgent_if}."
        )
        return [PromptSection(title="Messages", body=body)]

    def briefing(self, call: Call) -> str | None:
        return None if call.person else _ASK_FOR_A_NUMBER

    @tool(writes=True, resumable=True)
    async def take_message(
        self,
        call: Call,
        message: Annotated[str, Field(max_length=4_000)],
        name: Annotated[str, Field(max_length=200)] = "",
        callback: Annotated[str, Field(max_length=200)] = "",
        urgent: bool = False,
    ) -> str:
        """Leave a message for staff.

        Args:
            message: What the caller wants, and who it is for.
            name: The caller's name.
            callback: Only if they give another number than their own.
            urgent: Whether staff should act at once.
        """
        if is_left_out(message):
            raise ToolError("No message was taken. Ask what the message is.")
        number = self._callback(callback.strip(), call)
        name = "" if is_left_out(name) else name.strip()
        facts = {"name": name or None, "message": message.strip(), "callback": number}
        details = facts | {"urgent": urgent}
        title = f"{'Urgent message' if urgent else 'Message'} from {name or number or 'a caller'}"

        key = f"message/{call.idempotency_key}"  # The bare key names the write's own inbox item.

        def keep(data: Transaction) -> None:
            if not data.get(key):  # After a crash, this may run again.
                data.set(key, True, expires=2 * _DAY)
                data.add_to_inbox("message", title, details, key=key, call=call)
                data.emit("message.taken", details | {"caller": call.person}, call=call)

        await self.data.transaction(keep)
        if number is None:
            return "The message is with staff, who have no number to call back."
        return "The message is with staff. Promise no time for a reply."

    def _callback(self, given: str, call: Call) -> str | None:
        """Return the number for staff to ring. It is None only if the caller declined."""
        if given:
            try:
                return read_spoken_phone(given, self.agent.region, self.agent.language)
            except ValueError as fault:
                if not _names_no_number(given):
                    raise ToolError(f"No message was taken yet: callback {fault}.") from None
        if call.person is None and given.lower() != _DECLINED:
            raise ToolError(f"No message was taken yet. {_ASK_FOR_A_NUMBER}")
        return call.person


def _names_no_number(given: str) -> bool:
    """Say whether an argument holds no number.

    A model may write "same number" or "n/a" where it should leave the argument out.
    """
    words = set(given.lower().split())
    has_digits = any(character.isdigit() for character in given)
    return not has_digits and (is_placeholder(given) or bool(words & _OWN_NUMBER))
