"""An admin's page of global skill folders, and the same over JSON."""

import os
from dataclasses import dataclass
from pathlib import Path

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST
from ninja import Router, Schema, Status

from loomweb.accounts.credentials import person, require_admin
from loomweb.base.errors import NotFound
from loomweb.chat import global_folders as actions
from loomweb.instructions.items import Skill
from loomweb.server.forms import refusals_on
from loomweb.server.way_back import fresh_page, own_path
from loomweb.trust.forms import SkillFolderForm
from loomweb.trust.models import GlobalFolder, Project
from loomweb.trust.own import own_offer, own_place

router = Router(tags=["chats"])


@dataclass
class FolderRow:
    path: str
    id: int | None  # $LOOM_HOME's own has none
    exists: bool
    names: list[str]
    projects: list[Project]  # that it lies in


def page(request: HttpRequest, form: SkillFolderForm, status: int = 200) -> HttpResponse:
    own = own_offer()
    skills = [item for item in own.items if isinstance(item, Skill)] if own else []

    def row(path: Path, folder_id: int | None) -> FolderRow:
        names = [skill.name for skill in skills if skill.directory.parent == path]
        around = actions.projects_around(path) if folder_id else []
        return FolderRow(str(path), folder_id, os.path.isdir(path), names, around)

    rows = [row(settings.LOOM_HOME / "skills", None)] if settings.LOOM_HOME else []
    context: dict[str, object] = {
        "form": form,
        "folders": rows + [row(Path(f.path), f.pk) for f in GlobalFolder.objects.all()],
        "offered_folders": actions.on_offer(person(request)),
        "problems": [(own_place(p.path), p.message) for p in (own.problems if own else ())],
    }
    return fresh_page(request, "chat/global_folders.html", context, status)


def folders_page(request: HttpRequest) -> HttpResponse:
    user, form = person(request), SkillFolderForm(request.POST or None)
    require_admin(user, "see and add global skill folders")
    if form.is_valid():
        with refusals_on(form, "path"):
            folder = actions.add_folder(user, form.cleaned_data["path"])
            if chat_page := own_path(request.POST.get("next", "")):
                return redirect(chat_page)
            messages.success(request, f"The skills in `{folder.path}` load in every chat.")
            return redirect("global-folders")
    return page(request, form)


@require_POST
def remove(request: HttpRequest, folder_id: int) -> HttpResponse:
    try:
        removed = actions.remove_folder(person(request), folder_id)
    except NotFound:
        messages.info(request, "That folder was removed already.")
        return page(request, SkillFolderForm(), NotFound.status)
    messages.success(request, f"The skills in `{removed.path}` no longer load. No file is deleted.")
    return redirect("global-folders")


class FolderIn(Schema):
    path: str


class FolderOut(FolderIn):
    id: int


@router.get("/global-folders", response=list[FolderOut])
def list_global_folders(request: HttpRequest) -> list[GlobalFolder]:
    require_admin(person(request), "list global skill folders")
    return list(GlobalFolder.objects.all())


@router.put("/global-folders", response=FolderOut)
def add_global_folder(request: HttpRequest, body: FolderIn) -> GlobalFolder:
    """Its skills load in every chat, without a review."""
    return actions.add_folder(person(request), body.path)


@router.delete("/global-folders/{int:folder_id}", response={204: None})
def remove_global_folder(request: HttpRequest, folder_id: int) -> Status[None]:
    actions.remove_folder(person(request), folder_id)
    return Status(204, None)
