"""A turn's states, and every move between them. Nothing else writes these columns of a chat.

    move          from       to         `state`   `asking`
    begin         idle       running    running
    ask           running    asking     waiting   the call's id
    answer        asking     answered   waiting
    take_answer   answered   running    running
    end           any other  idle       idle

`runner` names who alone may write the open turn. A turn that has lost its runner is taken over:
it goes on if it was asking or answered, since no tool runs then, and is ended otherwise.
`stopping` is a person's wish, which the runner carries out by `end`.

A move that takes a chat changes it in memory, so call it while the chat is locked.
"""

from collections.abc import Callable
from enum import Enum
from uuid import UUID

from django.db.models import Q

from loomweb.chat.models import Chat, QueuedMessage, TurnState


class Phase(Enum):
    IDLE = "idle"
    RUNNING = "running"
    ASKING = "asking"
    ANSWERED = "answered"


class WrongMove(Exception):
    """A fault of Loomweb's own."""


def phase_of(chat: Chat) -> Phase:
    if chat.state == TurnState.WAITING:
        return Phase.ASKING if chat.asking else Phase.ANSWERED
    return Phase(chat.state)


def shown_state(state: str, asking: str) -> TurnState:
    """To a person, a turn that has its answer is running."""
    return TurnState.RUNNING if state == TurnState.WAITING and not asking else TurnState(state)


def survives_its_runner(chat: Chat) -> bool:
    return phase_of(chat) in (Phase.ASKING, Phase.ANSWERED)


def require(chat: Chat, *phases: Phase) -> None:
    if phase_of(chat) not in phases:
        raise WrongMove(f"the turn is {phase_of(chat).value}, not {phases[0].value}")


def begin(chat: Chat, runner: str) -> None:
    require(chat, Phase.IDLE)
    chat.state, chat.runner = TurnState.RUNNING, runner


def ask(chat: Chat, call: str) -> None:
    require(chat, Phase.RUNNING)
    chat.state, chat.asking = TurnState.WAITING, call


def answer(chat: Chat) -> None:
    require(chat, Phase.ASKING)
    chat.asking = ""


def take_answer(chat: Chat) -> None:
    require(chat, Phase.ANSWERED)
    chat.state = TurnState.RUNNING


def end(chat: Chat) -> None:
    require(chat, Phase.RUNNING, Phase.ASKING, Phase.ANSWERED)
    chat.state, chat.runner, chat.asking, chat.stopping = TurnState.IDLE, "", "", False


def take_over(chat: Chat, runner: str) -> None:
    require(chat, Phase.RUNNING, Phase.ASKING, Phase.ANSWERED)
    chat.runner = runner


def wish_to_stop(chat: Chat) -> None:
    """A stop may overtake the start of the turn that it is meant for."""
    chat.stopping = phase_of(chat) != Phase.IDLE or chat.queue.exists()


def forget_early_stop(chat: Chat) -> None:
    """For when the message that a stop has overtaken leaves the queue."""
    if phase_of(chat) == Phase.IDLE:
        chat.stopping = False


def leave_if_waiting(chat_id: UUID, runner: str) -> bool:
    """Lets a turn that waits for permission outlive its process."""
    waiting = Chat.objects.filter(id=chat_id, runner=runner, state=TurnState.WAITING)
    return bool(waiting.update(runner=""))


def unattended_chats(is_dead: Callable[[str], bool]) -> list[UUID]:
    """Frees the chats of dead runners, and gives every chat that needs a runner."""
    is_open = Q(state__in=[TurnState.RUNNING, TurnState.WAITING])
    runners = Chat.objects.filter(is_open).exclude(runner="").values_list("runner", flat=True)
    for runner in set(runners):
        if is_dead(runner):
            Chat.objects.filter(is_open, runner=runner).update(runner="")
    has_work = is_open | Q(id__in=QueuedMessage.objects.values("chat"))
    chats = Chat.objects.filter(has_work, runner="", project__removed=False)
    return list(chats.values_list("id", flat=True))
