"""A chat as the API and the page describe it."""

from datetime import datetime
from typing import Literal
from uuid import UUID

from pydantic import BaseModel

from loomweb.agent.events import Attached
from loomweb.chat import model_choice, queries
from loomweb.chat.models import Chat, Mode, QueuedMessage, TurnState
from loomweb.chat.turns.attached import described
from loomweb.chat.turns.messages import usual_spelling
from loomweb.chat.turns.permission import allows_auto, grants_shown, mode_of
from loomweb.chat.turns.states import shown_state
from loomweb.chat.usage.money import DOLLAR, cost_in_words
from loomweb.instructions.approved import Instructions
from loomweb.instructions.notices import context_line, warnings_for


class ChatLine(BaseModel):
    id: UUID
    title: str
    project: int
    project_name: str
    author: str
    state: TurnState
    updated: datetime


class Queued(BaseModel):
    id: int
    text: str
    attachments: list[Attached] = []  # without their text
    steers: bool = False


class ChatDetail(ChatLine):
    root: str
    branch: str  # of its checkout; empty in place
    model: str
    effort: str
    shared: bool
    read_only: bool
    mode: Mode
    allows_auto: bool
    switched_off: list[str]
    mcp_off: list[str]
    added_dirs: list[str]
    grants: list[str]
    asking: str
    stopping: bool  # a stop has been asked for, and the turn has not ended yet
    queue: list[Queued]
    others_running: list[str]
    last_seq: int
    last_job: int
    running_jobs: int
    cost: float | None  # in US dollars, of the requests whose price is known
    cost_in_words: str


class SkillLine(BaseModel):
    name: str
    description: str
    source: Literal["global", "library", "project"]
    library: str  # its name, if the source is one
    argument_hint: str
    enabled: bool
    user_invocable: bool
    is_command: bool
    typed_as: str  # /NAME or /skill:NAME


class Loaded(BaseModel):
    """What a chat's next turn will load."""

    context: str
    warnings: list[str]
    withheld: int
    library_short: int  # library skills with fewer approvals than the project requires
    error: str  # why nothing of the project can load
    asks: bool  # whether a review is wanted
    skills: list[SkillLine]
    mcp_servers: list[str]


def line_of(chat: Chat) -> ChatLine:
    return ChatLine(
        id=chat.id,
        title=chat.title,
        project=chat.project_id,
        project_name=chat.project.name,
        author=chat.author.username,
        state=shown_state(chat.state, chat.asking),
        updated=chat.updated,
    )


def queued_from(message: QueuedMessage) -> Queued:
    attached = described(message.chat_id, message.attachments)
    bare = [about.model_copy(update={"text": ""}) for about in attached]
    return Queued(id=message.pk, text=message.text, attachments=bare, steers=message.steers)


def detail_of(chat: Chat, is_author: bool = True) -> ChatDetail:
    plain = ("shared", "read_only", "switched_off", "added_dirs", "asking", "last_seq")
    queue = queries.queue_of(chat.id) if is_author else []
    others = [] if chat.checkout else queries.others_running(chat.project_id, chat.author_id)
    return ChatDetail(
        **line_of(chat).model_dump(),
        **{name: getattr(chat, name) for name in plain},
        stopping=chat.stopping,
        grants=grants_shown(chat),
        mcp_off=chat.mcp_off,
        root=str(chat.root),
        branch=chat.checkout.branch if chat.checkout else "",
        mode=mode_of(chat),
        allows_auto=allows_auto(chat.project),
        effort=chat.effort,
        model=model_choice.name_for(chat),
        queue=list(map(queued_from, queue)),
        others_running=others,
        cost=chat.cost / DOLLAR or None,
        cost_in_words=cost_in_words(chat.cost, chat.has_unpriced),
        last_job=chat.last_job,
        running_jobs=chat.last_job and chat.jobs.filter(running=True).count(),
    )


def loaded_from(instructions: Instructions) -> Loaded:
    own_skills = (
        s for s in instructions.all_skills.values() if instructions.source(s) == "project"
    )
    return Loaded(
        context=context_line(instructions),
        warnings=warnings_for(instructions),
        withheld=len(instructions.withheld),
        library_short=len(instructions.library_short - {s.name for s in own_skills}),
        error=instructions.error,
        asks=bool(instructions.withheld) and not instructions.refused,
        mcp_servers=list(instructions.mcp_servers),
        skills=[
            SkillLine(
                name=name,
                description=skill.description,
                source=instructions.source(skill),
                library=skill.library,
                argument_hint=skill.argument_hint,
                enabled=name in instructions.skills,
                user_invocable=skill.user_invocable,
                is_command=skill.source == "commands",
                typed_as=usual_spelling(skill),
            )
            for name, skill in instructions.all_skills.items()
        ],
    )
