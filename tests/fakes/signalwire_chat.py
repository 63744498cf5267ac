"""This fakes SignalWire's chat API, which fetches an agent's document and calls its webhooks.

Its model is a script. It calls the tool in a message such as `book {"slot": "9"}`, follows the
doctor's instructions, and repeats anything else. `Behaviour` has a switch for each thing that the
documentation leaves open, or that the real service might do differently.
"""

import hmac
import json
import re
import uuid
from dataclasses import dataclass, field

import httpx
from aiohttp import web

from tests.fakes.signalwire_rest import FakeSignalWireRest, invalid

SUMMARY = '```json\n{"topic": "a test"}\n```'

_REQUIRED = {
    "create_conversation": ("id", "config_url"),
    "chat": ("id", "message"),
    "end_conversation": ("id",),
    "chat_log": ("id",),
}


@dataclass
class Behaviour:
    fetch_method: str = "POST"
    fetch_names: str | None = "conversation"
    """The fetch names the "conversation", some "other" call, or None."""
    logins: str = "at once"
    """A login in a URL is sent "at once", "when challenged" or "never"."""
    mangles_call_logins: bool = False
    signs: tuple = ()
    """These are signed, from "fetch", "tool" and "report"."""
    signing_key: str = ""
    under_other_id: tuple = ("report",)
    """These come under the service's own call id, from "tool" and "report"."""
    names_conversation: bool = True
    echoes_global_data: bool = True
    calls_tools: bool = True
    function_key: str = "function"
    reports: bool = True
    is_verified: bool = True
    errors: dict = field(default_factory=dict)
    """A method that is named here fails once, with this JSON-RPC code, or with HTTP's 502."""


class RpcError(Exception):
    pass


@dataclass
class ChatSession:
    id: str
    ai: dict
    global_data: dict
    runtime_id: str = field(default_factory=lambda: str(uuid.uuid4()))
    log: list = field(default_factory=list)


