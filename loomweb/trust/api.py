"""Projects, reviews and decisions over JSON."""

from typing import Literal

from django.http import HttpRequest
from ninja import Field, Router, Schema, Status

from loomweb.accounts.credentials import person, require_admin, user_named
from loomweb.base.errors import BadInput
from loomweb.instructions.offer import why_unusable
from loomweb.instructions.scan import described
from loomweb.sandbox.command_rules import Effect
from loomweb.trust import checkouts
from loomweb.trust.access import project_for, projects_of, refuse_auditor, require_manager
from loomweb.trust.actions import (
    allowances,
    cloning,
    decisions,
    moving,
    projects,
    rules,
    subscriptions,
    updating,
)
from loomweb.trust.mirror import Assessment, assess, assess_anew, assess_in_full
from loomweb.trust.models import Choice, PathRule, Project, Role, TrustState
from loomweb.trust.places import completions
from loomweb.trust.precedents import Precedent, precedents_for
from loomweb.trust.review import review_of

router = Router(tags=["trust"])


class CommandRule(Schema):
    command: str
    effect: Effect


class ProjectOut(Schema):
    id: int
    path: str
    name: str
    state: TrustState
    required_approvals: int
    skill_dirs: list[str]
    sources: list[str]
    libraries: list[int] = Field(default_factory=list)  # that it subscribes to whole
    remote: str
    allowed_hosts: list[str]
    command_rules: list[CommandRule]
    allows_auto: bool
    warning: str = ""


class PlaceOut(Schema):
    project: int
    name: str
    is_library: bool
    path: str
    digest: str
    approved_by: list[str]


class NearestOut(Schema):
    approved_in: list[PlaceOut]
    diff: str


class RecalledOut(Schema):
    id: int
    actor: str
    comment: str


class ItemOut(Schema):
    kind: Literal["notes", "skill", "mcp", "mcp_tools"]
    path: str
    digest: str
    name: str | None = None
    description: str | None = None
    tokens: int
    warnings: list[str]
    status: Literal["new", "changed", "approved"]
    diff: str | None = None
    approved_by: list[str]
    still_needed: int
    unread: bool = False
    barred: bool = False
    recall: RecalledOut | None = None
    held: bool = False
    already_approved: list[PlaceOut] = Field(default_factory=list)  # the same content
    nearest: NearestOut | None = None  # else another version of the same name


class ProblemOut(Schema):
    path: str
    message: str


class CheckoutOut(Schema):
    author: str
    branch: str


class ReviewOut(Schema):
    digest: str
    checkout: CheckoutOut | None = None
    items: list[ItemOut]
    problems: list[ProblemOut]


class MemberOut(Schema):
    username: str
    role: Role


class PathIn(Schema):
    path: str


class ProjectIn(Schema):
    path: str | None = None
    url: str | None = None


class RemoteIn(Schema):
    url: str


class UpdateOut(ProjectOut):
    detail: str


class SettingsIn(Schema):
    required_approvals: int | None = None
    skill_dirs: list[str] | None = None
    sources: list[str] | None = None
    libraries: list[int] | None = None
    allowed_hosts: list[str] | None = None
    command_rules: list[CommandRule] | None = None
    allows_auto: bool | None = None


class RoleIn(Schema):
    role: Role


class CommentIn(Schema):
    comment: str = ""


class RequestIn(CommentIn):
    chat: str | None = None


class WithdrawalIn(CommentIn):
    digest: str


class DecisionIn(CommentIn):
    decision: Choice
    digest: str | None = None
    items: list[str] | None = None
    chat: str | None = None


class RuleIn(PathIn):
    kind: PathRule.Kind
    approvals: int = 1


class RuleOut(RuleIn):
    id: int


def presented(assessment: Assessment) -> ProjectOut:
    project = ProjectOut.from_orm(assessment.project)
    project.required_approvals = assessment.tally.policy.required
    subscribed = subscriptions.subscriptions_of(project.id)
    project.libraries = sorted(each.library for each in subscribed if not each.skill)
    project.warning = (
        why_unusable(assessment.project.root) or assessment.error or assessment.unmirrored
    )
    return project


def seen(request: HttpRequest, project_id: int) -> Assessment:
    return assess_anew(project_for(person(request), project_id).pk)


@router.get("/projects", response=list[ProjectOut])
def list_projects(request: HttpRequest) -> list[ProjectOut]:
    listed = projects_of(person(request)).filter(is_library=False)
    return [presented(assess(project.pk)) for project in listed]


@router.post("/projects", response=ProjectOut)
def register_project(request: HttpRequest, body: ProjectIn) -> ProjectOut:
    """Give a `path` on the server, or a `url` to clone. It answers once the clone is there."""
    if body.path is not None and body.url is None:
        return presented(projects.register(person(request), body.path))
    if body.url is not None and body.path is None:
        return presented(assess_in_full(cloning.clone(person(request), body.url).pk))
    raise BadInput("give either a path or a url")


@router.get("/projects/{int:project_id}", response=ProjectOut)
def get_project(request: HttpRequest, project_id: int) -> ProjectOut:
    return presented(seen(request, project_id))


@router.patch("/projects/{int:project_id}", response=ProjectOut)
def change_project(request: HttpRequest, project_id: int, body: SettingsIn) -> ProjectOut:
    user = person(request)
    require_manager(user, project_for(user, project_id))
    typed = body.command_rules
    command_rules = None if typed is None else [(rule.command, rule.effect) for rule in typed]
    values = allowances.checked(user, body.allowed_hosts, command_rules, body.allows_auto)
    if body.libraries is not None:
        subscriptions.check_libraries(user, project_id, body.libraries)
    projects.configure(
        user, project_id, body.required_approvals, body.skill_dirs, sources=body.sources
    )
    allowances.replace(user, project_id, values)
    if body.libraries is not None:
        subscriptions.set_libraries(user, project_id, body.libraries)
    return presented(assess(project_id))


