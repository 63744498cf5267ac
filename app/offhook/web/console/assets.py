"""This module serves the style sheets, the scripts and the icon, which need no login."""

import hashlib
from typing import Annotated

from fastapi import APIRouter, Header, HTTPException, Response

from offhook.web.console.guard import OpenRoute
from offhook.web.console.pages import FOLDER

router = APIRouter(route_class=OpenRoute)

_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_FILES = {
    file.name: (file.read_bytes(), _TYPES[file.suffix])
    for file in (FOLDER / "static").iterdir()
    if file.suffix in _TYPES
}


@router.get("/static/{name}")
async def asset(name: str, if_none_match: Annotated[str, Header()] = "") -> Response:
    if name not in _FILES:
        raise HTTPException(404, "The console has no such file.")
    content, media_type = _FILES[name]
    tag = f'"{hashlib.sha256(content).hexdigest()[:16]}"'
    headers = {"etag": tag, "cache-control": "private, max-age=300"}
    if tag in if_none_match:
        return Response(status_code=304, headers=headers)
    return Response(content, media_type=media_type, headers=headers)
