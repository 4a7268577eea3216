"""What signs a person in, of which only hashes are stored, and what they keep here."""

from django.contrib.auth.models import User
from django.db import models


class Token(models.Model):
    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    label = models.CharField(max_length=100)
    hash = models.CharField(max_length=64, unique=True)
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-created"]


class Link(models.Model):
    """Works once."""

    class Purpose(models.TextChoices):
        SIGN_IN = "sign-in"
        PASSWORD = "password"

    user = models.ForeignKey(User, models.CASCADE, related_name="links")
    purpose = models.CharField(max_length=16, choices=Purpose)
    hash = models.CharField(max_length=64, unique=True)
    expires = models.DateTimeField()


class Attempt(models.Model):
    """A password that was tried, and has not proved right."""

    name = models.CharField(max_length=64, db_index=True)  # hashed: people type passwords there
    address = models.CharField(max_length=64, db_index=True)
    at = models.DateTimeField(auto_now_add=True, db_index=True)


class Secret(models.Model):
    """A value that Loomweb uses for one person. vault.py encrypts it."""

    class Kind(models.TextChoices):
        GIT = "git"
        MCP = "mcp"
        MODEL = "model"

    user = models.ForeignKey(User, models.CASCADE, related_name="secrets")
    kind = models.CharField(max_length=16, choices=Kind)
    name = models.CharField(max_length=300)  # what it is bound to, such as a host
    login = models.CharField(max_length=150, blank=True)  # the user name that goes with it
    encrypted = models.TextField()
    saved = models.DateTimeField(auto_now=True)

    class Meta:
        ordering = ["kind", "name"]
        constraints = [
            models.UniqueConstraint(fields=["user", "kind", "name"], name="one_secret_each")
        ]


class CommitIdentity(models.Model):
    """A person types these freely, so nothing may be granted by them."""

    user = models.OneToOneField(User, models.CASCADE, related_name="+")
    name = models.CharField(max_length=150, blank=True)
    email = models.CharField(max_length=254, blank=True)