class FakeSignalWireChat(FakeSignalWireRest):
    def __init__(self):
        super().__init__()
        self.scopes.add("chat")
        self.behaviour = Behaviour()
        self.sessions = {}
        self.config_urls = []

    @property
    def methods(self):
        return [seen.json["method"] for seen in self.requests if seen.path == "/api/ai/chat"]

    async def answer(self, request, seen):
        if (seen.method, seen.path) != ("POST", "/api/ai/chat"):
            return await super().answer(request, seen)
        if not (self.knows(seen) and "chat" in self.scopes):
            return web.Response(status=401, text="Unauthorized")
        if not self.behaviour.is_verified:
            return web.json_response({"message": "Please verify your account."}, status=401)
        try:
            call = seen.json
        except ValueError:
            reply = invalid(None, "JSON you submitted is not valid", "not_a_valid_json")
            reply.set_status(400)
            return reply
        envelope = {"jsonrpc": "2.0", "id": call.get("id")}
        try:
            return web.json_response(envelope | {"result": await self._run(call)})
        except RpcError as error:
            code, message = error.args
            if code == 502:
                return web.json_response({"error": "The service timed out."}, status=502)
            return web.json_response(envelope | {"error": {"code": code, "message": message}})

    async def _run(self, call):
        method, params = call.get("method"), call.get("params", {})
        if call.get("jsonrpc") != "2.0" or not isinstance(call.get("id"), str):
            raise RpcError(-32600, "Invalid request")
        if method not in _REQUIRED:
            raise RpcError(-32601, "Method not found")
        if not all(params.get(name) for name in _REQUIRED[method]):
            raise RpcError(-32602, "Invalid params")
        if code := self.behaviour.errors.pop(method, None):
            raise RpcError(code, "The method failed")
        id = re.sub(r"[^A-Za-z0-9_.:-]", "", params["id"])
        if method == "create_conversation":
            return await self._create(id, params["config_url"])
        if method == "end_conversation":
            return await self._end(id)
        if id not in self.sessions:
            raise RpcError(-32001, "Conversation not found")
        if method == "chat_log":
            return {"chat_log": self.sessions[id].log}
        return {"response": await self._turn(self.sessions[id], params["message"])}

    async def _create(self, id, url):
        if id in self.sessions:
            return {"status": "exists", "id": id}
        self.config_urls.append(url)
        named = {"conversation": id, "other": str(uuid.uuid4())}.get(self.behaviour.fetch_names)
        body = {"call": {"call_id": named}, "vars": {}} if named else {}
        method = self.behaviour.fetch_method
        reply = await self._send("fetch", url, body if method == "POST" else None, method)
        if not reply.is_success:
            raise RpcError(-32002, f"Failed to fetch config from {url}")
        ai = next(verb["ai"] for verb in reply.json()["sections"]["main"] if "ai" in verb)
        self.sessions[id] = ChatSession(id, ai, dict(ai.get("global_data", {})))
        greeting = ai["params"].get("static_greeting")
        return {"status": "created", "id": id, "initial_message": greeting}

    async def _turn(self, session, message):
        answer = f"You said: {message}"
        if self.behaviour.calls_tools:
            if asked := re.fullmatch(r"(\w+) (\{.*\})", message):
                answer = await self._use(session, asked[1], json.loads(asked[2]))
            elif asked := re.search(r"Call (\w+) now", message):
                answer = await self._use(session, asked[1], {})
                if code := re.search(r'code "(\w+)"', answer):
                    answer = await self._use(session, asked[1], {"code": code[1]})
        session.log += [
            {"role": "user", "content": message},
            {"role": "assistant", "content": answer},
        ]
        return answer

    async def _use(self, session, tool, arguments):
        swaig = session.ai["SWAIG"]
        offered = [function["function"] for function in swaig.get("functions", [])]
        for context in session.ai["prompt"].get("contexts", {}).values():
            offered = context["steps"][0].get("functions", offered)
        if tool not in offered:
            return "I cannot do that."
        body = self._identity(session, "tool") | {
            self.behaviour.function_key: tool,
            "argument": {"parsed": [arguments], "raw": json.dumps(arguments)},
            "global_data": session.global_data,
        }
        reply = await self._send("tool", swaig["defaults"]["web_hook_url"], body)
        if not reply.is_success:
            return "Sorry, there is a problem on my side."
        for action in reply.json().get("action", []) if self.behaviour.echoes_global_data else ():
            session.global_data |= action.get("set_global_data", {})
        return reply.json()["response"]

    async def _end(self, id):
        if (session := self.sessions.pop(id, None)) is None:
            return {"status": "not_found", "id": id}
        if self.behaviour.reports:
            report = self._identity(session, "report") | {
                "action": "post_conversation",
                "raw_messages": [*session.log, {"role": "assistant", "content": SUMMARY}],
                "post_prompt_data": {"raw": SUMMARY},
                "global_data": session.global_data,
            }
            await self._send("report", session.ai["post_prompt_url"], report)
        return {"status": "ended", "id": id}

    def _identity(self, session, purpose):
        is_other = purpose in self.behaviour.under_other_id
        named = {"conversation_id": session.id} if self.behaviour.names_conversation else {}
        call_id = session.runtime_id if is_other else session.id
        return named | {"call_id": call_id, "app_name": "ai_chat", "conversation_type": "chat"}

    async def _send(self, purpose, given, body, method="POST"):
        behaviour, given = self.behaviour, httpx.URL(given)
        assert given.host == "127.0.0.1", "this fake talks only to a test's own server"
        url, login = str(given.copy_with(userinfo=b"")), (given.username, given.password)
        if behaviour.mangles_call_logins and purpose != "fetch":
            login = given.username[:7], given.password
        content = b"" if body is None else json.dumps(body).encode()
        headers = {"Content-Type": "application/json"}
        if purpose in behaviour.signs:
            digest = hmac.digest(behaviour.signing_key.encode(), url.encode() + content, "sha1")
            headers["X-SignalWire-Signature"] = digest.hex()
        async with httpx.AsyncClient(trust_env=False, timeout=30) as client:
            request = client.build_request(method, url, content=content, headers=headers)
            reply = await client.send(
                request, auth=login if behaviour.logins == "at once" else None
            )
            if reply.status_code == 401 and behaviour.logins == "when challenged":
                reply = await client.send(request, auth=login)
        return reply
