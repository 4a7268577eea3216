"""The one function that decides a gated call, and what a person's answer grants."""

from django.conf import settings

from loomweb.agent.events import Answer, PermissionRequest
from loomweb.agent.host import Verdict
from loomweb.agent.mcp.tools import PREFIX
from loomweb.chat.models import Chat, Mode
from loomweb.sandbox import command_rules, hosts
from loomweb.sandbox.command_rules import Rule
from loomweb.trust.models import Project

HOST_GRANT = "host "
MOST_OFFERED_RULES = 5


def verdict_for(request: PermissionRequest, chat: Chat) -> Verdict:
    """The first case that fits wins."""
    rules = rules_of(chat.project) if request.name == "bash" else []
    if chat.read_only:
        return Verdict("refuse", "this chat is read-only: put what you would do in update_plan")
    if rule := command_rules.first_fitting(rules, "deny", request.command):
        reason = f"the project's rules deny `{rule.command}`. Do not reach the same end another way"
        return Verdict("refuse", reason, denying_rule=rule.command)

    allowed_hosts = hosts_of(chat)
    new_hosts = tuple(host for host in request.hosts if not hosts.covers(allowed_hosts, host))
    rule = command_rules.first_fitting(rules, "ask", request.command)
    if request.always_asks or new_hosts or rule:
        why = {"new_hosts": new_hosts, "asking_rule": rule.command if rule else ""}
        return Verdict("ask", request=request.model_copy(update=why))

    if request.confined and mode_of(chat) == Mode.AUTO:
        return Verdict("run", allowed_by="auto mode")
    if (request.grant or request.name) in chat.grants:
        return Verdict("run", allowed_by="a grant")
    if request.name != "bash" or not request.confined:
        return Verdict("ask")
    if used := command_rules.allowing(rules, request.command):
        return Verdict("run", allowed_by=", ".join(f"the rule {rule.command}" for rule in used))
    offered = tuple(rule.command for rule in command_rules.rules_to_allow(rules, request.command))
    offer = {"offered_rules": offered if len(offered) <= MOST_OFFERED_RULES else ()}
    return Verdict("ask", request=request.model_copy(update=offer))


def rules_of(project: Project) -> list[Rule]:
    return [Rule(**rule) for rule in project.command_rules]


def hosts_of(chat: Chat) -> tuple[str, ...]:
    granted = (g.removeprefix(HOST_GRANT) for g in chat.grants if g.startswith(HOST_GRANT))
    return *chat.project.allowed_hosts, *granted


def allows_auto(project: Project) -> bool:
    return settings.ALLOW_AUTO and project.allows_auto


def mode_of(chat: Chat) -> Mode:
    return Mode.AUTO if chat.mode == Mode.AUTO and allows_auto(chat.project) else Mode.ASK


def as_it_counts(answer: Answer, request: PermissionRequest) -> Answer:
    """An answer grants no more than its request offered."""
    offers = {
        "chat": request.new_hosts or not (request.always_asks or request.asking_rule),
        "project": request.new_hosts or request.offered_rules,
    }
    return answer if offers.get(answer, True) else "once"


def grants_shown(chat: Chat) -> list[str]:
    """An MCP tool is listed once, without the versions that it was allowed in."""
    return [grant for grant in chat.grants if not (grant.startswith(PREFIX) and " " in grant)]


def grants_for(request: PermissionRequest) -> set[str]:
    """What a `chat` answer adds to the chat's grants."""
    if request.new_hosts:
        return {f"{HOST_GRANT}{host}" for host in request.new_hosts}
    return {request.name, request.grant or request.name}
