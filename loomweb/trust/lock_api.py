"""A project's lock file and its key, over JSON."""

from django.http import HttpRequest, HttpResponse
from ninja import Router, Schema

from loomweb.accounts.credentials import person
from loomweb.instructions.items import File
from loomweb.instructions.layouts import LOCK_FILE
from loomweb.instructions.lock.checking import not_covered_in
from loomweb.rendering.raw import download
from loomweb.trust.actions import locking
from loomweb.trust.lock_contents import CI_SNIPPET, left_out_counts
from loomweb.trust.lock_keys import key_of
from loomweb.trust.mirror import assess_in_full

router = Router(tags=["trust"])
LOCK = "/projects/{int:project_id}/lock"


class KeyOut(Schema):
    key: str


class LockOut(KeyOut):
    ci: str
    left_out: dict[str, int]
    not_covered: dict[str, list[str]]


@router.get(LOCK, response=LockOut)
def about_lock(request: HttpRequest, project_id: int) -> LockOut:
    """The public key, the lines for CI, and by reason how many items would be left out now."""
    assessment = assess_in_full(locking.lockable(person(request), project_id).pk)
    return LockOut(
        key=key_of(assessment.project).public,
        ci=CI_SNIPPET,
        left_out=left_out_counts(assessment),
        not_covered=not_covered_in(assessment.survey),
    )


@router.post(LOCK)
def sign_lock(request: HttpRequest, project_id: int) -> HttpResponse:
    """The signed file, to be saved as `.loom/approved.json`. Nothing is written in the project."""
    content, _ = locking.sign(person(request), project_id)
    return download([File(LOCK_FILE, content)], LOCK_FILE)


@router.post(f"{LOCK}/key", response=KeyOut)
def replace_lock_key(request: HttpRequest, project_id: int) -> KeyOut:
    """No earlier lock file passes with the new key."""
    return KeyOut(key=locking.replace_key(person(request), project_id))
