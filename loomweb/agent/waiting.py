"""Waits out a busy model server, in sight of the user."""

import asyncio

from loomweb.agent.events import Notice
from loomweb.agent.host import Host
from loomweb.instructions.approved import Instructions
from loomweb.providers.protocol import Retrying


class Outdated(Exception):
    """An approval ended, or a skill was switched off, while a request waited to be tried again."""


async def wait_to_retry(host: Host, retrying: Retrying, sent: Instructions) -> None:
    text = f"{retrying.cause.rstrip('.')}. Trying again in {max(retrying.seconds, 1):.0f} s."
    await host.emit(Notice(text=text, kind="retry"))
    await asyncio.sleep(retrying.seconds)
    if await host.instructions() is not sent:
        raise Outdated
