"""Keeps a project's record, its directory and its entry in the JSON store in step.

A change commits the entry that it intends, then writes the file, then marks the entry mirrored.
An entry equal to either is Loomweb's own, so a crash at any point is not taken for an outside edit.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from django.db import transaction
from django.utils import timezone

from loomweb.audit.versions import keep_files_ahead
from loomweb.base.caching import cached_property
from loomweb.base.errors import NotFound
from loomweb.instructions.content import content_of
from loomweb.instructions.items import Item, Offer
from loomweb.instructions.sources.catalog import ALWAYS_READ
from loomweb.instructions.survey import Survey
from loomweb.server import prepared
from loomweb.server.database import one_writer
from loomweb.trust import exposure, ledger, store
from loomweb.trust.access import project_with_id
from loomweb.trust.discovery import discover, surveyed
from loomweb.trust.libraries.serving import note_change
from loomweb.trust.models import (
    Caveat,
    CheckoutRoot,
    Choice,
    Decision,
    Project,
    Recall,
    RunningCommand,
    TrustState,
)
from loomweb.trust.offers import offer_of
from loomweb.trust.signals import announce
from loomweb.trust.tally import Policy, Tally, chat_votes, policy_of, recalls_in_force, tally_of


@dataclass(frozen=True)
class Assessment:
    """A project as it is now."""

    project: Project
    offer: Offer
    tally: Tally  # empty while there is an error
    error: str = ""  # why no approval holds
    unmirrored: str = ""  # why the store could not be written
    checkout: CheckoutRoot | None = None  # whose offer this is, in place of the project's
    survey: Survey = field(default_factory=Survey)  # only `assess_in_full` fills it

    @cached_property
    def recorded(self) -> Tally:
        """What counts once the store can be read again."""
        return tally_of(self.project, policy=self.tally.policy) if self.error else self.tally

    @cached_property
    def waiting(self) -> list[str]:
        return self.recorded.waiting(self.offer)

    @property
    def approvers_short(self) -> int:
        return self.recorded.approvers_short(self.offer)

    @property
    def barred(self) -> list[Item]:
        return [item for item in self.offer.items if self.tally.policy.bars(item.path)]

    @property
    def recalled(self) -> list[Item]:
        return list(filter(self.tally.policy.recalls, self.offer.items))

    @cached_property
    def recalls(self) -> list[tuple[Item, Recall]]:
        if not (items := self.recalled):
            return []
        in_force = recalls_in_force()
        return [(item, recall) for item in items if (recall := in_force.get(content_of(item)))]

    @property
    def unread(self) -> list[Item]:
        return [item for item in self.offer.items if self.tally.loads_unread(item.digest)]

    @property
    def in_single_chats(self) -> set[str]:
        """The digests that wait, and meanwhile load in the chats that they were approved for."""
        votes = chat_votes(self.project, self.tally.policy)
        return {vote.digest for vote in votes}.intersection(self.waiting)


class SavedAssessment(NamedTuple):
    """The fields of a project that hold what the last assessment found."""

    offer_digest: str
    state: str
    waiting: list[str]
    caveat: str
    approvers_short: int

    @classmethod
    def saved(cls, project: Project) -> "SavedAssessment":
        return cls(*(getattr(project, name) for name in cls._fields))

    @classmethod
    def found(cls, project: Project, offer: Offer, tally: Tally, holds: bool) -> "SavedAssessment":
        state = (tally if holds else tally.emptied()).state(offer)
        waiting, caveat = tally.waiting(offer), ""
        if state == TrustState.UNDECIDED and not holds:
            caveat = Caveat.STORE
        elif state == TrustState.UNDECIDED:
            approved = {vote.digest for vote in chat_votes(project, tally.policy)}
            caveat = "" if approved.isdisjoint(waiting) else Caveat.CHATS
        return cls(offer.digest, state, waiting, caveat, tally.approvers_short(offer))


@dataclass
class Change:
    project: Project
    offer: Offer
    after: Assessment | None = None

    @property
    def assessment(self) -> Assessment:
        assert self.after, "the change is still open"
        return self.after


def current(project_id: int) -> Project:
    for project in project_with_id(project_id):
        return project
    raise NotFound(f"there is no project {project_id}")


def stored_entry(project: Project) -> tuple[str, str]:
    """The entry, and why it is unreadable if it is."""
    if project.is_library or (file := store.store_file()) is None:
        return project.intended, ""
    try:
        return store.entry_in(store.read(file), project.path), ""
    except store.Unreadable as error:
        reason = f"no approval holds while {store.NAME} is unreadable ({error})"
        return project.mirrored, f"{reason}: repair it, or make any decision to rebuild it"


def wanted_verdict(tally: Tally, offer: Offer) -> bool | None:
    return {TrustState.NEVER: False, TrustState.TRUSTED: True}.get(tally.state(offer))


def assess(project_id: int) -> Assessment:
    """Locks and writes only if something has changed. Never call it inside a transaction."""
    project = current(project_id)
    for command in filter(exposure.is_abandoned, exposure.commands_over(project)):
        close(command)
        project = current(project_id)
    return look_at(project)


def assess_anew(project_id: int) -> Assessment:
    """For a person who looks at the project or decides. It may walk the tree."""
    discover(current(project_id))
    return assess(project_id)


def assess_in_full(project_id: int) -> Assessment:
    """With what else the directory holds. It always walks the tree."""
    survey = surveyed(current(project_id))
    return replace(assess(project_id), survey=survey)


def look_at(project: Project) -> Assessment:
    offer = offer_of(project)
    tally = tally_of(project, policy=policy_of(project, offer))
    entry, error = stored_entry(project)
    found = SavedAssessment.found(project, offer, tally, holds=not error)
    in_step = entry == project.mirrored == project.intended
    in_step &= store.verdict_of(entry) == wanted_verdict(tally, offer)
    if (in_step or error) and found == SavedAssessment.saved(project):
        return Assessment(project, offer, tally.emptied() if error else tally, error)
    # What a running command may have written is held, not followed, so its bytes are not kept.
    if tally.policy.follows(project) and not exposure.commands_over(project):
        keep_files_ahead(may_load_unread(project, tally.policy, offer))
    with changing(project.pk, by_a_person=False) as change:
        pass
    return change.assessment


def close(command: RunningCommand) -> None:
    """The last look at what a command could write. Changes after it are people's own."""
    found = []
    for project_id in exposure.projects_touching(command.folder):
        with suppress(NotFound):
            if (project := current(project_id)).follower_id:
                discover(project)  # or a file that the command made would later load unread
            found.append(look_at(project))
    # Under the lock, so that a change which has read the directory still finds the command.
    with store.locked(), one_writer():
        for assessment in found:
            if assessment.offer.problems:  # these are in no digest, so a look passes over them
                exposure.hold_changes(assessment.project, assessment.offer)
        prepared.delete(command)
    Path(exposure.lock_of(command).lock_file).unlink(missing_ok=True)


