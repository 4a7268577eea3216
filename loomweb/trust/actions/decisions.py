"""The six decisions, withdrawing one digest, and asking for a review."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from loomweb.audit.actions import record
from loomweb.audit.versions import keep_files_ahead
from loomweb.base.errors import BadInput, Conflict, NotAllowed, NotFound, Refusal, TooLarge
from loomweb.base.text import storable
from loomweb.instructions.items import Item, Offer
from loomweb.trust import checkouts, ledger
from loomweb.trust.access import project_for, require_manager
from loomweb.trust.discovery import discover
from loomweb.trust.mirror import Assessment, assess, changing
from loomweb.trust.models import CheckoutRoot, Choice, Decision, Omission, Project, Role
from loomweb.trust.offers import offer_of, offer_of_copy
from loomweb.trust.signals import announce, chat_named
from loomweb.trust.tally import Policy, Tally, policy_of, tally_of

COMMENT_LENGTH = 2000
APPROVING = (Choice.ALWAYS, Choice.FOLLOW, Choice.CHAT)


class OfferChanged(Conflict):
    pass


class RefusedMeanwhile(Conflict):
    pass


def checked(comment: str) -> str:
    # A browser counts a line end as one character, and sends it as two.
    comment = comment.replace("\r\n", "\n")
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
    seen: int | None = None,
) -> Assessment:
    """`digest` is that of the offer which the person saw, and `paths` are the items they ticked.

    `seen` is the id of the history's last line at that time. The offer may be a checkout's.
    """
    discover(project := project_for(user, project_id, Role.APPROVER))
    about: dict[str, Any] = {"actor": user.username, "comment": checked(comment)}
    if choice in APPROVING:
        prepare_approval(user, project, choice, digest, paths, chat)
    with changing(project_id, repair=True) as change:
        project, offer = change.project, change.offer
        tally = tally_of(project, policy=policy_of(project, offer))
        if checkout := checkout_meant(user, project, offer, choice, digest, chat):
            copy = checkouts.in_copy(Assessment(project, offer, tally), checkout.root)
            offer, tally, about["branch"] = copy.offer, copy.tally, checkout.branch
        about["offer_digest"] = offer.digest
        if choice in APPROVING:
            require_approvable(project, choice)
            items = ticked(offer, digest, paths, choice, tally.policy)
            ends_unread = choice == Choice.ALWAYS and not checkout
            ended = unloaded(project, offer, tally, items) if ends_unread else []
            if choice == Choice.FOLLOW:
                items = [item for item in items if item.source != "mcp"]
                require_all(project, offer, items)
            elif offer.items and not items and not ended:
                raise BadInput("tick at least one item to approve")
            if seen is not None:
                require_no_refusal_since(project, seen, items)
            chat = own_chat(user, project, chat) if choice == Choice.CHAT else ""
            about |= {"chat": chat, "ended": ledger.versions(ended)}
            ledger.write_down(project, choice, ledger.versions(items), **about)
            if not checkout:
                begin_or_end_following(user, project, choice)
                project.offer_digest = offer.digest
            approve(user, project, choice, items, chat)
            if choice != Choice.CHAT:
                lift_holds(project, change.offer, items)
        elif checkout:
            items = []
            ledger.write_down(project, choice, [], **about)
        else:
            items = []
            voided = [] if choice == Choice.NO else ledger.void_all(project)
            project.follower = None
            project.refused = choice == Choice.NEVER or (project.refused and choice == Choice.NO)
            ledger.write_down(project, choice, voided, **about)
            close_requests(project, tally.policy)
        note_omissions(user, project, offer, choice, items, chat if choice == Choice.CHAT else "")
    return checkouts.assess(change.assessment, checkout) if checkout else change.assessment


def prepare_approval(
    user: User,
    project: Project,
    choice: Choice,
    digest: str,
    paths: Sequence[str] | None,
    chat: str,
) -> None:
    """Reads the files and saves their bytes, which may take long, while no lock is held."""
    offer = offer_of(project)
    with suppress(Refusal):  # only the checks under the lock count
        require_approvable(project, choice)
        policy = policy_of(project, offer)
        if checkout := checkout_meant(user, project, offer, choice, digest, chat):
            offer = offer_of_copy(project, checkout.root)
            policy = policy.over_copy(offer)
        keep_files_ahead(ticked(offer, digest, paths, choice, policy))


def checkout_meant(
    user: User, project: Project, offer: Offer, choice: Choice, digest: str, chat: str
) -> CheckoutRoot | None:
    """The named chat's checkout, or the one that offered `digest`. None for the project itself."""
    if choice in (Choice.NEVER, Choice.FORGET):
        return None
    checkout = checkouts.checkout_for(user, project, chat)
    if digest == offer.digest:
        # Where both offer the same, the page that the person came from says what ends.
        is_same = checkout and checkout.offer_digest == digest
        return checkout if is_same and choice != Choice.FOLLOW else None
    if digest and not checkout:
        checkout = project.checkouts.filter(offer_digest=storable(digest)).first()
    if checkout and choice == Choice.FOLLOW:
        raise NotAllowed("a checkout is never followed: approve its items with `always`")
    return checkout


