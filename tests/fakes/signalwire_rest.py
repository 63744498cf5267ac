"""This fakes SignalWire's REST API: numbers, their routes, texts and messages to a live call."""

import re
import uuid
from base64 import b64encode

from aiohttp import web

from tests.fakes.http import FakeHttp

PROJECT = "7f0c2a52-58f4-4c0b-9d55-3b1f6a0e41aa"
TOKEN = "PT-rest-token-0123456789"

_NUMBERS = "/api/relay/rest/phone_numbers"
_WEBHOOKS = "/api/fabric/resources/swml_webhooks"
_REGISTRY = "/api/relay/rest/registry/beta"
_LOGS = {
    "/api/voice/logs": "voice",
    "/api/messaging/logs": "messaging",
    "/api/datasphere/documents": "datasphere",
}
_SCOPES = {"/api/calling/calls": "voice", "/api/messaging/messages": "messaging"} | _LOGS
_LONGEST_TEXT = 1600
_HANDLERS = {"relay_script": "call_relay_script_url", "laml_webhooks": "call_request_url"}


def refused(status, message):
    return web.json_response({"error": message}, status=status)


def invalid(attribute, message, code="invalid_parameter"):
    error = {"type": "validation_error", "code": code, "message": message}
    return web.json_response({"errors": [error | {"attribute": attribute}]}, status=422)


