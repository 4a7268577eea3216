"""Where a project may be."""

import os
from pathlib import Path

from django.conf import settings

from loomweb.base.errors import BadInput, NotAllowed
from loomweb.base.paths import real, require_directory, tidied, typed_path
from loomweb.base.text import storable
from loomweb.trust.own import global_folder_over

SUGGESTIONS = 20
UNFINISHED = ".loomweb-clone-"  # how the name of a clone starts until it is whole


def server_folders() -> list[Path]:
    return [folder for folder in (settings.DATA, settings.LOOM_HOME) if folder]


def relays_of(project_id: int) -> Path:
    return Path(settings.DATA, "remotes", str(project_id))


def within_roots(path: Path) -> bool:
    return not settings.TEAM_SERVER or any(map(path.is_relative_to, settings.PROJECT_ROOTS))


def is_allowed_folder(path: Path) -> bool:
    return os.path.isdir(path) and within_roots(real(path))


def project_path(typed: str) -> Path:
    path = typed_path(typed)
    # The roots are checked before the disk, so that nobody learns what exists outside them.
    if not within_roots(path):
        roots = (
            ", ".join(map(str, settings.PROJECT_ROOTS)) or "LOOMWEB_PROJECT_ROOTS, which is unset"
        )
        raise NotAllowed(f"{tidied(typed)} is outside this server's project folders: {roots}")
    if any(map(path.is_relative_to, server_folders())) or f"/{UNFINISHED}" in str(path).lower():
        raise BadInput(f"{path} holds Loomweb's own files, and cannot be a project")
    if folder := global_folder_over(path):
        raise BadInput(f"{folder} is a global skill folder, so no project can be in it")
    return require_directory(path)


def completions(typed: str, hidden: list[Path]) -> list[str]:
    """Folders whose path starts as typed. Nothing inside a `hidden` folder is listed."""
    text = tidied(storable(typed)) or ("/" if settings.TEAM_SERVER else "~/")
    head, slash, start = text.rpartition("/")
    folder = real(Path(os.path.expanduser(head + slash)))
    if not os.path.isabs(os.path.expanduser(head + slash)):
        return []
    if not within_roots(folder):
        return [f"{root}/" for root in settings.PROJECT_ROOTS if f"{root}/".startswith(text)]
    if any(map(folder.is_relative_to, hidden + server_folders())) or UNFINISHED in str(folder):
        return []
    try:
        names = sorted(os.listdir(folder), key=str.lower)
    except OSError:
        return []
    found = []
    for name in names:
        wanted = name.lower().startswith(start.lower()) and (start or not name.startswith("."))
        if wanted and storable(name) == name and is_allowed_folder(folder / name):
            found.append(f"{head}/{name}/")
        if len(found) == SUGGESTIONS:
            break
    return found