def reassess(projects: list[int]) -> None:
    """For a change that bears on many projects, such as a rule or a disabled account."""
    for project_id in projects:
        with suppress(NotFound):
            assess(project_id)
            announce(project_id)


@contextmanager
def changing(project_id: int, repair: bool = False, by_a_person: bool = True) -> Iterator[Change]:
    """Every change to a project happens in here. `repair` rebuilds an unreadable store."""
    with store.locked():
        project = current(project_id)
        change, read = Change(project, offer_of(project)), (project.skill_dirs, project.sources)
        entry, error = stored_entry(project)
        before = SavedAssessment.saved(project)
        with transaction.atomic():
            exposure.hold_changes(project, offer := change.offer)
            imported = entry not in (project.mirrored, project.intended)
            if imported:
                import_edit(project, change.offer, entry)
            project.mirrored = entry
            yield change
            if (project.skill_dirs, project.sources) != read:
                change.offer = offer_of(project)
            if change.offer is not offer:
                exposure.hold_changes(project, change.offer)
            tally = settle(project, change.offer, holds=repair or not error)
            if by_a_person or imported or SavedAssessment.saved(project) != before:
                announce(project_id)
        unmirrored = "" if error and not repair else write_entry(project, broken=bool(error))
        if error := stored_entry(project)[1] if error else "":
            tally = tally.emptied()
        change.after = Assessment(project, change.offer, tally, error, unmirrored)


def may_load_unread(project: Project, policy: Policy, offer: Offer) -> list[Item]:
    """Never an MCP server: it runs code, and its words come from no file that a person edits."""
    held = set(exposure.held_paths(project.pk))
    items = [i for i in offer.items if policy.one_decides(i.path) and i.path not in held]
    items = [item for item in items if item.source != "mcp" and not policy.recalls(item)]
    return ledger.not_withdrawn(project, items)


