"""How much a client may send. docs/limits.md states these."""

import time
from collections import defaultdict, deque

from loomweb.base.errors import TooFast, TooLarge

MESSAGE_BYTES = 256 * 1024
FRAME_BYTES = 4 * 1024 * 1024
ATTACHMENTS = 10  # of one message
ATTACHMENT_BYTES = 20 * 1024 * 1024
ATTACHED_BYTES = 500 * 1024 * 1024  # in one chat
LOGGED_CHARACTERS = 2_000_000  # of one text in an event
SHOWN_CHARACTERS = 300_000  # of one text on the page
QUEUED_MESSAGES = 50
SENDS_A_MINUTE = 1200
JOBS_IN_A_CHAT, JOBS_OF_A_PERSON, ENDED_JOBS_KEPT = 5, 10, 10
MODEL_SERVERS = 20
MCP_SERVERS_IN_A_CHAT, MCP_CHATS_OF_A_PERSON = 20, 5

recent_sends: defaultdict[int, deque[float]] = defaultdict(lambda: deque(maxlen=SENDS_A_MINUTE))


def check_message(text: str) -> None:
    if len(text.encode()) > MESSAGE_BYTES:
        raise TooLarge(
            f"A message may hold {MESSAGE_BYTES // 1024} KiB. "
            "Save the text in the project, and ask loom to read the file."
        )


def count_send(user_id: int) -> None:
    sends, now = recent_sends[user_id], time.monotonic()
    if len(sends) == SENDS_A_MINUTE and now - sends[0] < 60:
        raise TooFast(f"You may send {SENDS_A_MINUTE} messages a minute. Wait a moment.")
    sends.append(now)
