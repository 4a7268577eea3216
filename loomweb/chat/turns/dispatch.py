"""Gives a chat's turns to this process's runner or, in a cluster, to a worker."""

from contextlib import AbstractAsyncContextManager
from uuid import UUID

from django.conf import settings

from loomweb.chat.turns.runner import in_one_process, runner

if settings.REDIS_URL:  # only a cluster has these packages installed
    from loomweb.chat.delivery.redis_link import linked
    from loomweb.chat.turns import cluster


def start_turns(chat_id: UUID) -> None:
    """Call it once a queued message is committed. If the call is lost, a sweep finds the chat."""
    if settings.REDIS_URL:
        cluster.hand_over(chat_id)
    else:
        runner.start_from_any_thread(chat_id)


def while_serving() -> AbstractAsyncContextManager[None]:
    """What a web process keeps going beside its requests."""
    return linked() if settings.REDIS_URL else in_one_process()
