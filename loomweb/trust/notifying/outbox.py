"""Saves each message once, and hands it to each endpoint once, however many processes try."""

import secrets
from collections.abc import Collection, Iterable
from datetime import timedelta

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from loomweb.server.database import one_writer
from loomweb.trust.models import Delivery, Notification, Project
from loomweb.trust.notifying import occasions
from loomweb.trust.notifying.endpoints import Endpoint, endpoints
from loomweb.trust.notifying.occasions import Occasion

RETRY_SECONDS = (30, 120, 600, 3600)


def collect(project_ids: Collection[int] | None = None) -> None:
    """With None, from every project."""
    waits = ~Q(waiting=[]) | Q(checkouts__asked__isnull=False)
    projects = Project.objects.filter(waits).distinct()
    for project in projects if project_ids is None else projects.filter(pk__in=project_ids):
        save_all(occasions.occasions_in(project))
    save_all(occasions.recalls())


def save_all(found: Iterable[Occasion]) -> None:
    for key, title, body, project, digests in found:
        if Notification.objects.filter(key=key).exists():
            continue
        fields = {"title": title, "body": body, "project": project, "digests": list(digests)}
        with one_writer(), transaction.atomic():
            notification, is_new = Notification.objects.get_or_create(key=key, defaults=fields)
            for endpoint in endpoints() if is_new else ():
                notification.deliveries.create(endpoint=endpoint.key, due=timezone.now())


def deliver_next(endpoint: Endpoint) -> bool:
    """False if none is due. One that a kill interrupts is not sent again."""
    due = Delivery.objects.filter(endpoint=endpoint.key, due__lte=timezone.now())
    if (delivery := due.select_related("notification").order_by("id").first()) is None:
        return False
    if due.filter(pk=delivery.pk, tries=delivery.tries).update(due=None, tries=delivery.tries + 1):
        attempt(delivery, endpoint, RETRY_SECONDS[delivery.tries :])
    return True


def attempt(delivery: Delivery, endpoint: Endpoint, retries: tuple[int, ...]) -> str:
    error = endpoint.send(delivery.notification.title, delivery.notification.body)
    due = timezone.now() + timedelta(seconds=retries[0]) if error and retries else None
    Delivery.objects.filter(pk=delivery.pk).update(error=error, tried=timezone.now(), due=due)
    return error


def trouble_with(endpoint: Endpoint) -> str:
    """Sends a test, unless the endpoint took its last message."""
    tried = Delivery.objects.filter(endpoint=endpoint.key).exclude(tried=None)
    if (last := tried.order_by("tried").last()) and not last.error:
        return ""
    test = Notification.objects.create(
        key=secrets.token_hex(), title="Loomweb can reach this channel", body="`doctor` sent this."
    )
    return attempt(test.deliveries.create(endpoint=endpoint.key, tries=1), endpoint, retries=())
