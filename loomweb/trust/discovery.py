"""Walks a project's tree, and saves what it finds so that a turn or a list need not.

A nested notes file that is not found yet is no item, and the file tools refuse it by its name.
"""

from collections.abc import Sequence
from pathlib import Path

from loomweb.instructions.disk import Unusable
from loomweb.instructions.offer import why_unusable
from loomweb.instructions.sources.nested import find_nested
from loomweb.instructions.survey import Survey, survey_of
from loomweb.instructions.tree import files_of
from loomweb.trust.models import CheckoutRoot, Project
from loomweb.trust.places import server_folders


def discover(project: Project) -> None:
    if "nested" in project.sources:
        save(project, project.root, server_folders())


def surveyed(project: Project) -> Survey:
    """It also does what `discover` does, in the same walk."""
    if project.is_library:  # nothing but its skills is ever read
        return Survey()
    survey = survey_of(project.root, project.skill_dirs, server_folders(), project.sources)
    found: dict[str, object] = {"addable": survey.addable_count}
    if "nested" in project.sources and survey.nested is not None:
        found["nested_notes"] = list(survey.nested)
    if news := {name: value for name, value in found.items() if getattr(project, name) != value}:
        Project.objects.filter(pk=project.pk).update(**news)
    return survey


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
