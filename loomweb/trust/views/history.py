"""A project's decisions, and any two versions of an item compared."""

from dataclasses import dataclass
from datetime import datetime

from django.core.paginator import Paginator
from django.db.models import Min
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache

from loomweb.accounts.credentials import person
from loomweb.audit.versions import kept
from loomweb.base.errors import NotFound
from loomweb.base.text import storable
from loomweb.instructions.items import File
from loomweb.sandbox.examining import diff_between
from loomweb.trust.access import BEGINNING, history_start
from loomweb.trust.mirror import Assessment
from loomweb.trust.models import Decision
from loomweb.trust.review import withdrawals_in
from loomweb.trust.views.projects import about
from loomweb.trust.views.review import assessment_for


@dataclass(frozen=True)
class VersionLine:
    digest: str
    approved: datetime | None  # when it first was
    has_approvals: bool
    on_disk: bool
    approved_now: bool = False  # it has enough approvals that count
    withdrawal: Decision | None = None


@never_cache
def history_page(request: HttpRequest, project_id: int) -> HttpResponse:
    assessment = assessment_for(request, project_id)
    decisions = assessment.project.decisions.filter(
        at__gte=history_start(person(request), assessment.project)
    )
    lines = Paginator(decisions.order_by("-id"), 30).get_page(request.GET.get("page"))
    return render(
        request, "trust/history.html", about(person(request), assessment) | {"lines": lines}
    )


def versions_of(
    assessment: Assessment, path: str, since: datetime = BEGINNING
) -> list[VersionLine]:
    """Newest first."""
    approvals = assessment.project.approvals.filter(path=path, at__gte=since)
    live = set(approvals.filter(voided=False).values_list("digest", flat=True))
    first: dict[str, datetime | None] = dict(
        approvals.values_list("digest").annotate(first=Min("at")).order_by("first")
    )
    offered = [item.digest for item in assessment.offer.items if item.path == path]
    first |= {digest: None for digest in offered if digest not in first}
    standing, withdrawals = assessment.tally.standing, withdrawals_in(assessment.project, since)
    return [
        VersionLine(d, at, d in live, d in offered, d in standing, withdrawals.get(d))
        for d, at in reversed(first.items())
    ]


def files_of(assessment: Assessment, digest: str) -> tuple[File, ...]:
    offered = (item.files for item in assessment.offer.items if item.digest == digest)
    return next(offered, None) or kept(digest) or ()


@never_cache
def compare_page(request: HttpRequest, project_id: int) -> HttpResponse:
    assessment, path = assessment_for(request, project_id), storable(request.GET.get("path", ""))
    versions = versions_of(assessment, path, history_start(person(request), assessment.project))
    digests = [version.digest for version in versions]
    new = request.GET.get("new") or next(iter(digests), "")
    # Only this project's own versions: the audit keeps those of every project.
    if new not in digests or request.GET.get("old", "") not in ["", *digests]:
        raise NotFound("this project has had no such version of that item")
    old = request.GET.get("old", [*digests, ""][digests.index(new) + 1])
    context = {
        "path": path,
        "versions": versions,
        "old": old,
        "new": new,
        "diff": diff_between(files_of(assessment, old), files_of(assessment, new)),
    }
    return render(request, "trust/compare.html", about(person(request), assessment) | context)
