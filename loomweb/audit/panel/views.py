"""The panel's overview, its page for one version, and the check of the chain."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta

from django.core.paginator import Paginator
from django.db.models import Count
from django.db.models.functions import TruncDate
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.http import require_POST

from loomweb.audit import kinds, overview, versions
from loomweb.audit.models import APPROVING, REFUSING, Record
from loomweb.audit.panel.records import with_digest
from loomweb.audit.verify import verify
from loomweb.audit.wording import part
from loomweb.base.errors import BadInput, NotFound
from loomweb.instructions.content import content_of_files
from loomweb.instructions.items import File
from loomweb.rendering.raw import download
from loomweb.sandbox.examining import diff_between

DAYS = 30


@dataclass
class Day:
    date: date
    approving: int = 0
    refusing: int = 0


def recent_days() -> list[Day]:
    first = timezone.now().date() - timedelta(days=DAYS - 1)
    days = [Day(first + timedelta(days=offset)) for offset in range(DAYS)]
    recent = Record.objects.filter(
        kind__in=APPROVING + REFUSING,
        time__range=(datetime.combine(first, time.min, UTC), timezone.now()),
    )
    counts = recent.annotate(day=TruncDate("time")).values_list("day", "kind").order_by()
    for day, kind, count in counts.annotate(count=Count("id")):
        if kind in APPROVING:
            days[(day - first).days].approving += count
        else:
            days[(day - first).days].refusing += count
    return days


def overview_page(request: HttpRequest) -> HttpResponse:
    projects, days = overview.projects(), recent_days()
    context = {
        "trusted": [project for project in projects if project.loading],
        "waiting": [project for project in projects if project.waiting],
        "days": days,
        "busiest": max(day.approving + day.refusing for day in days),
        "latest": Record.objects.filter(kind__in=APPROVING + REFUSING)
        .select_related("digest_set")
        .order_by("-id")[:8],
    }
    return render(request, "audit/overview.html", context)


@require_POST
def verify_chain(request: HttpRequest) -> HttpResponse:
    head = request.POST.get("head", "")
    try:
        verdict = verify(head)
    except BadInput as error:
        context = {"head": head, "error": error}
        return render(request, "audit/verdict.html", context, status=error.status)
    return render(request, "audit/verdict.html", {"head": head, "verdict": verdict})


def kept_files(digest: str) -> tuple[File, ...]:
    if (files := versions.kept(digest)) is None:
        raise NotFound(f"no text is kept under the digest {digest[:64]}")
    return files


def recall_of(files: tuple[File, ...]) -> Record | None:
    """The record of the recall that is in force for this content."""
    about = Record.objects.filter(kind__in=[kinds.RECALL, kinds.RECALL_LIFTED])
    last = about.filter(details_json__contains=f'"content": "{content_of_files(files)}"').last()
    return last if last and last.kind == kinds.RECALL else None


def version_page(request: HttpRequest, digest: str) -> HttpResponse:
    files = kept_files(digest)
    records = with_digest(Record.objects.select_related("digest_set").order_by("-id"), digest)
    decisions = list(records.exclude(kind__in=[kinds.TURN, kinds.SKILL_USED])[:100])
    use = records.filter(kind=kinds.SKILL_USED).first()
    earlier = (part(record.details, "previous").get(digest) for record in decisions)
    previous = request.GET.get("against") or next(filter(None, earlier), "")
    recall = recall_of(files)
    context = {
        "digest": digest,
        "recall": recall,
        "files": files,
        "skill": use and use.details.get("skill"),
        "previous": previous,
        "diff": diff_between(kept_files(previous), files) if previous else "",
        "decisions": decisions,
        "turns": Paginator(records.filter(kind=kinds.TURN), 50).get_page(request.GET.get("page")),
        "approved_in": [
            (project, "it is recalled" if recall else project.why_not_loading(digest))
            for project in overview.projects()
            if digest in project.approved
        ],
    }
    return render(request, "audit/version.html", context)


def raw_file(request: HttpRequest, digest: str) -> HttpResponse:
    return download(kept_files(digest), request.GET.get("file", ""))
