"""Adding a library from its source, and updating it from there."""

import hashlib
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone
from filelock import FileLock

from loomweb.accounts.credentials import require_admin
from loomweb.audit.actions import record
from loomweb.base.errors import BadInput, Conflict, NotAllowed, NotFound, Refusal
from loomweb.base.git_addresses import git_address
from loomweb.base.skill_addresses import checked_ref, is_folder, pasted_remote
from loomweb.base.wording import counted
from loomweb.changes.remotes.exporting import split_place
from loomweb.changes.remotes.relay import Relay
from loomweb.changes.remotes.running import Report
from loomweb.trust.access import project_for
from loomweb.trust.actions import fetching, libraries
from loomweb.trust.actions.fetching import Source, last_name
from loomweb.trust.actions.remote_access import route_for
from loomweb.trust.actions.remotes import transfer
from loomweb.trust.mirror import assess
from loomweb.trust.models import Library, Project
from loomweb.trust.places import project_path, relays_of


def unreported(step: str, percent: int) -> None:
    """For a caller that shows no progress."""


def checked(user: User, typed: str, typed_ref: str = "") -> tuple[Source, str]:
    """Also gives what a forge's address has after `/tree/`."""
    require_admin(user, "add a library")
    ref = checked_ref(typed_ref)
    if not is_folder(typed):
        pasted = pasted_remote(typed)
        return Source(pasted.remote.url, ref), pasted.place
    require_no_ref(ref)
    return Source(str(project_path(typed))), ""


def require_no_ref(ref: str) -> None:
    if ref:
        raise BadInput(
            "a folder is copied as it is: for a branch, tag or commit, give its file:// URL"
        )


@contextmanager
def alone_with(address: str) -> Iterator[None]:
    (locks := settings.DATA / "remotes/locks").mkdir(parents=True, exist_ok=True)
    with FileLock(locks / hashlib.sha256(address.removesuffix(".git").encode()).hexdigest()[:32]):
        yield


def add(user: User, typed: str, ref: str = "", report: Report = unreported) -> Project:
    """Asking twice gives one library. `ref` wins over one in the address."""
    source, place = checked(user, typed, ref)
    with alone_with(source.address):
        if not place and (there := library_from(source)):
            return there
        with transfer("clone", user, "", url=source.address) as scratch:
            fetching.require_unbarred(source)
            if source.is_folder:
                return shelved(user, source, "", fetching.copied(user, source, scratch))
            return cloned(user, source, place, scratch, report)


def cloned(user: User, source: Source, place: str, scratch: Path, report: Report) -> Project:
    relay = Relay(scratch / "relay.git", route_for(user, git_address(source.address)))
    default = fetching.refreshed(relay, report)
    ref, folder = split_place(relay, place)
    source = Source(source.address, source.ref or ref, folder)
    if there := library_from(source, default):
        return there
    commit = fetching.commit_of(relay, source.ref or default)
    report("Reading the skills", 100)
    library = shelved(user, source, commit, fetching.exported(relay, commit, source, scratch))
    with suppress(OSError):  # the next update would fetch it all again
        relays_of(library.pk).mkdir(exist_ok=True)
        relay.folder.rename(relay_folder(library))
    return library


def relay_folder(library: Project) -> Path:
    return relays_of(library.pk) / "relay.git"


def library_from(source: Source, default: str = "") -> Project | None:
    bare = source.address.removesuffix(".git")
    same = Project.objects.filter(
        library__source__in=[source.address] if source.local_path else [bare, f"{bare}.git"],
        library__ref__in=["", default] if source.ref in ("", default) else [source.ref],
        library__folder=source.folder,
    )
    return same.first()


def free_name(source: Source) -> str:
    """Many repositories are called `skills`, so a remote's owner is part of the name."""
    path = source.local_path or git_address(source.address).path
    parts = [*path.strip("/").split("/")[-1 if source.local_path else -2 :], source.folder]
    name = "-".join(dict.fromkeys(last_name(part) for part in parts if part))[:80]
    taken = set(Project.objects.filter(is_library=True).values_list("name", flat=True))
    names = (name if n == 1 else f"{name}-{n}" for n in count(1))
    return next(each for each in names if each not in taken)


