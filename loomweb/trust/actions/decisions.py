"""The six decisions, withdrawing one digest, and asking for a review."""

from collections.abc import Sequence
from typing import Any

from django.contrib.auth.models import User

from loomweb.audit.actions import record
from loomweb.errors import BadInput, Conflict, NotAllowed, NotFound, TooLarge
from loomweb.instructions.items import Item, Offer
from loomweb.instructions.text import storable
from loomweb.trust import ledger
from loomweb.trust.access import project_for, require_manager
from loomweb.trust.mirror import Sight, changing
from loomweb.trust.models import Choice, Decision, Project, Role
from loomweb.trust.signals import chat_named
from loomweb.trust.tally import policy_of, tally_of

COMMENT_LENGTH = 2000
APPROVING = (Choice.ALWAYS, Choice.FOLLOW, Choice.CHAT)


class OfferChanged(Conflict):
    pass


def checked(comment: str) -> str:
    if len(comment) > COMMENT_LENGTH:
        raise TooLarge(f"a comment may hold {COMMENT_LENGTH:,} characters")
    return storable(comment).strip()


def decide(
    user: User,
    project_id: int,
    choice: Choice,
    *,
    digest: str = "",
    paths: Sequence[str] | None = None,
    chat: str = "",
    comment: str = "",
) -> Sight:
    """`digest` is that of the offer which the person saw, and `paths` are the items they ticked."""
    project_for(user, project_id, Role.APPROVER)
    about: dict[str, Any] = {"actor": user.username, "comment": checked(comment)}
    with changing(project_id, repair=True) as change:
        project, offer = change.project, change.offer
        about["offer_digest"] = offer.digest
        if choice in APPROVING:
            require_approvable(project, choice)
            items = ticked(offer, digest, paths, choice)
            if choice == Choice.FOLLOW:
                require_all(project, offer, items)
            chat = own_chat(user, project, chat) if choice == Choice.CHAT else ""
            ledger.write_down(project, choice, ledger.versions(items), chat=chat, **about)
            approve(user, project, choice, items, chat)
            project.offer_digest = offer.digest
        else:
            ended = [] if choice == Choice.NO else ledger.void_all(project)
            project.follower = None
            project.refused = choice == Choice.NEVER or (project.refused and choice == Choice.NO)
            project.requests.all().delete()
            ledger.write_down(project, choice, ended, **about)
    return change.sight


def require_approvable(project: Project, choice: Choice) -> None:
    policy = policy_of(project)
    if policy.barred:
        raise NotAllowed(f"an admin's rule bars every approval here ({policy.rule})")
    if policy.required > 1 and choice != Choice.ALWAYS:
        raise NotAllowed(
            f"this project needs {policy.required} approvals, so `{choice}` is refused"
        )


def ticked(offer: Offer, digest: str, paths: Sequence[str] | None, choice: Choice) -> list[Item]:
    if not digest:
        raise BadInput(f"`{choice}` needs the digest of the offer that you reviewed")
    if digest != offer.digest:
        raise OfferChanged("the directory has changed since you saw it: review it again")
    wanted = {item.path for item in offer.items} if paths is None else set(paths)
    if unknown := wanted - {item.path for item in offer.items}:
        raise BadInput(f"the project offers no item {min(unknown)[:200]!r}")
    if offer.items and not wanted and choice != Choice.FOLLOW:
        raise BadInput("tick at least one item to approve")
    return [item for item in offer.items if item.path in wanted]


def require_all(project: Project, offer: Offer, items: list[Item]) -> None:
    covered = tally_of(project).standing | {item.digest for item in items}
    if any(item.digest not in covered for item in offer.items):
        raise BadInput("following loads every item: tick them all, or approve only these")


def own_chat(user: User, project: Project, chat: str) -> str:
    if not chat:
        raise BadInput("`chat` needs the id of one of your chats")
    [(_, chat_id)] = chat_named.send(None, user=user, project=project, chat_id=chat)
    return str(chat_id)


def approve(user: User, project: Project, choice: Choice, items: list[Item], chat: str) -> None:
    project.refused = False
    if choice == Choice.ALWAYS and project.follower_id:
        # From here on only what was read loads.
        project.approvals.filter(unread=True).update(voided=True)
    if choice != Choice.CHAT:
        project.follower = user if choice == Choice.FOLLOW else None
        project.withdrawals.filter(digest__in=[item.digest for item in items]).delete()
    ledger.approve(project, items, by=user, chat=chat)


def withdraw(user: User, project_id: int, digest: str, comment: str = "") -> Sight:
    """Ends everyone's approval of one digest."""
    require_manager(user, project_for(user, project_id))
    with changing(project_id, repair=True) as change:
        project = change.project
        live = project.approvals.filter(digest=storable(digest), voided=False)
        if (approval := live.first()) is None:
            raise NotFound(f"{digest[:64]!r} has no approval to withdraw")
        live.update(voided=True)
        project.withdrawals.get_or_create(digest=digest)
        items = [(approval.path, digest)]
        comment = checked(comment)
        ledger.write_down(project, Decision.WITHDRAW, items, actor=user.username, comment=comment)
    return change.sight


def request_review(user: User, project_id: int, comment: str = "") -> Sight:
    project_for(user, project_id, Role.MEMBER)
    comment = checked(comment)
    with changing(project_id) as change:
        project = change.project
        project.requests.update_or_create(user=user, defaults={"comment": comment})
        record("review.requested", actor=user.username, project=project.path, comment=comment)
    return change.sight