def require_approvable(project: Project, choice: Choice) -> None:
    policy = policy_of(project)
    if policy.barred:
        raise NotAllowed(f"an admin's rule bars every approval here ({policy.rule})")
    if project.is_library and choice != Choice.ALWAYS:
        raise NotAllowed(f"a library is never followed or chatted in, so `{choice}` is refused")
    if policy.required > 1 and choice != Choice.ALWAYS:
        raise NotAllowed(
            f"this project needs {policy.required} approvals, so `{choice}` is refused"
        )


def ticked(
    offer: Offer,
    digest: str,
    paths: Sequence[str] | None,
    choice: Choice,
    policy: Policy | None = None,
) -> list[Item]:
    """With no `paths`, every item that the rules leave open to this decision."""
    if not digest:
        raise BadInput(f"`{choice}` needs the digest of the offer that you reviewed")
    if digest != offer.digest:
        raise OfferChanged("the directory has changed since you saw it: review it again")
    wanted = {item.path for item in offer.items} if paths is None else set(paths)
    if unknown := wanted - {item.path for item in offer.items}:
        raise BadInput(f"the project offers no item {min(unknown)[:200]!r}")
    ruled_out = {
        item.path: why
        for item in offer.items
        if item.path in wanted and policy and (why := objection(policy, item, choice))
    }
    if ruled_out and (paths is not None or len(ruled_out) == len(wanted)):
        raise NotAllowed(ruled_out[min(ruled_out)])
    return [item for item in offer.items if item.path in wanted and item.path not in ruled_out]


def objection(policy: Policy, item: Item, choice: Choice) -> str:
    path = item.path
    if policy.recalls(item):
        return f"an admin has recalled the content of {path!r}"
    if policy.bars(path):
        return f"{path!r} is barred by an admin's rule ({policy.item_rule(path)})"
    if choice == Choice.CHAT and not policy.one_decides(path):
        return f"{path!r} needs {policy.required_for(path)} approvals, so `chat` is refused"
    return ""


def unloaded(project: Project, offer: Offer, tally: Tally, items: list[Item]) -> list[Item]:
    """What loads unread now, and stops when only `items` are approved."""
    kept = {item.digest for item in items}
    left_out = (item for item in offer.items if item.digest not in kept)
    return [item for item in left_out if tally.ends_unticked(project, item.digest)]


def require_all(project: Project, offer: Offer, items: list[Item]) -> None:
    tally = tally_of(project)
    covered = tally.standing | {item.digest for item in items}
    followed = [item for item in offer.items if tally.policy.one_decides(item.path)]
    covered |= {item.digest for item in followed if tally.policy.recalls(item)}
    if any(item.digest not in covered and item.source != "mcp" for item in followed):
        raise BadInput("following loads every item: tick them all, or approve only these")


