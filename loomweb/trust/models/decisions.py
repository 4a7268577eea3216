"""What people decided about a project's items, and what waits for them."""

import uuid
from pathlib import Path

from django.conf import settings
from django.contrib.auth.models import User
from django.db import models

from loomweb.trust.models.projects import Project


class Choice(models.TextChoices):
    """The six decisions."""

    ALWAYS = "always"
    FOLLOW = "follow"
    CHAT = "chat"
    NO = "no"
    NEVER = "never"
    FORGET = "forget"


class Decision(models.Model):
    """A line of a project's history."""

    class Source(models.TextChoices):
        PERSON = "person"
        STORE = "store"  # an outside edit of trusted-dirs.json
        FOLLOW = "follow"  # a change in a followed directory

    WITHDRAW = "withdraw"
    MOVE = "move"
    REMOVE = "remove"
    RESTORE = "restore"  # added again after its removal
    TAKE_OVER = "take-over"  # the same, by someone who was not in it

    project = models.ForeignKey(Project, models.CASCADE, related_name="decisions")
    kind = models.CharField(max_length=16)  # a Choice, or one of the kinds above
    source = models.CharField(max_length=16, choices=Source, default=Source.PERSON)
    actor = models.CharField(max_length=150)  # a name, so that it outlives the account
    comment = models.TextField(blank=True)
    offer_digest = models.CharField(max_length=64, blank=True)
    branch = models.TextField(blank=True, default="", db_default="")  # if that was a checkout's
    items = models.JSONField(default=list)  # of {path, digest, previous?}
    ended = models.JSONField(default=list)  # of {path, digest}: these had loaded unread
    at = models.DateTimeField(auto_now_add=True)

    @property
    def digests(self) -> set[str]:
        return {item["digest"] for item in self.items}

    @property
    def told(self) -> str:
        if self.source == self.Source.FOLLOW:
            return "follows this directory, so a change loaded unread"
        deed = {
            "always": "approved",
            "follow": "chose to follow the directory",
            "chat": "approved for one chat",
            "no": "approved nothing new",
            "never": "chose never to trust it",
            "forget": "voided earlier approvals",
            "withdraw": "withdrew",
            "move": "gave the directory’s new path",
            "remove": "removed the project, which ended its approvals and hid its chats",
            "restore": "added the project again",
            "take-over": "added the project anew; only admins see what came before",
        }[self.kind]
        return f"was edited, which {deed}" if self.source == self.Source.STORE else deed


class Approval(models.Model):
    """One vote for one digest. Whether it counts today is for `tally` to say."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="approvals")
    digest = models.CharField(max_length=64)
    content = models.CharField(max_length=64, db_index=True, default="", db_default="")
    path = models.TextField()
    # None if it was imported from the store.
    approver = models.ForeignKey(User, models.CASCADE, null=True, related_name="+")
    chat = models.CharField(max_length=36, blank=True)  # empty: every chat
    unread = models.BooleanField(default=False)  # imported or followed, not given at a review
    voided = models.BooleanField(default=False)
    at = models.DateTimeField(auto_now_add=True)

    class Meta:
        indexes = [models.Index(fields=["project", "voided"])]


class Withdrawal(models.Model):
    """Bars a digest from being followed or imported, until a person approves it again."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="withdrawals")
    digest = models.CharField(max_length=64)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "digest"], name="withdrawn_once")]


class RunningCommand(models.Model):
    """Committed before a command starts, and deleted after the last look at what it could write."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    folder = models.CharField(max_length=2000)  # which it can write
    unapproved = models.JSONField(default=dict)  # by project, the digests that waited at its start


class Hold(models.Model):
    """An item changed while a command ran. It loads unread again once a person has approved it.

    It goes by path, since a person's later edit would keep what the command wrote.
    """

    project = models.ForeignKey(Project, models.CASCADE, related_name="holds")
    path = models.TextField()


class Omission(models.Model):
    """An approver left an item out. It goes by path, so that an edit does not tick it again."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="omissions")
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    path = models.TextField()
    choice = models.CharField(max_length=16, choices=Choice)


class OwnEntry(models.Model):
    """A `true` that Loomweb wrote to the store, and the offer that it stood for."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="own_entries")
    entry = models.CharField(max_length=64)
    offer_digest = models.CharField(max_length=64)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "entry"], name="written_once")]


class ReviewRequest(models.Model):
    """Deleted once it is answered; the audit record stays."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="requests")
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    comment = models.TextField(blank=True)
    at = models.DateTimeField(auto_now=True)

    branch = ""  # as in `Decision`

    class Meta:
        ordering = ["at"]
        constraints = [models.UniqueConstraint(fields=["project", "user"], name="one_request_each")]

    @property
    def put_off_by(self) -> list[str]:
        """The approvers who have said "Not now" since it was made."""
        lines = self.project.decisions.filter(kind=Choice.NO, branch=self.branch, at__gte=self.at)
        return sorted(set(lines.values_list("actor", flat=True)))


class CheckoutRoot(models.Model):
    """The project's folder in a chat's checkout. It is all that a reviewer learns of that chat."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="checkouts")
    author = models.ForeignKey(User, models.CASCADE, related_name="+")
    chat = models.CharField(max_length=36, unique=True)
    folder = models.TextField()  # under $LOOMWEB_DATA
    branch = models.TextField()
    nested_notes = models.JSONField(default=list, blank=True)  # as in `Project`

    # The last assessment, for the inbox. The gate ignores it.
    offer_digest = models.CharField(max_length=64, blank=True)
    waiting = models.JSONField(default=list)  # digests that the project itself does not offer
    approvers_short = models.PositiveSmallIntegerField(default=0)

    asked = models.DateTimeField(null=True)  # when its author asked for a review
    comment = models.TextField(blank=True)

    @property
    def root(self) -> Path:
        return Path(settings.DATA, self.folder)

    @property
    def requests(self) -> list[ReviewRequest]:
        """The author's, if there is one, in the shape that pages know. It is never saved."""
        if not self.asked:
            return []
        asked = ReviewRequest(
            project=self.project, user=self.author, comment=self.comment, at=self.asked
        )
        asked.branch = self.branch
        return [asked]
