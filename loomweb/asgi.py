import os
import warnings
from importlib import import_module
from typing import Any

from channels.routing import ProtocolTypeRouter, URLRouter
from django.core.asgi import get_asgi_application
from django.urls import path, re_path

from loomweb.chat.limits import ATTACHMENT_BYTES
from loomweb.server.body_limit import Receive, Send, with_body_limit

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "loomweb.settings")
# WhiteNoise reads a file in the ordinary way, and ours are small.
warnings.filterwarnings("ignore", "StreamingHttpResponse must consume synchronous iterators")
http: Any = get_asgi_application()


async def lifespan(scope: Any, receive: Receive, send: Send) -> None:
    # An app's modules can be imported only once Django is set up.
    serving = import_module("loomweb.chat.turns.dispatch").while_serving()
    await receive()
    import_module("loomweb.trust.notifying.courier").courier.start()
    async with serving:
        with import_module("loomweb.trust.library_schedule").running():
            await send({"type": "lifespan.startup.complete"})
            await receive()
    await send({"type": "lifespan.shutdown.complete"})


async def no_such_socket(scope: Any, receive: Receive, send: Send) -> None:
    await receive()
    await send({"type": "websocket.close"})


sockets: Any = [path(*route) for route in import_module("loomweb.chat.web.urls").SOCKETS.items()]
sockets.append(re_path("", no_such_socket))  # type: ignore[arg-type]
application = ProtocolTypeRouter(
    {
        "http": with_body_limit(http, ATTACHMENT_BYTES),
        "websocket": URLRouter(sockets),
        "lifespan": lifespan,
    }
)
