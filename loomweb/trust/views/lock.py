"""The forms of the lock file's card, on a project's page."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from loomweb.accounts.credentials import person
from loomweb.base.errors import Conflict, Refusal, TooLarge
from loomweb.instructions.items import File
from loomweb.instructions.layouts import LOCK_FILE
from loomweb.instructions.lock.checking import paths_not_covered
from loomweb.rendering.raw import download
from loomweb.trust.actions import locking
from loomweb.trust.lock_contents import CI_SNIPPET, left_out_counts
from loomweb.trust.lock_keys import key_of
from loomweb.trust.mirror import Assessment


def lock_card(assessment: Assessment) -> dict[str, object] | None:
    if assessment.project.is_library:
        return None
    try:
        key = key_of(assessment.project).public
    except Refusal as refusal:  # it must not take the whole page with it
        return {"error": str(refusal)}
    left_out = left_out_counts(assessment)
    return {
        "key": key,
        "snippet": CI_SNIPPET,
        "left_out": sum(left_out.values()),
        "reasons": left_out.items(),
        "not_covered": paths_not_covered(assessment.survey),
    }


@require_POST
def download_lock(request: HttpRequest, project_id: int) -> HttpResponse:
    try:
        content, _ = locking.sign(person(request), project_id)
    except (Conflict, TooLarge) as refusal:
        messages.error(request, f"Nothing was signed: {refusal}.")
        return redirect("project", project_id)
    return download([File(LOCK_FILE, content)], LOCK_FILE)


@require_POST
def replace_key(request: HttpRequest, project_id: int) -> HttpResponse:
    try:
        locking.replace_key(person(request), project_id, request.POST.get("seen", ""))
    except Conflict as conflict:
        messages.error(request, f"Nothing was changed: {conflict}.")
    else:
        messages.success(request, "The key is replaced. Commit a new lock file, and update CI.")
    return redirect("project", project_id)
