"""This module answers monitoring: the two probes, and the metrics."""

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from offhook.store import deliveries
from offhook.store.database import StoreUnavailable
from offhook.telemetry.metrics import exposition
from offhook.web.visitors import ONLY_FOR_ADMIN, UNCACHED, RunningServer, basic_user

router = APIRouter()

_PROBE_METHODS = ["GET", "HEAD", "OPTIONS", "POST"]


@router.api_route("/health", methods=_PROBE_METHODS)
async def health(request: Request) -> Response:
    return _status("stopping" if request.scope.get("state", {}).get("draining") else "ok")


@router.api_route("/ready", methods=_PROBE_METHODS)
async def ready(served: RunningServer) -> Response:
    if failing := served.runtime.supervisor.failing:
        return _status("a task is failing", tasks=failing)
    return _status("ok" if await served.store.is_ready() else "database unavailable")


@router.get("/metrics")
async def metrics(request: Request, served: RunningServer) -> Response:
    if not (await basic_user(request)).is_admin:
        raise HTTPException(403, ONLY_FOR_ADMIN)
    try:
        depth = await served.store.database.read(deliveries.depth)
    except StoreUnavailable:
        depth = None
    return Response(exposition(depth), media_type=CONTENT_TYPE_PLAIN_0_0_4)


def _status(status: str, **more: object) -> Response:
    if status == "ok":
        return JSONResponse({"status": status}, 200, UNCACHED)
    return JSONResponse({"status": status, **more}, 503, UNCACHED | {"retry-after": "1"})
