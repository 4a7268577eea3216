"""Makes one offer of what the sources have read. What is there twice counts once."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from posixpath import dirname

from loomweb.instructions.items import Item, Notes, Offer, Problem, Skill
from loomweb.instructions.reading import Reading, digest_of
from loomweb.instructions.sources.catalog import summary_of

ORDER = {"notes": 0, "skill": 1, "mcp": 2, "mcp_tools": 2}


def offer_from(reading: Reading) -> Offer:
    named = defaultdict(list)
    for skill in (item for item in reading.items if isinstance(item, Skill)):
        named[skill.name].append(skill)
    rivals = tuple(skill for skills in named.values() if skills[1:] for skill in skills)
    linked = {path for path in reading.disk.linked if reading.disk.allowed(path)}
    offer = Offer(
        root=reading.root,
        digest="",
        items=tuple(without_links(reading.items)),
        problems=tuple(reading.problems),
        sources=tuple(sorted(reading.sources | linked)),
        source_names=tuple(sorted(reading.source_names)),
        rivals=rivals,
        listed=tuple(reading.disk.listed),
    )
    return preferring(offer, {})


def without_links(items: Sequence[Item]) -> list[Item]:
    """A CLAUDE.md is often a link to the AGENTS.md beside it."""
    distinct: dict[object, Item] = {}
    paths = set()
    for item in items:
        if item.path in paths:  # such as an AGENTS.md among the rules
            continue
        paths.add(item.path)
        key: object = item.path
        if isinstance(item, Notes) and not item.imported:
            key = item.files[0].origin, item.folder, item.globs
        if isinstance(first := distinct.setdefault(key, item), Notes) and first is not item:
            distinct[key] = replace(first, copies=(*first.copies, item.path))
    return list(distinct.values())


def preferring(offer: Offer, rank: Mapping[str, int]) -> Offer:
    """Keeps one skill of each name: a skill before a command, then the path of highest rank."""
    contested = {skill.path for skill in offer.rivals}
    problems = [problem for problem in offer.problems if problem.path not in contested]
    kept: dict[str, Skill] = {}
    ranked = sorted(
        offer.rivals, key=lambda s: (s.source != "skills", -rank.get(s.path, 0), s.path)
    )
    for skill in ranked:
        if (first := kept.setdefault(skill.name, skill)) is skill:
            continue
        if is_mirrored(first, skill):
            kept[skill.name] = replace(first, copies=(*first.copies, skill.path))
        else:
            message = f"{first.path} already has the name {skill.name}"
            problems.append(Problem(skill.path, message, skill.source))
    items = [*(item for item in offer.items if item.path not in contested), *kept.values()]
    problems.sort(key=lambda problem: problem.path)
    return holding(replace(offer, problems=tuple(problems)), items)


def is_mirrored(one: Skill, other: Skill) -> bool:
    def listed(skill: Skill) -> list[tuple[str, bool, bytes]]:
        return [(f.path.removeprefix(skill.path), f.executable, f.content) for f in skill.files]

    return dirname(one.path) != dirname(other.path) and listed(one) == listed(other)


def holding(offer: Offer, items: Iterable[Item]) -> Offer:
    """The offer with these items in place of its own."""
    ordered = sorted(items, key=lambda i: (ORDER[i.kind], "" if isinstance(i, Notes) else i.name))
    digest = digest_of(*(item.digest.encode() for item in ordered))
    return replace(offer, digest=digest, items=tuple(ordered), summary=summary_of(ordered))
