"""The list of libraries, and the forms that only a library's page has."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from loomweb.accounts.credentials import person, require_admin
from loomweb.base.errors import Refusal
from loomweb.server.way_back import fresh_page
from loomweb.trust import clone_jobs
from loomweb.trust.access import projects_of
from loomweb.trust.actions import library_sources, subscriptions
from loomweb.trust.forms import LibraryForm, SourceForm
from loomweb.trust.libraries.supply import served_by
from loomweb.trust.models import Project
from loomweb.trust.views.projects import project_page
from loomweb.trust.views.remotes import dismiss_replaced, shown_again


def library_list(request: HttpRequest) -> HttpResponse:
    """Everyone sees which libraries there are. A source is for its members and the admins."""
    user, form = person(request), LibraryForm(request.POST or None)
    if request.method == "POST":
        require_admin(user, "add a library")
    if form.is_valid():
        try:
            job = clone_jobs.start_library(user, **form.cleaned_data)
        except Refusal as refusal:
            form = LibraryForm(form.cleaned_data | {"url": shown_again(form.cleaned_data["url"])})
            form.errors["url"] = form.error_class([str(refusal)], field_id="id_url")
        else:
            dismiss_replaced(request, job)
            return redirect("clone", job.key)
    own = set(projects_of(user).values_list("pk", flat=True))
    libraries = Project.objects.filter(is_library=True).select_related("library")
    context = {
        "form": form,
        "libraries": [(each, len(served_by(each)), each.pk in own) for each in libraries],
        "clones": [job for job in clone_jobs.jobs_of(user) if job.is_library and not job.project],
    }
    return fresh_page(request, "trust/libraries.html", context)


@require_POST
def set_source(request: HttpRequest, project_id: int) -> HttpResponse:
    user, form = person(request), SourceForm(request.POST)
    require_admin(user, "change a library's source")
    library = library_sources.library_of(project_id)
    if not form.is_valid():
        return project_page(request, project_id, source_form=form)
    try:
        library_sources.configure(user, project_id, **form.cleaned_data)
    except Refusal as refusal:
        form = form.again(library_sources.library_of(project_id))
        form.add_error(None, str(refusal).rstrip("."))
        return project_page(request, project_id, source_form=form)
    messages.success(request, "The source is saved.")
    return redirect(library.project)


@require_POST
def use_everywhere(request: HttpRequest, project_id: int) -> HttpResponse:
    subscriptions.change(person(request), None, add=[subscriptions.Wanted(project_id)])
    library = library_sources.library_of(project_id).project
    messages.success(request, f"Every project now gets the approved skills of {library.name}.")
    return redirect(library)