class FakeSignalWireRest(FakeHttp):
    """A text's sender must first be bought with `add`. Every call is live unless in `ended`."""

    def __init__(self, page_size=50):
        super().__init__()
        self.page_size = page_size
        self.numbers = []
        self.texts = []
        self.webhooks = {}
        self.commands = []
        self.campaigns = {}
        self.ended = set()
        self.scopes = {"voice", "messaging", "numbers"}

    @property
    def env(self):
        return {
            "SIGNALWIRE_SPACE": self.url,
            "SIGNALWIRE_PROJECT_ID": PROJECT,
            "SIGNALWIRE_API_TOKEN": TOKEN,
        }

    @property
    def changes(self):
        return [seen for seen in self.requests if seen.method != "GET"]

    def add(self, number, **fields):
        unset = ("name", "call_handler", "calling_handler_resource_id", *_HANDLERS.values())
        entry = {"id": str(uuid.uuid4()), "number": number, "capabilities": ["voice", "sms"]}
        self.numbers.append(entry | dict.fromkeys(unset) | fields)
        return self.numbers[-1]

    def register(self, number, campaign="active", assignment="completed"):
        """Put a number in a new 10DLC campaign of the project's one brand."""
        entry = {"id": str(uuid.uuid4()), "state": assignment, "phone_number": {"number": number}}
        self.campaigns[str(uuid.uuid4())] = campaign, entry

    def knows(self, seen):
        login = b64encode(f"{PROJECT}:{TOKEN}".encode()).decode()
        return seen.headers.get("Authorization") == f"Basic {login}"

    async def answer(self, request, seen):
        if not self.knows(seen):
            return refused(401, "Unauthorized")
        if _SCOPES.get(seen.path, "numbers") not in self.scopes:
            return refused(401, "Unauthorized")
        if (seen.method, seen.path) == ("POST", "/api/calling/calls"):
            return self._command(seen.json)
        if (seen.method, seen.path) == ("POST", "/api/messaging/messages"):
            return self._text(seen.json)
        if (seen.method, seen.path) == ("GET", _NUMBERS):
            return self._list(request.url, seen.query)
        if seen.method == "GET" and seen.path in _LOGS:
            return web.json_response({"links": {}, "data": []})
        if seen.method == "GET" and seen.path.startswith(_REGISTRY):
            return self._registry(seen.path.removeprefix(_REGISTRY))
        if seen.path.startswith("/api/fabric/"):
            return self._fabric(seen)
        entry = next((n for n in self.numbers if seen.path == f"{_NUMBERS}/{n['id']}"), None)
        if entry is None:
            return refused(404, "Not Found")
        return self._update(entry, seen.json) if seen.method == "PUT" else web.json_response(entry)

    def _registry(self, path):
        if "messaging" not in self.scopes:
            return refused(401, "Unauthorized")
        campaigns = self.campaigns.items()
        lists = {
            "/brands": [{"id": "brand", "state": "completed"}] if campaigns else [],
            "/brands/brand/campaigns": [{"id": id, "state": state} for id, (state, _) in campaigns],
            **{f"/campaigns/{id}/numbers": [entry] for id, (_, entry) in campaigns},
        }
        if path not in lists:
            return refused(404, "Not Found")
        return web.json_response({"links": {}, "data": lists[path]})

    def _command(self, command):
        params = command.get("params", {})
        if command.get("command") != "calling.ai_message":
            return invalid("command", "Command is not included in the list")
        if params.get("role") not in ("system", "user", "assistant"):
            return invalid("role", "Role is not included in the list")
        if not isinstance(params.get("global_data", {}), dict):
            return invalid("global_data", "Global data must be an object")
        if not command.get("id") or command["id"] in self.ended:
            return refused(404, "Not Found")
        self.commands.append(command)
        return web.json_response({"id": command["id"], "status": "answered"})

    def _text(self, text):
        if text.get("from") not in [entry["number"] for entry in self.numbers]:
            return invalid("from", "From must be a purchased number", "invalid_from_number")
        if not re.fullmatch(r"\+[1-9]\d{6,14}", text.get("to", "")):
            return invalid("to", "To must be in E.164 format")
        if not 0 < len(text.get("body", "")) <= _LONGEST_TEXT:
            return invalid("body", "Body must have 1 to 1600 characters")
        record = {
            "id": str(uuid.uuid4()),
            **{name: text[name] for name in ("from", "to", "body")},
            "status": "queued",
            "direction": "outbound",
            "kind": "sms",
            "media": [],
            "error_code": None,
            "error_message": None,
            "project_id": PROJECT,
            "status_callback_url": text.get("status_callback"),
        }
        self.texts.append(record)
        return web.json_response(record)

    def _fabric(self, seen):
        if (seen.method, seen.path) == ("POST", _WEBHOOKS):
            if not seen.json.get("primary_request_url", "").startswith("http"):
                return invalid("primary_request_url", "The URL is not valid")
            id = str(uuid.uuid4())
            self.webhooks[id] = {"id": id, "type": "swml_webhook", "swml_webhook": seen.json}
            return web.json_response(self.webhooks[id], status=201)
        for id, webhook in self.webhooks.items():
            if (seen.method, seen.path) == ("GET", f"{_WEBHOOKS}/{id}"):
                return web.json_response(webhook)
            if (seen.method, seen.path) == ("POST", f"/api/fabric/resources/{id}/phone_routes"):
                number = next(n for n in self.numbers if n["id"] == seen.json["phone_route_id"])
                if seen.json["handler"] != webhook["swml_webhook"].get("used_for", "calling"):
                    return invalid("handler", "The resource is not used for this")
                number[f"{seen.json['handler']}_handler_resource_id"] = id
                return web.json_response({"id": number["id"]})
        return refused(404, "Not Found")

    def url_for_texts(self, entry):
        webhook = self.webhooks.get(entry.get("messaging_handler_resource_id"))
        return webhook and webhook["swml_webhook"]["primary_request_url"]

    def _list(self, url, query):
        found = [n for n in self.numbers if query.get("filter_number", "") in n["number"]]
        page, size = int(query.get("page_number", 0)), int(query.get("page_size", self.page_size))
        links = {"self": str(url), "first": str(url.update_query(page_number=0))}
        if len(found) > (page + 1) * size:
            links["next"] = str(url.update_query(page_number=page + 1, page_token=f"PA{page}"))
        return web.json_response({"links": links, "data": found[page * size : (page + 1) * size]})

    def _update(self, entry, change):
        field = _HANDLERS.get(change.get("call_handler"))
        if field is None:
            return invalid("call_handler", "Call handler is not included in the list")
        if not change.get(field, "").startswith(("http://", "https://")):
            return invalid(field, "The URL is not valid")
        entry.update(change, calling_handler_resource_id=str(uuid.uuid4()))
        return web.json_response(entry)
