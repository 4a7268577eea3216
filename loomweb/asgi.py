import os
import warnings
from importlib import import_module
from typing import Any

from channels.routing import ProtocolTypeRouter, URLRouter
from django.conf import settings
from django.core.asgi import get_asgi_application
from django.urls import path, re_path

from loomweb.body_limit import Receive, Send, with_body_limit

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "loomweb.settings")
# WhiteNoise reads a file in the ordinary way, and ours are small.
warnings.filterwarnings("ignore", "StreamingHttpResponse must consume synchronous iterators")
http: Any = get_asgi_application()


async def lifespan(scope: Any, receive: Receive, send: Send) -> None:
    if settings.REDIS_URL:
        engine = import_module("loomweb.chat.cluster").web_process()
    else:
        engine = import_module("loomweb.chat.engine").in_one_process()
    await receive()
    async with engine:
        await send({"type": "lifespan.startup.complete"})
        await receive()
    await send({"type": "lifespan.shutdown.complete"})


async def no_such_socket(scope: Any, receive: Receive, send: Send) -> None:
    await receive()
    await send({"type": "websocket.close"})


sockets: Any = [path(*route) for route in import_module("loomweb.chat.urls").SOCKETS.items()]
sockets.append(re_path("", no_such_socket))  # type: ignore[arg-type]
application = ProtocolTypeRouter(
    {"http": with_body_limit(http), "websocket": URLRouter(sockets), "lifespan": lifespan}
)
