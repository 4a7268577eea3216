"""A chat's background jobs, for its author alone: their output is not in the shared log."""

from datetime import datetime

from django.http import HttpRequest
from ninja import Field, Router, Schema, Status

from loomweb.accounts.credentials import person
from loomweb.chat import actions
from loomweb.chat.access import chat_for
from loomweb.chat.turns.jobs import records
from loomweb.chat.turns.jobs.keeping import keeper

router = Router(tags=["chats"])


class JobOut(Schema):
    number: int
    command: str
    started: datetime
    running: bool
    status: int | None
    why: str = Field(description="what ended it, or is ending it; empty if it ended by itself")
    notes: str
    output: str
    output_start: int = Field(description="how many characters came before `output`")


@router.get("/chats/{chat_id}/jobs", response=list[JobOut])
def list_jobs(request: HttpRequest, chat_id: str) -> list[JobOut]:
    """Oldest first."""
    chat = chat_for(person(request), chat_id, write=True)
    records.close_abandoned(keeper.is_dead, chat.id)
    return [JobOut.from_orm(job) for job in chat.jobs.defer("seen")]


@router.post("/chats/{chat_id}/jobs/{int:number}/stop", response={204: None})
def stop_job(request: HttpRequest, chat_id: str, number: int) -> Status[None]:
    """The job ends a moment later. One that has ended stays as it is."""
    actions.stop_job(person(request), chat_id, number)
    return Status(204, None)
