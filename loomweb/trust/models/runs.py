"""What has been counted of the audit."""

from django.db import models


class RunCheckpoint(models.Model):
    """The turns that used each skill, up to one record. Deleting it only costs a new count."""

    last_record = models.BigIntegerField()
    turns = models.JSONField()  # by content, then by the project's path
