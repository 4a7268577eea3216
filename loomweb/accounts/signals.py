from django.db import transaction
from django.dispatch import Signal

# user_id. Sent after commit, when an account, or one of its tokens or sessions, has changed.
access_changed = Signal()


def announce(user_id: int) -> None:
    transaction.on_commit(lambda: access_changed.send_robust(None, user_id=user_id))
