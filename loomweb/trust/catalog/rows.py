"""Every approved or global skill that one person may see, with one row for each content."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from django.contrib.auth.models import User

from loomweb.base.errors import NotFound
from loomweb.instructions.content import content_of
from loomweb.instructions.items import Skill
from loomweb.trust.access import projects_of
from loomweb.trust.catalog.deliveries import own_skills_of
from loomweb.trust.libraries.holdings import Holding, but_for_recalls, holdings
from loomweb.trust.libraries.serving import Served, served_to_each
from loomweb.trust.mirror import Assessment, assess, stored_entry
from loomweb.trust.models import Project, Recall
from loomweb.trust.offers import offer_of
from loomweb.trust.review import own_skills
from loomweb.trust.tally import (
    Tally,
    counting,
    policies_of,
    recalls_in_force,
    tallies_of,
    tally_from,
    tally_of,
)

State = Literal["approved", "unread", "global", "recalled"]
STATES: dict[State, str] = {
    "approved": "Approved",
    "unread": "Loads unread",
    "global": "Not reviewed",
    "recalled": "Recalled",
}


class Source(NamedTuple):
    project: Project | None  # None for the global folders
    skill: Skill
    approvers: list[str]
    has_update: bool = False  # the library has fetched another version

    @property
    def kind(self) -> Literal["global", "library", "project"]:
        if self.project is None:
            return "global"
        return "library" if self.project.is_library else "project"


@dataclass
class Row:
    content: str
    recall: Recall | None
    sources: list[Source] = field(default_factory=list)  # libraries, then projects, then global
    used_by: list[Project] = field(default_factory=list)  # of the reader's

    @property
    def is_recalled(self) -> bool:
        return self.recall is not None

    @property
    def skill(self) -> Skill:
        return self.sources[0].skill

    @property
    def approvers(self) -> list[str]:
        return sorted({name for source in self.sources for name in source.approvers})

    @property
    def libraries(self) -> list[Project]:
        return [s.project for s in self.sources if s.project and s.project.is_library]

    @property
    def has_update(self) -> bool:
        return any(source.has_update for source in self.sources)

    @property
    def state(self) -> State:
        if self.is_recalled:
            return "recalled"
        if any(source.approvers for source in self.sources):
            return "approved"
        return "unread" if self.sources[0].project else "global"

    @property
    def state_label(self) -> str:
        return STATES[self.state]


class Catalog:
    """What is not approved is only counted. More projects or skills take no more queries."""

    def __init__(self, user: User) -> None:
        self.user, self.recalled = user, recalls_in_force()
        self.by_content: dict[tuple[str, str], Row] = {}
        visible = list(projects_of(user))
        self.visible = {project.pk for project in visible}
        self.holdings = {holding.library.pk: holding for holding in holdings()}
        assessments = list(assessed([project for project in visible if not project.is_library]))
        self.projects = [assessment.project for assessment in assessments]
        self.waiting = self.count_waiting(assessments)
        self.tallies = {pk: tally_of(each.library) for pk, each in self.holdings.items()}
        libraries = [holding.library for holding in self.holdings.values()]
        unrecalled = but_for_recalls(libraries + self.projects)
        for holding in self.holdings.values():
            self.add_library(holding, unrecalled.get(holding.library.pk))
        # They load in every project, so they are no secret to anyone who is in one.
        global_skills = own_skills() if self.projects or user.is_superuser else []
        served = served_to_each({a.project.pk: a.tally.policy.required for a in assessments})
        for assessment in assessments:
            pk = assessment.project.pk
            self.add_project(assessment, unrecalled.get(pk), served[pk], global_skills)
        for skill in global_skills:
            self.row_of(skill).sources.append(Source(None, skill, []))
        for row in self.by_content.values():
            row.sources.sort(key=lambda source: source.kind != "library")
        self.rows = sorted(self.by_content.values(), key=lambda r: (r.skill.name, r.is_recalled))

    def row_of(self, skill: Skill) -> Row:
        """A skill that takes its name from its folder may have one content under two names."""
        key = content, _ = content_of(skill), skill.name
        if key not in self.by_content:
            self.by_content[key] = Row(content, self.recalled.get(content))
        return self.by_content[key]

    def add_library(self, holding: Holding, unrecalled: Tally | None) -> None:
        for skill in holding.skills.values():
            self.add_library_skill(holding, skill)
        for skill in holding.recalled:
            approvers = unrecalled.read_by(skill.digest) if unrecalled else []
            self.row_of(skill).sources.append(Source(holding.library, skill, approvers))

    def add_library_skill(self, holding: Holding, skill: Skill) -> None:
        library, row = holding.library, self.row_of(skill)
        if library not in row.libraries:
            fetched, tally = holding.offered.get(skill.path), self.tallies[library.pk]
            has_update = fetched != skill.digest and (not fetched or fetched in library.waiting)
            row.sources.append(Source(library, skill, tally.read_by(skill.digest), has_update))

    def add_project(
        self,
        assessment: Assessment,
        unrecalled: Tally | None,
        served: Served,
        global_skills: list[Skill],
    ) -> None:
        project, tally, own = assessment.project, assessment.tally, own_skills_of(assessment)
        for skill in own:
            self.row_of(skill).sources.append(Source(project, skill, tally.read_by(skill.digest)))
        for item in assessment.recalled:
            if isinstance(item, Skill) and unrecalled and item.digest in unrecalled.standing:
                source = Source(project, item, unrecalled.read_by(item.digest))
                self.row_of(item).sources.append(source)
        from_libraries = [s for s in served.skills if served.libraries[s.name] in self.holdings]
        for skill in from_libraries:
            holding = self.holdings[served.libraries[skill.name]]
            # A project that requires more approvals may be on an earlier version.
            if not (usual := holding.skills.get(skill.name)) or usual.digest != skill.digest:
                self.add_library_skill(holding, skill)
        usable = [skill for skill in global_skills if content_of(skill) not in self.recalled]
        for skill in {each.name: each for each in (*usable, *from_libraries, *own)}.values():
            self.row_of(skill).used_by.append(project)

    def count_waiting(self, assessments: list[Assessment]) -> list[tuple[Project, int]]:
        counts = defaultdict[Project, int](int)
        for pk in self.holdings.keys() & self.visible:
            counts[self.holdings[pk].library] = len(self.holdings[pk].library.waiting)
        for assessment in assessments:
            waiting = assessment.recorded.waiting_items(assessment.offer)
            counts[assessment.project] = sum(isinstance(item, Skill) for item in waiting)
        return [(project, count) for project, count in counts.items() if count]

    def matching(self, search: str = "", source: str = "", state: str = "") -> list[Row]:
        """`source` is a kind of source, or the id of a library or a project."""
        words = search.casefold().split()

        def fits(row: Row) -> bool:
            places = [each.project for each in row.sources if each.project]
            keys = [*(each.kind for each in row.sources), *(str(place.pk) for place in places)]
            if (source and source not in keys) or (state and state != row.state):
                return False
            about = [row.skill.name, row.skill.description, *(place.name for place in places)]
            text = " ".join(about + row.approvers).casefold()
            return all(word in text for word in words)

        return list(filter(fits, self.rows)) if words or source or state else self.rows

    def with_digest(self, digest: str) -> Row:
        for row in self.rows:
            if any(source.skill.digest == digest for source in row.sources):
                return row
        raise NotFound("no skill that you may see has this digest: it may have changed since")


def assessed(projects: list[Project]) -> Iterator[Assessment]:
    """All are tallied at once. Only one whose directory or store has changed is assessed alone."""
    tallies = tallies_of(projects, counting().filter(project__in=projects))
    for pk, policy in policies_of([each for each in projects if each.pk not in tallies]).items():
        tallies[pk] = tally_from(policy, [])
    for project in projects:
        offer, (entry, error) = offer_of(project), stored_entry(project)
        in_step = not error and entry == project.mirrored == project.intended
        if in_step and offer.digest == project.offer_digest:
            yield Assessment(project, offer, tallies[project.pk])
        else:
            with suppress(NotFound):  # it was removed meanwhile
                yield assess(project.pk)
