"""An admin bars a content everywhere, and lifts that again."""

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from loomweb.accounts.credentials import require_admin
from loomweb.audit import kinds
from loomweb.audit.actions import record
from loomweb.audit.versions import digests_like, keep_all
from loomweb.trust import store
from loomweb.trust.actions.decisions import checked
from loomweb.trust.mirror import reassess
from loomweb.trust.models import Project, Recall
from loomweb.trust.recalled import copies_of, named_by, recall_with


def recall(user: User, digest: str, comment: str = "") -> Recall:
    """Recalling twice gives the first recall."""
    require_admin(user, "recall an item")
    named, comment = named_by(digest), checked(comment)
    content = named.content
    fields = {"digest": digest, "path": named.path, "actor": user.username, "comment": comment}
    keep_all([copy.item for copy in copies_of(content)])  # so that the audit can show each
    with store.locked(), transaction.atomic():
        made, is_new = Recall.objects.get_or_create(content=content, lifted=None, defaults=fields)
        if is_new:
            audited(kinds.RECALL, user, made, made.comment)
    tell_projects(made)
    return made


def lift(user: User, recall_id: int, comment: str = "") -> Recall:
    require_admin(user, "lift a recall")
    with store.locked(), transaction.atomic():
        if not (found := recall_with(recall_id)).lifted:
            found.lifted, found.lifted_by = timezone.now(), user.username
            found.save()
            audited(kinds.RECALL_LIFTED, user, found, checked(comment))
    tell_projects(found)
    return found


def audited(kind: str, user: User, recalled: Recall, comment: str) -> None:
    about = {"recall": recalled.pk, "path": recalled.path, "content": recalled.content}
    digests = digests_like(named_by(recalled.digest).files)
    record(kind, actor=user.username, project="", digests=digests, comment=comment, **about)


def tell_projects(recalled: Recall) -> None:
    """The gate knows already. Open pages, saved states and the JSON store follow here."""
    approving = Project.objects.filter(approvals__content=recalled.content).distinct()
    reassess(touched := list(approving.values_list("pk", flat=True)))
    # A copy may wait for review in any of the others.
    reassess(list(Project.objects.exclude(pk__in=touched).values_list("pk", flat=True)))
