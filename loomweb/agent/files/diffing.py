"""A file's diff as a chat shows it."""

from functools import partial

from loomweb.instructions.abridging import abridged_diff
from loomweb.instructions.items import File
from loomweb.sandbox.apart import apart_if_huge


def shown_diff(old: File | None, new: File | None) -> tuple[str, bool]:
    """The diff, and whether it is whole."""
    size = sum(len(file.content) for file in (old, new) if file)
    return apart_if_huge(size, partial(abridged_diff, old, new))
