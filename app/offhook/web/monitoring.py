"""This module answers monitoring: the two probes, and the metrics."""

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from offhook.store import deliveries
from offhook.store.database import StoreUnavailable
from offhook.telemetry.metrics import exposition
from offhook.web.admin import ONLY_FOR_ADMIN, Running, basic_user

router = APIRouter()

_PROBE_METHODS = ["GET", "HEAD", "OPTIONS", "POST"]
_PRIVATE = {"cache-control": "no-store"}


@router.api_route("/health", methods=_PROBE_METHODS)
async def health(request: Request) -> Response:
    return _status("stopping" if request.scope.get("state", {}).get("draining") else "ok")


@router.api_route("/ready", methods=_PROBE_METHODS)
async def ready(service: Running) -> Response:
    if failing := service.runtime.supervisor.failing:
        return _status("a task is failing", tasks=failing)
    return _status("ok" if await service.store.is_ready() else "database unavailable")


@router.get("/metrics")
async def metrics(request: Request, service: Running) -> Response:
    if not (await basic_user(request)).is_admin:
        raise HTTPException(403, ONLY_FOR_ADMIN)
    try:
        depth = await service.store.database.read(deliveries.depth)
    except StoreUnavailable:
        depth = None
    return Response(exposition(depth), media_type=CONTENT_TYPE_PLAIN_0_0_4)


def _status(status: str, **more: object) -> Response:
    if status == "ok":
        return JSONResponse({"status": status}, 200, _PRIVATE)
    return JSONResponse({"status": status, **more}, 503, _PRIVATE | {"retry-after": "1"})
