"""Slows the guessing of passwords. It counts in the database, so every process shares it."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.http import HttpRequest
from django.utils import timezone

from loomweb.accounts.credentials import hashed, stored_name
from loomweb.accounts.models import Attempt

MINUTES = 15
PER_NAME = 5
PER_ADDRESS = 50


def counted_as(name: str) -> str:
    """Two accounts whose names differ only by case each have a count of their own."""
    return hashed(stored_name(name) or User.normalize_username(name).casefold())


def forgive(user: User) -> None:
    Attempt.objects.filter(name=counted_as(user.username)).delete()


@contextmanager
def attempt(request: HttpRequest, name: str) -> Iterator[None]:
    """Counts as a failure unless the block ends without an error."""
    name = counted_as(name)
    address = request.META.get("REMOTE_ADDR", "")[:64]
    Attempt.objects.filter(at__lt=timezone.now() - timedelta(minutes=MINUTES)).delete()
    # The attempt is counted before it is judged, or simultaneous guesses would all pass.
    this = Attempt.objects.create(name=name, address=address)
    by_name, by_address = Attempt.objects.filter(name=name), Attempt.objects.filter(address=address)
    if by_name.count() > PER_NAME or by_address.count() > PER_ADDRESS:
        this.delete()
        raise ValidationError(
            f"Too many wrong passwords. Try again in {MINUTES} minutes.", "throttled"
        )
    yield
    by_name.delete()