def require_no_refusal_since(project: Project, seen: int, items: list[Item]) -> None:
    """An approval lifts `never` and a withdrawal, so whoever gives it must have known of them."""
    digests = {item.digest for item in items}
    for line in project.decisions.filter(pk__gt=seen).order_by("-id"):
        if line.kind == Choice.NEVER and project.refused:
            deed = "chose never to trust this directory"
        elif line.kind == Decision.WITHDRAW and line.digests & digests:
            deed = "withdrew an item that you ticked"
        else:
            continue
        raise RefusedMeanwhile(f"{line.actor} {deed} after you opened the review")


def close_requests(project: Project, policy: Policy) -> None:
    """A request stays until every approver has put it off, or until nothing waits."""
    for asked in project.requests.all():
        if set(policy.approvers.values()) <= set(asked.put_off_by):
            asked.delete()


def note_omissions(
    user: User, project: Project, offer: Offer, choice: Choice, items: list[Item], chat: str
) -> None:
    """Call it once the decision is made. What it left unapproved starts unticked next time."""
    if choice == Choice.FORGET:
        project.omissions.all().delete()
        return
    tally = tally_of(project, chat)
    agreed = [item.path for item in items if item.digest in tally.standing and not chat]
    project.omissions.filter(
        Q(path__in=agreed) | Q(user=user, path__in=[i.path for i in items])
    ).delete()
    noted = set(project.omissions.filter(user=user, choice=choice).values_list("path", flat=True))
    Omission.objects.bulk_create(
        Omission(project=project, user=user, path=item.path, choice=choice)
        for item in offer.items
        if item.digest not in tally.standing
        and user.pk not in tally.votes.get(item.digest, ())
        and item.path not in noted
        and not (choice == Choice.FOLLOW and item.source == "mcp")
    )


def own_chat(user: User, project: Project, chat: str) -> str:
    if not chat:
        raise BadInput("`chat` needs the id of one of your chats")
    [(_, chat_id)] = chat_named.send(None, user=user, project=project, chat_id=chat)
    return str(chat_id)


def begin_or_end_following(user: User, project: Project, choice: Choice) -> None:
    if choice == Choice.ALWAYS:
        ledger.void_unread(project)
    if choice != Choice.CHAT:
        project.follower = user if choice == Choice.FOLLOW else None


def lift_holds(project: Project, own_offer: Offer, items: list[Item]) -> None:
    """Approving a checkout's version says nothing of what a command wrote in the project."""
    approved = {item.digest for item in items}
    paths = [item.path for item in own_offer.items if item.digest in approved]
    project.holds.filter(path__in=paths).delete()


def approve(user: User, project: Project, choice: Choice, items: list[Item], chat: str) -> None:
    project.refused = False
    if choice != Choice.CHAT:
        project.withdrawals.filter(digest__in=[item.digest for item in items]).delete()
    ledger.approve(project, items, by=user, chat=chat)


def withdraw(user: User, project_id: int, digest: str, comment: str = "") -> Assessment:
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
    return change.assessment


def request_review(user: User, project_id: int, comment: str = "", chat: str = "") -> Assessment:
    """Asking again with no comment keeps the earlier one. If nothing waits, nobody is asked."""
    checkout = checkouts.checkout_for(user, project_for(user, project_id, Role.MEMBER), chat)
    comment = checked(comment)
    if checkout:
        found = checkouts.assess(assess(project_id), checkout)
        if checkout.waiting:
            ask_about(user, checkout, comment)
            return found
    with changing(project_id) as change:
        project = change.project
        if tally_of(project).waiting(change.offer):
            said = {"comment": comment} if comment else {}
            project.requests.update_or_create(user=user, defaults=said)
            record("review.requested", actor=user.username, project=project.path, comment=comment)
    return change.assessment


@transaction.atomic
def ask_about(user: User, checkout: CheckoutRoot, comment: str) -> None:
    if user != checkout.author:
        raise NotAllowed("only its author can ask for a review of a checkout")
    said = {"asked": timezone.now(), "comment": comment or checkout.comment}
    CheckoutRoot.objects.filter(pk=checkout.pk).update(**said)
    about: dict[str, Any] = {"comment": comment, "branch": checkout.branch}
    record("review.requested", actor=user.username, project=checkout.project.path, **about)
    announce(checkout.project_id)
