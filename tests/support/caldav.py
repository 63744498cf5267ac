"""This runs real CalDAV servers on loopback, and acts on their calendars as staff would."""

import subprocess
import sys
import uuid

import httpx
import pytest

from tests.support.server import free_port
from tests.support.waiting import wait_for

PASSWORD = "planted-dav-password"
USERS = ("ben", "one", "several")


class DavCalendar:
    """This is one calendar. `options` is the value of `calendar:` that reaches it."""

    def __init__(self, http, url, username):
        self.http, self.url = http, url
        self.options = {"caldav": url, "username": username, "password": PASSWORD}
        self._login = (username, PASSWORD)

    def request(self, method, name="", **parts):
        return self.http.request(method, self.url + name, auth=self._login, **parts)

    def put(self, name, text):
        headers = {"Content-Type": "text/calendar"}
        self.request("PUT", f"{name}.ics", content=text, headers=headers).raise_for_status()

    def events(self):
        """Return every VEVENT. Only Radicale serves a whole calendar in this way."""
        import icalendar

        return icalendar.Calendar.from_ical(self.request("GET").content).walk("VEVENT")


class DavServer:
    """Use this with `with`. `kind` is "radicale", which checks passwords, or "xandikos"."""

    def __init__(self, kind, folder):
        self.kind, self._folder, self._port = kind, folder, free_port()
        self.url = f"http://127.0.0.1:{self._port}"

    def __enter__(self):
        self.http = httpx.Client(trust_env=False, timeout=30)
        with (self._folder / "log").open("w") as log:
            command = [sys.executable, "-m", self.kind, *map(str, self._arguments())]
            self._process = subprocess.Popen(command, stdout=log, stderr=log)
        try:
            wait_for(self._answers, 60, self.kind)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()
        self.http.close()

    def new_calendar(self, name="Work", username="ben"):
        home = username if self.kind == "radicale" else "user/calendars"
        calendar = DavCalendar(self.http, f"{self.url}/{home}/{uuid.uuid4().hex}/", username)
        body = (
            '<c:mkcalendar xmlns:d="DAV:" xmlns:c="urn:ietf:params:xml:ns:caldav"><d:set><d:prop>'
            f"<d:displayname>{name}</d:displayname></d:prop></d:set></c:mkcalendar>"
        )
        headers = {"Content-Type": "application/xml"}
        calendar.request("MKCALENDAR", content=body, headers=headers).raise_for_status()
        return calendar

    def _arguments(self):
        data = self._folder / "data"
        if self.kind == "xandikos":
            place = ["-d", data, "--state-dir", self._folder / "state"]
            return ["serve", *place, "--defaults", "-l", "127.0.0.1", "-p", self._port]
        (users := self._folder / "users").write_text("".join(f"{u}:{PASSWORD}\n" for u in USERS))
        return [
            *("--config", "", "--server-hosts", f"127.0.0.1:{self._port}"),
            *("--auth-type", "htpasswd", "--auth-htpasswd-filename", users, "--auth-delay", "0"),
            *("--auth-htpasswd-encryption", "plain", "--storage-filesystem-folder", data),
            *("--logging-level", "warning"),
        ]

    def _answers(self):
        try:
            return self.http.options(self.url).status_code
        except httpx.TransportError:
            return None


@pytest.fixture(scope="module")
def radicale(tmp_path_factory):
    with DavServer("radicale", tmp_path_factory.mktemp("radicale")) as server:
        yield server


@pytest.fixture(scope="module")
def xandikos(tmp_path_factory):
    with DavServer("xandikos", tmp_path_factory.mktemp("xandikos")) as server:
        yield server
