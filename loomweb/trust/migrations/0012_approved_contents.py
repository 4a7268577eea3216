"""Gives earlier approvals their content, so that a recall reaches them."""

import json

from django.apps.registry import Apps
from django.db import migrations

from loomweb.instructions.content import content_from


def fill_in(apps: Apps, schema_editor: object) -> None:
    approvals = apps.get_model("trust", "Approval").objects
    versions = apps.get_model("audit", "Version").objects
    for version in versions.filter(digest__in=approvals.values("digest")).iterator():
        hashed = [(path, sha256) for path, _, sha256 in json.loads(version.manifest)]
        approvals.filter(digest=version.digest).update(content=content_from(hashed))


class Migration(migrations.Migration):
    dependencies = [("audit", "0001_initial"), ("trust", "0011_libraries")]

    operations = [migrations.RunPython(fill_in, migrations.RunPython.noop)]
