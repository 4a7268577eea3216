"""Messages that join the running turn. Each leaves the queue as it enters the log."""

from loomweb.agent.events import UserMessage
from loomweb.chat import queries
from loomweb.chat.delivery.bus import bus, chat_topic
from loomweb.chat.delivery.news import Changed
from loomweb.chat.eventlog import log
from loomweb.chat.models import Chat
from loomweb.chat.turns.attached import with_attachments
from loomweb.server import prepared


def is_waiting(chat: Chat) -> bool:
    return any(queued.steers for queued in queries.queue_of(chat.id))


def log_waiting(chat: Chat) -> None:
    """Call it inside `lock_chat`, where every call has its result."""
    for queued in queries.queue_of(chat.id):
        if queued.steers and prepared.delete(queued):
            typed = UserMessage(text=queued.text, steers=True)
            message, notices = with_attachments(typed, chat.id, queued.attachments)
            log.append(chat, [message, *notices], queued.key)
            bus.publish_on_commit(chat_topic(chat.id), Changed("chat"))
