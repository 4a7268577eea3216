"""OpenID Connect. The provider proves who someone is; an admin decides who is let in."""

import logging
from collections.abc import Callable
from typing import NoReturn

from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialLogin
from allauth.socialaccount.providers.openid_connect import views as provider
from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.models import User
from django.contrib.auth.views import redirect_to_login
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from loomweb.audit.actions import record
from loomweb.server.way_back import own_path

NO_ACCOUNT = "No account has your verified email address."
NO_ANSWER = "The single sign-on provider did not answer. Try again later, or use a password."
# The errors of `requests` are OSErrors. A KeyError means an answer that lacks a field.
PROVIDER_ERRORS = (OSError, KeyError)

logger = logging.getLogger(__name__)


def sign_in_page(request: HttpRequest) -> HttpResponse:
    target = own_path(request.POST.get("next") or request.GET.get("next", ""))
    return redirect_to_login(target) if target else redirect("sign-in")


def refuse(request: HttpRequest, reason: str) -> NoReturn:
    messages.error(request, reason)
    raise ImmediateHttpResponse(sign_in_page(request))


def report_no_answer(request: HttpRequest, error: Exception) -> HttpResponse:
    logger.warning("the provider at LOOMWEB_OIDC_ISSUER failed: %s", type(error).__name__)
    messages.error(request, NO_ANSWER)
    return sign_in_page(request)


def through_provider(
    view: Callable[..., HttpResponse], request: HttpRequest, provider_id: str
) -> HttpResponse:
    try:
        return view(request, provider_id)
    except PROVIDER_ERRORS as error:
        return report_no_answer(request, error)


@login_not_required
def start(request: HttpRequest, provider_id: str) -> HttpResponse:
    if request.method != "POST":
        return sign_in_page(request)
    return through_provider(provider.login, request, provider_id)


@login_not_required
def callback(request: HttpRequest, provider_id: str) -> HttpResponse:
    return through_provider(provider.callback, request, provider_id)


def is_called_unverified(sociallogin: SocialLogin) -> bool:
    """allauth takes any address in a listed domain as verified, whatever the provider says."""
    sent = sociallogin.account.extra_data
    claims = [sent.get(part, {}).get("email_verified") for part in ("userinfo", "id_token")]
    return any(claim is not None and str(claim).lower() != "true" for claim in claims)


class InvitedOnly(DefaultSocialAccountAdapter):  # type: ignore[misc]
    def pre_social_login(self, request: HttpRequest, sociallogin: SocialLogin) -> None:
        if sociallogin.is_existing:
            if not sociallogin.user.is_active:
                refuse(request, "Your account is disabled. Ask an admin.")
            return
        verified = [a.email for a in sociallogin.email_addresses if a.verified and a.email]
        if is_called_unverified(sociallogin):
            refuse(
                request,
                f"{NO_ACCOUNT} Your provider says that yours is not verified, which "
                "LOOMWEB_OIDC_VERIFIED_DOMAINS does not override. Verify it there.",
            )
        if not sociallogin.email_addresses:
            refuse(request, f"{NO_ACCOUNT} Your provider sent none. Ask an admin to add it there.")
        if not verified:
            refuse(
                request,
                f"{NO_ACCOUNT} Your provider does not say whether yours is verified. "
                "An admin can list its domain in LOOMWEB_OIDC_VERIFIED_DOMAINS.",
            )
        # Once an account has an identity, a later owner of its address does not inherit it.
        unclaimed = User.objects.filter(is_active=True).exclude(
            pk__in=type(sociallogin.account).objects.values("user")
        )
        invited = [user for email in verified for user in unclaimed.filter(email__iexact=email)]
        if len(invited) != 1:
            refuse(request, f"{NO_ACCOUNT} Ask an admin to invite it.")
        with transaction.atomic():
            sociallogin.connect(request, invited[0])
            record("user.linked", actor=invited[0].username, subject=sociallogin.account.uid)

    def on_authentication_error(
        self, request: HttpRequest, *args: object, **kwargs: object
    ) -> None:
        if isinstance(error := kwargs.get("exception"), PROVIDER_ERRORS):
            raise ImmediateHttpResponse(report_no_answer(request, error))
        refuse(request, "Single sign-on failed. Try again, or ask an admin to check its settings.")

    def send_notification_mail(self, *args: object, **kwargs: object) -> None:
        """Loomweb sends no mail."""
