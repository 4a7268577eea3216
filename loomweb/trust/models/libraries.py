"""Libraries, the projects that subscribe to them, and recalls."""

from django.db import models

from loomweb.trust.models.projects import Project


class Library(models.Model):
    """What a project that is a library has besides. Its path is DATA/libraries/KEY/NAME."""

    project = models.OneToOneField(Project, models.CASCADE, primary_key=True)
    # By path, the name and digest of each skill as last read; both empty for one with a problem.
    offered = models.JSONField(default=dict)
    revision = models.CharField(max_length=32, blank=True)  # new after each change to the project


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
