"""Threads that send notifications. Each endpoint has its own, so a dead one delays no other."""

import logging
import threading
import time
from collections.abc import Callable
from functools import partial
from queue import SimpleQueue

from django.db import connection

from loomweb.trust.notifying import outbox
from loomweb.trust.notifying.endpoints import Endpoint, endpoints

GATHERING_SECONDS = 1  # changes come in bursts
SWEEP_SECONDS = 15  # for what another process has changed, and for retries

logger = logging.getLogger(__name__)


class Courier:
    def __init__(self) -> None:
        self.changed: SimpleQueue[int] = SimpleQueue()
        self.has_mail: dict[Endpoint, threading.Event] = {}
        self.next_sweep = 0.0

    def start(self) -> None:
        self.has_mail = {endpoint: threading.Event() for endpoint in endpoints()}
        senders = [partial(self.send, endpoint) for endpoint in self.has_mail]
        for step in [self.collect, *senders] if senders else []:
            threading.Thread(target=repeat, args=[step], name="notify", daemon=True).start()

    def hear(self, project_id: int) -> None:
        if self.has_mail:
            self.changed.put(project_id)

    def collect(self) -> None:
        time.sleep(GATHERING_SECONDS)
        changed = {self.changed.get() for _ in range(self.changed.qsize())}
        if is_sweep := time.monotonic() >= self.next_sweep:
            self.next_sweep = time.monotonic() + SWEEP_SECONDS
        if is_sweep or changed:
            outbox.collect(None if is_sweep else changed)
            for event in self.has_mail.values():
                event.set()

    def send(self, endpoint: Endpoint) -> None:
        self.has_mail[endpoint].wait()
        self.has_mail[endpoint].clear()
        while outbox.deliver_next(endpoint):
            pass


def repeat(step: Callable[[], None]) -> None:
    while True:
        try:
            step()
        except Exception:
            logger.exception("notifications failed")
        finally:
            connection.close()


courier = Courier()