@router.post("/projects/{int:project_id}/move", response=ProjectOut)
def move_project(request: HttpRequest, project_id: int, body: PathIn) -> ProjectOut:
    """Gives a project whose directory is missing its new path."""
    return presented(moving.move(person(request), project_id, body.path))


@router.put("/projects/{int:project_id}/remote", response=ProjectOut)
def set_remote(request: HttpRequest, project_id: int, body: RemoteIn) -> ProjectOut:
    """An empty `url` removes the remote."""
    return presented(assess(updating.set_remote(person(request), project_id, body.url).pk))


@router.post("/projects/{int:project_id}/update", response=UpdateOut)
def update_project(request: HttpRequest, project_id: int) -> UpdateOut:
    """Fast-forwards the project to its remote's branch, and answers when it has."""
    detail = updating.update(person(request), project_id)
    return UpdateOut(**presented(assess_in_full(project_id)).model_dump(), detail=detail)


@router.delete("/projects/{int:project_id}", response={204: None})
def remove_project(request: HttpRequest, project_id: int) -> Status[None]:
    projects.remove(person(request), project_id)
    return Status(204, None)


@router.get("/projects/{int:project_id}/members", response=list[MemberOut])
def list_members(request: HttpRequest, project_id: int) -> list[MemberOut]:
    members = project_for(person(request), project_id).memberships.select_related("user")
    return [MemberOut(username=member.user.username, role=Role(member.role)) for member in members]


@router.put("/projects/{int:project_id}/members/{username}", response=MemberOut)
def set_member(request: HttpRequest, project_id: int, username: str, body: RoleIn) -> MemberOut:
    projects.set_member(person(request), project_id, username, body.role)
    return MemberOut(username=user_named(username).username, role=body.role)


@router.delete("/projects/{int:project_id}/members/{username}", response={204: None})
def remove_member(request: HttpRequest, project_id: int, username: str) -> Status[None]:
    projects.remove_member(person(request), project_id, username)
    return Status(204, None)


def told_of(precedent: Precedent | None) -> dict[str, object]:
    places = [
        PlaceOut(
            project=project.pk,
            name=project.name,
            is_library=project.is_library,
            path=path,
            digest=digest,
            approved_by=approvers,
        )
        for project, path, digest, approvers in (precedent.places if precedent else ())
    ]
    if precedent and precedent.nearest:
        return {"nearest": NearestOut(approved_in=places, diff=precedent.diff)}
    return {"already_approved": places}


@router.get("/projects/{int:project_id}/review", response=ReviewOut, exclude_none=True)
def get_review(request: HttpRequest, project_id: int, chat: str = "") -> dict[str, object]:
    """With a `chat` that has a checkout, what that checkout offers."""
    assessment = checkouts.as_seen_by(person(request), seen(request, project_id), chat)
    checkout, entries = assessment.checkout, review_of(assessment)
    precedents = precedents_for(person(request), entries)
    items = [
        described(reviewed.item, reviewed.findings)
        | told_of(precedents.get(reviewed.item.digest))
        | {
            "status": reviewed.status,
            "diff": reviewed.diff or None,
            "approved_by": reviewed.approved_by,
            "still_needed": reviewed.still_needed,
            "unread": reviewed.unread,
            "barred": reviewed.barred,
            "recall": reviewed.recall,
            "held": reviewed.held,
        }
        for reviewed in entries
    ]
    return {
        "digest": assessment.offer.digest,
        "checkout": checkout and {"author": checkout.author.username, "branch": checkout.branch},
        "items": items,
        "problems": assessment.offer.problems,
    }


@router.post("/projects/{int:project_id}/trust", response=ProjectOut)
def decide(request: HttpRequest, project_id: int, body: DecisionIn) -> ProjectOut:
    """`always`, `follow` and `chat` need the `digest` of the review that was read."""
    assessment = decisions.decide(
        person(request),
        project_id,
        body.decision,
        digest=body.digest or "",
        paths=body.items,
        chat=body.chat or "",
        comment=body.comment,
    )
    return presented(assessment)


@router.post("/projects/{int:project_id}/withdraw", response=ProjectOut)
def withdraw(request: HttpRequest, project_id: int, body: WithdrawalIn) -> ProjectOut:
    """Ends every approval of one item's digest."""
    return presented(decisions.withdraw(person(request), project_id, body.digest, body.comment))


@router.post("/projects/{int:project_id}/requests", response=ProjectOut)
def request_review(request: HttpRequest, project_id: int, body: RequestIn) -> ProjectOut:
    user, chat = person(request), body.chat or ""
    return presented(decisions.request_review(user, project_id, body.comment, chat))


@router.get("/paths", response=list[str])
def complete_path(request: HttpRequest, start: str = "") -> list[str]:
    refuse_auditor(person(request), "list folders")
    others = Project.objects.exclude(pk__in=projects_of(person(request)))
    return completions(start[:2000], hidden=[project.root for project in others])


@router.get("/rules", response=list[RuleOut])
def list_rules(request: HttpRequest) -> list[PathRule]:
    require_admin(person(request), "list rules")
    return list(PathRule.objects.all())


@router.put("/rules", response=RuleOut)
def set_rule(request: HttpRequest, body: RuleIn) -> PathRule:
    return rules.set_rule(person(request), body.path, body.kind, body.approvals)


@router.delete("/rules/{int:rule_id}", response={204: None})
def remove_rule(request: HttpRequest, rule_id: int) -> Status[None]:
    rules.remove_rule(person(request), rule_id)
    return Status(204, None)
