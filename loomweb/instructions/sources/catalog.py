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


def summary_of(items: Iterable[Item]) -> str:
    counts = Counter(item.source for item in items if item.kind != "mcp_tools")
    return ", ".join(how_many(counts[name], name) for name in SOURCES if counts[name]) or "nothing"
