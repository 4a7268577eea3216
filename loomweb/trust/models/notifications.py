"""What the team's channels have been told, or are still to be told."""

from django.db import models

from loomweb.trust.models.projects import Project


class Notification(models.Model):
    key = models.CharField(max_length=64, unique=True)  # a hash of its occasion, which is told once
    project = models.ForeignKey(Project, models.CASCADE, null=True, related_name="notifications")
    digests = models.JSONField(default=list)  # that waited then
    title = models.TextField()
    body = models.TextField()
    at = models.DateTimeField(auto_now_add=True)


class Delivery(models.Model):
    notification = models.ForeignKey(Notification, models.CASCADE, related_name="deliveries")
    endpoint = models.CharField(max_length=64)  # a hash, since the URL holds a secret
    due = models.DateTimeField(null=True, db_index=True)  # None once taken up, unless it failed
    tries = models.PositiveSmallIntegerField(default=0)
    tried = models.DateTimeField(null=True)
    error = models.TextField(blank=True)
