"""This module builds the SWML verbs that a reply can run, each wrapped in a `SWML` action."""

from collections.abc import Mapping, Sequence
from typing import Any, Self, Unpack

from offhook.protocol.actions import Actions, without_none
from offhook.protocol.expansion import Verbatim
from offhook.protocol.model import listed
from offhook.protocol.script import Script, document, named_verb
from offhook.protocol.verb_parameters import (
    ConferenceOptions,
    ConnectOptions,
    PayOptions,
    PlayOptions,
    RecordOptions,
    SendSmsOptions,
    SipReferOptions,
    TapOptions,
    as_sent,
)

_PAYMENT_RESULT = Verbatim(
    "The payment's result is: ${pay_result}. Only success means that it went through."
    " Tell the caller."
)


class Verbs(Actions):
    """These methods run a verb on the call. Their `options` go into the verb unchecked."""

    __slots__ = ()

    def swml(self, script: Script, *, transfer: bool = False) -> Self:
        """Run a whole document, or a list of verbs. With `transfer`, the AI does not resume."""
        is_document = isinstance(script, Mapping)
        whole: Any = script if is_document else document([dict(named_verb(v)) for v in script])
        # The platform's guides want `transfer` written first, and only when it is true.
        self.actions.append({**({"transfer": True} if transfer else {}), "SWML": dict(whole)})
        return self.after_speaking() if transfer else self

    def connect(
        self,
        to: str,
        *,
        final: bool = True,
        from_: str | None = None,
        **options: Unpack[ConnectOptions],
    ) -> Self:
        """Put the caller through to a number or SIP address, once the agent has spoken.

        Unless `final`, the caller comes back to the agent afterwards.
        """
        verb = without_none({"to": to, "from": from_, **options})
        return self.after_speaking().swml([{"connect": verb}], transfer=final)

    def transfer(self, dest: str, *, final: bool = True, ai_response: str | None = None) -> Self:
        """Hand the call to another SWML URL. The agent gets `ai_response` if it comes back."""
        before = [] if ai_response is None else [{"set": {"ai_response": ai_response}}]
        return self.after_speaking().swml([*before, {"transfer": {"dest": dest}}], transfer=final)

    def send_sms(
        self,
        *,
        to: str,
        from_: str,
        body: str | None = None,
        media: Sequence[str] | None = None,
        tags: Sequence[str] | None = None,
        **options: Unpack[SendSmsOptions],
    ) -> Self:
        """Send a text with a `body` or `media`. Python needs both numbers, in E.164.

        In YAML it goes to the caller from the dialled number, unless it has `to` or `from`.
        """
        if not (body or media):
            raise ValueError("a text needs a body or media")
        content = {"body": body, "media": media and listed(media), "tags": tags and listed(tags)}
        return self._run("send_sms", to_number=to, from_number=from_, **content, **options)

    def play(self, url: str, **options: Unpack[PlayOptions]) -> Self:
        """Play an audio URL, or speak `say:` followed by text."""
        return self._run("play", url=url, **options)

    def record_call(
        self, *, control_id: str | None = None, **options: Unpack[RecordOptions]
    ) -> Self:
        """Start recording in the background: by default both sides, as a mono WAV file."""
        usual = {"format": "wav", "stereo": False, "direction": "both"}
        return self._run("record_call", control_id=control_id, **{**usual, **options})

    def stop_record_call(self, control_id: str | None = None) -> Self:
        """Stop a recording; by default the latest."""
        return self._run("stop_record_call", control_id=control_id)

    def send_digits(self, digits: str) -> Self:
        """Send DTMF tones."""
        return self._run("send_digits", digits=digits)

    def sip_refer(self, to_uri: str, **options: Unpack[SipReferOptions]) -> Self:
        """Send a SIP call elsewhere with REFER, once the agent has spoken."""
        return self.after_speaking()._run("sip_refer", to_uri=to_uri, **options)

    def join_room(self, name: str) -> Self:
        """Move the caller into a room, once the agent has spoken."""
        return self.after_speaking()._run("join_room", name=name)

    def join_conference(self, name: str, **options: Unpack[ConferenceOptions]) -> Self:
        """Move the caller into a conference, once the agent has spoken."""
        return self.after_speaking()._run("join_conference", name=name, **options)

    def tap(self, uri: str, **options: Unpack[TapOptions]) -> Self:
        """Stream the call's audio to a WebSocket or RTP address: by default both sides."""
        return self._run("tap", uri=uri, **{"direction": "both", **options})

    def stop_tap(self, control_id: str | None = None) -> Self:
        """Stop a tap; by default the latest."""
        return self._run("stop_tap", control_id=control_id)

    def pay(
        self,
        payment_connector_url: str,
        *,
        ai_response: str = _PAYMENT_RESULT,
        **options: Unpack[PayOptions],
    ) -> Self:
        """Take a card payment by keypad. With no `charge_amount`, the card is only saved.

        The model then hears `ai_response`, in which `${pay_result}` says how it ended.
        In Python, wrap your own text in `Verbatim`.
        """
        verb = without_none({"payment_connector_url": payment_connector_url, **options})
        # The platform's guide sets it first, and it is expanded when the payment has ended.
        return self.swml([{"set": {"ai_response": ai_response}}, {"pay": as_sent("pay", verb)}])

    def _run(self, verb: str, /, **parameters: Any) -> Self:
        return self.swml([{verb: as_sent(verb, without_none(parameters))}])
