"""The FastAPI application behind the webhooks: the console and the metrics."""

from fastapi import APIRouter, Depends, FastAPI, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from offhook.store import deliveries
from offhook.store.database import StoreUnavailable
from offhook.telemetry.metrics import exposition
from offhook.web.admin import Running, require_admin
from offhook.web.console.routes import add_console
from offhook.web.served_runtime import ServedRuntime

_router = APIRouter()


@_router.get("/metrics", dependencies=[Depends(require_admin)])
async def _metrics(service: Running) -> Response:
    try:
        depth = await service.store.database.read(deliveries.depth)
    except StoreUnavailable:
        depth = None
    return Response(exposition(depth), media_type=CONTENT_TYPE_PLAIN_0_0_4)


def pages_of(service: ServedRuntime) -> FastAPI:
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    app.state.service = service
    app.include_router(_router)
    add_console(app)
    return app
