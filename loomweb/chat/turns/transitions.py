"""The transactions that begin, advance and end a turn.

A turn belongs to the runner whose token is on its chat. Every write checks that, so a runner that
was given up for dead can do no harm.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from uuid import UUID

from django.db import transaction

from loomweb.agent.changes import ChangedPaths
from loomweb.agent.events import (
    Event,
    Notice,
    PermissionAnswer,
    PermissionRequest,
    Reason,
    ToolResult,
    TurnEnd,
    UserMessage,
)
from loomweb.agent.progress import OUTCOME_UNKNOWN, this_turn
from loomweb.audit import kinds
from loomweb.audit.models import Record
from loomweb.base.errors import NotFound
from loomweb.chat import model_choice, queries
from loomweb.chat.eventlog import archive, log
from loomweb.chat.eventlog.cached import CachedLog, cached_log
from loomweb.chat.models import Chat, QueuedMessage
from loomweb.chat.turns import audited, states, steering
from loomweb.chat.turns.attached import with_attachments
from loomweb.chat.turns.messages import events_for, title_from
from loomweb.chat.turns.setup import instructions_for, reach_of
from loomweb.chat.turns.states import Phase, phase_of
from loomweb.instructions.approved import Instructions
from loomweb.instructions.notices import context_line, warnings_for
from loomweb.instructions.reading import digest_of
from loomweb.sandbox.reach import Reach
from loomweb.server import prepared


class TurnLost(Exception):
    """The chat was deleted, or has another runner."""


@dataclass(frozen=True)
class Opening:
    chat: Chat  # as it was before the turn
    runner: str
    message: UserMessage | None  # None for a turn that another runner left open
    instructions: Instructions
    reach: Reach
    model: str
    cached: CachedLog

    @property
    def history(self) -> CachedLog:
        """The released name of `cached`, which a command from another package may read."""
        return self.cached


def begin(chat_id: UUID, runner: str, text: str | None = None) -> Opening | None:
    """Takes an abandoned turn, or else the next message. None if there is nothing to take."""
    while (chat := queries.whole_chat(chat_id)) and not chat.runner:
        queued = QueuedMessage(text=text) if text else next(iter(queries.queue_of(chat_id)), None)
        if phase_of(chat) != Phase.IDLE:
            queued = None
        elif queued is None:
            return None
        # Before the transaction: the gate may need the store's lock, and reads the disk.
        instructions, model = instructions_for(chat), model_choice.name_for(chat)
        earlier = cached_log(chat_id)
        message, notices = None, list[Event]()
        if queued:
            typed, notices = events_for(queued.text, instructions, earlier.events)
            message, missing = with_attachments(typed, chat_id, queued.attachments)
            notices += missing
        with log.lock_chat(chat_id) as locked:
            if (locked.runner, locked.last_seq) != ("", chat.last_seq):
                continue
            if queued and queued.pk and not prepared.delete(queued):
                continue
            if queued and message:
                states.begin(locked, runner)
                if not message.command:
                    locked.title = locked.title or title_from(message)
                    notices = [*instruction_notices(locked, instructions), *notices]
                log.append(locked, [message, *notices], queued.key)
            else:
                states.take_over(locked, runner)
            if uses_the_model(message, chat):
                audited.turn_began(chat, message, instructions, earlier, model)
        chat.stopping = locked.stopping
        return Opening(
            chat, runner, message, instructions, reach_of(chat), model, cached_log(chat_id)
        )
    return None


def uses_the_model(message: UserMessage | None, chat: Chat) -> bool:
    if message is None:
        return states.survives_its_runner(chat)
    return not message.command or message.text.lower().split()[0] == "/compact"


def instruction_notices(chat: Chat, instructions: Instructions) -> list[Event]:
    """On a chat's first turn, and whenever they change."""
    lines, notices = [context_line(instructions), *warnings_for(instructions)], list[Event]()
    if lines != chat.notices:
        notices.append(Notice(text=lines[0], kind="context"))
        notices += [Notice(text=line, kind="warning") for line in lines[1:]]
    loaded = digest_of("".join(item.digest for item in instructions.project).encode())
    if instructions.followed and chat.loaded not in ("", loaded):
        # An item that is held has changed too, and has not loaded.
        news = "people's edits load" if instructions.held else "instructions changed and loaded"
        notices.append(Notice(text=f"{news} unread: this directory is followed"))
    chat.notices, chat.loaded = lines, loaded
    return notices


