"""This module builds the FastAPI application, which answers all that is not a webhook."""

import asyncio
from collections.abc import Mapping
from importlib import import_module

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import Lifespan

from offhook.calls.desk import DeskError
from offhook.store.database import StoreUnavailable
from offhook.telemetry.log import log
from offhook.telemetry.redaction import encodable
from offhook.web import monitoring
from offhook.web.visitors import UNCACHED, headers_for
from offhook.web.webhook_request import Refusal

_LATE_PARTS = {"api": "offhook.web.api.routes", "console": "offhook.web.console.routes"}


def build_application(lifespan: Lifespan[FastAPI]) -> FastAPI:
    app = FastAPI(
        lifespan=lifespan,
        openapi_url=None,  # The API serves its own document, behind the login.
        redirect_slashes=False,
        telemetry={"tracing": False, "metrics": False, "logs": False},  # A feed's path is a secret.
        exception_handlers=dict.fromkeys(
            (
                HTTPException,
                RequestValidationError,
                ClientDisconnect,
                DeskError,
                Refusal,
                StoreUnavailable,
            ),
            _refuse,
        ),
    )
    app.state.late_parts = dict(_LATE_PARTS)
    app.include_router(monitoring.router)
    return app


async def add_routes_for(app: FastAPI, path: str) -> None:
    """Add the API or the console at its first visit, so that neither slows a server's start."""
    part = path[1:].partition("/")[0]
    if name := app.state.late_parts.get(part):
        module = await asyncio.to_thread(import_module, name)  # Calls go on meanwhile.
        if app.state.late_parts.pop(part, None):
            getattr(module, f"add_{part}")(app)


async def _refuse(request: Request, error: Exception) -> Response:
    """Word every refusal as the webhooks do. The console has pages for its own."""
    match error:
        case HTTPException(status_code=404, detail="Not Found"):
            return _error(404, "Nothing is at this address.")
        case HTTPException():
            return _error(error.status_code, error.detail, error.headers)
        case DeskError():
            return _error(error.status, str(error), headers_for(error))
        case Refusal():
            return _error(error.status, str(error))
        case RequestValidationError(body=bytes()):
            return _error(400, "Send the body as JSON, with Content-Type: application/json.")
        case RequestValidationError():
            faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()[:8])
            return _error(400, f"{'; '.join(faults)}.")
        case StoreUnavailable():
            log.error("a request cannot reach the database", cause=str(error))
            return _error(503, "The database is unavailable.", {"retry-after": "1"})
    return _error(400, "The client left before sending the whole body.")


def _error(status: int, message: str, headers: Mapping[str, str] | None = None) -> Response:
    return JSONResponse({"error": encodable(message)}, status, {**UNCACHED, **(headers or {})})
