"""The list of projects, and one project's page."""

import json
from typing import Any

from django.contrib import messages
from django.contrib.auth.models import User
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from loomweb.accounts.credentials import person, stored_name
from loomweb.audit.roles import AUDITOR_GROUP
from loomweb.base.errors import Conflict, NotAllowed, Refusal
from loomweb.base.wording import counted
from loomweb.instructions.sources.catalog import kinds_in
from loomweb.instructions.survey import headline
from loomweb.server.forms import refusals_on
from loomweb.server.way_back import fresh_page
from loomweb.trust.access import (
    may_manage,
    project_for,
    projects_of,
    refuse_auditor,
    refuse_library,
    require_manager,
    role_of,
)
from loomweb.trust.actions import moving
from loomweb.trust.actions import projects as actions
from loomweb.trust.actions.updating import origin_of
from loomweb.trust.catalog.deliveries import deliveries_to
from loomweb.trust.clone_jobs import jobs_of
from loomweb.trust.example import example_for
from loomweb.trust.forms import MemberForm, MoveForm, PathForm, SettingsForm
from loomweb.trust.inbox import candidates_for, checkouts_for, inbox_of
from loomweb.trust.libraries.supply import served_by, supply_of
from loomweb.trust.mirror import Assessment, assess, assess_in_full
from loomweb.trust.models import Project, Role
from loomweb.trust.views.library_facts import facts_of, subscribers_in_words
from loomweb.trust.views.lock import lock_card


def about(user: User, assessment: Assessment) -> dict[str, object]:
    """What each of a project's pages needs."""
    project = assessment.project
    supply = supply_of(project, assessment.offer) if project.is_library else []
    return {
        "supply": supply,
        "served": {line.served.digest for line in supply if line.served},
        "served_behind": {line.name for line in supply if line.is_behind},
        "assessment": assessment,
        "project": project,
        "offer": assessment.offer,
        "policy": assessment.tally.policy,
        "role": role_of(user, project),
        "may_manage": may_manage(user, project),
        "move_form": MoveForm(),
        "survey": assessment.survey,
        "headline": headline(assessment.offer, assessment.survey),
        "kinds": kinds_in(assessment.offer.items),
        "checkout": assessment.checkout,
    }


def project_list(request: HttpRequest) -> HttpResponse:
    user, form = person(request), PathForm(request.POST or None)
    if form.is_bound:
        refuse_auditor(user, "add a project")
    if form.is_valid():
        with refusals_on(form, "path"):
            return redirect(actions.register(user, form.cleaned_data["path"]).project)
    return list_page(request, form=form)


def list_page(request: HttpRequest, **typed: object) -> HttpResponse:
    user = person(request)
    context = {
        "form": PathForm(),
        "assessments": [
            assess(project.pk) for project in projects_of(user).filter(is_library=False)
        ],
        "clones": [job for job in jobs_of(user) if not (job.project or job.is_library)],
    }
    return fresh_page(request, "trust/projects.html", context | typed)


@require_POST
def add_example(request: HttpRequest) -> HttpResponse:
    user = person(request)
    return redirect(actions.register(user, str(example_for(user))).project)


def chats_in(project: Project) -> int:
    return project.chats.exclude(last_seq=0).count()


def project_page(
    request: HttpRequest, project_id: int, status: int = 200, **forms: Any
) -> HttpResponse:
    user = person(request)
    assessment = assess_in_full(project_for(user, project_id).pk)
    project = assessment.project
    members = project.memberships.select_related("user").annotate(
        is_auditor=Count("user__groups", filter=Q(user__groups__name=AUDITOR_GROUP))
    )
    context = {
        "members": members.order_by("role", "user__username"),
        "member_form": MemberForm(initial={"seen": actions.roles_in(project)}),
        "settings_form": SettingsForm(initial=SettingsForm.values_of(project)),
        "origin": "" if project.remote else origin_of(project),
        "leads_to_adding": project.addable
        and may_manage(user, project)
        and not assessment.tally.policy.refused,
        "lock": lock_card(assessment),
        "chat_count": chats_in(project),
    }
    if project.is_library:
        context |= facts_of(user, project)
    else:
        context["deliveries"] = deliveries_to(assessment)
    return fresh_page(
        request, f"trust/{project.noun}.html", about(user, assessment) | context | forms, status
    )


