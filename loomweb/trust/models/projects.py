"""Projects, their people, and an admin's rules for them."""

import os
from pathlib import Path

from django.conf import settings
from django.contrib.auth.models import User
from django.db import models
from django.urls import reverse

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
    is_library = models.BooleanField(default=False, db_default=False)  # it has a `Library`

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
        if self.is_library:  # a backup may have been restored into another folder
            return Path(settings.DATA, *Path(self.path).parts[-3:])
        return Path(self.path)

    @property
    def noun(self) -> str:
        return "library" if self.is_library else "project"

    @property
    def location(self) -> str:
        """As people know it. Nobody works in a library's folder."""
        if not self.is_library:
            return self.path
        return " · ".join(
            filter(None, [self.library.source, self.library.ref, self.library.folder])
        )

    @property
    def hints_at_adding(self) -> bool:
        return self.addable > 0 and self.state != TrustState.NEVER and not self.missing

    @property
    def missing(self) -> bool:
        """Moved, deleted or replaced by a link."""
        return not os.path.isdir(self.root) or real(self.root) != self.root


class Membership(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(User, models.CASCADE, related_name="memberships")
    role = models.CharField(max_length=16, choices=Role)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "user"], name="one_role_each")]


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


class GlobalFolder(models.Model):
    """Its skills load in every project without a review, like those of $LOOM_HOME."""

    path = models.CharField(max_length=2000, unique=True)

    class Meta:
        ordering = ["path"]
