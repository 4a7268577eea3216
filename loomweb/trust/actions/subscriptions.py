"""Which libraries, and which single skills of theirs, a project gets."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from django.contrib.auth.models import User
from django.db import transaction

from loomweb.accounts.credentials import require_admin
from loomweb.audit.actions import record
from loomweb.base.errors import NotFound
from loomweb.trust import store
from loomweb.trust.access import project_for, refuse_library, require_manager
from loomweb.trust.actions.library_sources import library_of
from loomweb.trust.libraries.supply import served_by
from loomweb.trust.models import Project, Subscription
from loomweb.trust.signals import announce


class Wanted(NamedTuple):
    library: int
    skill: str = ""  # empty for all of its skills


def subscriptions_of(project_id: int | None) -> set[Wanted]:
    rows = Subscription.objects.filter(project=project_id, library__project__removed=False)
    return {Wanted(*row) for row in rows.values_list("library", "skill")}


def change(
    user: User, project_id: int | None, add: Collection[Wanted] = (), drop: Collection[Wanted] = ()
) -> None:
    """With no project, for every project, those added later too."""
    project = subscriber(user, project_id)
    with store.locked(), transaction.atomic():
        write(user, project, add, drop)


def write(
    user: User, project: Project | None, add: Collection[Wanted] = (), drop: Collection[Wanted] = ()
) -> None:
    had = subscriptions_of(project.pk if project else None)
    for wanted in sorted(had.intersection(drop)):
        Subscription.objects.filter(project=project, **wanted._asdict()).delete()
        audited("subscription.ended", user, project, wanted)
    for wanted in sorted(set(add) - had):
        library = library_of(wanted.library)
        Subscription.objects.create(project=project, library=library, skill=wanted.skill)
        audited("subscription.added", user, project, wanted)
    for each in [project] if project else Project.objects.filter(is_library=False):
        announce(each.pk)


def set_subscribers(user: User, wanted: Wanted, changes: Mapping[int | None, bool]) -> None:
    """By project, whether it subscribes from now on. If one change is refused, none is made."""
    by_project = {subscriber(user, project_id): on for project_id, on in changes.items()}
    library_of(wanted.library)
    if any(changes.values()):
        require_approved(wanted)
    with store.locked(), transaction.atomic():
        for project, subscribes in by_project.items():
            add, drop = ([wanted], []) if subscribes else ([], [wanted])
            write(user, project, add, drop)


def require_approved(wanted: Wanted) -> None:
    """The answer for a skill that waits is the same as for none, since its name is not public."""
    library = library_of(wanted.library).project
    if wanted.skill and wanted.skill not in served_by(library):
        raise NotFound(f"{library.name} has no approved skill named {wanted.skill[:80]!r}")


def check_libraries(user: User, project_id: int, libraries: Collection[int]) -> None:
    """Refuses what `set_libraries` would, so that a request can ask before it changes anything."""
    subscriber(user, project_id)
    for library_id in sorted(set(libraries)):
        library_of(library_id)


def set_libraries(user: User, project_id: int, libraries: Collection[int]) -> None:
    """Those that the project takes whole. Its single skills stay."""
    whole = {wanted for wanted in subscriptions_of(project_id) if not wanted.skill}
    wanted = set(map(Wanted, libraries))
    change(user, project_id, add=wanted, drop=whole - wanted)


def subscriber(user: User, project_id: int | None) -> Project | None:
    if project_id is None:
        require_admin(user, "subscribe all projects")
        return None
    require_manager(user, project := project_for(user, project_id))
    refuse_library(project, "subscribe it to another")
    return project


def audited(kind: str, user: User, project: Project | None, wanted: Wanted) -> None:
    library = Project.with_removed.get(pk=wanted.library)
    where = project.path if project else ""
    about = {"library": library.path, "skill": wanted.skill, "every_project": project is None}
    record(kind, actor=user.username, project=where, digests=(), **about)
