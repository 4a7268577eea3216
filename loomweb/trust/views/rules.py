"""An admin's page of path rules."""

import os
from collections import Counter
from dataclasses import dataclass, field

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from loomweb.accounts.credentials import person, require_admin
from loomweb.base.errors import NotFound
from loomweb.server.forms import refusals_on
from loomweb.server.way_back import fresh_page
from loomweb.trust.actions import rules as actions
from loomweb.trust.coverage import all_rules, most_specific, rules_inside, rules_over
from loomweb.trust.forms import RuleForm
from loomweb.trust.models import PathRule, Project
from loomweb.trust.offers import offer_of


@dataclass
class RuleCoverage:
    """What a rule covers, less what a more specific one takes from it."""

    rule: PathRule
    projects: list[Project] = field(default_factory=list)
    # Items are counted, since only a review names what is not approved.
    items: Counter[Project] = field(default_factory=Counter)

    @property
    def item_counts(self) -> list[tuple[Project, int]]:
        return list(self.items.items())

    @property
    def path_exists(self) -> bool:
        return os.path.exists(self.rule.path)


def reach_of_rules() -> list[RuleCoverage]:
    rules = sorted(all_rules(), key=lambda rule: -rule.path.rstrip("/").count("/"))
    reach = {rule: RuleCoverage(rule) for rule in rules}
    for project in Project.objects.all():
        if rule := most_specific(rules, project.path):
            reach[rule].projects.append(project)
        if inner := rules_inside(rules, project.path):
            for item in offer_of(project).items:
                for rule in rules_over(inner, project.root, item):
                    reach[rule].items[project] += 1
    return list(reach.values())


def rules_page(request: HttpRequest) -> HttpResponse:
    user, form = person(request), RuleForm(request.POST or None)
    require_admin(user, "see and set rules")
    if form.is_valid():
        before = {rule.path: str(rule) for rule in all_rules()}
        with refusals_on(form, "path"):
            rule = actions.set_rule(user, form.cleaned_data.pop("path"), **form.cleaned_data)
            if (replaced := before.get(rule.path, str(rule))) != str(rule):
                messages.warning(request, f"The rule is set. It replaces `{replaced}`.")
            else:
                messages.success(request, "The rule is set.")
            return redirect("rules")
    return fresh_page(request, "trust/rules.html", {"form": form, "rules": reach_of_rules()})


@require_POST
def remove_rule(request: HttpRequest, rule_id: int) -> HttpResponse:
    try:
        removed = actions.remove_rule(person(request), rule_id)
    except NotFound:
        messages.info(request, "That rule was removed already.")
        context = {"form": RuleForm(), "rules": reach_of_rules()}
        return fresh_page(request, "trust/rules.html", context, status=NotFound.status)
    messages.success(request, f"The rule `{removed}` is removed.")
    return redirect("rules")
