"""Adds and removes the folders whose skills load in every chat, as those of $LOOM_HOME do."""

import os
from pathlib import Path

from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q

from loomweb.accounts.credentials import require_admin
from loomweb.audit.actions import record
from loomweb.base.errors import BadInput, Conflict, NotFound, Refusal
from loomweb.base.names import names_in
from loomweb.base.paths import require_directory, typed_path
from loomweb.chat.models import Chat, TurnState
from loomweb.instructions.layouts import SkillDir, is_skill
from loomweb.trust.models import GlobalFolder, Project
from loomweb.trust.own import global_folders
from loomweb.trust.places import server_folders
from loomweb.trust.signals import announce

USUAL_FOLDERS = ("~/.agents/skills", "~/.claude/skills")
MOST_FOLDERS = 20


def add_folder(user: User, typed: str) -> GlobalFolder:
    require_admin(user, "add global skill folders")
    path = checked(typed)
    if known := GlobalFolder.objects.filter(path=str(path)).first():
        return known
    if GlobalFolder.objects.count() >= MOST_FOLDERS:
        raise BadInput(f"there may be {MOST_FOLDERS} global folders: remove one first")
    # What is running there was given the folder to write.
    busy = Chat.objects.filter(~Q(state=TurnState.IDLE) | Q(jobs__running=True))
    if busy.filter(project__in=projects_around(path)).exists():
        raise Conflict(f"{path} is in a project where a turn or a job is running: end that first")
    with transaction.atomic():
        folder, is_new = GlobalFolder.objects.get_or_create(path=str(path))
        if is_new:
            changed("global_folder.added", user, folder)
    return folder


@transaction.atomic
def remove_folder(user: User, folder_id: int) -> GlobalFolder:
    require_admin(user, "remove global skill folders")
    if (folder := GlobalFolder.objects.filter(pk=folder_id).first()) is None:
        raise NotFound(f"there is no global folder {folder_id}")
    folder.delete()
    changed("global_folder.removed", user, folder)
    return folder


def changed(kind: str, user: User, folder: GlobalFolder) -> None:
    for project_id in Project.objects.values_list("pk", flat=True):
        announce(project_id)
    record(kind, actor=user.username, folder=folder.path)


def checked(typed: str) -> Path:
    path = require_directory(typed_path(typed))
    if settings.LOOM_HOME is None:
        raise BadInput("there is no home, so no global skill loads: set LOOM_HOME")
    if any(path.is_relative_to(own) or own.is_relative_to(path) for own in server_folders()):
        raise BadInput(f"{path} holds Loomweb's own files: give a folder that holds only skills")
    if any(project.root.is_relative_to(path) for project in Project.objects.all()):
        raise BadInput(f"{path} is or holds a project, whose commands could write skills there")
    if is_skill(path):
        raise BadInput(f"{path} is one skill: give the folder that holds it")
    return path


def projects_around(path: Path) -> list[Project]:
    return [project for project in Project.objects.all() if path.is_relative_to(project.root)]


def on_offer(user: User) -> list[SkillDir]:
    """Where other agents keep the user's skills. A team server's home is nobody's own."""
    if settings.TEAM_SERVER or not user.is_superuser:
        return []
    found, seen = [], set(global_folders())
    for typed in (each for each in USUAL_FOLDERS if os.path.isdir(os.path.expanduser(each))):
        try:
            path = checked(typed)
        except Refusal:
            continue
        count = sum(is_skill(path / name) for name in names_in(path))
        if count and str(path) not in seen:
            seen.add(str(path))
            found.append(SkillDir(typed, count))
    return found
