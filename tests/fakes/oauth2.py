"""This fakes an OAuth2 provider (RFC 6749), with `/token` and an API that wants its tokens."""

from base64 import b64decode
from urllib.parse import parse_qsl, unquote_plus

from aiohttp import web

from tests.fakes.http import FakeHttp

CLIENT_ID = "front-desk"
CLIENT_SECRET = "planted secret+/:9f"
REFRESH_TOKEN = "planted-refresh-0"


class FakeOAuth2(FakeHttp):
    """`login` is where it wants the client's login: in the "form" or in a "basic" header."""

    def __init__(self, login="form", rotates=False, lifetime=3600):
        super().__init__()
        self.login = login
        self.rotates = rotates
        self.lifetime = lifetime
        self.refresh_token = REFRESH_TOKEN
        self.grants = []
        self.valid = set()
        self.served = []

    @property
    def options(self):
        login = {"client_id": CLIENT_ID, "client_secret": CLIENT_SECRET}
        return {"token_url": f"{self.url}/token", **login}

    async def answer(self, request, seen):
        scheme, _, credentials = seen.headers.get("Authorization", "").partition(" ")
        if seen.path == "/token":
            return self._grant(dict(parse_qsl(seen.body.decode())), credentials)
        if scheme != "Bearer" or credentials not in self.valid:
            challenge = {"WWW-Authenticate": 'Bearer error="invalid_token"'}
            return web.Response(status=401, headers=challenge)
        self.served.append(seen)
        return web.json_response({"ok": True})

    def _grant(self, form, basic):
        login = [form.get("client_id"), form.get("client_secret")]
        if self.login == "basic":
            login = [unquote_plus(part) for part in b64decode(basic).decode().split(":")]
        if "assertion" not in form and login != [CLIENT_ID, CLIENT_SECRET]:
            return web.json_response({"error": "invalid_client"}, status=401)
        refreshes = form["grant_type"] == "refresh_token"
        if refreshes and form["refresh_token"] != self.refresh_token:
            return web.json_response({"error": "invalid_grant"}, status=400)
        self.grants.append(form)
        self.valid.add(token := f"planted-access-{len(self.grants)}")
        reply = {"access_token": token, "token_type": "Bearer", "expires_in": self.lifetime}
        if refreshes and self.rotates:
            self.refresh_token = reply["refresh_token"] = f"planted-refresh-{len(self.grants)}"
        return web.json_response(reply)
