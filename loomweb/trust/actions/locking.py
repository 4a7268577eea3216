"""Signing a project's lock file, and replacing its key."""

from dataclasses import replace

from django.contrib.auth.models import User
from django.db import transaction

from loomweb.audit.actions import record
from loomweb.base.errors import Conflict
from loomweb.instructions.lock.signed_file import signed
from loomweb.trust import lock_keys, store
from loomweb.trust.access import project_for, refuse_library, require_manager
from loomweb.trust.lock_contents import lock_of
from loomweb.trust.mirror import Assessment, assess_in_full
from loomweb.trust.models import Project
from loomweb.trust.tally import policy_of, tally_of


def lockable(user: User, project_id: int) -> Project:
    project = project_for(user, project_id)
    refuse_library(project, "make a lock file of it")
    return project


def sign(user: User, project_id: int) -> tuple[bytes, Assessment]:
    """Not for members: the file also lets pass what lies in the directory and is not added."""
    require_manager(user, lockable(user, project_id))
    assessment = assess_in_full(project_id)
    # Counted again under the lock, so that the audit never shows a signature after a withdrawal.
    with store.locked(), transaction.atomic():
        require_manager(user, project := lockable(user, project_id))
        tally = tally_of(project, policy=policy_of(project, assessment.offer))
        lock = lock_of(assessment := replace(assessment, tally=tally))
        content = signed(lock, lock_keys.private_key_of(project))
        record(
            "lock",
            actor=user.username,
            project=project.path,
            digests=[entry.digest for entry in lock.approved],
            key=lock_keys.key_of(project).public,
            skill_dirs=lock.skill_dirs,
            sources=lock.sources,
            not_covered=lock.not_covered,
        )
    return content, assessment


def replace_key(user: User, project_id: int, seen: str | None = None) -> str:
    """`seen` is the key as the person saw it, so that a second press replaces nothing."""
    with store.locked(), transaction.atomic():
        require_manager(user, project := lockable(user, project_id))
        old = lock_keys.key_of(project).public
        if seen not in (None, old):
            raise Conflict("the key has been replaced since you saw it")
        lock_keys.discard_key(project)
        new = lock_keys.key_of(project).public
        record("lock.key", actor=user.username, project=project.path, key=new, was={"key": old})
    return new
