"""The reads that every turn and every open socket makes."""

from typing import Any
from uuid import UUID

from django.contrib.auth.models import User
from django.db.models import QuerySet

from loomweb.chat.models import Chat, Checkout, Entry, Preference, QueuedMessage, TurnState
from loomweb.server.prepared import prepared
from loomweb.trust.access import project_with_id
from loomweb.trust.models import Membership, Project

Rows = QuerySet[Any, tuple[int, str, str, str]]
Texts = QuerySet[Any, str]


@prepared
def chat_with_id(chat_id: UUID) -> QuerySet[Chat]:
    return Chat.objects.filter(id=chat_id)


@prepared
def locked_chat(chat_id: UUID) -> QuerySet[Chat]:
    return Chat.objects.select_for_update().filter(id=chat_id)


@prepared
def user_with_id(user_id: int) -> QuerySet[User]:
    return User.objects.filter(id=user_id)


@prepared
def checkout_with_id(checkout_id: int) -> QuerySet[Checkout]:
    return Checkout.objects.filter(id=checkout_id)


def whole_chat(chat_id: UUID) -> Chat | None:
    """With its project, author and checkout. None if it is deleted, or its project removed."""
    for chat in chat_with_id(chat_id):
        for project in project_with_id(chat.project_id):
            chat.project, [chat.author] = project, user_with_id(chat.author_id)
            if chat.checkout_id:
                chat.checkout = next(iter(checkout_with_id(chat.checkout_id)), None)
                if chat.checkout is None:
                    return None
            return chat
    return None


@prepared
def queue_of(chat_id: UUID) -> QuerySet[QueuedMessage]:
    return QueuedMessage.objects.filter(chat=chat_id)


@prepared
def entries_with_key(chat_id: UUID, key: str) -> Texts:
    return Entry.objects.exclude(key="").filter(chat=chat_id, key=key).values_list("key", flat=True)


@prepared
def entries_between(chat_id: UUID, after: int, last: int) -> Rows:
    entries = Entry.objects.filter(chat=chat_id, seq__gt=after, seq__lte=last)
    return entries.order_by("seq").values_list("seq", "type", "frame", "carried")


@prepared
def preferred_model(user_id: int, instead_of: str) -> Texts:
    own = Preference.objects.filter(user=user_id, instead_of=instead_of)
    return own.values_list("model", flat=True)


@prepared
def projects_without(user_id: int) -> Texts:
    joined = Membership.objects.filter(user=user_id).values("project")
    others = Project.objects.filter(is_library=False).exclude(id__in=joined)
    return others.values_list("path", flat=True)


@prepared
def others_running(project_id: int, user_id: int) -> Texts:
    """The other people who have a turn open in the project's own directory."""
    busy = Chat.objects.filter(project=project_id, state__in=[TurnState.RUNNING, TurnState.WAITING])
    names = (
        busy.filter(checkout=None)
        .exclude(author=user_id)
        .values_list("author__username", flat=True)
    )
    return names.order_by("author__username").distinct()
