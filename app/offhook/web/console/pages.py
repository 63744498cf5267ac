"""This module renders the console's templates, and answers posts."""

import asyncio
from functools import partial
from http import HTTPStatus
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from fastapi import HTTPException, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from offhook.calls.desk import LONGEST_NOTE
from offhook.loading.host import AgentHost
from offhook.telemetry.redaction import scrub
from offhook.web.console import call_wording, wording
from offhook.web.console.navigation import frame_of, link
from offhook.web.served_runtime import ServedRuntime

FOLDER = Path(__file__).parent

_CONFIRMATION = "offhook_confirmation"
_LONGEST_CONFIRMATION = 300

_TITLES = {401: "Log in", 503: "Database unavailable"}

_templates = Environment(
    loader=FileSystemLoader(FOLDER / "templates"),
    autoescape=True,
    auto_reload=False,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters |= wording.FILTERS | call_wording.FILTERS | {"scrub": scrub}
_templates.globals["longest_note"] = LONGEST_NOTE


def redirect(request: Request, path: str, fragment: str = "", **query: object) -> RedirectResponse:
    """Answer a post with a redirect, so that reloading the page does not post again."""
    return RedirectResponse(link(request, path, **query) + (fragment and f"#{fragment}"), 303)


def confirm(response: Response, sentence: str, resolved_item: str = "") -> None:
    """Have the next page say what was done, and offer to reopen an item that was resolved.

    The sentence may name a caller, so it travels in a cookie and not in the address.
    """
    shown = wording.cut(wording.with_spaced_numbers(sentence), _LONGEST_CONFIRMATION)
    value = quote(f"{resolved_item} {shown}", safe="")
    response.set_cookie(_CONFIRMATION, value, 30, httponly=True, samesite="strict")


def host_named(served: ServedRuntime, agent: str) -> AgentHost:
    """Return the agent with this id, or with no id the first."""
    if host := served.reloader.serving(
        agent or min((a.id for a in served.reloader.agents()), default="")
    ):
        return host
    which = f'The agent "{agent}" is not' if agent else "No agent is"
    raise HTTPException(404, f"{which} running. The overview shows any error in a YAML file.")


async def page(request: Request, template: str, code: int = 200, /, **values: Any) -> HTMLResponse:
    # A page that is only following must not take the confirmation from the one that is opened.
    is_opened = "x-requested-with" not in request.headers
    cookie = request.cookies.get(_CONFIRMATION, "") if is_opened else ""
    resolved_item, _, confirmation = unquote(cookie).partition(" ")
    frame = await frame_of(request, counts_inbox=code != 503)
    values |= {"link": partial(link, request), "frame": frame}
    values |= {"confirmation": confirmation, "resolved_item": resolved_item}
    # A thread renders it, so that a long page does not hold up this process's calls.
    html = await asyncio.to_thread(lambda: _templates.get_template(template).render(values))
    response = HTMLResponse(html, code)
    if confirmation:
        response.delete_cookie(_CONFIRMATION)
    return response


async def problem_page(request: Request, code: int, message: str) -> HTMLResponse:
    title = _TITLES.get(code) or HTTPStatus(code).phrase.capitalize()
    return await page(request, "problem.html", code, title=title, message=message)
