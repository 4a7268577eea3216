"""Where a content is now: what a recall of it hits, and what takes its place."""

from collections.abc import Iterator
from dataclasses import dataclass

from django.db.models import QuerySet

from loomweb.audit.models import Version
from loomweb.audit.versions import kept
from loomweb.base.errors import NotFound
from loomweb.base.text import storable
from loomweb.instructions.content import content_of, content_of_files
from loomweb.instructions.items import File, Item, Skill
from loomweb.instructions.mcp_entry import as_audited
from loomweb.instructions.sources.skills import skill_from
from loomweb.trust.libraries.serving import served_to
from loomweb.trust.models import Approval, Project, Recall, Subscription
from loomweb.trust.offers import offer_of
from loomweb.trust.own import own_offer, own_place
from loomweb.trust.tally import policy_of, tally_of


@dataclass(frozen=True)
class Named:
    """The version that a digest names."""

    digest: str
    path: str
    files: tuple[File, ...]

    @property
    def content(self) -> str:
        return content_of_files(self.files)

    @property
    def is_skill(self) -> bool:
        return self.files[0].path.lower().endswith("/skill.md")


@dataclass(frozen=True)
class Copy:
    project: Project | None  # None for a global item
    item: Item

    @property
    def place(self) -> str:
        return self.item.path if self.project else own_place(self.item.path)

    @property
    def is_approved(self) -> bool:
        return self.project is not None and self.item.digest in tally_of(self.project).standing


@dataclass(frozen=True)
class Subscriber:
    project: Project
    name: str  # the skill's
    served: Skill | None  # under that name, by any library
    gets_this: bool


def items_on_disk() -> Iterator[Copy]:
    own = own_offer()
    yield from (Copy(None, as_audited(item)) for item in (own.items if own else ()))
    for project in Project.objects.order_by("path"):
        yield from (Copy(project, item) for item in offer_of(project).items)


def named_by(digest: str) -> Named:
    """A version that was kept, or that is on offer now."""
    for path in Version.objects.filter(digest=storable(digest)).values_list("path", flat=True):
        if files := kept(digest):
            return Named(digest, path, files)
    for copy in items_on_disk():
        if copy.item.digest == digest:
            return Named(digest, copy.item.path, copy.item.files)
    raise NotFound(f"no item has the digest {digest[:64]!r}")


def copies_of(content: str) -> list[Copy]:
    return [copy for copy in items_on_disk() if content_of(copy.item) == content]


def subscribers_to(content: str) -> list[Subscriber]:
    """The projects that subscribe to a skill of which a library approved this version."""
    approvals = Approval.objects.filter(
        content=content, project__is_library=True, project__removed=False
    )
    wanted = set[tuple[int | None, str]]()
    for approval in approvals.select_related("project"):
        if files := kept(approval.digest):
            name = skill_from(approval.path, files, approval.project.root).name
            covering = Subscription.objects.filter(
                library=approval.project_id, skill__in=["", name]
            )
            wanted |= {(project, name) for project in covering.values_list("project", flat=True)}
    found = []
    for project in Project.objects.filter(is_library=False).order_by("path") if wanted else ():
        for name in sorted({name for pk, name in wanted if pk in (None, project.pk)}):
            skills = served_to(project.pk, policy_of(project).required).skills
            served = next((skill for skill in skills if skill.name == name), None)
            gets_this = served is not None and content_of(served) == content
            found.append(Subscriber(project, name, served, gets_this))
    return found


def all_recalls() -> QuerySet[Recall]:
    return Recall.objects.order_by("-id")


def recall_with(recall_id: int) -> Recall:
    if (found := Recall.objects.filter(pk=recall_id).first()) is None:
        raise NotFound(f"there is no recall {recall_id}")
    return found
