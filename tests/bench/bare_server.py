"""uvicorn with an application that does nothing: the most that any server built on it can reach."""

import sys

import uvicorn

from offhook.web.connection import LimitedProtocol
from offhook.web.webhook_request import respond


async def app(scope, receive, send):
    await receive()
    await respond(send, 200, b'{"ok":true}')


options = {"access_log": False, "proxy_headers": False, "server_header": False, "lifespan": "off"}
uvicorn.run(app, port=int(sys.argv[1]), loop="uvloop", http=LimitedProtocol, **options)
