"""An admin's page of everyone who has an account."""

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from loomweb.accounts import actions
from loomweb.accounts.credentials import person, require_admin
from loomweb.accounts.forms import SITE_ROLES, InvitationForm, RoleForm
from loomweb.accounts.models import Link
from loomweb.errors import BadInput
from loomweb.forms import refusals_on


def admin_behind(request: HttpRequest) -> User:
    require_admin(admin := person(request), "manage people")
    return admin


def page(request: HttpRequest, form: InvitationForm, invited: User | None = None) -> HttpResponse:
    context = {
        "form": form,
        "people": User.objects.order_by("-is_active", "username").prefetch_related("groups"),
        "roles": SITE_ROLES,
        "single_sign_on": bool(settings.OIDC_ISSUER),
    }
    if invited:
        link = actions.issue_link(invited, Link.Purpose.PASSWORD, actor=person(request).username)
        context |= {"invited": invited, "link": request.build_absolute_uri(link)}
    return render(request, "accounts/people.html", context)


@never_cache
def people(request: HttpRequest) -> HttpResponse:
    admin = admin_behind(request)
    form = InvitationForm(request.POST or None)
    if form.is_valid():
        with refusals_on(form, "name"):
            user = actions.add_user(**form.cleaned_data, actor=admin.username)
            return page(request, InvitationForm(), invited=user)
    return page(request, form)


@never_cache
@require_POST
def change_person(request: HttpRequest, user_id: int) -> HttpResponse:
    admin = admin_behind(request)
    user = get_object_or_404(User, pk=user_id)
    match request.POST.get("change"):
        case "link":
            return page(request, InvitationForm(), invited=user)
        case "disable" | "enable" as change:
            actions.set_active(user, change == "enable", actor=admin)
            messages.success(request, f"{user} is {change}d.")
        case "role" if (form := RoleForm(request.POST)).is_valid():
            actions.set_role(user, form.cleaned_data["role"], actor=admin)
            messages.success(request, f"The role of {user} is now {form.cleaned_data['role']}.")
        case _:
            raise BadInput("choose a role, or ask to enable, disable or make a link")
    return redirect("people")
