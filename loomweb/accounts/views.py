"""Signing in, and a person's own account."""

from typing import Any

from django.conf import settings
from django.contrib import auth, messages
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import PasswordChangeForm, SetPasswordForm
from django.contrib.auth.models import User
from django.contrib.auth.views import LoginView
from django.forms import BaseForm
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_POST

from loomweb.accounts import actions, git_settings, mcp_secrets, vault
from loomweb.accounts.credentials import live_link, person
from loomweb.accounts.forms import CommitIdentityForm, GitTokenForm, SignInForm
from loomweb.accounts.handover import asks_for_redirect, redirect_with_secret, render_with_secret
from loomweb.accounts.models import Link
from loomweb.accounts.signals import announce
from loomweb.base.errors import NotFound, Refusal
from loomweb.server.way_back import own_path

sign_in = LoginView.as_view(
    template_name="accounts/sign_in.html",
    authentication_form=SignInForm,
    extra_context={"single_sign_on": bool(settings.OIDC_ISSUER), "team": settings.TEAM_SERVER},
)


def start_session(request: HttpRequest, user: User) -> None:
    auth.login(request, user, backend="django.contrib.auth.backends.ModelBackend")


def dead_link(request: HttpRequest) -> HttpResponse:
    return render(request, "accounts/dead_link.html", status=404)


@login_not_required
@require_GET
def follow_sign_in_link(request: HttpRequest, secret: str) -> HttpResponse:
    if link := live_link(secret, Link.Purpose.SIGN_IN):
        actions.spend(link)
        start_session(request, link.user)
    elif not request.user.is_authenticated:
        return dead_link(request)
    return redirect(own_path(request.GET.get("next", "")) or "/")


@login_not_required
@never_cache
def follow_password_link(request: HttpRequest, secret: str) -> HttpResponse:
    if (link := live_link(secret, Link.Purpose.PASSWORD)) is None:
        return dead_link(request)
    form = SetPasswordForm(link.user, request.POST or None)
    if form.is_valid():
        actions.set_password(link.user, form.cleaned_data["new_password1"], link)
        start_session(request, link.user)
        return redirect("/")
    return render(request, "accounts/set_password.html", {"form": form, "invited": link.user})


@require_POST
def sign_out(request: HttpRequest) -> HttpResponse:
    user = person(request)
    auth.logout(request)
    announce(user.pk)
    return redirect("sign-in")


def password_form(user: User, data: Any = None) -> BaseForm:
    form = (PasswordChangeForm if user.has_usable_password() else SetPasswordForm)(user, data)
    for field in form.fields.values():
        field.widget.attrs.pop("autofocus", None)
    return form


def account(request: HttpRequest, **context: object) -> HttpResponse:
    user = person(request)
    name, email = git_settings.commit_identity(user.pk)
    defaults = {
        "form": password_form(user),
        "tokens": user.tokens.all(),
        "git_tokens": [(kept, vault.is_readable(kept)) for kept in git_settings.tokens_of(user)],
        "mcp_secrets": [(kept, vault.is_readable(kept)) for kept in mcp_secrets.secrets_of(user)],
        "git_token_form": GitTokenForm(),
        "identity_form": CommitIdentityForm(initial={"name": name, "email": email}),
        "team": settings.TEAM_SERVER,
    }
    return render_with_secret(request, "account", defaults | context)


@require_POST
def change_password(request: HttpRequest) -> HttpResponse:
    user = person(request)
    form = password_form(user, request.POST)
    if not form.is_valid():
        return account(request, form=form)
    actions.set_password(user, form.cleaned_data["new_password1"])
    auth.update_session_auth_hash(request, user)
    messages.success(request, "Your password is set. Your other sessions are signed out.")
    return redirect("account")


@require_POST
def create_token(request: HttpRequest) -> HttpResponse:
    user = person(request)
    secret = actions.create_token(user, request.POST.get("label", ""), actor=user.username)
    if asks_for_redirect(request):
        return redirect_with_secret(request, "account", new_token=secret)
    return account(request, new_token=secret)


@require_POST
def revoke_token(request: HttpRequest, token_id: int) -> HttpResponse:
    try:
        actions.revoke_token(person(request), token_id)
    except NotFound:
        messages.info(request, "That token was revoked already.")
        response = account(request)
        response.status_code = NotFound.status
        return response
    messages.success(request, "The token is revoked.")
    return redirect("account")


@require_POST
def keep_git_token(request: HttpRequest) -> HttpResponse:
    host, login, token = (request.POST.get(name, "") for name in ("host", "login", "token"))
    try:
        kept = git_settings.keep_token(person(request), host, token, login)
    except Refusal as refusal:
        messages.error(request, f"The token was not saved: {refusal}.")
        typed = {"host": "" if "@" in host else host, "login": login}  # a URL may hold a password
        return account(request, git_token_form=GitTokenForm(initial=typed))
    messages.success(request, f"Your token for {kept.name} is saved.")
    return redirect("account")


@require_POST
def forget_git_token(request: HttpRequest) -> HttpResponse:
    try:
        git_settings.forget_token(person(request), request.POST.get("host", ""))
    except NotFound:
        messages.info(request, "That token was removed already.")
    else:
        messages.success(request, "The token is removed here. It stays valid on its host.")
    return redirect("account")


@require_POST
def set_commit_identity(request: HttpRequest) -> HttpResponse:
    typed = {name: request.POST.get(name, "") for name in ("name", "email")}
    try:
        git_settings.set_commit_identity(person(request), **typed)
    except Refusal as refusal:
        messages.error(request, f"The author was not saved: {refusal}.")
        return account(request, identity_form=CommitIdentityForm(initial=typed))
    messages.success(request, "The author of your commits is saved.")
    return redirect("account")


@require_POST
def forget_mcp_secret(request: HttpRequest) -> HttpResponse:
    try:
        mcp_secrets.forget(person(request), request.POST.get("name", ""))
    except NotFound:
        messages.info(request, "That secret was deleted already.")
    else:
        messages.success(request, "The secret is deleted here. It stays valid where it was made.")
    return redirect("account")
