"""Cloning a project, setting its remote, and updating from that."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_POST

from loomweb.accounts.credentials import person
from loomweb.base.errors import Refusal
from loomweb.server.way_back import fresh_page
from loomweb.trust import clone_jobs
from loomweb.trust.access import project_for, refuse_auditor, require_manager, require_role
from loomweb.trust.actions import updating
from loomweb.trust.models import Role
from loomweb.trust.views.projects import list_page, project_page


def shown_again(typed: str) -> str:
    """A refused URL goes back into its field, unless it may hold a password."""
    return "" if "@" in typed and "://" in typed else typed


@require_POST
def start_clone(request: HttpRequest) -> HttpResponse:
    user, typed = person(request), request.POST.get("url", "")
    refuse_auditor(user, "add a project")
    try:
        job = clone_jobs.start(user, typed)
    except Refusal as refusal:
        return list_page(request, typed_url=shown_again(typed), url_error=refusal)
    dismiss_replaced(request, job)
    return redirect("clone", job.key)


def dismiss_replaced(request: HttpRequest, job: clone_jobs.CloneJob) -> None:
    for earlier in clone_jobs.jobs_of(person(request)):
        if earlier.error and earlier.key == request.POST.get("replaces") != job.key:
            clone_jobs.dismiss(person(request), earlier.key)


@require_GET
def clone_page(request: HttpRequest, key: str) -> HttpResponse:
    job = clone_jobs.job_of(person(request), key)
    if job.project:
        return redirect("project", job.project)
    return fresh_page(request, "trust/clone.html", {"job": job})


@never_cache
@require_GET
def clone_progress(request: HttpRequest, key: str) -> HttpResponse:
    job = clone_jobs.job_of(person(request), key)
    return JsonResponse({"running": job.is_running, "step": job.step, "percent": job.percent})


@require_POST
def dismiss_clone(request: HttpRequest, key: str) -> HttpResponse:
    jobs = clone_jobs.jobs_of(person(request))
    clone_jobs.dismiss(person(request), key)
    return redirect(next((job.list_page for job in jobs if job.key == key), "projects"))


@require_POST
def set_remote(request: HttpRequest, project_id: int) -> HttpResponse:
    user, typed = person(request), request.POST.get("url", "")
    require_manager(user, project_for(user, project_id))
    try:
        project = updating.set_remote(user, project_id, typed, request.POST.get("seen"))
    except Refusal as refusal:
        messages.error(request, f"The remote was not saved: {refusal}.")
        return project_page(request, project_id, typed_url=shown_again(typed))
    messages.success(request, "The remote is saved." if project.remote else "There is no remote.")
    return redirect(project)


@require_POST
def update(request: HttpRequest, project_id: int) -> HttpResponse:
    user = person(request)
    project = project_for(user, project_id)
    if not project.is_library:
        require_role(user, project, Role.MEMBER)
    try:
        messages.success(request, updating.update(user, project_id, request.POST.get("seen")))
    except Refusal as refusal:
        # A library keeps the cause, and its page shows that to everyone.
        cause = "" if project.is_library else f": {str(refusal).rstrip('.')}"
        messages.error(request, f"Nothing was updated{cause}.")
    return redirect(project)
