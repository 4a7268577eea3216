"""Every source, in the order in which they are read. A new one is added here."""

from collections import Counter
from collections.abc import Iterable, Sequence

from loomweb.base.errors import BadInput
from loomweb.base.wording import counted
from loomweb.instructions.items import Item
from loomweb.instructions.sources import agents_md, claude, commands, mcp, nested, rules, skills

ALWAYS_READ = {source.name: source for source in (agents_md.SOURCE, skills.SOURCE)}
ADDABLE = {
    source.name: source
    for source in (claude.SOURCE, nested.SOURCE, rules.SOURCE, commands.SOURCE, mcp.SOURCE)
}
SOURCES = ALWAYS_READ | ADDABLE


def checked_sources(typed: Sequence[str]) -> list[str]:
    if unknown := [name for name in typed if name not in ADDABLE]:
        raise BadInput(f"there is no source {unknown[0][:80]!r}: choose from {', '.join(ADDABLE)}")
    return list(dict.fromkeys(typed))


def how_many(count: int, source: str) -> str:
    noun = SOURCES[source].noun
    if noun.endswith(".md"):
        return noun if count == 1 else counted(count, f"{noun} file")
    return counted(count, noun)


def kind_of(source: str) -> str:
    """A heading for a source's items."""
    noun = SOURCES[source].noun
    return noun if noun.endswith(".md") else f"{noun[0].upper()}{noun[1:]}s"


def kinds_in(items: Iterable[Item]) -> list[tuple[str, str]]:
    """For each source, how many of the items it gave, and what becomes of them."""
    counts = Counter(item.source for item in items if item.kind != "mcp_tools")
    return [(how_many(counts[name], name), SOURCES[name].fate) for name in SOURCES if counts[name]]


def summary_of(items: Iterable[Item]) -> str:
    return ", ".join(these for these, _ in kinds_in(items)) or "nothing"
