"""Who may see a chat: its author, and the project's people while it is shared."""

import json
from uuid import UUID

from django.contrib.auth.models import User
from django.db.models import Exists, OuterRef, Q, QuerySet

from loomweb.base.errors import NotAllowed, NotFound
from loomweb.base.text import storable
from loomweb.chat import queries
from loomweb.chat.models import Chat, Entry
from loomweb.trust.access import current_memberships, membership_of


def visible_to(user_id: int) -> QuerySet[Chat]:
    projects = current_memberships().filter(user=user_id).values("project")
    shared = Q(shared=True) & Exists(
        current_memberships().filter(user=OuterRef("author"), project=OuterRef("project"))
    )
    chats = Chat.objects.filter(Q(author=user_id) | shared, project__in=projects)
    return chats.select_related("project", "author").order_by("-updated")


def may_see(user: User, chat: Chat) -> bool:
    people = {user.pk, chat.author_id}
    if len(people) > 1 and not chat.shared:
        return False
    return all(membership_of(person, chat.project_id) for person in people)


def chat_for(user: User, chat_id: UUID | str, write: bool = False) -> Chat:
    try:
        chat = queries.whole_chat(UUID(str(chat_id)))
    except ValueError:
        chat = None
    if chat is None or not may_see(user, chat):
        raise NotFound("There is no such chat, or it is not yours to see.")
    if write and chat.author_id != user.pk:
        raise NotAllowed(f"This chat is shared read-only. Only {chat.author} can change it.")
    return chat


def chats_of(user_id: int, search: str = "") -> QuerySet[Chat]:
    """The user's own, newest first. Each word must be in the title or in a message."""
    chats = visible_to(user_id).filter(author=user_id)
    for word in storable(search).split()[:10]:
        # As JSON spells it, since that is how a message is kept.
        in_frame = json.dumps(word[:100], ensure_ascii=False)[1:-1]
        said = Entry.objects.filter(
            chat=OuterRef("id"),
            type__in=["user_message", "assistant_message"],
            frame__iregex=r'"text": "([^"\\]|\\.)*' + in_any_case(in_frame),
        )
        chats = chats.filter(Q(title__iregex=in_any_case(word[:100])) | Exists(said))
    return chats


def in_any_case(word: str) -> str:
    """A pattern that SQLite and PostgreSQL read alike. A database may fold only ASCII itself."""

    def either(character: str) -> str:
        if character.isascii():
            return character if character.isalnum() else f"\\{character}"
        return f"({'|'.join(sorted({character, character.lower(), character.upper()}))})"

    return "".join(map(either, word))


def shared_with(user_id: int) -> QuerySet[Chat]:
    return visible_to(user_id).exclude(author=user_id)
