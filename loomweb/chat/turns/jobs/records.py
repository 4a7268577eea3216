"""Jobs in the database, through which any process reads and stops them."""

from collections.abc import Callable
from uuid import UUID

from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet

from loomweb.agent.events import Notice
from loomweb.audit.models import Record
from loomweb.base.text import storable
from loomweb.chat import limits, queries
from loomweb.chat.delivery.bus import bus, chat_topic
from loomweb.chat.delivery.news import Changed
from loomweb.chat.eventlog import log
from loomweb.chat.eventlog.cached import CachedLog, cached_log
from loomweb.chat.models import Job
from loomweb.chat.turns import audited
from loomweb.chat.turns.outliving import why_idle, why_withdrawn
from loomweb.chat.turns.transitions import owned
from loomweb.sandbox.jobs import Outcome
from loomweb.sandbox.reach import Reach
from loomweb.sandbox.terminal import Change, Tail
from loomweb.sandbox.workspace import ToolError
from loomweb.server.database import one_writer

SERVER_STOPPED = "the server stopped"
CHAT_DELETED = "its chat was deleted"


def running() -> QuerySet[Job]:
    return Job.objects.filter(running=True).defer("output", "seen")


def create(chat_id: UUID, runner: str, command: str, holder: str, call: Record) -> Job:
    with owned(chat_id, runner) as chat:
        # Locked, so that two of a person's chats cannot both take the last place.
        User.objects.select_for_update(no_key=True).get(id=chat.author_id)
        here = [str(job.number) for job in running().filter(chat=chat_id)]
        if len(here) >= limits.JOBS_IN_A_CHAT:
            raise ToolError(
                f"a chat may run {limits.JOBS_IN_A_CHAT} jobs at once: "
                f"end one of {', '.join(here)} with job_stop"
            )
        if running().filter(chat__author=chat.author_id).count() >= limits.JOBS_OF_A_PERSON:
            raise ToolError(
                f"a person may run {limits.JOBS_OF_A_PERSON} jobs at once, in all their chats: "
                "ask the user to stop one"
            )
        ended = chat.jobs.filter(running=False, told=True).order_by("-number")
        old = list(ended.values_list("id", flat=True)[limits.ENDED_JOBS_KEPT :])
        chat.jobs.filter(id__in=old).delete()
        chat.last_job += 1
        return chat.jobs.create(
            number=chat.last_job, command=storable(command), holder=holder, record=call.id
        )


def save_output(job: Job, tail: Tail) -> None:
    with one_writer():
        Job.objects.filter(id=job.pk).update(output=storable(tail.text), output_start=tail.start)


def save_notes(job: Job, notes: list[str]) -> None:
    text = "\n".join(f"[{note}]" for note in notes)
    with one_writer():
        running().filter(id=job.pk).update(notes=storable(text))


def why_to_end(job: Job, reach: Reach) -> str:
    """Empty while the job may go on."""
    chat = queries.whole_chat(job.chat_id)
    if chat is None:
        return "its chat or project is gone"
    if wish := running().filter(id=job.pk).values_list("why", flat=True).first():
        return wish
    return why_withdrawn(chat, reach) or why_idle(chat, settings.JOB_IDLE_SECONDS)


def wish_to_stop(chat_id: UUID, why: str, number: int | None = None) -> None:
    """One job, or all of the chat's. The process that holds a job does the stopping."""
    jobs = running().filter(chat=chat_id, why="")
    with one_writer():
        if (jobs if number is None else jobs.filter(number=number)).update(why=why):
            bus.publish_on_commit(chat_topic(chat_id), Changed("chat"))


def end(job: Job, outcome: Outcome, why: str) -> None:
    """The audit gets the outcome once, even if the job's row went with its chat."""
    with one_writer(), transaction.atomic():
        row = Job.objects.filter(id=job.pk)
        fields = {"status": outcome.status, "why": why, "notes": storable(outcome.notes)}
        if row.filter(running=True).update(running=False, **fields) or not row.exists():
            for call in Record.objects.filter(id=job.record):
                audited.job_ended(call, outcome.status, why, outcome.reached, outcome.refused)
            bus.publish_on_commit(chat_topic(job.chat_id), Changed("chat"))


def close_abandoned(is_dead: Callable[[str], bool], chat_id: UUID | None = None) -> None:
    """Their processes ended with the server that held them."""
    for job in running().filter(chat=chat_id) if chat_id else running():
        if is_dead(job.holder):
            end(job, Outcome(), SERVER_STOPPED)


def numbered(chat_id: UUID, number: int) -> Job:
    jobs = Job.objects.filter(chat=chat_id)
    if job := jobs.filter(number=number).first():
        return job
    known = ", ".join(map(str, jobs.values_list("number", flat=True))) or "none"
    raise ToolError(f"this chat has no job {number}. Its jobs are: {known}")


def unread(job: Job) -> Change:
    return Tail(job.output_start, job.output).since(Tail(job.seen_start, job.seen))


def mark_read(job: Job) -> None:
    with one_writer():
        Job.objects.filter(id=job.pk).update(
            seen=job.output, seen_start=job.output_start, told=not job.running
        )


def standing(job: Job) -> str:
    if job.running:
        return "is running"
    if job.why:
        return f"was ended: {job.why}"
    return f"ended with exit status {job.status}"


def untold(chat_id: UUID) -> QuerySet[Job]:
    return Job.objects.filter(chat=chat_id, running=False, told=False).defer("output", "seen")


def tell_of_ends(chat_id: UUID, runner: str) -> CachedLog:
    with owned(chat_id, runner) as chat:
        jobs = list(untold(chat_id))
        texts = (f"Job {job.number} {standing(job)}.\n{job.notes}".strip() for job in jobs)
        log.append(chat, [Notice(text=text, kind="job") for text in texts])
        chat.jobs.filter(id__in=[job.pk for job in jobs]).update(told=True)
    return cached_log(chat_id)
