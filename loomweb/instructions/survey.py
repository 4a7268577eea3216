"""All that a directory holds for any agent, beyond its offer, and what becomes of it.

It walks the tree and reads what is not added, so it has no place in a turn.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from posixpath import basename, dirname

from loomweb.base.wording import counted
from loomweb.instructions.assembly import preferring
from loomweb.instructions.disk import Unusable
from loomweb.instructions.items import Item, Notes, Offer
from loomweb.instructions.layouts import (
    MOST_SKILL_DIRS,
    SkillDir,
    other_skill_dirs,
    skills_among,
    why_not_offered,
)
from loomweb.instructions.leftovers import Leftovers
from loomweb.instructions.offer import read_offer, why_unusable
from loomweb.instructions.sources.catalog import ADDABLE, SOURCES, how_many
from loomweb.instructions.sources.nested import CLAUDE, find_nested
from loomweb.instructions.tree import files_of
from loomweb.instructions.unused import KINDS, Unused

POINTERS = {f"{at}{folder}agents.md" for at in ("", "@") for folder in ("", "./", "../")}


@dataclass(frozen=True)
class Addable:
    """The items that adding a source would bring."""

    source: str
    paths: tuple[str, ...]
    needs: tuple[str, ...]  # the sources to add, since a nested CLAUDE.md needs two

    def __str__(self) -> str:
        return how_many(len(self.paths), self.source)

    @property
    def fate(self) -> str:
        return SOURCES[self.source].fate


@dataclass(frozen=True)
class UnusedKind:
    source: str
    by_reason: dict[str, list[str]]

    def __str__(self) -> str:
        return counted(self.count, KINDS[self.source].noun)

    @property
    def count(self) -> int:
        return sum(map(len, self.by_reason.values()))

    @property
    def fate(self) -> str:
        return KINDS[self.source].fate


@dataclass(frozen=True)
class Survey:
    skill_dirs: tuple[SkillDir, ...] = ()  # that could be added
    addable: tuple[Addable, ...] = ()
    unadded: tuple[tuple[str, str], ...] = ()  # the source and each path of all the above
    unused: tuple[Unused, ...] = ()
    copies: tuple[str, ...] = ()  # they repeat an item, and so need no adding
    nested: tuple[str, ...] | None = None  # as `find_nested` gives them; None if unknown
    error: str = ""  # why the tree could not be listed

    skill_fate = SOURCES["skills"].fate

    @property
    def skill_count(self) -> int:
        return sum(folder.count for folder in self.skill_dirs)

    @property
    def addable_count(self) -> int:
        return self.skill_count + sum(len(each.paths) for each in self.addable)

    @property
    def addable_summary(self) -> str:
        skills = [counted(self.skill_count, "skill")] if self.skill_dirs else []
        return ", ".join([*skills, *map(str, self.addable)])

    @property
    def sources_to_add(self) -> list[str]:
        return [name for name in ADDABLE if any(name in each.needs for each in self.addable)]

    @property
    def unused_kinds(self) -> list[UnusedKind]:
        kinds = {source: UnusedKind(source, {}) for source in KINDS}
        for path, source, reason in self.unused:
            kinds[source].by_reason.setdefault(reason, []).append(path)
        return [kind for kind in kinds.values() if kind.by_reason]


def headline(offer: Offer, survey: Survey) -> str:
    """The end of a sentence about the directory."""
    if survey.addable_count and offer.items:
        return f"offers {offer.summary}, and has {survey.addable_count:,} more to add"
    if survey.addable_count:
        return f"has {survey.addable_summary} to add"
    if survey.unused and not offer.items:
        return "offers nothing that Loomweb can use"
    return f"offers {offer.summary}"


def survey_of(
    root: Path, skill_dirs: Sequence[str], private: Sequence[Path] = (), sources: Sequence[str] = ()
) -> Survey:
    if why_unusable(root):
        return Survey()
    try:
        files, error = files_of(root, private), ""
    except Unusable as failure:
        files, error = [], str(failure)
    nested, skills = find_nested(files), skills_among(files)
    usual = [other.path for other in other_skill_dirs(root, skill_dirs, private)]
    elsewhere = [folder for folder in map(dirname, skills) if not why_not_offered(folder)]
    folders = list(dict.fromkeys([*skill_dirs, *usual, *elsewhere]))[:MOST_SKILL_DIRS]

    now = read_offer(root, skill_dirs, private, sources, nested if "nested" in sources else ())
    present = {path for item in now.items for path in (item.path, *item.copies)}

    def read_with(folders: list[str]) -> Offer:
        offer = read_offer(root, folders, private, list(ADDABLE), nested)
        return preferring(offer, dict.fromkeys(present, 1))

    whole = read_with(folders)
    if variants := variants_in(whole, present):
        whole = read_with([folder for folder in folders if folder not in variants])
    further = [item for item in whole.items if present.isdisjoint((item.path, *item.copies))]
    repeats = {item.path for item in further if only_repeats(item, whole)}
    further = [item for item in further if item.path not in repeats]
    counts = Counter(dirname(item.path) for item in further if item.source == "skills")
    copies = {path for item in whole.items for path in item.copies} - present
    leftovers = Leftovers(now, whole)
    leftovers.add_skills(skills, variants)
    leftovers.add_files(files)
    return Survey(
        skill_dirs=tuple(SkillDir(*each) for each in sorted(counts.items())),
        addable=tuple(addable_among(further, sources)),
        unadded=tuple((i.source, path) for i in further for path in (i.path, *i.copies)),
        unused=tuple(sorted(leftovers.unused)),
        copies=tuple(sorted(copies | repeats | leftovers.links)),
        nested=None if error else tuple(nested),
        error=error,
    )


def variants_in(whole: Offer, present: set[str]) -> set[str]:
    """The skill folders that mostly hold other versions of skills in a larger or an added one.

    Adding one, such as a translation, would bring more clashes of names than skills.
    """
    skills = {item.path for item in (*whole.items, *whole.rivals) if item.source == "skills"}
    sizes, added = Counter(map(dirname, skills)), set(map(dirname, present))
    rank = {path: len(skills) + 1 if path in present else sizes[dirname(path)] for path in skills}
    losing = Counter(dirname(p.path) for p in preferring(whole, rank).problems if p.path in skills)
    return {folder for folder, count in losing.items() if count * 2 > sizes[folder]} - added


def only_repeats(item: Item, whole: Offer) -> bool:
    """Whether it is a CLAUDE.md that says only what its AGENTS.md does, or only points there."""
    if not isinstance(item, Notes) or not is_claude_md(item):
        return False
    beside = [
        other.body
        for other in whole.items
        if isinstance(other, Notes) and other.folder == item.folder and is_agents_md(other)
    ]
    texts = [text for text in (item.body, *item.imported) if text.lower() not in POINTERS]
    return bool(beside) and all(text in beside for text in texts)


def is_claude_md(item: Item) -> bool:
    return item.source in ("claude", "nested") and basename(item.path).lower() == CLAUDE


def is_agents_md(item: Item) -> bool:
    return item.source in ("notes", "nested") and not is_claude_md(item)


def addable_among(further: list[Item], added: Sequence[str]) -> Iterator[Addable]:
    lacking = {}
    for item in further:
        needs = [item.source, "claude"] if is_claude_md(item) else [item.source]
        lacking[item.path] = [name for name in needs if name not in added]
    for source in ADDABLE:
        if paths := [path for path, names in lacking.items() if names[:1] == [source]]:
            needs = sorted({name for path in paths for name in lacking[path]})
            yield Addable(source, tuple(paths), tuple(needs))
