"""An admin's page of everyone who has an account."""

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.models import User
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils import timezone
from django.utils.text import capfirst
from django.views.decorators.http import require_POST

from loomweb.accounts import actions
from loomweb.accounts.credentials import person, require_admin
from loomweb.accounts.forms import SITE_ROLES, EmailForm, InvitationForm, RoleForm
from loomweb.accounts.handover import asks_for_redirect, redirect_with_secret, render_with_secret
from loomweb.accounts.models import Link
from loomweb.base.errors import BadInput, Conflict
from loomweb.server.forms import refusals_on


def admin_behind(request: HttpRequest) -> User:
    require_admin(admin := person(request), "manage people")
    return admin


def page(
    request: HttpRequest, form: InvitationForm, invited: User | None = None, **context: object
) -> HttpResponse:
    if invited:
        # A page that showed no link has not asked whether to end one.
        actor, replace = person(request).username, "showed_no_link" not in request.POST
        link = actions.issue_link(invited, Link.Purpose.PASSWORD, actor=actor, replace=replace)
        secret = {"invited": invited.username, "link": request.build_absolute_uri(link)}
        if asks_for_redirect(request):
            return redirect_with_secret(request, "people", **secret)
        context |= secret
    everyone = sorted(
        User.objects.prefetch_related("groups"),
        key=lambda user: (not user.is_active, user.username.casefold()),
    )
    links = Link.objects.filter(purpose=Link.Purpose.PASSWORD, expires__gt=timezone.now())
    link_ends = dict(links.values_list("user", "expires"))
    context |= {
        "form": form,
        "people": [(user, actions.role_of(user), link_ends.get(user.pk)) for user in everyone],
        "roles": SITE_ROLES,
        "single_sign_on": bool(settings.OIDC_ISSUER),
    }
    return render_with_secret(request, "people", context)


def people(request: HttpRequest) -> HttpResponse:
    admin = admin_behind(request)
    form = InvitationForm(request.POST or None)
    if form.is_valid():
        with (
            refusals_on(form, "name"),
            refusals_on(form, "email", actions.AddressTaken),
            transaction.atomic(),
        ):
            user = actions.add_user(**form.cleaned_data, actor=admin.username)
            return page(request, InvitationForm(), invited=user)
    return page(request, form)


def change_email(request: HttpRequest, user: User) -> HttpResponse:
    form = EmailForm(request.POST)
    if form.is_valid():
        with refusals_on(form, "email"):
            email, was = form.cleaned_data["email"], request.POST.get("was")
            actions.set_email(user, email, actor=person(request).username, was=was)
            messages.success(
                request,
                f"The address of {user} is now {email}." if email else f"{user} has no address.",
            )
            return redirect("people")
    return page(request, InvitationForm(), email_form=form, edited=user)


def change_role(request: HttpRequest, user: User, role: actions.SiteRole) -> None:
    actions.set_role(user, role, actor=person(request), was=request.POST.get("was"))
    messages.success(request, f"The role of {user} is now {role}.")
    if role == "auditor":
        messages.warning(request, "An auditor's chats are hidden and their approvals do not count.")


def apply_change(request: HttpRequest, admin: User, user: User) -> HttpResponse:
    match request.POST.get("change"):
        case "link":
            return page(request, InvitationForm(), invited=user)
        case "email":
            return change_email(request, user)
        case "disable" | "enable" as change:
            actions.set_active(user, change == "enable", actor=admin)
            messages.success(request, f"{user} is {change}d.")
        case "role" if (form := RoleForm(request.POST)).is_valid():
            change_role(request, user, form.cleaned_data["role"])
        case _:
            raise BadInput("choose a role or an address, or ask to enable, disable or make a link")
    return redirect("people")


@require_POST
def change_person(request: HttpRequest, user_id: int) -> HttpResponse:
    admin = admin_behind(request)
    user = get_object_or_404(User, pk=user_id)
    try:
        return apply_change(request, admin, user)
    except Conflict as conflict:
        messages.error(request, f"{capfirst(str(conflict))}.")
        return redirect("people")
