"""Making a library, and putting a new tree of files in its place."""

import posixpath
import secrets
import shutil
from pathlib import Path

from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction

from loomweb.accounts.credentials import require_admin
from loomweb.audit.actions import record
from loomweb.base.text import storable
from loomweb.trust import store
from loomweb.trust.mirror import Assessment, changing, current
from loomweb.trust.models import Library, Project, Role


@transaction.atomic
def create(user: User, name: str, **origin: str) -> Project:
    """`name` must do as a folder's name. Whoever adds a library is its first approver."""
    require_admin(user, "add a library")
    path = Path(settings.DATA, "libraries", secrets.token_hex(6), name)
    library = Project.objects.create(path=str(path), name=name, skill_dirs=[], is_library=True)
    Library.objects.create(project=library, **origin)
    library.memberships.create(user=user, role=Role.APPROVER)
    record("library.added", actor=user.username, project=library.path, digests=(), **origin)
    return library


def install(library: Project, tree: Path) -> Assessment:
    """Moves `tree`, which is on the same disk. What was approved is served all the while."""
    skill_dirs, old = skill_dirs_in(tree), library.root.parent / ".old"
    with store.locked():
        current(library.pk)  # it may have been removed while the tree was fetched
        library.root.parent.mkdir(parents=True, exist_ok=True)
        shutil.rmtree(old, ignore_errors=True)
        if not library.missing:
            library.root.rename(old)
        tree.rename(library.root)
        Project.objects.filter(pk=library.pk).update(skill_dirs=skill_dirs)
    with changing(library.pk) as change:
        pass
    shutil.rmtree(old, ignore_errors=True)
    return change.assessment


def skill_dirs_in(tree: Path) -> list[str]:
    """A SKILL.md inside another skill is one of that skill's files."""
    mains = tree.rglob("[Ss][Kk][Ii][Ll][Ll].[Mm][Dd]")
    skills = {main.parent.relative_to(tree) for main in mains}
    outermost = (str(skill) for skill in skills if skills.isdisjoint(skill.parents))
    return sorted({posixpath.dirname(path) or "." for path in outermost if storable(path) == path})
