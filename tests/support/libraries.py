"""Libraries for tests that run in their own process."""

import tempfile
from pathlib import Path

from django.conf import settings

from loomweb.trust.actions import decisions, libraries
from loomweb.trust.mirror import assess
from loomweb.trust.models import Choice
from tests.support.files import lay_out, skill_files


def shelved(name, body="Do it.", folder="skills"):
    return skill_files(name, body, folder=folder)


def install(library, files):
    return libraries.install(library, lay_out(Path(tempfile.mkdtemp(dir=settings.DATA)), files))


def approve(library, by, paths=None):
    digest = assess(library.pk).offer.digest
    return decisions.decide(by, library.pk, Choice.ALWAYS, digest=digest, paths=paths)


def new_library(admin, files, name="team-skills", approved=True):
    install(library := libraries.create(admin, name), files)
    if approved:
        approve(library, admin)
    return library
