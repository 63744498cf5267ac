"""This skill texts the caller one of the operator's prepared messages."""

import asyncio
from collections.abc import Iterable
from datetime import datetime
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from offhook import (
    Call,
    OneOrMore,
    OptionError,
    Options,
    Parameters,
    Peers,
    PromptSection,
    Skill,
    SkillConfig,
    SwaigFunctionResult,
    Tool,
    ToolError,
    log,
)
from offhook.skill.fields import LONGEST_SMS, Reader, ValueSpec, for_texts, no_repeats
from offhook.skill.templates import (
    Compiler,
    Template,
    TemplateFault,
    TemplateText,
    lines_of,
    scope_of,
)
from offhook_skills._effects import TIMELESS


class MessageOptions(Options):
    """This is a text that the model may send."""

    name: str = Field(min_length=1, description="What the model calls it.")
    body: TemplateText = Field(
        description="A template that can use call, state, global_data and now."
    )
    description: str | None = Field(None, description="When to send it, for the model.")
    media: OneOrMore[str] = Field([], description="URLs of pictures or files to attach.")


def _as_list(messages: Any) -> Any:
    if not isinstance(messages, dict):
        return messages
    return [
        {"name": name, **(message if isinstance(message, dict) else {"body": message})}
        for name, message in messages.items()
    ]


class SendSms(Skill):
    """Texts the caller one of the messages that you have written."""

    tags = ("telephony",)

    class Config(SkillConfig):
        """These are the options of `send_sms`."""

        messages: Annotated[
            list[MessageOptions], no_repeats, Field(min_length=1), BeforeValidator(_as_list)
        ] = Field(description="The texts: a list, or a mapping from each name to its body.")
        from_: str | None = Field(
            None, alias="from", description="The sending number; by default the agent's own."
        )
        max_per_call: int = Field(3, ge=1, description="The most texts that one call may send.")

    config: Config

    async def setup(self) -> None:
        self._faults: list[OptionError] = []
        self._messages: dict[str, tuple[MessageOptions, Template]] = {}
        await asyncio.to_thread(self._compile)

    def _compile(self) -> None:
        for index, message in enumerate(self.config.messages):
            # Only the step that suits the way that the messages were written leads anywhere.
            compiler = Compiler("messages", index, message.name, owner=message.name)
            self._messages[message.name] = message, compiler.text(message.body, "body")
            self._faults += compiler.faults
        sender = self.config.from_
        if sender and not for_texts(sender, self.agent.region, receiving=False):
            self._faults.append(OptionError("from: give a number such as +12025550100", "from"))

    def check(self, peers: Peers) -> Iterable[OptionError]:
        return self._faults

    def tools(self) -> Iterable[Tool]:
        spec = ValueSpec(enum=list(self._messages))
        reader = Reader(spec, self.agent.region, self.agent.now, self.agent.language)
        yield Tool(
            name="send_sms",
            description="Text one of the prepared messages to the caller's own number.",
            parameters=Parameters.typed({"message": reader.annotation("The message's name")}),
            handler=self._send,
            writes=True,
            effect=self._effect,
        )

    def prompt_sections(self) -> Iterable[PromptSection]:
        body = (
            f"With the caller's agreement, use {self.tool_name('send_sms')} to text them one of"
            " these. You cannot send other words, or text another number."
        )
        bullets = [": ".join(filter(None, [m.name, m.description])) for m in self.config.messages]
        return [PromptSection(title="Text messages", body=body, bullets=bullets)]

    async def _send(self, arguments: dict[str, Any], call: Call) -> SwaigFunctionResult:
        text = self._text(arguments, call, self.agent.now())
        to, sender = self._numbers(call)
        if not await self.data.read(lambda data: data.may_text(to, sender)):
            raise ToolError(
                "No text was sent: the caller's number has replied STOP. Offer to read it out."
                " They get texts again once they text START to us."
            )
        await call.state.change(f"_{self.id}_sent", self._count_one_more, default=0)
        return text

    def _effect(self, arguments: dict[str, Any], call: Call) -> object:
        return self._text(arguments, call, TIMELESS).actions

    def _numbers(self, call: Call) -> tuple[str, str]:
        person, own = lines_of(call)
        if not (to := for_texts(person, self.agent.region, receiving=True)):
            raise ToolError(
                "No text was sent: the caller has no number that can be texted."
                " Tell them so, and offer to read it out instead."
            )
        if not (sender := for_texts(self.config.from_ or own, self.agent.region, receiving=False)):
            log.warning('this line has no number to text from; set "from"', skill=self.id)
            raise ToolError("No text was sent: this line has no number to send texts from.")
        return to, sender

    def _text(self, arguments: dict[str, Any], call: Call, now: datetime) -> SwaigFunctionResult:
        to, sender = self._numbers(call)
        message, template = self._messages[arguments["message"]]
        body = self._body(template, call, now)
        queued = SwaigFunctionResult(f"The text is queued for the number ending in {to[-4:]}.")
        return queued.send_sms(to=to, from_=sender, body=body, media=message.media or None)

    def _body(self, template: Template, call: Call, now: datetime) -> str:
        try:
            body = template.text(scope_of(call, {}, now)).strip()
            if not 0 < len(body) <= LONGEST_SMS:
                raise TemplateFault(f"it has {len(body):,} characters, not 1 to {LONGEST_SMS:,}")
        except TemplateFault as fault:
            log.warning("text not sent", skill=self.id, cause=str(fault), call_id=call.id)
            raise ToolError(f"No text was sent, because {fault}.") from None
        return body

    def _count_one_more(self, sent: int) -> int:
        if sent >= self.config.max_per_call:
            raise ToolError(f"No text was sent: a call may send {sent}, and this one has.")
        return sent + 1
