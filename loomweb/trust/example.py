"""A small project to try Loomweb on."""

import shutil
import tempfile
from pathlib import Path

from django.conf import settings
from django.contrib.auth.models import User

from loomweb.base.errors import BadInput
from loomweb.trust import store
from loomweb.trust.access import refuse_auditor

BUNDLED = Path(__file__).parent.parent / "example"


def example_for(user: User) -> Path:
    """A copy, made once, that the agent may change."""
    refuse_auditor(user, "add a project")
    if settings.TEAM_SERVER and settings.PROJECT_ROOTS:
        place = settings.PROJECT_ROOTS[0]
    else:
        place = settings.LOOM_HOME.parent if settings.LOOM_HOME else Path(tempfile.mkdtemp())
    folder = Path(
        place, "loomweb-example" if user.username == "owner" else f"loomweb-example-{user.pk}"
    )
    try:
        with store.locked():  # a second press waits for the first one's copy
            if not folder.exists():
                shutil.copytree(BUNDLED, folder, ignore=shutil.ignore_patterns("__pycache__"))
    except OSError as error:
        raise BadInput(f"cannot copy the example to {folder}: {error.strerror or error}") from error
    return folder
