"""A project's Commands page. Its forms add or remove entries, so an old tab undoes nothing."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from loomweb.accounts.credentials import person
from loomweb.base.errors import BadInput
from loomweb.sandbox.hosts import REGISTRIES
from loomweb.server.forms import refusals_on
from loomweb.server.way_back import fresh_page
from loomweb.trust.access import project_for, refuse_library, require_manager
from loomweb.trust.actions import allowances
from loomweb.trust.mirror import assess
from loomweb.trust.views.projects import about

TYPED = {"class": "mono", "autocomplete": "off", "autocapitalize": "none", "spellcheck": "false"}


class HostsForm(forms.Form):
    hosts = forms.CharField(
        label="Host", widget=forms.TextInput(TYPED | {"placeholder": "*.example.com"})
    )


class CommandRuleForm(forms.Form):
    command = forms.CharField(
        label="Begins with",
        widget=forms.TextInput(TYPED | {"placeholder": "npm test"}),
    )
    effect = forms.ChoiceField(
        choices=[("allow", "Runs unasked"), ("ask", "Always asks"), ("deny", "Is refused")]
    )


def commands_page(request: HttpRequest, project_id: int, **refused: Any) -> HttpResponse:
    user = person(request)
    assessment = assess(project_for(user, project_id).pk)
    refuse_library(assessment.project, "run commands in it")
    allowed = set(assessment.project.allowed_hosts)
    context = {
        "hosts_form": HostsForm(),
        "rule_form": CommandRuleForm(),
        "registries": [(name, hosts, allowed >= set(hosts)) for name, hosts in REGISTRIES.items()],
        "server_allows_auto": settings.ALLOW_AUTO,
    }
    return fresh_page(request, "trust/commands.html", about(user, assessment) | context | refused)


def saved(request: HttpRequest, project_id: int, text: str) -> HttpResponse:
    messages.success(request, text)
    return redirect("commands", project_id)


@require_POST
def add_hosts(request: HttpRequest, project_id: int) -> HttpResponse:
    user, form = person(request), HostsForm(request.POST)
    require_manager(user, project_for(user, project_id))
    if form.is_valid():
        typed = form.cleaned_data["hosts"].replace(",", " ").split()
        with refusals_on(form, "hosts", BadInput):
            allowances.add(user, project_id, typed)
            return saved(request, project_id, f"Commands may now reach {', '.join(typed)}.")
    return commands_page(request, project_id, hosts_form=form)


@require_POST
def add_rule(request: HttpRequest, project_id: int) -> HttpResponse:
    user, form = person(request), CommandRuleForm(request.POST)
    require_manager(user, project_for(user, project_id))
    if form.is_valid():
        rule = form.cleaned_data["command"], form.cleaned_data["effect"]
        with refusals_on(form, "command", BadInput):
            allowances.add(user, project_id, rules=[rule])
            return saved(request, project_id, "The rule is saved.")
    return commands_page(request, project_id, rule_form=form)


@require_POST
def remove_entry(request: HttpRequest, project_id: int) -> HttpResponse:
    entry = {name: request.POST.get(name, "") for name in ("host", "command", "effect")}
    allowances.remove(person(request), project_id, **entry)
    return saved(request, project_id, "It is off the list.")


@require_POST
def set_auto(request: HttpRequest, project_id: int) -> HttpResponse:
    user, is_allowed = person(request), request.POST.get("auto") == "allow"
    project_for(user, project_id)
    allowances.replace(user, project_id, allowances.checked(user, None, None, is_allowed))
    return saved(request, project_id, f"Auto mode is {'allowed' if is_allowed else 'forbidden'}.")
