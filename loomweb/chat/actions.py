"""What a person can do to a chat. Each function checks that they may."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from itertools import chain, count, takewhile
from pathlib import Path
from typing import Any
from uuid import UUID

from django.contrib.auth.models import User
from django.db import transaction

from loomweb.agent.events import Answer, Event, PermissionAnswer, PermissionRequest, TurnEnd
from loomweb.agent.progress import closing_results
from loomweb.audit.actions import record
from loomweb.base.errors import BadInput, Conflict, NotAllowed, NotFound, TooFast
from loomweb.base.paths import require_directory, typed_path
from loomweb.base.text import storable
from loomweb.chat import bundles, checkouts, limits, model_choice, queries
from loomweb.chat.access import chat_for
from loomweb.chat.delivery.bus import bus, chat_topic, user_topic
from loomweb.chat.delivery.news import Changed
from loomweb.chat.eventlog import archive, bulk, log
from loomweb.chat.logged import Logged
from loomweb.chat.models import Chat, Checkout, Mode, QueuedMessage, TurnState
from loomweb.chat.turns import attached, dispatch, permission, snapshots, states, transitions
from loomweb.chat.turns.jobs import keeping, records
from loomweb.chat.turns.mcp import runs
from loomweb.chat.turns.messages import command_in
from loomweb.chat.turns.scratch import scratch_of
from loomweb.chat.turns.setup import instructions_for, why_not_added
from loomweb.providers.protocol import EFFORTS
from loomweb.sandbox.removing import remove_scratch
from loomweb.server import prepared
from loomweb.server.database import writing_transaction
from loomweb.trust.access import project_for, refuse_library, role_of
from loomweb.trust.actions import allowances
from loomweb.trust.checkouts import forget_checkout, remember_checkout
from loomweb.trust.discovery import discover
from loomweb.trust.models import Role

TITLE_LENGTH = 200
FORK_MARK = re.compile(r"( \(fork( \d+)?\))+$")
DEFAULT_EFFORT = "default"
LEVELS = ", ".join([DEFAULT_EFFORT, *EFFORTS])


def create_chat(user: User, project_id: int, checkout: bool = False) -> Chat:
    chat = Chat(project=project_for(user, project_id, Role.MEMBER), author=user)
    refuse_library(chat.project, "chat in it")
    discover(chat.project)
    with checkouts.new_checkout(chat) if checkout else nullcontext() as made, saving(chat, made):
        chat.save(force_insert=True)
    return chat


@contextmanager
def saving(chat: Chat, checkout: Checkout | None) -> Iterator[None]:
    """The transaction that saves a new chat. Its checkout is slow to make, so that comes first."""
    with writing_transaction():
        if checkout:
            checkout.save()
            chat.checkout = checkout
            folder = str(Path(checkout.folder, checkout.package))
            remember_checkout(chat.project, chat.author, str(chat.id), folder, checkout.branch)
        yield


def configure(
    user: User,
    chat_id: UUID,
    *,
    title: str | None = None,
    model: str | None = None,
    shared: bool | None = None,
    read_only: bool | None = None,
    switched_off: list[str] | None = None,
    revoke: str | None = None,
    effort: str | None = None,
    remove_dir: str | None = None,
    mode: Mode | None = None,
) -> Chat:
    """Changes what is given, and leaves the rest."""
    project = chat_for(user, chat_id, write=True).project
    if mode == Mode.AUTO and not permission.allows_auto(project):
        raise NotAllowed("An admin has forbidden auto mode here.")
    name = model_choice.check_choice(user, model) if model else model
    with log.lock_chat(chat_id) as chat:
        if title is not None:
            chat.title = " ".join(storable(title).split())
            if not 0 < len(chat.title) <= TITLE_LENGTH:
                raise BadInput(f"A title needs 1 to {TITLE_LENGTH} characters.")
        if name is not None:
            chat.model = name
        if effort is not None:
            chat.effort = effort_from(effort)
        if read_only is not None:
            chat.read_only = read_only
        if mode is not None and mode != chat.mode:
            chat.mode = mode
            record(
                "chat.mode", actor=user.username, project=project.path, chat=str(chat_id), mode=mode
            )
        if switched_off is not None:
            chat.switched_off = sorted({storable(name) for name in switched_off})
        if shared is not None and shared != chat.shared:
            chat.shared = shared
            kind = "chat.shared" if shared else "chat.unshared"
            record(kind, actor=user.username, project=project.path, chat=str(chat_id))
            bus.publish_on_commit(chat_topic(chat_id), Changed("access"))
        if revoke in chat.grants:
            # A wider grant begins with its tool's name, and goes with it.
            chat.grants = [kept for kept in chat.grants if revoke not in (kept, kept.split()[0])]
            about: dict[str, Any] = {"chat": str(chat_id), "tool": revoke}
            record("permission.revoked", actor=user.username, project=project.path, **about)
        if remove_dir in chat.added_dirs:
            chat.added_dirs = [folder for folder in chat.added_dirs if folder != remove_dir]
            about = {"chat": str(chat_id), "folder": remove_dir}
            record("chat.folder_removed", actor=user.username, project=project.path, **about)
    return chat


def effort_from(typed: str) -> str:
    level = typed.strip().lower()
    if level not in ("", DEFAULT_EFFORT, *EFFORTS):
        raise BadInput(f"{typed[:80]!r} is not a reasoning effort: choose one of {LEVELS}.")
    return "" if level == DEFAULT_EFFORT else level


def add_dir(chat: Chat, typed: str) -> Path:
    folder = typed_path(typed, base=chat.root)
    if why := why_not_added(chat, folder):
        raise NotAllowed(f"{folder} cannot be added: {why}.")
    require_directory(folder)
    with log.lock_chat(chat.id) as locked:
        locked.added_dirs = sorted({*locked.added_dirs, str(folder)})
        about = {"chat": str(chat.id), "folder": str(folder)}
        record("chat.folder", actor=chat.author.username, project=chat.project.path, **about)
    return folder


def delete_chat(user: User, chat_id: UUID, discard: bool = False) -> None:
    """A checkout with work that is nowhere else goes only with `discard`."""
    chat = chat_for(user, chat_id, write=True)
    checkout = chat.checkout
    if checkout and not discard and (work := checkouts.work_only_in(checkout)):
        raise Conflict(f"The checkout of {checkout.branch} has work that is nowhere else: {work}.")
    keeping.end_jobs_of(chat_id, records.CHAT_DELETED)
    runs.end_all_of(chat_id, records.CHAT_DELETED)
    with checkouts.unsettled(checkout) if checkout else nullcontext(), writing_transaction():
        bulk.hide(chat_id)
        if checkout:
            checkout.delete()
            forget_checkout(str(chat_id))
        bus.publish_on_commit(chat_topic(chat_id), Changed("access"))
        bus.publish_on_commit(user_topic(user.pk), Changed("activity"))
    archive.remove(chat_id)
    bulk.purge(chat_id)
    remove_scratch(scratch_of(chat_id))
    remove_scratch(attached.store_of(chat_id).folder)
    snapshots.free_unused(chat.project_id)


def send(
    user: User,
    chat_id: UUID,
    text: str,
    key: str = "",
    attachments: Sequence[str] = (),
    steers: bool = False,
) -> None:
    """A command or a skill needs a turn of its own, so it is queued even with `steers`."""
    text = storable(text)
    steers = steers and not command_in(text)
    if not (text.strip() or attachments):
        raise BadInput("The message is empty.")
    limits.check_message(text)
    limits.count_send(user.pk)
    chat_for(user, chat_id, write=True)
    ids = attached.checked(chat_id, text, attachments)
    with log.lock_chat(chat_id) as chat:
        queued = [message.key for message in queries.queue_of(chat_id)]
        if key and (key in queued or queries.entries_with_key(chat_id, key)):
            return
        if len(queued) >= limits.QUEUED_MESSAGES:
            raise TooFast(f"A chat may queue {limits.QUEUED_MESSAGES} messages. Wait for a reply.")
        prepared.insert(
            [QueuedMessage(chat_id=chat_id, text=text, key=key, attachments=ids, steers=steers)]
        )
        if chat.state != TurnState.IDLE:
            bus.publish_on_commit(chat_topic(chat_id), Changed("chat"))
    transaction.on_commit(lambda: dispatch.start_turns(chat_id))


def unqueue(user: User, chat_id: UUID, message_id: int) -> None:
    chat_for(user, chat_id, write=True)
    with log.lock_chat(chat_id) as chat:
        if not chat.queue.filter(id=message_id).delete()[0]:
            raise Conflict("That message is no longer in the queue.")
        states.forget_early_stop(chat)
        bus.publish_on_commit(chat_topic(chat_id), Changed("chat"))


def stop(user: User, chat_id: UUID, unqueue: bool = False) -> list[QueuedMessage]:
    """With `unqueue` nothing runs after it, and it gives the messages that would have."""
    chat_for(user, chat_id, write=True)
    with log.lock_chat(chat_id) as chat:
        if taken := list(chat.queue.all()) if unqueue else []:
            chat.queue.all().delete()
            bus.publish_on_commit(chat_topic(chat_id), Changed("chat"))
        states.wish_to_stop(chat)
    return taken


def stop_job(user: User, chat_id: UUID | str, number: int) -> None:
    chat = chat_for(user, chat_id, write=True)
    if not 0 < number <= chat.last_job:
        raise NotFound(f"This chat has no job {number}.")
    records.wish_to_stop(chat.id, f"{user.username} stopped it", number)


def switch_mcp_server(user: User, chat_id: UUID | str, name: str, on: bool) -> Chat:
    chat = chat_for(user, chat_id, write=True)
    if name not in instructions_for(chat).mcp_servers:
        raise NotFound("This chat has no such MCP server.")
    with log.lock_chat(chat.id) as locked:
        others = set(locked.mcp_off) - {name}
        chat.mcp_off = locked.mcp_off = sorted(others if on else {*others, name})
    return chat


def answer(user: User, chat_id: UUID, call: str, answer: Answer, note: str = "") -> None:
    note = storable(note)
    limits.check_message(note)
    project = chat_for(user, chat_id, write=True).project
    with log.lock_chat(chat_id) as chat:
        asked = log.latest(chat_id, "permission_request")
        request = asked.event() if asked and chat.asking else None
        if not isinstance(request, PermissionRequest) or request.call != call:
            raise Conflict(f"No permission request waits for call {call[:80]!r}.")
        answer = permission.as_it_counts(answer, request)
        needs_an_approver = answer == "project" or (answer != "deny" and request.approver_only)
        if needs_an_approver and role_of(user, project) != Role.APPROVER:
            raise NotAllowed("Only one of the project's approvers may allow this. You can deny it.")
        if answer == "chat":
            chat.grants = sorted({*chat.grants, *permission.grants_for(request)})
        elif answer == "project":
            rules: allowances.TypedRules = [(command, "allow") for command in request.offered_rules]
            allowances.add(user, project.pk, request.new_hosts, rules)
        states.answer(chat)
        transitions.log_answer(chat, request, PermissionAnswer(call=call, answer=answer, note=note))


def fork(
    user: User,
    chat_id: UUID,
    through: int | None = None,
    text: str = "",
    attachments: Sequence[str] = (),
) -> Chat:
    """Copies the log up to `through`. Approvals, grants and auto mode stay with the first chat."""
    source = chat_for(user, chat_id, write=True)
    if through is None:
        through = source.last_seq
    if not 0 <= through <= source.last_seq:
        raise BadInput(f"This chat has no event {through}.")
    copy = Chat(
        project=source.project,
        author=user,
        last_seq=through,
        model=source.model,
        effort=source.effort,
        read_only=source.read_only,
        switched_off=source.switched_off,
        mcp_off=source.mcp_off,
        added_dirs=source.added_dirs,
    )
    making = checkouts.new_checkout(copy, source.checkout) if source.checkout else nullcontext()
    with_files = log.naming_files(chat_id, through)
    paths = bundles.paths_of_log(with_files)
    is_running = source.state == TurnState.RUNNING and through == source.last_seq
    ending = ending_for(log.open_turn(chat_id, through), is_running)
    with making as checkout, bulk.hidden_until_revealed(copy):
        bulk.copy(chat_id, through, copy.id)
        with saving(copy, checkout):
            chat_for(user, chat_id, write=True)  # if it was deleted meanwhile, events are missing
            copy.title = fork_title(source) if source.title and through else ""
            bulk.reveal(copy)
            close_log(copy, ending)
            transaction.on_commit(lambda: snapshots.hand_on(source, copy, with_files))
            attached.hand_on(chat_id, copy.id, paths, attachments)
            if text or attachments:
                send(user, copy.id, text, attachments=attachments)
    return copy


def fork_title(source: Chat) -> str:
    """Numbered, so that the forks of one chat can be told apart."""
    stem = FORK_MARK.sub("", source.title)[: TITLE_LENGTH - len(" (fork 9999)")]
    related = Chat.objects.filter(author=source.author_id, title__startswith=f"{stem} (fork")
    taken = set(related.values_list("title", flat=True))
    titles = chain([f"{stem} (fork)"], (f"{stem} (fork {number})" for number in count(2)))
    return next(title for title in titles if title not in taken)


def import_chat(user: User, project_id: int, title: str, events: list[Logged]) -> Chat:
    project = project_for(user, project_id, Role.MEMBER)
    refuse_library(project, "chat in it")
    chat = Chat(project=project, author=user, title=title[:TITLE_LENGTH])
    save_with_log(chat, events)
    return chat


def save_with_log(chat: Chat, events: list[Logged]) -> None:
    """A turn that the events leave open is closed."""
    chat.last_seq, ending = len(events), ending_for(events)
    with bulk.hidden_until_revealed(chat):
        bulk.insert(chat.id, events)
        with writing_transaction():
            bulk.reveal(chat)
            close_log(chat, ending)


def ending_for(events: list[Logged], is_running: bool = False) -> list[Event]:
    """What closes a turn that the events leave open."""
    last = takewhile(lambda logged: logged.type != "turn_end", reversed(events))
    if not (turn := [logged.event() for logged in last][::-1]):
        return []
    results = closing_results(turn, forked_meanwhile=is_running)
    return [*results, TurnEnd(reason="stopped" if results else "done")]


def close_log(chat: Chat, ending: list[Event]) -> None:
    if ending:
        with log.lock_chat(chat.id) as locked:
            log.append(locked, ending)
    bus.publish_on_commit(user_topic(chat.author_id), Changed("activity"))
