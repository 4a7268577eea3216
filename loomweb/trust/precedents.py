"""Where people have already approved what a review shows, or something near it. It is only told."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from django.contrib.auth.models import User
from django.db.models import Max

from loomweb.audit.versions import all_kept, bytes_of, manifests_of
from loomweb.base.caching import cached_property
from loomweb.instructions.content import content_of, without_folder
from loomweb.instructions.items import File, Item, Skill
from loomweb.instructions.skill_file import read_skill_file
from loomweb.sandbox.examining import diff_between
from loomweb.trust.access import approved_text_for
from loomweb.trust.models import Project
from loomweb.trust.review import Reviewed
from loomweb.trust.tally import counting, tallies_of

COMPARED = 5  # of the approved versions of one name, the latest
REMEMBERED = 200_000

names: dict[str, str] = {}  # by digest; empty for what is no skill


class Place(NamedTuple):
    project: Project
    path: str
    digest: str
    approvers: list[str]


@dataclass(frozen=True)
class Precedent:
    item: Item
    places: list[Place]
    nearest: tuple[File, ...] = ()  # what was approved there, if it is not the item's content

    @cached_property
    def diff(self) -> str:
        if not self.nearest:
            return ""
        (main, *others), now = without_folder(self.nearest), without_folder(self.item.files)
        return diff_between([replace(main, path=now[0].path), *others], now)


def precedents_for(user: User, reviewed: Sequence[Reviewed]) -> dict[str, Precedent]:
    """By digest, for what nobody has yet approved here, or too few. The queries do not grow."""
    entries = [e for e in reviewed if not e.barred and (e.unread or e.status != "approved")]
    if not entries:
        return {}
    projects = list(approved_text_for(user))
    approvals = counting().filter(project__in=projects, chat="", unread=False)
    versions = list(approvals.values_list("digest", "content").annotate(last=Max("id")))
    wanted_names = {e.item.name for e in entries if isinstance(e.item, Skill)}
    name_of = names_of(digest for digest, _, _ in versions) if wanted_names else {}
    contents = {content_of(entry.item) for entry in entries}
    by_name = defaultdict[str, dict[str, None]](dict)  # contents, the latest first
    for digest, content, _ in sorted(versions, key=lambda version: -version[2]):
        if name_of.get(digest) in wanted_names:
            by_name[name_of[digest]][content] = None
            contents.add(content)

    approvals = approvals.filter(content__in=contents)
    tallies, places = tallies_of(projects, approvals), defaultdict(list)
    given = defaultdict(list)
    for project_id, *version in approvals.values_list(
        "project", "digest", "path", "content"
    ).distinct():
        given[project_id].append(version)
    for project in sorted(projects, key=lambda project: not project.is_library):
        for digest, path, content in given[project.pk]:
            if (tally := tallies.get(project.pk)) and digest in tally.standing:
                places[content].append(Place(project, path, digest, tally.read_by(digest)))

    same = {e.item.digest: Precedent(e.item, places[content_of(e.item)]) for e in entries}
    same = {digest: precedent for digest, precedent in same.items() if precedent.places}
    rivals = {
        name: [places[content] for content in of_name if places[content]][:COMPARED]
        for name, of_name in by_name.items()
    }
    return same | dict(nearest_to([e for e in entries if e.item.digest not in same], rivals))


def nearest_to(
    entries: Sequence[Reviewed], rivals: dict[str, list[list[Place]]]
) -> Iterator[tuple[str, Precedent]]:
    """None where that is the version which the review compares the item with anyway."""
    skills = [(e, rivals.get(e.item.name, [])) for e in entries if isinstance(e.item, Skill)]
    kept = all_kept(places[0].digest for _, versions in skills for places in versions)
    for entry, versions in skills:
        if readable := [places for places in versions if places[0].digest in kept]:
            lines = lines_in(entry.item.files)
            places = min(readable, key=lambda each: len(lines ^ lines_in(kept[each[0].digest])))
            if all(place.digest != entry.previous for place in places):
                yield entry.item.digest, Precedent(entry.item, places, kept[places[0].digest])


def lines_in(files: Sequence[File]) -> set[bytes]:
    return {line for file in files for line in file.content.splitlines()}


def names_of(digests: Iterable[str]) -> dict[str, str]:
    """A skill's own name, which need not be its folder's."""
    found = {digest: names.get(digest) for digest in digests}
    mains = {
        digest: manifest[0]
        for digest, manifest in manifests_of(d for d, name in found.items() if name is None).items()
    }
    skills = {d: main for d, main in mains.items() if main[0].lower().endswith("/skill.md")}
    texts = bytes_of(sha256 for _, _, sha256 in skills.values())
    new = dict.fromkeys(mains, "")
    for digest, (path, _, sha256) in skills.items():
        new[digest] = read_skill_file(texts.get(sha256, b"")).name(folder=path.split("/")[-2])
    if len(names) > REMEMBERED:
        names.clear()
    names.update(new)
    return {digest: name for digest, name in (found | new).items() if name}
