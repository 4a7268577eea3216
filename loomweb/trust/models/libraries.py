"""Libraries, the projects that subscribe to them, and recalls."""

from django.contrib.auth.models import User
from django.db import models
from django.urls import reverse

from loomweb.trust.models.projects import Project


class Library(models.Model):
    """What a project that is a library has besides. Its path is DATA/libraries/KEY/NAME."""

    project = models.OneToOneField(Project, models.CASCADE, primary_key=True)
    # By path, the name and digest of each skill as last read; both empty for one with a problem.
    offered = models.JSONField(default=dict)
    revision = models.CharField(max_length=32, blank=True)  # new after each change to the project

    source = models.CharField(max_length=2100, blank=True)  # a URL, or a folder's real path
    ref = models.CharField(max_length=255, blank=True)  # empty for the default branch
    folder = models.CharField(max_length=2000, blank=True)  # within the repository
    commit = models.CharField(max_length=64, blank=True)
    fetcher = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")  # whose token
    every_hours = models.PositiveSmallIntegerField(default=24)  # 0 for no schedule
    fetched = models.DateTimeField(null=True)
    attempted = models.DateTimeField(null=True)
    error = models.TextField(blank=True)  # of the last attempt

    LONGEST_WAIT = 720  # hours

    @property
    def choices(self) -> dict[str, object]:
        """What an admin can change."""
        return {"ref": self.ref, "every_hours": self.every_hours}

    @property
    def is_folder(self) -> bool:
        return self.source.startswith("/")


class Subscription(models.Model):
    project = models.ForeignKey(  # None stands for every project
        Project, models.CASCADE, null=True, related_name="subscriptions"
    )
    library = models.ForeignKey(Library, models.CASCADE, related_name="subscriptions")
    skill = models.CharField(max_length=200, blank=True)  # a name; empty for all of them

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["project", "library", "skill"], name="subscribed_once"),
            models.UniqueConstraint(
                fields=["library", "skill"],
                condition=models.Q(project=None),
                name="all_subscribed_once",
            ),
        ]


class Recall(models.Model):
    """Bars a content everywhere. Its approvals stay, and count again once it is lifted."""

    content = models.CharField(max_length=64)
    digest = models.CharField(max_length=64)  # the version by which it was named
    path = models.TextField()
    actor = models.CharField(max_length=150)
    comment = models.TextField(blank=True)
    at = models.DateTimeField(auto_now_add=True)
    lifted = models.DateTimeField(null=True)
    lifted_by = models.CharField(max_length=150, blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["content"], condition=models.Q(lifted=None), name="recalled_once"
            )
        ]

    def get_absolute_url(self) -> str:
        return reverse("recall", args=[self.pk])
