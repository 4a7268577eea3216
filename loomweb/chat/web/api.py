"""Chats over JSON. Messages are sent on the websocket."""

import heapq
from typing import Annotated, Any
from uuid import UUID

from asgiref.sync import async_to_sync
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from ninja import Field, Router, Schema, Status

from loomweb.accounts.credentials import person
from loomweb.agent.files.listing import files_under
from loomweb.base.errors import BadInput, NotFound
from loomweb.base.text import storable, tokens
from loomweb.chat import actions
from loomweb.chat.access import as_seen_by, chat_for, chats_of, shared_with
from loomweb.chat.eventlog import log
from loomweb.chat.model_choice import name_for
from loomweb.chat.model_survey import ModelState, state_of
from loomweb.chat.models import Mode
from loomweb.chat.turns.setup import instructions_for, reach_of
from loomweb.chat.web.exporting import Format, exported
from loomweb.chat.web.overview import (
    ChatDetail,
    ChatLine,
    SkillLine,
    detail_of,
    line_of,
    loaded_from,
)
from loomweb.rendering.markdown import render
from loomweb.sandbox.workspace import ToolError, Workspace

router = Router(tags=["chats"])

LISTED = 100
SUGGESTIONS = 12


class ChatIn(Schema):
    project: int
    checkout: bool = Field(False, description="work in a clone, on a new branch")


class ChangeIn(Schema):
    title: str | None = None
    model: str | None = None
    effort: str | None = Field(None, description=f"how much the model reasons: {actions.LEVELS}")
    shared: bool | None = None
    read_only: bool | None = None
    mode: Mode | None = None
    switched_off: list[Annotated[str, Field(max_length=200)]] | None = Field(
        None, max_length=10_000
    )
    revoke: str | None = Field(None, description="a tool that was allowed for the whole chat")
    remove_dir: str | None = Field(None, description="one of `added_dirs`")


class ForkIn(Schema):
    through: int | None = Field(None, description="the last event to copy; by default, all")
    text: str = Field("", description="a message to send in the copy")
    attachments: list[str] = Field([], description="of that message, from the first chat")


class SkillPreview(Schema):
    name: str
    body: str
    html: str
    tokens: int
    files: list[str]


@router.get("/chats", response=list[ChatLine])
def list_chats(
    request: HttpRequest, search: str = "", shared: bool = False, offset: int = 0
) -> list[ChatLine]:
    """Your own, newest first, or with `shared` those that others share with you; 100 at a time."""
    if not 0 <= offset < 2**31:
        raise BadInput(f"offset is {offset}: give 0, or how many chats you have already")
    user = person(request)
    chats = shared_with(user.pk) if shared else chats_of(user.pk, search)
    return list(map(line_of, chats[offset : offset + LISTED]))


@router.post("/chats", response=ChatDetail)
def create_chat(request: HttpRequest, body: ChatIn) -> ChatDetail:
    return detail_of(actions.create_chat(person(request), body.project, body.checkout))


@router.get("/chats/{chat_id}", response=ChatDetail)
def get_chat(request: HttpRequest, chat_id: str) -> ChatDetail:
    chat = chat_for(person(request), chat_id)
    return detail_of(chat, is_author=chat.author_id == request.user.pk)


def own(request: HttpRequest, chat_id: str) -> UUID:
    return chat_for(person(request), chat_id, write=True).id


@router.patch("/chats/{chat_id}", response=ChatDetail)
def change_chat(request: HttpRequest, chat_id: str, body: ChangeIn) -> ChatDetail:
    return detail_of(actions.configure(person(request), own(request, chat_id), **body.model_dump()))


@router.delete("/chats/{chat_id}", response={204: None})
def delete_chat(request: HttpRequest, chat_id: str, discard: bool = False) -> Status[None]:
    """409 if the chat's checkout has work that is nowhere else, unless `discard` is given."""
    actions.delete_chat(person(request), own(request, chat_id), discard)
    return Status(204, None)


@router.post("/chats/{chat_id}/fork", response=ChatDetail)
def fork_chat(request: HttpRequest, chat_id: str, body: ForkIn) -> ChatDetail:
    return detail_of(actions.fork(person(request), own(request, chat_id), **body.model_dump()))


@router.delete("/chats/{chat_id}/queue/{int:message_id}", response={204: None})
def unqueue(request: HttpRequest, chat_id: str, message_id: int) -> Status[None]:
    actions.unqueue(person(request), own(request, chat_id), message_id)
    return Status(204, None)


@router.get("/chats/{chat_id}/events", response=list[dict[str, Any]])
def list_events(request: HttpRequest, chat_id: str, after: int = 0) -> HttpResponse:
    """The next events, oldest first; empty at the end."""
    chat = chat_for(person(request), chat_id)
    if after < 0:
        raise BadInput(f"after is {after}: give 0, or the seq of an event")
    frames = (
        logged.frame for logged in as_seen_by(person(request), chat, log.after(chat.id, after))
    )
    return HttpResponse(f"[{','.join(frames)}]", content_type="application/json")


@router.get("/chats/{chat_id}/skills", response=list[SkillLine])
def list_skills(request: HttpRequest, chat_id: str) -> list[SkillLine]:
    return loaded_from(instructions_for(chat_for(person(request), chat_id))).skills


@router.get("/chats/{chat_id}/skill", response=SkillPreview)
def preview_skill(request: HttpRequest, chat_id: str, name: str = "") -> SkillPreview:
    skill = instructions_for(chat_for(person(request), chat_id)).all_skills.get(name)
    if skill is None:
        raise NotFound("This chat has no such skill.")
    files = [file.path.removeprefix(f"{skill.path}/") for file in skill.files]
    return SkillPreview(
        name=name, body=skill.body, html=render(skill.body), tokens=tokens(skill.body), files=files
    )


@router.get("/chats/{chat_id}/model", response=ModelState)
def check_model(request: HttpRequest, chat_id: str) -> ModelState:
    """The model that the next turn will use, and the fix if it is not ready."""
    chat = chat_for(person(request), chat_id, write=True)
    return async_to_sync(state_of)(name_for(chat), chat.author_id)


@router.get("/chats/{chat_id}/files", response=list[str])
def complete_file(request: HttpRequest, chat_id: str, part: str = "") -> list[str]:
    """Paths that hold `part`, out of those that the tools would list."""
    chat, part = chat_for(person(request), chat_id, write=True), part.lower()
    workspace = Workspace(reach_of(chat), instructions_for(chat), room=0)
    try:
        paths = map(workspace.shown, files_under(".", workspace).paths)
    except ToolError:
        return []

    def rank(path: str) -> tuple[bool, int, str]:
        return not path.rpartition("/")[2].lower().startswith(part), path.count("/"), path

    fitting = (storable(path) for path in paths if part in path.lower())
    return heapq.nsmallest(SUGGESTIONS, fitting, key=rank)


@router.get("/chats/{chat_id}/export", response=str)
def export_chat(request: HttpRequest, chat_id: str, format: Format = "md") -> HttpResponseBase:
    """`zip` has both other formats, and the attachments."""
    return exported(person(request), chat_id, format)
