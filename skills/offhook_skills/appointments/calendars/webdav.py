"""This module speaks WebDAV, and finds a login's calendar on a CalDAV server (RFC 6764)."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from xml.etree.ElementTree import Element, ParseError

import httpx
from defusedxml.ElementTree import fromstring

from offhook_skills.appointments.calendars.client import CalendarClient, same_origin
from offhook_skills.appointments.calendars.interface import CalendarError

DAV = "{DAV:}"
CALDAV = "{urn:ietf:params:xml:ns:caldav}"
NAMESPACES = 'xmlns:d="DAV:" xmlns:c="urn:ietf:params:xml:ns:caldav"'

_PROPERTIES = (
    f"<d:propfind {NAMESPACES}><d:prop><d:resourcetype/><d:displayname/><d:owner/>"
    "<d:current-user-principal/><c:calendar-home-set/><c:calendar-user-address-set/>"
    "<c:supported-calendar-component-set/></d:prop></d:propfind>"
)
# These providers keep each account on one of many hosts.
_PROVIDER_DOMAINS = (".icloud.com", ".icloud.com.cn", ".fastmail.com")
_NOT_DAV = (400, 404, 405, 501)


@dataclass(frozen=True)
class DavResource:
    """This is one entry of a multi-status reply, with the properties that were found."""

    base: str
    href: str
    status: int
    properties: dict[str, Element]

    def text(self, name: str) -> str:
        return (self.properties[name].text or "").strip() if name in self.properties else ""

    def links(self, name: str) -> list[str]:
        found = self.properties[name].iter(f"{DAV}href") if name in self.properties else ()
        return [link.text.strip() for link in found if link.text]

    @property
    def holds_events(self) -> bool:
        kinds = self.properties.get(f"{DAV}resourcetype")
        if kinds is None or kinds.find(f"{CALDAV}calendar") is None:
            return False
        components = self.properties.get(f"{CALDAV}supported-calendar-component-set", ())
        return not len(components) or any(each.get("name") == "VEVENT" for each in components)


@dataclass(frozen=True)
class FoundCalendar:
    """This is a calendar's address, which ends in a slash, with its owner's email addresses."""

    url: str
    emails: list[str]


def may_have_login(given: httpx.URL, to: httpx.URL) -> bool:
    """Say whether the login for the address that the operator gave may go to another."""
    if same_origin(given, to):
        return True
    if to.scheme != "https" or to.port is not None:
        return False
    return (to.host == given.host and given.port is None) or any(
        f".{given.host}".endswith(domain) and to.host.endswith(domain)
        for domain in _PROVIDER_DOMAINS
    )


async def ask(
    client: CalendarClient,
    method: str,
    url: str,
    body: str,
    depth: int,
    allow: tuple[int, ...] = (),
) -> list[DavResource]:
    """Send a PROPFIND or a REPORT. A status in `allow` gives no resources."""
    headers = {"Depth": str(depth), "Content-Type": "application/xml; charset=utf-8"}
    content = f'<?xml version="1.0" encoding="utf-8"?>{body}'.encode()
    reply = await client.send(method, url, headers=headers, content=content, allow=allow)
    if reply.status_code != 207 and allow:
        return []
    try:
        return await asyncio.to_thread(_resources, reply)
    except (ParseError, ValueError, LookupError):
        raise client.unreadable() from None


async def describe(client: CalendarClient, url: str) -> DavResource | None:
    """Return what is at an address, or None if it is nothing that WebDAV knows."""
    found = await ask(client, "PROPFIND", url, _PROPERTIES, 0, _NOT_DAV)
    return next((each for each in found if each.status == 200), None)


async def discover(client: CalendarClient, url: str, name: str | None) -> FoundCalendar:
    """Find the calendar, given its own address or its server's."""
    found = await describe(client, url)
    if not (found and found.holds_events):
        found = _choose(client, await _calendars_of_login(client, url, found), name)
    emails: list[str] = []
    for owner in found.links(f"{DAV}owner")[:1]:
        with suppress(CalendarError):  # Without them, a declined invitation only counts as busy.
            if principal := await describe(client, client.follow(found.base, owner)):
                emails = principal.links(f"{CALDAV}calendar-user-address-set")
    return FoundCalendar(client.follow(found.base, found.href).rstrip("/") + "/", emails)


async def _calendars_of_login(
    client: CalendarClient, url: str, found: DavResource | None
) -> list[DavResource]:
    principal = f"{DAV}current-user-principal"
    folder = url.rstrip("/") + "/"
    failure = client.refusal(404)
    # A longer address that leads nowhere is a calendar that is gone, and no other replaces it.
    if not (found and found.links(principal)) and httpx.URL(folder).path == "/":
        try:
            found = await describe(client, client.follow(folder, ".well-known/caldav"))
        except CalendarError as error:
            failure = error
    if not (found and found.links(principal)):
        with suppress(CalendarError):  # Nextcloud's well-known address is often not set up.
            found = await describe(client, client.follow(folder, "remote.php/dav/"))
    if not (found and found.links(principal)):
        raise failure
    login = await describe(client, client.follow(found.base, found.links(principal)[0]))
    if login is None:
        raise failure
    calendars = []
    for home in login.links(f"{CALDAV}calendar-home-set")[:5]:
        calendars += await ask(client, "PROPFIND", client.follow(login.base, home), _PROPERTIES, 1)
    return [each for each in calendars if each.holds_events]


def _choose(client: CalendarClient, calendars: list[DavResource], name: str | None) -> DavResource:
    names = [each.text(f"{DAV}displayname") or each.href for each in calendars]
    matching = [
        calendar
        for calendar, its_name in zip(calendars, names, strict=True)
        if name is None or its_name.casefold() == name.casefold()
    ]
    if len(matching) == 1:
        return matching[0]
    if not calendars:
        raise client.error("was not found: the login has no calendars")
    if matching and name:
        raise client.error(f'is not clear: several are named "{name}", so rename one')
    choices = ", ".join(f'"{each[:60]}"' for each in sorted(names)[:20])
    raise client.error(f"needs name to be one of {choices}")


def _resources(reply: httpx.Response) -> list[DavResource]:
    root = fromstring(reply.content)
    if root.tag != f"{DAV}multistatus":
        raise ValueError("the reply is not WebDAV")
    return [
        DavResource(
            str(reply.request.url),
            response.findtext(f"{DAV}href", "").strip(),
            _status(response),
            {
                found.tag: found
                for group in response.iterfind(f"{DAV}propstat")
                if _status(group) == 200
                for found in group.iterfind(f"{DAV}prop/*")
            },
        )
        for response in root.iterfind(f"{DAV}response")
    ]


def _status(element: Element) -> int:
    return int(element.findtext(f"{DAV}status", "HTTP/1.1 200").split()[1])
