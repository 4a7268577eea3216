"""What anyone may know of each library: its approved skills, and those that were recalled."""

from dataclasses import dataclass

from loomweb.audit.versions import all_kept
from loomweb.instructions.items import Skill
from loomweb.instructions.sources.skills import skill_from
from loomweb.trust.libraries.serving import stock_of
from loomweb.trust.models import Approval, Library, Project
from loomweb.trust.tally import Tally, in_force, tallies_of


@dataclass(frozen=True)
class Holding:
    library: Project
    revision: str
    offered: dict[str, str]  # by path, the digest as last fetched
    skills: dict[str, Skill]  # by name, for a project that requires one approval
    recalled: list[Skill]  # approved until then, and not yet followed by an approved update


def but_for_recalls(projects: list[Project]) -> dict[int, Tally]:
    """By project, the approvals that would count if no recall were in force."""
    barred = Approval.objects.filter(content__in=in_force())
    return tallies_of(projects, barred.filter(project__in=projects))


def holdings() -> list[Holding]:
    rows = Library.objects.filter(project__removed=False).select_related("project")
    libraries = list(rows.order_by("project__name", "pk"))
    tallies = but_for_recalls([each.project for each in libraries])
    return [holding_of(each, tallies.get(each.pk)) for each in libraries]


def holding_of(row: Library, recalled: Tally | None) -> Holding:
    skills = dict(stock_of(row.project, row.revision, 1).skills)
    offered = {path: digest for path, (_, digest) in row.offered.items()}
    served = {skill.digest for skill in skills.values()}
    paths = {
        digest: path
        for path, digest in (recalled.latest.items() if recalled else ())
        if path in offered and offered[path] not in served
    }
    gone = [skill_from(paths[d], files, row.project.root) for d, files in all_kept(paths).items()]
    return Holding(row.project, row.revision, offered, skills, gone)
