"""The list of projects, and one project's page."""

from django.contrib import messages
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from loomweb.accounts.credentials import person
from loomweb.forms import refusals_on
from loomweb.instructions.layouts import other_skill_dirs
from loomweb.trust.access import may_manage, project_for, projects_of, require_manager, role_of
from loomweb.trust.actions import projects as actions
from loomweb.trust.example import example_for
from loomweb.trust.forms import MemberForm, PathForm, SettingsForm
from loomweb.trust.inbox import approved_by, inbox_of
from loomweb.trust.mirror import Sight, look
from loomweb.trust.models import Role
from loomweb.trust.places import server_folders


def about(user: User, sight: Sight) -> dict[str, object]:
    """What each of a project's pages needs."""
    project = sight.project
    return {
        "sight": sight,
        "project": project,
        "offer": sight.offer,
        "policy": sight.tally.policy,
        "role": role_of(user, project),
        "may_manage": may_manage(user, project),
        "other_dirs": lambda: other_skill_dirs(project.root, project.skill_dirs, server_folders()),
    }


def project_list(request: HttpRequest) -> HttpResponse:
    user, form = person(request), PathForm(request.POST or None)
    if form.is_valid():
        with refusals_on(form, "path"):
            return redirect(actions.register(user, form.cleaned_data["path"]).project)
    sights = [look(project.pk) for project in projects_of(user)]
    return render(request, "trust/projects.html", {"form": form, "sights": sights})


@require_POST
def add_example(request: HttpRequest) -> HttpResponse:
    user = person(request)
    return redirect(actions.register(user, str(example_for(user))).project)


def project_page(request: HttpRequest, project_id: int, **forms: object) -> HttpResponse:
    user = person(request)
    sight = look(project_for(user, project_id).pk)
    project = sight.project
    current = {
        "required_approvals": project.required_approvals,
        "skill_dirs": "\n".join(project.skill_dirs),
    }
    context = {
        "members": project.memberships.select_related("user").order_by("role", "user__username"),
        "member_form": MemberForm(),
        "settings_form": SettingsForm(initial=current),
    }
    return render(request, "trust/project.html", about(user, sight) | context | forms)


@require_POST
def configure(request: HttpRequest, project_id: int) -> HttpResponse:
    user, form = person(request), SettingsForm(request.POST)
    require_manager(user, project_for(user, project_id))
    if form.is_valid():
        with refusals_on(form, "skill_dirs"):
            sight = actions.configure(user, project_id, **form.cleaned_data)
            messages.success(request, "The settings are saved.")
            return redirect(sight.project)
    return project_page(request, project_id, settings_form=form)


@require_POST
def add_skill_dirs(request: HttpRequest, project_id: int) -> HttpResponse:
    user = person(request)
    folders = project_for(user, project_id).skill_dirs + request.POST.getlist("folder")
    actions.configure(user, project_id, skill_dirs=folders)
    return redirect("review", project_id)


@require_POST
def set_member(request: HttpRequest, project_id: int) -> HttpResponse:
    user, form = person(request), MemberForm(request.POST)
    require_manager(user, project_for(user, project_id))
    if form.is_valid():
        with refusals_on(form, "username"):
            name, role = form.cleaned_data["username"], Role(form.cleaned_data["role"])
            actions.set_member(user, project_id, name, role)
            return redirect("project", project_id)
    return project_page(request, project_id, member_form=form)


@require_POST
def remove_member(request: HttpRequest, project_id: int) -> HttpResponse:
    user, name = person(request), request.POST.get("username", "")
    actions.remove_member(user, project_id, name)
    messages.success(request, f"{name} is removed, and their approvals no longer count.")
    return redirect("projects") if name == user.username else redirect("project", project_id)


@require_POST
def remove_project(request: HttpRequest, project_id: int) -> HttpResponse:
    actions.remove(person(request), project_id)
    messages.success(request, "The project is removed. Its directory is untouched.")
    return redirect("projects")


def inbox(request: HttpRequest) -> HttpResponse:
    user = person(request)
    for project in approved_by(user.pk):
        look(project.pk)
    return render(request, "trust/inbox.html", {"projects": inbox_of(user)})
