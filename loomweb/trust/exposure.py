"""Which projects a running command can write, and which items changed meanwhile."""

from pathlib import Path

from django.conf import settings
from django.db.models import QuerySet
from filelock import FileLock, Timeout

from loomweb.instructions.items import Offer
from loomweb.server.prepared import prepared
from loomweb.trust.coverage import is_within
from loomweb.trust.models import Hold, Project, RunningCommand
from loomweb.trust.tally import policy_of, tally_of


@prepared
def running_commands() -> QuerySet[RunningCommand]:
    return RunningCommand.objects.all()


@prepared
def project_paths() -> QuerySet[Project, tuple[int, str]]:
    return Project.objects.filter(is_library=False).values_list("id", "path").order_by()


@prepared
def held_paths(project_id: int) -> QuerySet[Hold, str]:
    return Hold.objects.filter(project=project_id).values_list("path", flat=True)


def overlap(one: str, other: str) -> bool:
    """A source may link to any place in its project, and to none outside it."""
    return is_within(one, other) or is_within(other, one)


def projects_touching(folder: str) -> list[int]:
    return [project_id for project_id, path in project_paths() if overlap(path, folder)]


def commands_over(project: Project) -> list[RunningCommand]:
    if project.is_library:  # no command can write in the server's folders
        return []
    return [command for command in running_commands() if overlap(project.path, command.folder)]


def lock_of(command: RunningCommand) -> FileLock:
    """Held while the command runs. The system lets go of it however the process ends."""
    return FileLock(Path(settings.DATA, "commands", command.id.hex), thread_local=False)


def is_abandoned(command: RunningCommand) -> bool:
    try:
        with lock_of(command).acquire(blocking=False):
            return True
    except Timeout:
        return False


def hold_changes(project: Project, offer: Offer) -> None:
    """Read `offer` first: a command is on record before it can change anything."""
    if not (commands := commands_over(project)):
        return
    standing = tally_of(project, policy=policy_of(project, offer)).standing
    earlier = set.intersection(*(set(c.unapproved.get(str(project.pk), ())) for c in commands))
    known = standing | earlier
    changed = (item for item in offer.items if item.digest not in known)
    paths = {path for item in changed for path in (item.path, *item.copies)}
    # What cannot be read has no digest to compare, and may become readable later.
    paths |= {problem.path for problem in offer.problems}
    new = paths.difference(held_paths(project.pk))
    Hold.objects.bulk_create(Hold(project=project, path=path) for path in sorted(new))
