"""An admin bars a content everywhere, and lifts that again."""

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from loomweb.accounts.credentials import require_admin
from loomweb.audit.actions import record
from loomweb.audit.versions import contents_kept, keep
from loomweb.base.errors import NotFound
from loomweb.base.text import storable
from loomweb.instructions.content import content_of
from loomweb.trust import store
from loomweb.trust.actions.decisions import checked
from loomweb.trust.mirror import reassess
from loomweb.trust.models import Project, Recall
from loomweb.trust.offers import offer_of
from loomweb.trust.signals import announce


def recall(user: User, digest: str, comment: str = "") -> Recall:
    """Recalling twice gives the first recall."""
    require_admin(user, "recall an item")
    path, content = named_by(storable(digest))
    fields = {"digest": digest, "path": path, "actor": user.username, "comment": checked(comment)}
    with store.locked(), transaction.atomic():
        made, is_new = Recall.objects.get_or_create(content=content, lifted=None, defaults=fields)
        if is_new:
            audited("recall", user, made, made.comment)
    tell_projects(made)
    return made


def lift(user: User, recall_id: int, comment: str = "") -> Recall:
    require_admin(user, "lift a recall")
    with store.locked(), transaction.atomic():
        if (found := Recall.objects.filter(pk=recall_id).first()) is None:
            raise NotFound(f"there is no recall {recall_id}")
        if not found.lifted:
            found.lifted, found.lifted_by = timezone.now(), user.username
            found.save()
            audited("recall.lifted", user, found, checked(comment))
    tell_projects(found)
    return found


def named_by(digest: str) -> tuple[str, str]:
    """The path and content of a version that was kept, or that a project offers now."""
    for _, path, content in contents_kept(digest):
        return path, content
    for project in Project.objects.all():
        for item in (item for item in offer_of(project).items if item.digest == digest):
            keep(item)
            return item.path, content_of(item)
    raise NotFound(f"no item has the digest {digest[:64]!r}")


def audited(kind: str, user: User, recalled: Recall, comment: str) -> None:
    about = {"recall": recalled.pk, "path": recalled.path, "content": recalled.content}
    record(
        kind, actor=user.username, project="", digests=[recalled.digest], comment=comment, **about
    )


def tell_projects(recalled: Recall) -> None:
    """The gate knows already. Open pages, saved states and the JSON store follow here."""
    approving = Project.objects.filter(approvals__content=recalled.content).distinct()
    reassess(touched := list(approving.values_list("pk", flat=True)))
    for project_id in Project.objects.exclude(pk__in=touched).values_list("pk", flat=True):
        announce(project_id)
