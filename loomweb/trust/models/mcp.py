"""What MCP servers said of themselves, and the secrets that people give them."""

from django.db import models

from loomweb.accounts.models import Secret
from loomweb.trust.models.projects import Project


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
