"""Secrets that sign a person in. Only their hashes are stored."""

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
