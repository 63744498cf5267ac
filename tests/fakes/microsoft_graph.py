"""This fakes a mailbox's calendar in Microsoft Graph, and the token endpoint before it."""

import asyncio
import base64
import re
import uuid
from datetime import UTC, datetime
from urllib.parse import parse_qsl, unquote, urlencode

from aiohttp import web

from tests.fakes.http import FakeHttp

MAILBOX = "ben@example.com"
LOGIN = {"tenant": "example.com", "client_id": "desk", "client_secret": "planted~graph.secret"}
_PROPERTY = r"String \{[0-9a-f-]{36}\} Name \w+"
_FILTER = re.compile(
    rf"singleValueExtendedProperties/any\((\w+):\s*"
    rf"\1/id eq '({_PROPERTY})' and \1/value eq '(.*)'\)"
)
_DEFAULTS = {
    "subject": "",
    "body": {},
    "start": None,
    "end": None,
    "type": "singleInstance",
    "isAllDay": False,
    "isCancelled": False,
    "showAs": "busy",
    "transactionId": None,
    "responseStatus": {"response": "organizer", "time": "0001-01-01T00:00:00Z"},
}


def failure(status, code, **headers):
    body = {"error": {"code": code, "message": code}}
    return web.json_response(body, status=status, headers=headers)


def graph_time(moment):
    return {"dateTime": f"{moment:%Y-%m-%dT%H:%M:%S}.0000000", "timeZone": "UTC"}


class FakeGraph(FakeHttp):
    """This holds one calendar. Like Graph, it refuses a fifth request at the same time."""

    def __init__(self):
        super().__init__()
        self.events, self.tokens = {}, set()
        self.has_consent = self.has_mailbox = True
        self._running = 0

    def add(self, event):
        made = _DEFAULTS | event | {"id": base64.urlsafe_b64encode(uuid.uuid4().bytes).decode()}
        self.events[made["id"]] = made
        return made

    async def answer(self, request, seen):
        if seen.path == f"/{LOGIN['tenant']}/oauth2/v2.0/token":
            return self._token(dict(parse_qsl(seen.body.decode())))
        if seen.headers.get("Authorization", "").removeprefix("Bearer ") not in self.tokens:
            return failure(401, "InvalidAuthenticationToken")
        if self._running >= 4:
            return failure(429, "ApplicationThrottled", **{"Retry-After": "1"})
        self._running += 1
        try:
            await asyncio.sleep(0.002)
            return self._route(seen)
        finally:
            self._running -= 1

    def _token(self, form):
        wanted = {
            "grant_type": "client_credentials",
            "scope": "https://graph.microsoft.com/.default",
        }
        if form != wanted | {name: LOGIN[name] for name in ("client_id", "client_secret")}:
            return web.json_response({"error": "invalid_client"}, status=401)
        self.tokens.add(token := f"planted-graph-{len(self.requests)}")
        return web.json_response({"access_token": token, "expires_in": 3599})

    def _route(self, seen):
        pattern = r"/v1\.0/users/([^/]+)/calendar/(calendarView|events)(?:/([^/]+))?"
        if not (found := re.fullmatch(pattern, seen.raw_path.partition("?")[0])):
            return failure(400, "BadRequest")
        if not self.has_consent:
            return failure(403, "ErrorAccessDenied")
        if unquote(found[1]) != MAILBOX or not self.has_mailbox:
            return failure(404, "ErrorInvalidUser")
        if found[3]:
            return self._change(seen, self.events.get(unquote(found[3])))
        if seen.method == "POST":
            return self._create(seen.json)
        return self._view(seen) if found[2] == "calendarView" else self._search(seen)

    def _view(self, seen):
        if not {"startDateTime", "endDateTime"} <= seen.query.keys():
            return failure(400, "ErrorInvalidParameter")
        low, high = (datetime.fromisoformat(seen.query[f"{n}DateTime"]) for n in ("start", "end"))
        events = [event for event in self.events.values() if event["type"] != "seriesMaster"]
        return self._page(
            seen, [e for e in events if _at(e, "end") > low and _at(e, "start") < high]
        )

    def _search(self, seen):
        if not (found := _FILTER.fullmatch(seen.query["$filter"])):
            return failure(400, "ErrorInvalidUrlQueryFilter")
        wanted = {"id": found[2], "value": found[3]}
        events = self.events.values()
        return self._page(
            seen, [e for e in events if wanted in e.get("singleValueExtendedProperties", ())]
        )

    def _page(self, seen, events):
        names = {"id", *seen.query.get("$select", ",".join(_DEFAULTS)).split(",")}
        if not names <= {"id", *_DEFAULTS} or int(seen.query.get("$top", 10)) > 1000:
            return failure(400, "RequestBroker--ParseUri")
        at = int(seen.query.get("$skip", 0))
        body = {"value": [{name: event[name] for name in names} for event in events[at : at + 2]]}
        if at + 2 < len(events):
            query = urlencode(seen.query | {"$skip": at + 2})
            body["@odata.nextLink"] = f"https://graph.microsoft.com{seen.path}?{query}"
        return web.json_response(body)

    def _create(self, body):
        if not body.keys() <= {*_DEFAULTS, "singleValueExtendedProperties"}:
            return failure(400, "UnableToDeserializePostBody")
        for event in self.events.values():
            if event["transactionId"] and event["transactionId"] == body.get("transactionId"):
                return failure(400, "ErrorDuplicateTransactionId")
        return web.json_response(self.add(_stored(body)), status=201)

    def _change(self, seen, event):
        if event is None:
            return failure(404, "ErrorItemNotFound")
        if seen.method == "DELETE":
            del self.events[event["id"]]
            return web.Response(status=204)
        changed = event | _stored(seen.json)
        if changed["isAllDay"] and _at(changed, "start").hour:
            return failure(400, "ErrorInvalidRequest")
        event.update(changed)
        return web.json_response(event)


def _at(event, end):
    assert event[end]["timeZone"] == "UTC"
    return datetime.fromisoformat(event[end]["dateTime"]).replace(tzinfo=UTC)


def _stored(body):
    return body | {end: graph_time(_at(body, end)) for end in ("start", "end") if end in body}
