"""Renders templates, and makes the links between pages."""

import asyncio
import hashlib
from base64 import b64encode
from functools import partial
from http import HTTPStatus
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from fastapi import HTTPException, Request
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from offhook.loading.host import AgentHost
from offhook.web.address import public_base
from offhook.web.console import wording
from offhook.web.served_runtime import ServedRuntime

FOLDER = Path(__file__).parent

_LOCKED_STYLE = (FOLDER / "static/base.css").read_text(encoding="utf-8")
LOCKED_STYLE_HASH = f"sha256-{b64encode(hashlib.sha256(_LOCKED_STYLE.encode()).digest()).decode()}"

_TITLES = {401: "Log in", 410: "Rehearsal not available", 503: "Database unavailable"}

_templates = Environment(
    loader=FileSystemLoader(FOLDER / "templates"),
    autoescape=True,
    auto_reload=False,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters |= wording.FILTERS


def link(request: Request, path: str = "", **query: object) -> str:
    """A relative link to a page, which is right under whatever prefix a proxy adds."""
    return _link(_root(request), path, **query)


def see(request: Request, path: str, fragment: str = "", **query: object) -> RedirectResponse:
    """The answer to a post, so that reloading the page does not post again."""
    return RedirectResponse(link(request, path, **query) + (fragment and f"#{fragment}"), 303)


def base_of(request: Request) -> str:
    configured = request.app.state.service.settings.public_url
    return public_base(configured, request.scope, dict(request.scope["headers"]))


def host_named(service: ServedRuntime, agent: str) -> AgentHost:
    """The agent with this id, or with no id the first."""
    if host := service.reloader.serving(
        agent or min((a.id for a in service.reloader.agents()), default="")
    ):
        return host
    which = f'The agent "{agent}" is not' if agent else "No agent is"
    raise HTTPException(404, f"{which} running. The overview shows any error in a YAML file.")


async def page(request: Request, template: str, code: int = 200, /, **values: Any) -> HTMLResponse:
    def render() -> str:
        return _templates.get_template(template).render(values, link=partial(_link, root))

    root = _root(request)
    # On a thread, so that a long page does not hold up the calls that this process is serving.
    return HTMLResponse(await asyncio.to_thread(render), code)


async def problem_page(request: Request, code: int, message: str) -> HTMLResponse:
    title = _TITLES.get(code) or HTTPStatus(code).phrase.capitalize()
    return await page(request, "problem.html", code, code=code, title=title, message=message)


async def locked_page(request: Request, code: int, message: str) -> HTMLResponse:
    """For a visitor whose login is wrong, or cannot be checked."""
    values = {"title": _TITLES[code], "message": message, "style": _LOCKED_STYLE}
    return await page(request, "locked.html", code, **values)


def _root(request: Request) -> str:
    scope = request.scope
    typed: bytes = scope.get("raw_path") or b""
    final_slashes = len(typed) - len(typed.rstrip(b"/"))
    depth: int = scope["path"].removeprefix(scope.get("root_path", "")).count("/") - 1
    return "../" * (depth + final_slashes) + "console"


def _link(root: str, path: str = "", /, **query: object) -> str:
    given = urlencode({name: value for name, value in query.items() if value})
    return root + (path and f"/{path}") + (given and f"?{given}")