def shelved(user: User, source: Source, commit: str, tree: Path) -> Project:
    now, about = timezone.now(), {"ref": source.ref, "folder": source.folder, "commit": commit}
    with transaction.atomic():
        library = libraries.create(user, free_name(source), source=source.address, **about)
        Library.objects.filter(project=library).update(fetcher=user, fetched=now, attempted=now)
        if rule := fetching.rule_over(source):
            Project.objects.filter(pk=library.pk).update(required_approvals=rule.least_approvals)
    try:
        return libraries.install(library, tree).project
    except BaseException:
        shutil.rmtree(library.root.parent, ignore_errors=True)
        Project.objects.filter(pk=library.pk).update(removed=True)
        raise


def library_of(project_id: int) -> Library:
    current = Library.objects.filter(project__removed=False).select_related("project", "fetcher")
    # Django passes a relation's key on unchecked, and SQLite fails on one that is too large.
    if 0 < project_id < 2**63 and (library := current.filter(pk=project_id).first()):
        return library
    raise NotFound(f"there is no library {project_id}")


def update(user: User, project_id: int) -> str:
    """For its members and the admins. Gives a sentence."""
    return fetch(project_for(user, project_id).pk, user)


def fetch(project_id: int, asker: User | None = None) -> str:
    """With the token of the library's fetcher, whoever asks. A failure is kept for its page."""
    with alone_with(library_of(project_id).source):
        library = library_of(project_id)
        try:
            fetcher = fetcher_of(library)
            return brought(library, library.ref, fetcher, asker or fetcher)
        except Refusal as refusal:
            failed = {"attempted": timezone.now(), "error": str(refusal).rstrip(".")}
            Library.objects.filter(pk=project_id).update(**failed)
            raise


def fetcher_of(library: Library) -> User:
    if (user := library.fetcher) and user.is_active and user.is_superuser:
        return user
    raise NotAllowed(
        "the person whose access it used is no longer an admin: "
        "an admin can take it over by saving its source"
    )


def brought(library: Library, ref: str, fetcher: User, asker: User) -> str:
    project, source = library.project, Source(library.source, ref, library.folder)
    commit, before = "", assess(project.pk).offer.digest
    with transfer("update", asker, project.path, url=source.address, token_of=fetcher) as scratch:
        fetching.require_unbarred(source)
        if source.is_folder:
            libraries.install(project, fetching.copied(fetcher, source, scratch))
        else:
            relay = Relay(relay_folder(project), route_for(fetcher, git_address(source.address)))
            default = fetching.refreshed(relay, unreported)
            commit = fetching.commit_of(relay, ref or default)
            if commit != library.commit or project.missing:
                libraries.install(project, fetching.exported(relay, commit, source, scratch))
    after, now = assess(project.pk), timezone.now()
    is_news = after.offer.digest != before
    with transaction.atomic():
        done = {"ref": ref, "commit": commit, "fetched": now, "attempted": now, "error": ""}
        Library.objects.filter(pk=project.pk).update(**done)
        if is_news or commit != library.commit:
            details = {"commit": commit, "was": {"commit": library.commit}} if commit else {}
            record(
                "library.updated", actor=asker.username, project=project.path, digests=(), **details
            )
    state = "was updated" if is_news else "is up to date"
    waiting = f" Waiting for review: {counted(len(after.waiting), 'skill')}."
    return f"{project.name} {state}.{waiting if after.waiting else ''}"


def configure(
    user: User,
    project_id: int,
    ref: str | None = None,
    every_hours: int | None = None,
    seen: Mapping[str, object] | None = None,
) -> None:
    """The admin becomes the fetcher. A new ref is fetched first, and kept only if that works."""
    require_admin(user, "change a library's source")
    if every_hours is not None and not 0 <= every_hours <= Library.LONGEST_WAIT:
        raise BadInput(f"every_hours is {every_hours}: give 0 to {Library.LONGEST_WAIT}")
    with alone_with(library_of(project_id).source):
        library = library_of(project_id)
        ref = library.ref if ref is None else checked_ref(ref)
        hours = library.every_hours if every_hours is None else every_hours
        wanted = {"ref": ref, "every_hours": hours}
        if seen and library.choices not in (seen, wanted):
            raise Conflict("this was changed while the page was open: save again to replace that")
        if ref != library.ref:
            if library.is_folder:
                require_no_ref(ref)
            brought(library, ref, user, user)
        was = library.choices | {"fetcher": str(library.fetcher or "")}
        wanted["fetcher"] = user.username
        if changed := {name: value for name, value in wanted.items() if value != was[name]}:
            with transaction.atomic():
                Library.objects.filter(pk=project_id).update(every_hours=hours, fetcher=user)
                record(
                    "project.changed",
                    actor=user.username,
                    project=library.project.path,
                    settings=changed,
                    was={name: was[name] for name in changed},
                )
