"""What a project's commands may do unasked: its allowed hosts, its command rules and auto mode."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict

from django.contrib.auth.models import User

from loomweb.accounts.credentials import require_admin
from loomweb.audit import chain
from loomweb.audit.actions import record
from loomweb.base.errors import BadInput
from loomweb.sandbox import command_rules, hosts
from loomweb.sandbox.command_rules import Effect
from loomweb.trust.access import project_for, refuse_library, require_manager
from loomweb.trust.models import Project
from loomweb.trust.signals import announce

MOST_ENTRIES = 200  # hosts, and as many rules

TypedRules = Sequence[tuple[str, Effect]]


@contextmanager
def editing(user: User, project_id: int) -> Iterator[Project]:
    require_manager(user, project_for(user, project_id))
    # The audit's lock orders the edits. A lock on the row could deadlock with a decision.
    with chain.appending():
        project = project_for(user, project_id)
        before = {name: getattr(project, name) for name in Project.ALLOWANCES}
        yield project
        require_few(project.allowed_hosts, project.command_rules)
        now = {name: getattr(project, name) for name in Project.ALLOWANCES}
        if changed := {name: value for name, value in now.items() if value != before[name]}:
            refuse_library(project, "run commands in it")
            project.save(update_fields=changed)
            was = {name: before[name] for name in changed}
            record(
                "project.changed",
                actor=user.username,
                project=project.path,
                settings=changed,
                was=was,
            )
            announce(project_id)


def require_few(*lists: Sequence[object]) -> None:
    if any(len(entries) > MOST_ENTRIES for entries in lists):
        raise BadInput(f"a project may have {MOST_ENTRIES} allowed hosts, and as many rules")


def with_hosts(kept: Iterable[str], typed: Sequence[str]) -> list[str]:
    require_few(typed)
    return list(dict.fromkeys([*kept, *map(hosts.checked, typed)]))


def with_rules(kept: Iterable[dict[str, str]], typed: TypedRules) -> list[dict[str, str]]:
    """Of two rules for one command both stay, and the stricter decides."""
    require_few(typed)
    rules = [*kept, *(asdict(command_rules.checked(*rule)) for rule in typed)]
    return list({(rule["command"], rule["effect"]): rule for rule in rules}.values())


def checked(
    user: User,
    allowed_hosts: Sequence[str] | None,
    rules: TypedRules | None,
    allows_auto: bool | None,
) -> dict[str, object]:
    """For `replace`: those of the values that are given."""
    if allows_auto is not None:
        require_admin(user, "allow or forbid auto mode")
    values = {
        "allowed_hosts": None if allowed_hosts is None else with_hosts((), allowed_hosts),
        "command_rules": None if rules is None else with_rules((), rules),
        "allows_auto": allows_auto,
    }
    return {name: value for name, value in values.items() if value is not None}


def replace(user: User, project_id: int, values: Mapping[str, object]) -> None:
    with editing(user, project_id) as project:
        for name, value in values.items():
            setattr(project, name, value)


def add(user: User, project_id: int, new_hosts: Sequence[str] = (), rules: TypedRules = ()) -> None:
    with editing(user, project_id) as project:
        project.allowed_hosts = with_hosts(project.allowed_hosts, new_hosts)
        project.command_rules = with_rules(project.command_rules, rules)


def remove(
    user: User, project_id: int, host: str = "", command: str = "", effect: str = ""
) -> None:
    with editing(user, project_id) as project:
        project.allowed_hosts = [kept for kept in project.allowed_hosts if kept != host]
        rule = {"command": command, "effect": effect}
        project.command_rules = [kept for kept in project.command_rules if kept != rule]
