"""An item's findings and diffs for the server, where searching a huge text would stall everyone."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import TypeVar

from loomweb.base.errors import Conflict
from loomweb.instructions.diffs import is_opaque, item_diff
from loomweb.instructions.findings import Finding, findings_in
from loomweb.instructions.items import File, Item
from loomweb.sandbox.apart import HUGE, apart_if_huge
from loomweb.sandbox.workspace import ToolError

T = TypeVar("T")


def findings_of(item: Item, global_names: Collection[str] = ()) -> list[Finding]:
    return examined(item.files, partial(findings_in, item, global_names))


def diff_between(before: Sequence[File], after: Sequence[File]) -> str:
    same = set(before) & set(after)
    old, new = ([file for file in files if file not in same] for files in (before, after))
    return examined([*old, *new], partial(item_diff, old, new))


def examined(files: Sequence[File], work: Callable[[], T]) -> T:
    if sum(len(file.content) for file in files) < HUGE:
        return work()
    try:
        return apart_if_huge(sum(len(f.content) for f in files if not is_opaque(f)), work)
    except ToolError as error:
        raise Conflict(f"An item could not be examined: {error}.") from error
