"""The audit's pages on recalls: the list, the question before one, and what one touched."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from loomweb.accounts.credentials import person, require_admin
from loomweb.audit import kinds
from loomweb.audit.export import FORMATS
from loomweb.audit.models import Record
from loomweb.audit.panel.records import streamed
from loomweb.audit.panel.turns import excerpt_of
from loomweb.audit.roles import require_auditing
from loomweb.audit.touched import Touched
from loomweb.audit.versions import digests_like
from loomweb.base.errors import BadInput, NotFound, TooLarge
from loomweb.server.way_back import fresh_page
from loomweb.trust import recalled
from loomweb.trust.actions import recalls as actions
from loomweb.trust.tally import recalls_in_force

RECALLS_ON_A_PAGE = 50
TURNS_ON_A_PAGE = 15


@dataclass
class Share:
    """A project's or a person's part of the turns."""

    name: str
    last: datetime
    turns: int = 0
    used: int = 0

    @property
    def offered(self) -> int:
        return self.turns - self.used


def shares(groups: list[dict[str, Any]], by: str) -> list[Share]:
    named: dict[str, Share] = {}
    for group in groups:
        share = named.setdefault(group[by], Share(group[by], group["last"]))
        share.turns += group["turns"]
        share.used += group["used"]
        share.last = max(share.last, group["last"])
    return sorted(named.values(), key=lambda share: (-share.used, -share.turns, share.name))


def touched_by(named: recalled.Named) -> Touched:
    return Touched({named.digest, *digests_like(named.files)})


def reach_of(named: recalled.Named, touched: Touched) -> dict[str, Any]:
    groups = touched.by_project_and_person()
    turns, used = (sum(group[key] for group in groups) for key in ("turns", "used"))
    return {
        "tab": "recalls",
        "named": named,
        "copies": recalled.copies_of(named.content),
        "subscribers": recalled.subscribers_to(named.content),
        "projects": shares(groups, "project"),
        "people": shares(groups, "actor"),
        "counts": {"all": turns, "used": used, "offered": turns - used},
    }


def recall_list(request: HttpRequest) -> HttpResponse:
    require_auditing(person(request))
    page = Paginator(recalled.all_recalls(), RECALLS_ON_A_PAGE).get_page(request.GET.get("page"))
    return fresh_page(request, "recalls/list.html", {"tab": "recalls", "page": page})


def recall_item(request: HttpRequest, digest: str) -> HttpResponse:
    user, is_sent = person(request), request.method == "POST"
    if is_sent:
        require_admin(user, "recall an item")
    require_auditing(user)
    named, comment, error = recalled.named_by(digest), request.POST.get("comment", ""), ""
    if earlier := recalls_in_force().get(named.content):
        is_new = earlier.comment.split() != comment.split()
        unsaved = f" Your reason was not recorded: “{comment}”" if comment and is_new else ""
        messages.info(request, f"This content is recalled already, by {earlier.actor}.{unsaved}")
        return redirect(earlier)
    if is_sent and not comment.strip():
        error = "Give a reason."
    elif is_sent:
        try:
            made = actions.recall(user, digest, comment)
        except TooLarge as refusal:
            error = str(refusal)
        else:
            messages.success(request, "Recalled. It loads nowhere now, even in running chats.")
            return redirect(made)
    context = reach_of(named, touched_by(named)) | {"comment": comment, "error": error}
    return fresh_page(request, "recalls/confirm.html", context, status=422 if error else 200)


def recall_page(request: HttpRequest, recall_id: int) -> HttpResponse:
    require_auditing(person(request))
    recall = recalled.recall_with(recall_id)
    touched = touched_by(named := recalled.named_by(recall.digest))
    context, everything = reach_of(named, touched), touched.turns
    views = {
        "used": everything.filter(touched.is_used),
        "offered": everything.exclude(touched.is_used),
        "all": everything,
    }
    usual = "all" if not named.is_skill else "used" if context["counts"]["used"] else "offered"
    if (shown := request.GET.get("turns", usual)) not in views:
        raise BadInput(f"turns must be one of {', '.join(views)}")
    page = Paginator(views[shown], TURNS_ON_A_PAGE).get_page(request.GET.get("page"))
    lifts = Record.objects.filter(kind=kinds.RECALL_LIFTED)
    context |= {
        "recall": recall,
        "lift": lifts.filter(details_json__contains=f'"recall": {recall.pk},').first(),
        "in_force": recalls_in_force().get(recall.content),
        "shown": shown,
        "page": page,
        "excerpts": list(map(excerpt_of, page)),
    }
    return fresh_page(request, "recalls/recall.html", context)


@require_POST
def lift(request: HttpRequest, recall_id: int) -> HttpResponse:
    require_admin(user := person(request), "lift a recall")
    if (recall := recalled.recall_with(recall_id)).lifted:
        messages.info(request, f"This recall was lifted already, by {recall.lifted_by}.")
    else:
        actions.lift(user, recall_id, request.POST.get("comment", ""))
        messages.success(request, "Lifted. It loads again wherever it was approved, or is global.")
    return redirect(recall)


def export(request: HttpRequest, recall_id: int, format: str) -> StreamingHttpResponse:
    require_auditing(person(request))
    if format not in FORMATS:
        raise NotFound(f"export as {' or '.join(FORMATS)}")
    touched = touched_by(recalled.named_by(recalled.recall_with(recall_id).digest))
    return StreamingHttpResponse(
        streamed(touched.exported(format)),
        content_type=FORMATS[format],
        headers={"Content-Disposition": f'attachment; filename="recall-{recall_id}.{format}"'},
    )
