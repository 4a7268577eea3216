"""Which version of each library skill a project gets. It reads kept bytes, never a directory."""

import secrets
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from threading import Lock
from typing import Any, TypeVar, cast

from django.conf import settings
from django.db.models import Q, QuerySet

from loomweb.audit.versions import all_kept
from loomweb.instructions.items import Offer, Skill
from loomweb.instructions.reading import item_digest
from loomweb.instructions.sources.skills import skill_from
from loomweb.server.prepared import prepared
from loomweb.trust.access import project_with_id
from loomweb.trust.models import Library, Project, Subscription
from loomweb.trust.tally import Policy, live_approvals, policy_of

T = TypeVar("T")
REMEMBERED = 512
SUBSCRIBED = "library", "skill", "project", "library__revision"
Subscribed = tuple[int, str, int | None, str]

recent: OrderedDict[Hashable, tuple[object, Any]] = OrderedDict()
lock = Lock()


@dataclass(frozen=True, eq=False)
class Stock:
    """What one library has for projects that require a given number of approvals."""

    skills: Mapping[str, Skill]  # by name
    versions: Mapping[str, frozenset[str]]  # by name, each digest that has enough approvals
    short: frozenset[str]  # names that only a project which requires fewer approvals gets


@dataclass(frozen=True)
class Served:
    skills: tuple[Skill, ...] = ()
    approved: frozenset[str] = frozenset()  # with older versions, which history may keep
    libraries: Mapping[str, int] = field(default_factory=dict)  # by name, where each comes from
    short: frozenset[str] = frozenset()  # names that it would get, but for its required approvals


def note_change(library: Project, offer: Offer) -> None:
    """While the directory is missing, as after a restore, it goes on serving what it did."""
    fields: dict[str, object] = {"revision": secrets.token_hex(16)}
    if not library.missing:
        offered = {problem.path: ["", ""] for problem in offer.problems}
        skills = (item for item in offer.items if isinstance(item, Skill))
        fields["offered"] = offered | {skill.path: [skill.name, skill.digest] for skill in skills}
    Library.objects.filter(project=library).update(**fields)


def shelf_of(project_id: int) -> Path:
    """Where commands find the project's library skills."""
    return Path(settings.DATA, "shelves", str(project_id))


@prepared
def subscriptions_of(project_id: int) -> QuerySet[Any, Subscribed]:
    theirs = Subscription.objects.filter(Q(project=project_id) | Q(project__isnull=True))
    return theirs.filter(library__project__removed=False).values_list(*SUBSCRIBED)


def served_to(project_id: int, required: int) -> Served:
    rows = subscriptions_of(project_id)
    if not rows:
        return Served()
    revisions = {library: revision for library, _, _, revision in rows}
    stocks = {
        library.pk: stock_of(library, revision, required)
        for library_id, revision in revisions.items()
        for library in project_with_id(library_id)
    }
    return served_from(project_id, rows, stocks)


def served_to_each(required: Mapping[int, int]) -> dict[int, Served]:
    """Both by project. The queries do not grow with the projects."""
    libraries = Project.objects.filter(is_library=True).in_bulk()
    by_project = defaultdict[int | None, list[Subscribed]](list)
    for row in Subscription.objects.filter(library__in=list(libraries)).values_list(*SUBSCRIBED):
        by_project[row[2]].append(row)

    @cache
    def stock(library_id: int, revision: str, approvals: int) -> Stock:
        return stock_of(libraries[library_id], revision, approvals)

    served = {}
    for project_id, approvals in required.items():
        rows = by_project[None] + by_project[project_id]
        stocks = {library: stock(library, revision, approvals) for library, _, _, revision in rows}
        served[project_id] = served_from(project_id, rows, stocks) if rows else Served()
    return served