def import_edit(project: Project, offer: Offer, entry: str) -> None:
    policy = policy_of(project, offer)
    if not policy.imports or policy.barred:
        return
    verdict = store.verdict_of(entry)
    # A restored copy of the store may hold a `true` that Loomweb wrote for an older offer.
    if project.own_entries.filter(entry=entry).exclude(offer_digest=offer.digest).exists():
        return
    about: dict[str, Any] = {"actor": store.NAME, "offer_digest": offer.digest}
    if verdict:
        # The terminal loom shows no other source before it asks.
        items = [i for i in may_load_unread(project, policy, offer) if i.source in ALWAYS_READ]
        project.refused = False
        ledger.write_down(
            project, Choice.ALWAYS, ledger.versions(items), source=Decision.Source.STORE, **about
        )
        ledger.approve(project, items, by=None, unread=True)
    elif verdict is False or store.verdict_of(project.mirrored):
        project.refused |= verdict is False
        kind = Choice.FORGET if verdict is None else Choice.NEVER
        ended = ledger.void_all(project)
        ledger.write_down(project, kind, ended, source=Decision.Source.STORE, **about)
    project.intended = entry


def held_items(project: Project, offer: Offer, tally: Tally) -> list[Item]:
    """What waits, and changed while a command ran."""
    waiting = tally.waiting_items(offer)
    held = set(exposure.held_paths(project.pk) if waiting else ())
    return [item for item in waiting if item.path in held and item.source != "mcp"]


def settle(project: Project, offer: Offer, holds: bool) -> Tally:
    """Approves a followed project's changes, and saves the project's resulting state."""
    policy = policy_of(project, offer)
    tally = tally_of(project, policy=policy)
    if not policy.follows(project):
        project.follower = None
    else:
        new = [i for i in may_load_unread(project, policy, offer) if i.digest not in tally.standing]
        mcp = [item for item in tally.waiting_items(offer) if item.source == "mcp"]
        is_news = offer.digest != project.offer_digest
        if new or (is_news and not (mcp or held_items(project, offer, tally))):
            ledger.write_down(
                project,
                Choice.FOLLOW,
                ledger.versions(new),
                actor=policy.approvers[project.follower_id or 0],
                source=Decision.Source.FOLLOW,
                offer_digest=offer.digest,
            )
            ledger.approve(project, new, by=project.follower, unread=True)
            tally = tally_of(project, policy=policy)

    verdict = wanted_verdict(tally, offer)
    if verdict != store.verdict_of(project.intended):
        project.intended = store.NONE if verdict is None else store.entry(verdict, timezone.now())
        if verdict:
            project.own_entries.create(entry=project.intended, offer_digest=offer.digest)
    for name, value in SavedAssessment.found(project, offer, tally, holds)._asdict().items():
        setattr(project, name, value)
    if not project.waiting:
        project.requests.all().delete()
    # Some are edited without the store's lock, so this copy of them may be stale.
    fields = {field.name for field in Project._meta.concrete_fields}
    project.save(update_fields=fields - {"id", "nested_notes", "addable", *Project.ALLOWANCES})
    if project.is_library:
        note_change(project, offer)
    return tally


def write_entry(project: Project, broken: bool) -> str:
    """Gives the reason if it fails; the next assessment tries again."""
    if project.mirrored == project.intended and not broken:
        return ""
    ours = {project.path: project.intended}
    if not project.is_library and (file := store.store_file()):
        try:
            others = store.read(file)
        except store.Unreadable:
            if not broken:
                return f"{store.NAME} has just become unreadable"
            known = Project.with_removed.filter(is_library=False)
            others, ours = {}, dict(known.values_list("path", "intended"))
        try:
            store.write(file, others, ours, keep_old=broken)
        except OSError as error:
            return (
                f"{file} could not be written ({error.strerror}), so the terminal loom won't know"
            )
    with transaction.atomic():
        for path, entry in ours.items():
            Project.with_removed.filter(path=path).update(mirrored=entry)
    project.mirrored = project.intended
    return ""


def adopt_store() -> None:
    """After a restore, the store that is here is of another time.

    A `false` in it is imported. Its other entries give way to the record: a missing one is not
    `forget`, and a `true` approves nothing.
    """
    for project in Project.objects.all():
        entry, error = stored_entry(project)
        if not error and store.verdict_of(entry) is not False:
            Project.objects.filter(pk=project.pk).update(mirrored=entry)
        assess(project.pk)
