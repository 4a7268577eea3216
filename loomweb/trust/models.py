"""Projects, their people, and what those people decided."""

import os
import uuid
from pathlib import Path

from django.conf import settings
from django.contrib.auth.models import User
from django.db import models
from django.urls import reverse

from loomweb.accounts.models import Secret
from loomweb.base.paths import real
from loomweb.base.wording import counted


class Role(models.TextChoices):
    APPROVER = "approver"
    MEMBER = "member"


class TrustState(models.TextChoices):
    """A project's state is the first of these that fits."""

    NEVER = "never", "Never trusted"
    NOTHING = "nothing", "Offers nothing"
    TRUSTED = "trusted", "Trusted"
    PENDING = "pending", "Needs more approvals"
    PARTIAL = "partial", "Partly trusted"
    UNDECIDED = "undecided", "Not reviewed"


class Caveat(models.TextChoices):
    """What a page says in place of a state that would mislead by itself."""

    STORE = "store", "Approvals on hold"
    CHATS = "chats", "Approved for one chat"


class Choice(models.TextChoices):
    """The six decisions."""

    ALWAYS = "always"
    FOLLOW = "follow"
    CHAT = "chat"
    NO = "no"
    NEVER = "never"
    FORGET = "forget"


def default_skill_dirs() -> list[str]:
    return list(settings.SKILL_DIRS)


class CurrentProjects(models.Manager["Project"]):
    def get_queryset(self) -> models.QuerySet["Project"]:
        return super().get_queryset().filter(removed=False)


class Project(models.Model):
    path = models.CharField(max_length=2000, unique=True)  # absolute and real
    name = models.CharField(max_length=255)
    skill_dirs = models.JSONField(default=default_skill_dirs)
    sources = models.JSONField(default=list, blank=True)  # added to those that are always read
    nested_notes = models.JSONField(default=list, blank=True)  # paths, as `discovery` last found
    required_approvals = models.PositiveSmallIntegerField(default=1)  # a path rule can raise it
    remote = models.CharField(max_length=2100, blank=True, default="")  # a URL, with no password
    refused = models.BooleanField(default=False)  # the decision `never`
    follower = models.ForeignKey(User, models.SET_NULL, null=True, blank=True, related_name="+")
    allowed_hosts = models.JSONField(default=list, blank=True)
    command_rules = models.JSONField(default=list, blank=True)  # of {command, effect}
    allows_auto = models.BooleanField(default=True)  # only an admin changes it
    # The row outlives removal, so that adding the path again sheds no setting and no history.
    removed = models.BooleanField(default=False)

    # The last assessment, for lists that must not read every directory. The gate ignores it.
    state = models.CharField(max_length=16, choices=TrustState, default=TrustState.UNDECIDED)
    offer_digest = models.CharField(max_length=64, blank=True)
    waiting = models.JSONField(default=list, blank=True)  # digests
    caveat = models.CharField(max_length=16, choices=Caveat, blank=True)
    approvers_short = models.PositiveSmallIntegerField(default=0)
    addable = models.PositiveIntegerField(default=0)  # items not added, as `discovery` last counted

    # The store's entry as last read, and as Loomweb wants it. A third value is an outside edit.
    mirrored = models.CharField(max_length=64, blank=True)
    intended = models.CharField(max_length=64, blank=True)

    ALLOWANCES = ("allowed_hosts", "command_rules", "allows_auto")

    objects = CurrentProjects()
    with_removed = models.Manager["Project"]()

    class Meta:
        ordering = ["name", "path"]

    def __str__(self) -> str:
        return self.path

    def get_absolute_url(self) -> str:
        return reverse("project", kwargs={"project_id": self.pk})

    @property
    def root(self) -> Path:
        return Path(self.path)

    @property
    def hints_at_adding(self) -> bool:
        return self.addable > 0 and self.state != TrustState.NEVER and not self.missing

    @property
    def missing(self) -> bool:
        """Moved, deleted or replaced by a link."""
        return not os.path.isdir(self.path) or real(self.root) != self.root


class Membership(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(User, models.CASCADE, related_name="memberships")
    role = models.CharField(max_length=16, choices=Role)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "user"], name="one_role_each")]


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


class McpReport(models.Model):
    """What an MCP server last said of itself, where it was started from one `.mcp.json`."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="mcp_reports")
    server_digest = models.CharField(max_length=64)
    origin = models.CharField(
        max_length=64
    )  # a hash of that file's path, as a checkout has its own
    tools_digest = models.CharField(max_length=64, blank=True)
    tools = models.TextField(blank=True)  # the text of that item
    state = models.TextField(blank=True)
    log = models.TextField(blank=True)
    at = models.DateTimeField(auto_now=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["project", "server_digest", "origin"], name="one_report_each"
            )
        ]


class McpAgreement(models.Model):
    """A person gives one of their secrets to one digest of an MCP server, in one project."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="mcp_agreements")
    secret = models.ForeignKey(Secret, models.CASCADE, related_name="agreements")
    digest = models.CharField(max_length=64)
    path = models.TextField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["project", "secret", "digest"], name="agreed_once")
        ]


class GlobalFolder(models.Model):
    """Its skills load in every project without a review, like those of $LOOM_HOME."""

    path = models.CharField(max_length=2000, unique=True)

    class Meta:
        ordering = ["path"]


class PathRule(models.Model):
    """An admin's rule for every project and item at or under a path."""

    class Kind(models.TextChoices):
        ASK = "ask"
        NEVER = "never"
        APPROVALS = "approvals"

    path = models.CharField(max_length=2000, unique=True)
    kind = models.CharField(max_length=16, choices=Kind)
    approvals = models.PositiveSmallIntegerField(default=1)

    class Meta:
        ordering = ["path"]

    def __str__(self) -> str:
        effect = f"at least {counted(self.approvals, 'approval')}"
        return f"{self.path}: {effect if self.kind == self.Kind.APPROVALS else self.kind}"

    @property
    def bars(self) -> bool:
        return self.kind == self.Kind.NEVER

    @property
    def least_approvals(self) -> int:
        return self.approvals if self.kind == self.Kind.APPROVALS else 1
