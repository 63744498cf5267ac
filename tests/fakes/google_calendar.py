"""This fakes Google Calendar v3 and its token endpoint.

Every request and reply is checked against the discovery document that Google's client library
ships. What breaks it is listed in `violations`.
"""

import json
import re
from datetime import UTC, datetime
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

import jwt
from aiohttp import web
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.fakes.http import FakeHttp

ACCOUNT = "desk@project.iam.gserviceaccount.com"
CALENDAR = "ben@example.com"
TOKEN_URL = "https://oauth2.googleapis.com/token"
_TYPES = {"string": str, "boolean": bool, "integer": int, "array": list, "object": dict}


@cache
def discovery():
    package = Path(find_spec("googleapiclient").origin).parent
    return json.loads((package / "discovery_cache/documents/calendar.v3.json").read_bytes())


@cache
def _key():
    return rsa.generate_private_key(65537, 2048)


def write_key_file(path):
    pem = _key().private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    key = {"type": "service_account", "client_email": ACCOUNT, "private_key": pem.decode()}
    path.write_text(json.dumps(key | {"private_key_id": "k1", "token_uri": TOKEN_URL}))
    return path


def failure(status, reason):
    detail = {"domain": "global", "reason": reason, "message": reason}
    body = {"error": {"code": status, "message": reason, "errors": [detail]}}
    return web.json_response(body, status=status)


