"""Finds nested notes, and saves their paths so that a turn need not walk the tree.

A file that is not found yet is no item, and the file tools refuse it by its name.
"""

from collections.abc import Sequence
from pathlib import Path

from loomweb.instructions.disk import Unusable
from loomweb.instructions.offer import why_unusable
from loomweb.instructions.sources.nested import find_nested
from loomweb.instructions.tree import files_of
from loomweb.trust.models import CheckoutRoot, Project
from loomweb.trust.places import server_folders


def discover(project: Project) -> None:
    if "nested" in project.sources:
        save(project, project.root, server_folders())


def discover_in(checkout: CheckoutRoot) -> None:
    if "nested" in checkout.project.sources:
        save(checkout, checkout.root, ())


def save(owner: Project | CheckoutRoot, root: Path, private: Sequence[Path]) -> None:
    """If the tree cannot be listed, the paths that are known stay. The survey says why."""
    try:
        found = owner.nested_notes if why_unusable(root) else find_nested(files_of(root, private))
    except Unusable:
        return
    if found != owner.nested_notes:
        owner.nested_notes = found
        owner.save(update_fields=["nested_notes"])
