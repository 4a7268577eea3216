"""How trust speaks to the apps above it, which it may not import."""

from django.db import transaction
from django.dispatch import Signal

# project_id. Sent after commit, whenever what loads, waits or who belongs may have changed.
trust_changed = Signal()

# user, project, chat_id. Sent before a `chat` decision. Its one receiver gives the id, or refuses.
chat_named = Signal()


def announce(project_id: int) -> None:
    # A listener's failure must not make a committed decision look failed.
    transaction.on_commit(lambda: trust_changed.send_robust(None, project_id=project_id))