@contextmanager
def owned(chat_id: UUID, runner: str) -> Iterator[Chat]:
    try:
        with log.lock_chat(chat_id) as chat:
            if chat.runner != runner:
                raise TurnLost
            yield chat
    except NotFound:
        raise TurnLost from None


def append(chat_id: UUID, runner: str, events: Sequence[Event]) -> CachedLog:
    with owned(chat_id, runner) as chat:
        log.append(chat, events)
        if isinstance(request := events[-1], PermissionRequest):
            states.ask(chat, request.call)
    return cached_log(chat_id)


def append_skill_use(
    chat_id: UUID, runner: str, opened: Chat, result: ToolResult, instructions: Instructions
) -> CachedLog:
    turn = this_turn(cached_log(chat_id).events)
    with owned(chat_id, runner) as chat:
        log.append(chat, [result])
        audited.skills_used_by(opened, result, turn, instructions)
    return cached_log(chat_id)


def start_call(opened: Chat, runner: str, request: PermissionRequest, allowed_by: str) -> Record:
    with owned(opened.id, runner):
        return audited.call_started(opened, request, allowed_by)


def end_call(
    chat_id: UUID, runner: str, started: Record, result: ToolResult, changed: ChangedPaths | None
) -> CachedLog:
    try:
        with owned(chat_id, runner) as chat:
            log.append(chat, [result])
            audited.call_ended(started, result, changed)
    except TurnLost:
        audited.call_ended(started, result, changed)
        raise
    return cached_log(chat_id)


def tell_of_instructions(chat_id: UUID, runner: str, instructions: Instructions) -> CachedLog:
    """In the course of a turn, when items can drop out and none can begin to load."""
    with owned(chat_id, runner) as chat:
        if notices := instruction_notices(chat, replace(instructions, followed=False)):
            log.append(chat, notices)
    return cached_log(chat_id)


def log_answer(chat: Chat, request: PermissionRequest, answer: PermissionAnswer) -> None:
    log.append(chat, [answer])
    audited.in_chat(
        kinds.ANSWER,
        chat,
        tool=request.name,
        summary=request.summary,
        command=request.command,
        answer=answer.answer,
        note=answer.note,
    )


def take_steering(chat_id: UUID, runner: str) -> CachedLog:
    with owned(chat_id, runner) as chat:
        steering.log_waiting(chat)
    return cached_log(chat_id)


def take_answer(chat_id: UUID, runner: str) -> CachedLog:
    """From here on a crash ends the turn, since the tool may have begun."""
    with owned(chat_id, runner) as chat:
        states.take_answer(chat)
    return cached_log(chat_id)


def end(opened: Chat, runner: str, last: Sequence[Event], reason: Reason) -> None:
    with owned(opened.id, runner) as chat:
        chat.project, chat.author = opened.project, opened.author
        # The archive is written first, so that whoever hears of the turn's end finds it there.
        transaction.on_commit(lambda: archive.bring_up_to_date(chat), robust=True)
        if reason == "done":  # a steering message that came too late gets a turn of its own
            log.append(chat, [*last, TurnEnd(reason=reason)])
        else:
            if last:
                log.append(chat, last)
            steering.log_waiting(chat)
            log.append(chat, [TurnEnd(reason=reason)])
        states.end(chat)
        if results := [event.text for event in last if isinstance(event, ToolResult)]:
            audited.close_open_call(opened, may_have_run=OUTCOME_UNKNOWN in results)
