"""This module notes which call a refused tool call or report claims to belong to."""

import re
from time import monotonic

from offhook.deadlines import Overdue, by
from offhook.dispatch.anomalies import AnomalyKind, AnomalyLog
from offhook.protocol import signature
from offhook.store.database import CallKey
from offhook.web.webhook_request import Refusal, WebhookRequest

_BODY_SECONDS = 0.25
# A stranger's body is searched and never parsed, which is cheap whatever it holds.
_CALL_ID = re.compile(rb'"call_id"\s{0,8}:\s{0,8}"([\w.:-]{1,256})"')
_EARLIER_SUMMARY = b'"fetch_conversation"'


async def note_refusal(log: AnomalyLog, agent: str, request: WebhookRequest, status: int) -> None:
    """Note a 401 or a 403. The refusal waits only a moment for a body that has yet to come."""
    try:
        body = await by(monotonic() + _BODY_SECONDS, request.body(authenticated=False))
    except (Overdue, Refusal):
        return
    if not (named := _CALL_ID.search(body)):
        return
    if status == 403:
        is_signed = signature.is_signed(request.headers)
        kind = AnomalyKind.WRONG_SIGNATURE if is_signed else AnomalyKind.MISSING_SIGNATURE
    elif b"authorization" in request.headers:
        kind = AnomalyKind.WRONG_LOGIN
    elif _EARLIER_SUMMARY in body:
        return  # Nothing would show that this one was sent again after its challenge.
    else:
        kind = AnomalyKind.MISSING_LOGIN
    log.note(kind, CallKey(named[1].decode(), agent))
