"""The key that signs a project's lock file."""

from django.db import models

from loomweb.trust.models.projects import Project


class LockKey(models.Model):
    """Neither field is secret: the private key also takes a secret from the data folder."""

    project = models.OneToOneField(Project, models.CASCADE, primary_key=True, related_name="+")
    salt = models.CharField(max_length=64)
    public = models.CharField(max_length=100)
