"""This module finds the mistakes under `deliver:` while an agent loads."""

import re

from offhook.config.agent import AgentConfig
from offhook.config.deliver import Destination, Sms
from offhook.config.source import Location, Source
from offhook.protocol.model import did_you_mean
from offhook.skill.events import CALL_COMPLETED
from offhook.skill.signalwire_account import SignalWireAccount
from offhook.store.record_types import Record

EVENT_FIELDS = ("type", "id", "call_id", "person")

_BUILT_IN_EVENTS = (
    CALL_COMPLETED,
    *("message.taken", "text.received", "voicemail.left", "order.placed", "order.changed"),
    *("appointment.booked", "appointment.moved", "appointment.cancelled"),
)
_CALL_FIELDS = (*Record.__struct_fields__, "ai_session_id")
_OUTCOME = re.compile(r"\bdata\.outcomes\.(\w+)\b(?!\()")
_NO_MAIL_SERVER = 'email needs a mail server: set SMTP_HOST or "host". Until then, mail waits'
_NO_ACCOUNT = "sms needs SIGNALWIRE_SPACE, SIGNALWIRE_PROJECT_ID and SIGNALWIRE_API_TOKEN"


def check_deliveries(source: Source, config: AgentConfig) -> None:
    for index, destination in enumerate(config.deliver):
        at = ("deliver", index, destination.kind)
        if destination.email and not destination.email.host:
            source.report(at[:2], _NO_MAIL_SERVER, warning=True)
        if destination.sms:
            _check_sms(source, at, destination.sms, config.country)
        if destination.receiver.templates:
            _check_templates(source, at, destination, config)
        for place, event in enumerate(destination.receiver.events):
            # A skill may emit any event, so only a near miss of a known one can be told.
            if event not in _BUILT_IN_EVENTS and (hint := did_you_mean(event, _BUILT_IN_EVENTS)):
                message = f'no built-in skill emits "{event}"{hint}'
                source.report((*at, "events", place), message, warning=True)


def _check_sms(source: Source, at: Location, sms: Sms, region: str) -> None:
    from offhook.skill.fields import for_texts  # Its tables of numbers are slow to load.

    for option, numbers in (("to", sms.to), ("from", filter(None, [sms.from_]))):
        for place, number in enumerate(numbers):
            if not for_texts(number, region, receiving=False):
                message = f'sms.{option}: "{number}" should be a number such as +12025550100'
                source.report((*at, option, place), message)
    if not SignalWireAccount.of(source.origin.env).is_complete:
        source.report(at, _NO_ACCOUNT, warning=True)


def _check_templates(
    source: Source, at: Location, destination: Destination, config: AgentConfig
) -> None:
    from offhook.skill.templates import Compiler  # It imports Jinja.

    receiver, compiler = destination.receiver, Compiler(*at, owner=destination.kind)
    is_about_calls = receiver.events == [CALL_COMPLETED]
    data = _CALL_FIELDS if is_about_calls else None
    compiler.offer_only({"data": data, "event": EVENT_FIELDS, "vars": config.vars, "now": None})
    for option, written in receiver.templates.items():
        compiled = compiler.tree(written, option)
        if option == "when" and compiled.is_fixed:
            compiler.report('should be a template, such as "{{ data.urgent }}"', option)
        for name in _OUTCOME.findall(repr(written)) if is_about_calls else ():
            if name not in config.outcomes:
                hint = did_you_mean(name, config.outcomes)
                compiler.report(f'outcomes has no "{name}"{hint}', option)
    for fault in compiler.faults:
        source.report(fault.path, str(fault))