def served_from(project_id: int, rows: list[Subscribed], stocks: dict[int, Stock]) -> Served:
    """Of one name, the most specific subscription wins, and then the older library."""
    rows = sorted(rows, key=lambda row: (row[2] is not None, bool(row[1]), -row[0], row[1]))

    def gather() -> Served:
        skills, approved, shelf = dict[str, Skill](), set[str](), shelf_of(project_id)
        libraries, short = dict[str, int](), set[str]()
        for library, wanted, _, _ in (row for row in rows if row[0] in stocks):
            stock = stocks[library]
            short |= stock.short & {wanted} if wanted else stock.short
            for name in stock.skills.keys() & {wanted} if wanted else stock.skills:
                skill = stock.skills[name]
                skills[name] = replace(skill, directory=shelf / str(library) / skill.path)
                libraries[name] = library
                approved |= stock.versions[name]
        by_name = tuple(skills[name] for name in sorted(skills))
        return Served(by_name, frozenset(approved), libraries, frozenset(short - skills.keys()))

    return remembered(("served", shelf_of(project_id)), (rows, stocks), gather)


def stock_of(library: Project, revision: str, required: int) -> Stock:
    policy = policy_of(library)
    rules = [
        (r.path, r.kind, r.approvals) for r in filter(None, [policy.rule, *policy.inner_rules])
    ]
    basis = revision, policy.required, policy.refused, policy.approvers, policy.recalled, rules
    key = "stock", library.path, required
    return remembered(key, basis, lambda: take_stock(library, policy, required))


def take_stock(library: Project, policy: Policy, required: int) -> Stock:
    offered = Library.objects.get(project=library).offered
    names = {name for name, _ in offered.values()}
    current = {digest for _, digest in offered.values()}
    standing = standing_versions(library, policy, required)
    skills, versions = dict[str, Skill](), defaultdict[str, set[str]](set)
    chosen = {
        path: next((each for each in digests if each in current), digests[-1])
        for path, digests in standing.items()
    }
    readable = kept_skills(library, chosen)
    for path, digests in sorted(standing.items(), key=lambda pair: pair[0] in offered):
        if (skill := readable.get(path)) is None:
            continue
        # A skill that upstream has moved is served while its new place waits; a deleted one is not.
        if path in offered or skill.name in names:
            if skill.name not in skills or skills[skill.name].digest not in current:
                skills[skill.name] = skill
            versions[skill.name].update(digests)
    usual = take_stock(library, policy, 1).skills if required > 1 else skills
    by_name = {name: frozenset(digests) for name, digests in versions.items()}
    return Stock(skills, by_name, frozenset(usual.keys() - skills.keys()))


def standing_versions(library: Project, policy: Policy, required: int) -> dict[str, list[str]]:
    """By path, in the order in which they reached enough approvals."""
    voters, standing = defaultdict[str, set[int]](set), defaultdict[str, list[str]](list)
    for digest, path, voter, _, _ in [] if policy.refused else live_approvals(library.pk, ""):
        if voter in policy.approvers and not policy.bars(path):
            voters[digest].add(voter)
            is_enough = len(voters[digest]) >= max(required, policy.required_for(path))
            if is_enough and digest not in standing[path]:
                standing[path].append(digest)
    return {path: digests for path, digests in standing.items() if digests}


def kept_skills(library: Project, digests: Mapping[str, str]) -> dict[str, Skill]:
    """Both by path. One whose kept bytes are not those that were approved is left out."""
    known: dict[str, Skill] = remembered(("skills", library.path), library.name, dict)
    skills = {p: s for p, digest in digests.items() if (s := known.get(p)) and s.digest == digest}
    unknown = {path: digest for path, digest in digests.items() if path not in skills}
    kept = all_kept(unknown.values())
    for path, digest in unknown.items():
        if (files := kept.get(digest)) and item_digest(files) == digest:
            skill = replace(skill_from(path, files, library.root), library=library.name)
            known[path] = skills[path] = skill
    return skills


def remembered(key: Hashable, basis: object, make: Callable[[], T]) -> T:
    """Made again when `basis` differs, so that a turn pays only for a few small queries."""
    with lock:
        if known := recent.get(key):
            recent.move_to_end(key)
    if known and known[0] == basis:
        return cast(T, known[1])
    value = make()
    with lock:
        recent[key] = basis, value
        while len(recent) > REMEMBERED:
            recent.popitem(last=False)
    return value
