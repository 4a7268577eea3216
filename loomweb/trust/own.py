"""The user's own instructions, which load in every project without a review."""

from pathlib import Path

from django.conf import settings
from django.db.models import QuerySet

from loomweb.instructions.items import Offer
from loomweb.instructions.offer import read_own
from loomweb.server.prepared import prepared
from loomweb.trust.models import GlobalFolder


@prepared
def global_folders() -> QuerySet[GlobalFolder, str]:
    return GlobalFolder.objects.values_list("path", flat=True)


def own_offer() -> Offer | None:
    return read_own(settings.LOOM_HOME, global_folders()) if settings.LOOM_HOME else None


def global_folder_over(path: Path) -> str:
    return next(filter(path.is_relative_to, global_folders()), "")


def own_place(path: str) -> str:
    """For an item's path, which is absolute in an added folder."""
    return path if path.startswith("/") else f"~/.loom/{path}"
