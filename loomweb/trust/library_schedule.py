"""Fetches each library when it is due. Every web process runs this, and one gets each fetch."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

from django.db import connection
from django.utils import timezone

from loomweb.base.errors import Refusal
from loomweb.trust.actions.library_sources import fetch
from loomweb.trust.models import Library

LOOK_SECONDS = 60

logger = logging.getLogger(__name__)


def due() -> list[Library]:
    scheduled = Library.objects.filter(project__removed=False, every_hours__gt=0).exclude(source="")
    return [
        library
        for library in scheduled.order_by("attempted")
        if not library.attempted
        or library.attempted + timedelta(hours=library.every_hours) <= timezone.now()
    ]


def claim(library: Library) -> bool:
    """Only one process can move the time that it read."""
    as_read = Library.objects.filter(pk=library.pk, attempted=library.attempted)
    return bool(as_read.update(attempted=timezone.now()))


def fetch_due() -> None:
    for library in filter(claim, due()):
        with suppress(Refusal):  # its page and the audit have the cause
            fetch(library.pk)


def keep_fetching(stopped: threading.Event) -> None:
    while not stopped.wait(LOOK_SECONDS):
        try:
            fetch_due()
        except Exception:
            logger.exception("a library's scheduled update failed")
        finally:
            connection.close()


@contextmanager
def running() -> Iterator[None]:
    """In a thread of its own, so that a slow host holds up no request and no turn."""
    stopped = threading.Event()
    threading.Thread(target=keep_fetching, args=[stopped], name="libraries", daemon=True).start()
    try:
        yield
    finally:
        stopped.set()
