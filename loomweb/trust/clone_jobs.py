"""Clones that go on behind a page. Their state is in files, which every web process can read."""

import hashlib
import json
import logging
import threading
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from django.conf import settings
from django.contrib.auth.models import User
from django.db import connection
from filelock import BaseFileLock, FileLock, Timeout

from loomweb.base.errors import Conflict, NotFound, Refusal
from loomweb.base.paths import tidied
from loomweb.base.writing import replace_file
from loomweb.trust.actions import cloning, library_sources

MOST_RUNNING = 3  # for each person
MOST_KEPT = 10
INTERRUPTED = "Loomweb was stopped before the clone was whole"

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class CloneJob:
    key: str
    url: str
    step: str = "Connecting"
    percent: int | None = None
    project: int | None = None
    error: str = ""
    is_library: bool = False
    ref: str = ""

    @property
    def list_page(self) -> str:
        return "libraries" if self.is_library else "projects"

    @property
    def is_running(self) -> bool:
        return not (self.project or self.error)


def file_of(user: User, key: str) -> Path:
    return Path(settings.DATA, "remotes/clones", str(user.pk), f"{key}.json")


def lock_of(user: User, key: str) -> BaseFileLock:
    """Held while the clone runs. The system lets go of it however the process ends."""
    return FileLock(file_of(user, key).with_suffix(".lock"), thread_local=False)


def save(user: User, job: CloneJob) -> None:
    replace_file(file_of(user, job.key), json.dumps(asdict(job)).encode())


def job_of(user: User, key: str) -> CloneJob:
    def stored() -> CloneJob:
        try:
            return CloneJob(**json.loads(file_of(user, key).read_bytes()))
        except OSError:
            raise NotFound("you have no such clone: it may have been dismissed") from None

    if (job := stored()).is_running:
        with suppress(Timeout), lock_of(user, key).acquire(blocking=False):
            job = stored()  # it may have ended just now
            return replace(job, error=INTERRUPTED) if job.is_running else job
    return job


def jobs_of(user: User) -> list[CloneJob]:
    """The newest first."""
    found = []
    for file in file_of(user, "").parent.glob("*.json"):
        with suppress(NotFound, OSError):
            found.append((file.stat().st_mtime, job_of(user, file.stem)))
    return [job for _, job in sorted(found, key=lambda pair: -pair[0])]


def dismiss(user: User, key: str) -> None:
    with suppress(NotFound):
        if job_of(user, key).is_running:
            raise Conflict("this clone is still running")
        file_of(user, key).unlink(missing_ok=True)


def start(user: User, typed: str) -> CloneJob:
    address = cloning.checked(user, typed)
    return begin(user, CloneJob(cloning.key_of(user, address), address.url))


def start_library(user: User, url: str, ref: str) -> CloneJob:
    source, place = library_sources.checked(user, url, ref)
    key = hashlib.sha256(f"{source} {place}".encode()).hexdigest()[:32]
    url = tidied(url) if place else source.address
    return begin(user, CloneJob(key, url, is_library=True, ref=source.ref))


def begin(user: User, job: CloneJob) -> CloneJob:
    """Gives the one that runs already, if there is one for this URL."""
    with lock_of(user, "starting"):
        jobs = jobs_of(user)
        running = [other.key for other in jobs if other.is_running]
        if job.key in running:
            return job
        if len(running) >= MOST_RUNNING:
            raise Conflict(f"you have {MOST_RUNNING} clones running: wait for one to finish")
        for old in [other for other in jobs if not other.is_running][MOST_KEPT:]:
            dismiss(user, old.key)
        (lock := lock_of(user, job.key)).acquire()
        save(user, job)
        threading.Thread(target=run, args=(user, job, lock), daemon=True).start()
    return job


def run(user: User, job: CloneJob, lock: BaseFileLock) -> None:
    def report(step: str, percent: int) -> None:
        save(user, replace(job, step=step, percent=percent))

    try:
        if job.is_library:
            project = library_sources.add(user, job.url, job.ref, report)
        else:
            project = cloning.clone(user, job.url, report)
        save(user, replace(job, project=project.pk))
    except Refusal as refusal:
        save(user, replace(job, error=str(refusal)))
    except Exception:
        logger.exception("a clone failed")
        save(user, replace(job, error="Loomweb failed unexpectedly: its log has the cause"))
    finally:
        lock.release()
        connection.close()
