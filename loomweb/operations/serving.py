"""Listening and serving."""

import errno
import signal
import socket
from collections.abc import Callable

import uvicorn
from django.conf import settings

from loomweb.base import addresses
from loomweb.base.errors import BadInput
from loomweb.chat.limits import FRAME_BYTES
from loomweb.operations.interpreter import tune_for_serving


def listen(host: str, port: int) -> socket.socket:
    if not addresses.is_loopback(host) and not (settings.TEAM_SERVER and settings.PROJECT_ROOTS):
        raise BadInput(
            f"listening on {host} lets other machines in: set LOOMWEB_PUBLIC_URL to the address "
            "that people will use, and LOOMWEB_PROJECT_ROOTS to the folders that hold projects"
        )
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OverflowError:
        raise BadInput(f"{port} is not a port: give 0 to 65535") from None
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise BadInput(
                f"port {port} is in use: stop what listens there, or give --port"
            ) from None
        raise BadInput(f"cannot listen on {host} port {port}: {error.strerror}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def serve(listener: socket.socket, when_ready: Callable[[], None]) -> None:
    config = uvicorn.Config(
        "loomweb.asgi:application",
        lifespan="on",
        log_config=None,
        access_log=False,  # a sign-in link is a secret
        server_header=False,
        forwarded_allow_ips=settings.PROXIES,
        ws_max_size=FRAME_BYTES,
        ws_per_message_deflate=False,  # it costs more than it saves on a few words a frame
        timeout_graceful_shutdown=2,
    )
    config.load()
    tune_for_serving()
    # uvicorn sends the signal again once it has shut down in good order.
    signal.signal(signal.SIGTERM, lambda *_: None)
    signal.signal(signal.SIGINT, lambda *_: None)
    when_ready()
    uvicorn.Server(config).run([listener])
