"""Surrounds a command, so that what it does to instruction sources never loads unread."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from loomweb.base.errors import NotFound
from loomweb.server import prepared
from loomweb.server.database import one_writer
from loomweb.trust import checkouts, exposure, mirror
from loomweb.trust.models import RunningCommand


class SourceWatch:
    """Over a project's directory, and every project inside it or around it."""

    def __init__(self, project_id: int) -> None:
        """Commits that a command runs. What people have changed until now is followed first."""
        self.command = command = RunningCommand(folder=mirror.current(project_id).path)
        for found in self.look():
            digests = {item.digest for item in found.offer.items} - found.recorded.standing
            command.unapproved[str(found.project.pk)] = sorted(digests)
        self.lock = exposure.lock_of(command)
        self.lock.acquire()
        with one_writer():
            prepared.insert([command])

    def look(self) -> list[mirror.Assessment]:
        found = []
        for project_id in exposure.projects_touching(self.command.folder):
            with suppress(NotFound):
                found.append(mirror.assess(project_id))
        return found

    def end(self) -> None:
        """Call it once no process of the command lives. If it fails, a later look finishes it."""
        try:
            mirror.close(self.command)
        finally:
            self.lock.release()


@dataclass(frozen=True)
class CheckoutWatch:
    """Nothing in a checkout loads unread, so its commands need no record."""

    chat: str

    def look(self) -> None:
        with suppress(NotFound):
            checkouts.look_at(self.chat)

    end = look


@contextmanager
def commands_may_write(project_id: int) -> Iterator[None]:
    """For short work, since it looks only before and after. Never use it inside a transaction."""
    watch = SourceWatch(project_id)
    try:
        yield
    finally:
        watch.end()


def close_abandoned() -> None:
    for command in filter(exposure.is_abandoned, exposure.running_commands()):
        mirror.close(command)