@require_POST
def configure(request: HttpRequest, project_id: int) -> HttpResponse:
    user, form = person(request), SettingsForm(request.POST)
    require_manager(user, project_for(user, project_id))
    if not form.is_valid():
        return project_page(request, project_id, settings_form=form)
    seen, edited = form.cleaned_data["seen"], form.edited()
    try:
        project = actions.configure(user, project_id, **edited, seen=seen).project
    except actions.ChangedMeanwhile as conflict:
        form = form.on_top_of(project_for(user, project_id), conflict.names)
        return project_page(request, project_id, conflict.status, settings_form=form)
    except Refusal as refusal:
        field = "required_approvals" if isinstance(refusal, NotAllowed) else "skill_dirs"
        form.add_error(field, str(refusal))
        return project_page(request, project_id, settings_form=form)
    messages.success(request, "The settings are saved.")
    for name, value in actions.settings_of(project).items():
        if name not in edited and value != form.cleaned_data.get(name, value):
            label = form[name].label
            messages.info(request, f"{label} changed while your page was open. That change stays.")
    return redirect(project)


@require_POST
def add_skill_dirs(request: HttpRequest, project_id: int) -> HttpResponse:
    folders, sources = request.POST.getlist("folder"), request.POST.getlist("source")
    actions.add_skill_dirs(person(request), project_id, folders, sources)
    return redirect("review", project_id)


@require_POST
def set_member(request: HttpRequest, project_id: int) -> HttpResponse:
    user, form = person(request), MemberForm(request.POST)
    project = project_for(user, project_id)
    require_manager(user, project)
    if not form.is_valid():
        return project_page(request, project_id, member_form=form)
    name, role = form.cleaned_data["username"], Role(form.cleaned_data["role"])
    try:
        actions.set_member(user, project_id, name, role, form.cleaned_data["seen"])
    except Refusal as refusal:
        # The page that comes back lists the members as they are now.
        form = MemberForm(request.POST.dict() | {"seen": json.dumps(actions.roles_in(project))})
        form.add_error("username", str(refusal))
        status = refusal.status if isinstance(refusal, Conflict) else 200
        return project_page(request, project_id, status, member_form=form)
    messages.success(request, f"{stored_name(name)} has the role {role}.")
    return redirect(project)


@require_POST
def remove_member(request: HttpRequest, project_id: int) -> HttpResponse:
    user, name = person(request), request.POST.get("username", "")
    project = project_for(user, project_id)
    try:
        actions.remove_member(user, project_id, name)
    except Refusal as refusal:
        messages.error(request, f"Nobody was removed: {refusal}.")
        return project_page(request, project_id, refusal.status)
    if stored_name(name) == user.username:
        messages.success(request, f"You have left {project.name}.")
        return redirect("libraries" if project.is_library else "projects")
    messages.success(request, f"{name} is removed, and their approvals no longer count.")
    return redirect(project)


@require_POST
def move_project(request: HttpRequest, project_id: int) -> HttpResponse:
    user, form = person(request), MoveForm(request.POST)
    before = project_for(user, project_id)
    require_manager(user, before)
    refuse_library(before, "move it")
    if form.is_valid():
        with refusals_on(form, "path"):
            project = moving.move(user, project_id, form.cleaned_data["path"]).project
            messages.success(request, f"The project is now at {project}.")
            if before.follower_id and not project.follower_id:
                messages.info(request, "It is no longer followed, so edits wait for review.")
            return redirect(project)
    return project_page(request, project_id, move_form=form)


@require_POST
def remove_project(request: HttpRequest, project_id: int) -> HttpResponse:
    user = person(request)
    project = project_for(user, project_id)
    losing = project.is_library and served_by(project) and subscribers_in_words(user, project)
    actions.remove(user, project_id)
    if project.is_library:
        lost = f" Its skills have left {losing}." if losing else ""
        messages.success(request, f"{project.name} is removed.{lost}")
        return redirect("libraries")
    messages.success(request, f"{project.name} is removed. Its directory is untouched.")
    if chats := chats_in(project):
        hidden = counted(chats, "chat")
        messages.info(request, f"To get its {hidden} back, add {project} and its people again.")
    return redirect("projects")


def inbox(request: HttpRequest) -> HttpResponse:
    user = person(request)
    for project in candidates_for(user):
        assess(project.pk)
    waiting = {"projects": inbox_of(user), "checkouts": checkouts_for(user)}
    return render(request, "trust/inbox.html", waiting)