class FakeGoogleCalendar(FakeHttp):
    """This holds one calendar, kept in UTC. With a `role` of None, it is not shared."""

    def __init__(self):
        super().__init__()
        self.events, self.tokens, self.violations = {}, {}, []
        self.role = "writer"

    async def answer(self, request, seen):
        if seen.path == "/token":
            return self._token(dict(parse_qsl(seen.body.decode())))
        name, method, names = self._method(seen)
        scopes = self.tokens.get(seen.headers.get("Authorization", "").removeprefix("Bearer "))
        if scopes is None:
            return failure(401, "authError")
        if not set(scopes) & set(method["scopes"]):
            return failure(403, "insufficientPermissions")
        self._check_query(seen.query, method)
        if "request" in method:
            self._check(seen.json, method["request"], "request")
        if unquote(names["calendarId"]) != CALENDAR or self.role is None:
            return failure(404, "notFound")
        if seen.method != "GET" and self.role not in ("writer", "owner"):
            return failure(403, "requiredAccessLevel")
        event = self.events.get(names.get("eventId"))
        if "eventId" in names and (event is None or self.role == "freeBusyReader"):
            return failure(404, "notFound")
        body = getattr(self, f"_{name}")(seen, event)
        if isinstance(body, web.Response):
            return body
        self._check(body, method["response"], "reply")
        if "fields" in seen.query:
            mask = _mask(re.findall(r"\w+|\S", seen.query["fields"]))
            self._check_mask(mask, method["response"])
            body = _masked(body, mask)
        return web.json_response(body)

    def _token(self, form):
        try:
            assert form["grant_type"] == "urn:ietf:params:oauth:grant-type:jwt-bearer"
            claims = jwt.decode(
                form["assertion"],
                _key().public_key(),
                ["RS256"],
                audience=TOKEN_URL,
                issuer=ACCOUNT,
            )
            assert claims["exp"] - claims["iat"] <= 3600
        except (AssertionError, jwt.PyJWTError):
            return web.json_response({"error": "invalid_grant"}, status=400)
        self.tokens[token := f"ya29.planted-{len(self.requests)}"] = claims["scope"].split()
        return web.json_response({"access_token": token, "expires_in": 3599})

    def _list(self, seen, _):
        """Pages are short, and the first is empty, as Google allows."""
        low = datetime.fromisoformat(seen.query.get("timeMin", "1970-01-01T00:00Z"))
        high = datetime.fromisoformat(seen.query.get("timeMax", "2999-01-01T00:00Z"))
        hidden = "recurrence" if seen.query.get("singleEvents") == "true" else "recurringEventId"
        found = [
            event
            for event in self.events.values()
            if hidden not in event and event["status"] != "cancelled"
            if _instant(event["end"]) > low and _instant(event["start"]) < high
        ]
        at = int(seen.query.get("pageToken", -2))
        page = {"kind": "calendar#events", "accessRole": self.role, "timeZone": "UTC"}
        page["items"] = found[at : at + 2] if at >= 0 else []
        return page | ({"nextPageToken": str(at + 2)} if at + 2 < len(found) else {})

    def _get(self, seen, event):
        return event

    def _insert(self, seen, _):
        event = {"status": "confirmed"} | seen.json
        if not re.fullmatch(r"[a-v0-9]{5,1024}", event["id"]):
            return failure(400, "invalid")
        if event["id"] in self.events:
            return failure(409, "duplicate")
        self.events[event["id"]] = event
        return event

    def _patch(self, seen, event):
        changed = _patched(event, seen.json)
        if any({"date", "dateTime"} <= changed[end].keys() for end in ("start", "end")):
            return failure(400, "invalid")
        self.events[event["id"]] = changed
        return changed

    def _delete(self, seen, event):
        if event["status"] == "cancelled":
            return failure(410, "deleted")
        event["status"] = "cancelled"
        return web.Response(status=204)

    def _method(self, seen):
        base = urlsplit(discovery()["baseUrl"])
        if seen.headers["X-Asked-Host"] != base.hostname:
            self.violations.append("the host is wrong")
        for name, method in discovery()["resources"]["events"]["methods"].items():
            pattern = base.path + re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", method["path"])
            found = re.fullmatch(pattern, seen.raw_path.partition("?")[0])
            if found and method["httpMethod"] == seen.method:
                return name, method, found.groupdict()
        self.violations.append(f"no method is {seen.method} {seen.path}")
        raise web.HTTPNotFound

    def _check_query(self, query, method):
        known = discovery()["parameters"] | method["parameters"]
        for name, value in query.items():
            if name not in known or known[name]["location"] != "query":
                self.violations.append(f"unknown parameter {name}")
            elif known[name]["type"] == "string":
                self._check(value, known[name], name)
            elif not re.fullmatch(
                r"true|false" if known[name]["type"] == "boolean" else r"\d+", value
            ):
                self.violations.append(f"{name} has the wrong type")

    def _check(self, value, schema, where):
        schema = _resolved(schema)
        if value is None:
            return
        if not isinstance(value, _TYPES[schema["type"]]):
            self.violations.append(f"{where} should be {schema['type']}")
        elif schema.get("format") == "date-time" and not datetime.fromisoformat(value).tzinfo:
            self.violations.append(f"{where} needs an offset")
        elif isinstance(value, list):
            for item in value:
                self._check(item, schema["items"], where)
        elif isinstance(value, dict):
            for name, item in value.items():
                part = schema.get("properties", {}).get(name, schema.get("additionalProperties"))
                if part:
                    self._check(item, part, f"{where}.{name}")
                else:
                    self.violations.append(f"{where}.{name} is unknown")

    def _check_mask(self, mask, schema):
        schema = _resolved(schema)
        known = _resolved(schema.get("items", schema)).get("properties", {})
        for name, inner in mask.items():
            if name in known:
                self._check_mask(inner, known[name])
            else:
                self.violations.append(f"fields names {name}, which is unknown")


def _resolved(schema):
    return discovery()["schemas"][schema["$ref"]] if "$ref" in schema else schema


def _instant(time):
    if "date" in time:
        return datetime.fromisoformat(time["date"]).replace(tzinfo=UTC)
    return datetime.fromisoformat(time["dateTime"])


def _patched(old, new):
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    merged = old | {name: _patched(old.get(name), value) for name, value in new.items()}
    return {name: value for name, value in merged.items() if value is not None}


def _mask(tokens):
    """Read the `fields` parameter, such as `a,b/c,d(e,f)`, as a tree."""
    tree = node = {}
    while tokens and (token := tokens.pop(0)) != ")":
        if token == "(":
            node.update(_mask(tokens))
        elif token == ",":
            node = tree
        elif token != "/":
            node = node.setdefault(token, {})
    return tree


def _masked(value, mask):
    if mask and isinstance(value, list):
        return [_masked(item, mask) for item in value]
    if mask and isinstance(value, dict):
        return {name: _masked(value[name], mask[name]) for name in mask if name in value}
    return value
