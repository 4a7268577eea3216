"""What a project offers under its settings, in its own directory or in a chat's checkout."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from django.db.models import Max, QuerySet

from loomweb.instructions.assembly import holding, preferring
from loomweb.instructions.items import Offer
from loomweb.instructions.offer import read_offer
from loomweb.server.prepared import prepared
from loomweb.trust.mcp_reports import with_reported_tools
from loomweb.trust.models import Approval, Project
from loomweb.trust.places import server_folders


@prepared
def last_approvals(project_id: int) -> QuerySet[Any, tuple[str, int]]:
    """Voided ones too, so that a withdrawal does not put a skill's copy in its place."""
    return Approval.objects.filter(project=project_id).values_list("path").annotate(Max("id"))


def offer_of(project: Project) -> Offer:
    if project.is_library:
        offer = offer_at(project, project.root, (), ())
        problems = tuple(problem for problem in offer.problems if problem.source != "notes")
        skills = (item for item in offer.items if item.kind == "skill")
        return holding(replace(offer, problems=problems), skills)
    return offer_at(project, project.root, server_folders(), project.nested_notes)


def offer_of_copy(project: Project, root: Path) -> Offer:
    nested = set(project.nested_notes)
    if "nested" in project.sources:
        nested.update(*(each.nested_notes for each in project.checkouts.all() if each.root == root))
    return offer_at(project, root, (), sorted(nested))


def offer_at(project: Project, root: Path, private: Sequence[Path], nested: Sequence[str]) -> Offer:
    offer = read_offer(root, project.skill_dirs, private, project.sources, nested)
    offer = with_reported_tools(project.pk, offer) if "mcp" in project.sources else offer
    return preferring(offer, dict(last_approvals(project.pk))) if offer.rivals else offer
