"""An admin's page of path rules."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from loomweb.accounts.credentials import person, require_admin
from loomweb.forms import refusals_on
from loomweb.trust.actions import rules as actions
from loomweb.trust.forms import RuleForm
from loomweb.trust.models import PathRule


def rules_page(request: HttpRequest) -> HttpResponse:
    user, form = person(request), RuleForm(request.POST or None)
    require_admin(user, "see and set rules")
    if form.is_valid():
        with refusals_on(form, "path"):
            actions.set_rule(user, form.cleaned_data.pop("path"), **form.cleaned_data)
            return redirect("rules")
    rules = sorted(PathRule.objects.all(), key=lambda rule: -rule.path.rstrip("/").count("/"))
    return render(request, "trust/rules.html", {"form": form, "rules": rules})


@require_POST
def remove_rule(request: HttpRequest, rule_id: int) -> HttpResponse:
    actions.remove_rule(person(request), rule_id)
    return redirect("rules")
