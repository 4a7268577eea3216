"""The Skills page and subscriptions over JSON."""

from collections.abc import Callable
from datetime import datetime
from typing import Annotated, Literal

from django.http import HttpRequest
from ninja import Field, Router, Schema, Status

from loomweb.accounts.credentials import person
from loomweb.base.text import decode, storable
from loomweb.instructions.content import without_folder
from loomweb.instructions.diffs import is_opaque
from loomweb.trust.access import project_for, refuse_library
from loomweb.trust.actions import subscriptions
from loomweb.trust.actions.subscriptions import Wanted
from loomweb.trust.catalog.deliveries import Cause, Reason, deliveries_to
from loomweb.trust.catalog.rows import Catalog, State
from loomweb.trust.catalog.runs import runs_so_far
from loomweb.trust.catalog.usage import Usage, usage_of
from loomweb.trust.mirror import assess

AT_A_TIME = 100
OF_A_PROJECT = "/projects/{int:project_id}/subscriptions"
View = Callable[..., Status[None]]

router = Router(tags=["skills"])


class NamedProject(Schema):
    id: int
    name: str


class SourceOut(Schema):
    kind: Literal["global", "library", "project"]
    project: NamedProject | None
    digest: str
    approved_by: list[str]


class SkillOut(Schema):
    name: str
    description: str
    digest: str
    state: State
    has_update: bool
    sources: list[SourceOut]
    used_by: list[NamedProject]
    other_subscribers: int
    turns: int


class SkillsOut(Schema):
    count: int
    skills: list[SkillOut]
    waiting: int  # for review, and so not listed
    turns_counted_until: datetime | None  # None once the count has caught up with the audit


class SkillFile(Schema):
    path: str
    executable: bool
    text: str | None  # None if it is binary


class SkillWithFiles(SkillOut):
    files: list[SkillFile]


class SubscriptionOut(Schema):
    library: int
    skill: str | None  # None for the whole library
    all_projects: bool


class Shortfall(Schema):
    skill: str
    cause: Cause
    replaced_by: str | None  # another library


class DeliveryOut(Schema):
    library: NamedProject
    subscriptions: list[SubscriptionOut]
    gets: list[str]
    misses: list[Shortfall]
    behind: list[Shortfall]  # of these it gets an earlier version


def fields_of(usage: Usage) -> dict[str, object]:
    row = usage.row
    sources = [
        {"kind": s.kind, "project": s.project, "digest": s.skill.digest, "approved_by": s.approvers}
        for s in row.sources
    ]
    return {
        **{name: getattr(row.skill, name) for name in ("name", "description", "digest")},
        "state": row.state,
        "has_update": row.has_update,
        "sources": sources,
        "used_by": row.used_by,
        "other_subscribers": usage.other_subscribers,
        "turns": usage.turns,
    }


@router.get("/skills", response=SkillsOut)
def list_skills(
    request: HttpRequest,
    search: str = "",
    source: Annotated[str, Field(pattern=r"^(library|project|global|[0-9]*)$")] = "",
    state: State | None = None,
    offset: Annotated[int, Field(ge=0)] = 0,
) -> dict[str, object]:
    """100 at a time, by name. `source` is a kind of source, or a library's or a project's id."""
    catalog, runs = Catalog(person(request)), runs_so_far()
    rows = catalog.matching(search, source, state or "")
    return {
        "count": len(rows),
        "skills": list(map(fields_of, usage_of(catalog, rows[offset:][:AT_A_TIME], runs))),
        "waiting": sum(count for _, count in catalog.waiting),
        "turns_counted_until": runs.until,
    }


@router.get("/skills/{digest}", response=SkillWithFiles)
def get_skill(request: HttpRequest, digest: str) -> dict[str, object]:
    catalog = Catalog(person(request))
    [usage] = usage_of(catalog, [catalog.with_digest(digest)], runs_so_far())
    files = [
        SkillFile(
            path=file.path,
            executable=file.executable,
            text=None if is_opaque(file) else decode(file.content),
        )
        for file in without_folder(usage.row.skill.files)
    ]
    return fields_of(usage) | {"files": files}


def listed(wanted: set[Wanted], all_projects: bool) -> list[SubscriptionOut]:
    return [
        SubscriptionOut(library=library, skill=skill or None, all_projects=all_projects)
        for library, skill in sorted(wanted)
    ]


def shortfalls(by_reason: dict[Reason, list[str]]) -> list[Shortfall]:
    return [
        Shortfall(skill=name, cause=reason.cause, replaced_by=reason.library or None)
        for reason, names in by_reason.items()
        for name in names
    ]


@router.get(OF_A_PROJECT, response=list[DeliveryOut])
def list_deliveries(request: HttpRequest, project_id: int) -> list[DeliveryOut]:
    """What the project gets from each library that it subscribes to, and what it does not."""
    refuse_library(project := project_for(person(request), project_id), "list its subscriptions")
    return [
        DeliveryOut(
            library=NamedProject.from_orm(each.library),
            subscriptions=listed(
                {Wanted(each.library.pk, s) for s in each.own_subscriptions}, False
            )
            + listed({Wanted(each.library.pk, s) for s in each.for_all_projects}, True),
            gets=each.gets,
            misses=shortfalls(each.misses),
            behind=shortfalls(each.behind),
        )
        for each in deliveries_to(assess(project.pk))
        if each.subscribed
    ]


@router.get("/subscriptions", response=list[SubscriptionOut])
def list_subscriptions_of_all(request: HttpRequest) -> list[SubscriptionOut]:
    """Those that every project has."""
    subscriptions.subscriber(person(request), None)
    return listed(subscriptions.subscriptions_of(None), all_projects=True)


def done(
    request: HttpRequest, project_id: int | None, library: int, skill: str = ""
) -> Status[None]:
    wanted = Wanted(library, storable(skill))
    subscriptions.set_subscribers(person(request), wanted, {project_id: request.method == "PUT"})
    return Status(204, None)


def put_and_delete(path: str, name: str) -> Callable[[View], View]:
    def register(view: View) -> View:
        router.put(path, response={204: None}, operation_id=f"subscribe_{name}")(view)
        router.delete(path, response={204: None}, operation_id=f"unsubscribe_{name}")(view)
        return view

    return register


@put_and_delete(OF_A_PROJECT + "/{int:library_id}", "project_to_library")
def library_for_a_project(request: HttpRequest, project_id: int, library_id: int) -> Status[None]:
    return done(request, project_id, library_id)


@put_and_delete(OF_A_PROJECT + "/{int:library_id}/{name}", "project_to_skill")
def skill_for_a_project(
    request: HttpRequest, project_id: int, library_id: int, name: str
) -> Status[None]:
    return done(request, project_id, library_id, name)


@put_and_delete("/subscriptions/{int:library_id}", "all_to_library")
def library_for_all_projects(request: HttpRequest, library_id: int) -> Status[None]:
    return done(request, None, library_id)


@put_and_delete("/subscriptions/{int:library_id}/{name}", "all_to_skill")
def skill_for_all_projects(request: HttpRequest, library_id: int, name: str) -> Status[None]:
    return done(request, None, library_id, name)
