"""What open sockets depend on, read for all of them in a fixed number of queries.

A mark allows nothing. It only tells a socket when to make its own check again.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple
from uuid import UUID

from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.db.models import Count, Max, QuerySet
from django.utils import timezone

from loomweb.accounts.models import Token
from loomweb.audit import kinds
from loomweb.audit.models import Record
from loomweb.chat.models import Chat, Job, Preference, QueuedMessage, TurnState
from loomweb.trust.access import current_memberships
from loomweb.trust.models import Project

OF_A_CHAT = [f.name for f in Chat._meta.concrete_fields if f.name not in ("draft", "notices")]
OF_A_PROJECT = [field.name for field in Project._meta.concrete_fields]
IN_A_LIST = "id", "title", "state", "asking", "last_seq"
ROUTINE = *kinds.OF_A_TURN, kinds.MCP_STARTED, kinds.MCP_ENDED

Grouped = defaultdict[Any, list[tuple[Any, ...]]]


class Subject(NamedTuple):
    user_id: int
    session_key: str
    chat_id: UUID | None = None  # None for the lists of chats


def audited_since(since: int | None) -> tuple[int, bool]:
    """The audit's last number, and whether it has gained more than what turns write."""
    last = Record.objects.aggregate(last=Max("id"))["last"] or 0
    if since is None or last == since:
        return last, since is None
    return last, Record.objects.filter(id__gt=since).exclude(kind__in=ROUTINE).exists()


def grouped(rows: QuerySet[Any], key: str, *fields: str) -> Grouped:
    groups: Grouped = defaultdict(list)
    for row in rows.values_list(key, *fields).order_by("pk"):
        groups[row[0]].append(row[1:])
    return groups


def marks_of(subjects: Sequence[Subject]) -> list[object]:
    users = {subject.user_id for subject in subjects}
    keys = {subject.session_key for subject in subjects}
    chat_ids = {subject.chat_id for subject in subjects if subject.chat_id}

    live = Session.objects.filter(session_key__in=keys, expire_date__gt=timezone.now())
    sessions = grouped(live, "session_key", "session_data")
    people = grouped(
        User.objects.filter(id__in=users), "id", "password", "is_active", "is_superuser"
    )
    tokens = grouped(Token.objects.filter(user__in=users), "user", "hash")
    seats = grouped(current_memberships().filter(user__in=users), "user", "project", "role")

    joined = {project for rows in seats.values() for project, _ in rows}
    projects = grouped(Project.objects.filter(id__in=joined), "id", *OF_A_PROJECT)
    members = grouped(current_memberships().filter(project__in=joined), "project", "user")
    around = Chat.objects.filter(project__in=joined)
    is_open = around.filter(state__in=[TurnState.RUNNING, TurnState.WAITING])
    busy = grouped(is_open, "project", "id", "state", "asking")
    shared = grouped(around.filter(shared=True), "project", *IN_A_LIST)
    own = Chat.objects.filter(author__in=users).values_list("author")
    newest = {row[0]: row for row in own.annotate(Count("id"), Max("updated"))}

    chats = grouped(Chat.objects.filter(id__in=chat_ids), "id", *OF_A_CHAT)
    queues = grouped(QueuedMessage.objects.filter(chat__in=chat_ids), "chat", "id", "steers")
    jobs = grouped(Job.objects.filter(chat__in=chat_ids, running=True), "chat", "id")
    places = {id: dict(zip(OF_A_CHAT, row, strict=True)) for id, [row] in chats.items()}
    authors = {chat["author"] for chat in places.values()}
    models = grouped(Preference.objects.filter(user__in=authors), "user", "model")

    def of_chat(chat_id: UUID) -> object:
        if (chat := places.get(chat_id)) is None:
            return None
        project = chat["project"]
        company = projects[project], members[project], busy[project]
        return chat, queues[chat_id], jobs[chat_id], models[chat["author"]], company

    def of_lists(user: int) -> object:
        theirs = [(projects[p], members[p], busy[p], shared[p]) for p, _ in seats[user]]
        return newest.get(user), theirs

    return [
        (sessions[key], people[user], tokens[user], seats[user], shown)
        for user, key, chat_id in subjects
        for shown in [of_chat(chat_id) if chat_id else of_lists(user)]
    ]
