"""Who may see a chat: its author, and the project's people while it is shared."""

from collections.abc import Iterable
from uuid import UUID

from django.contrib.auth.models import User
from django.db import connection
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.expressions import RawSQL

from loomweb.base.errors import NotAllowed, NotFound
from loomweb.base.text import storable
from loomweb.chat import queries
from loomweb.chat.logged import Logged
from loomweb.chat.models import Chat
from loomweb.chat.terms import terms_of
from loomweb.trust.access import current_memberships, membership_of

# The chats with a message that matches, by the index `chat_search`.
SAID = {
    "sqlite": """SELECT chat_id FROM chat_entry
        WHERE id IN (SELECT rowid FROM chat_search WHERE chat_search MATCH %s)""",
    "postgresql": """SELECT chat_id FROM chat_entry
        WHERE terms <> '' AND array_to_tsvector(string_to_array(terms, ' ')) @@ %s::tsquery""",
}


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


def as_seen_by(user: User, chat: Chat, events: Iterable[Logged]) -> Iterable[Logged]:
    return events if chat.author_id == user.pk else map(Logged.for_reader, events)


def chats_of(user_id: int, search: str = "") -> QuerySet[Chat]:
    """The user's own, newest first. Each word must be in the title or in a message."""
    chats = visible_to(user_id).filter(author=user_id)
    for word in storable(search).split()[:10]:
        chats = chats.filter(Q(title__iregex=in_any_case(word[:100])) | has_said(word[:100]))
    return chats


def has_said(word: str) -> Q:
    """One message has a term that starts with each of the word's."""
    terms = terms_of(word)
    # The short ones at a word's end add nothing to the term that holds them, and match very many.
    terms = [term for term in terms if not any(t != term and t.endswith(term) for t in terms)]
    if not terms:
        return Q(id__in=[])
    if connection.vendor == "sqlite":
        query = " AND ".join(f'"{term}"*' for term in terms)
    else:
        query = " & ".join(f"'{term}':*" for term in terms)
    return Q(id__in=RawSQL(SAID[connection.vendor], [query]))


def in_any_case(word: str) -> str:
    """A pattern that SQLite and PostgreSQL read alike. A database may fold only ASCII itself."""

    def either(character: str) -> str:
        if character.isascii():
            return character if character.isalnum() else f"\\{character}"
        return f"({'|'.join(sorted({character, character.lower(), character.upper()}))})"

    return "".join(map(either, word))


def shared_with(user_id: int) -> QuerySet[Chat]:
    return visible_to(user_id).exclude(author=user_id)
