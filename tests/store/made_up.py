"""These helpers put calls in a store through the functions that the server uses."""

import zlib
from time import time

import msgspec

from offhook.protocol.report import Report, Turn
from offhook.protocol.requests import Parties
from offhook.store.calls import CallUpdate, change_state, note_calls
from offhook.store.database import CallKey
from offhook.store.journal import add_tool_calls
from offhook.store.reports import add_report


def start(sql, id, *, agent="agent", at=None, caller="+12025550199", state=None):
    call = CallKey(id, agent)
    note_calls(sql, [CallUpdate(call, at or time(), Parties(caller, "+18005550100"))])
    change_state(sql, call, lambda _: state)
    return call


def use_tool(sql, call, tool, arguments, response="Done.", at=None):
    note_calls(sql, [CallUpdate(call, time(), Parties())])
    detail = msgspec.json.encode({"arguments": arguments, "response": response}).decode()
    add_tool_calls(sql, [(*call, at or time(), tool, "ok", 1.0, detail)])


def report(sql, call, summary="", *, said="Hello.", session="first", outcomes=None, **more):
    made = Report(session, summary=summary, transcript=[Turn("caller", said)], **more)
    encoded = msgspec.json.encode(made)
    add_report(sql, call, made, encoded.decode(), zlib.compress(encoded), outcomes or {})
