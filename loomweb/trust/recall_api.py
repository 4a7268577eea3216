"""Recalls over JSON."""

from datetime import datetime

from django.db.models import QuerySet
from django.http import HttpRequest
from ninja import Router, Schema

from loomweb.accounts.credentials import person
from loomweb.audit.roles import require_auditing
from loomweb.trust.actions import recalls
from loomweb.trust.models import Recall
from loomweb.trust.recalled import all_recalls

router = Router(tags=["trust"])


class LiftIn(Schema):
    comment: str = ""


class RecallIn(LiftIn):
    digest: str


class RecallOut(Schema):
    id: int
    digest: str
    path: str
    content: str
    actor: str
    comment: str
    at: datetime
    lifted: datetime | None
    lifted_by: str


@router.get("/recalls", response=list[RecallOut])
def list_recalls(request: HttpRequest) -> QuerySet[Recall]:
    """Newest first, with those that were lifted."""
    require_auditing(person(request))
    return all_recalls()


@router.post("/recalls", response=RecallOut)
def recall(request: HttpRequest, body: RecallIn) -> Recall:
    """Bars that item's content everywhere. A content that is recalled already gives its recall."""
    return recalls.recall(person(request), body.digest, body.comment)


@router.post("/recalls/{int:recall_id}/lift", response=RecallOut)
def lift(request: HttpRequest, recall_id: int, body: LiftIn | None = None) -> Recall:
    """The content's approvals count again at once."""
    return recalls.lift(person(request), recall_id, body.comment if body else "")
