"""OpenID Connect. The provider proves who someone is; an admin decides who is let in."""

from typing import NoReturn

from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialLogin
from django.contrib import messages
from django.contrib.auth.models import User
from django.db import transaction
from django.http import HttpRequest
from django.shortcuts import redirect

from loomweb.audit.actions import record

NO_ACCOUNT = "No account has your verified email address."


def refuse(request: HttpRequest, reason: str) -> NoReturn:
    messages.error(request, reason)
    raise ImmediateHttpResponse(redirect("sign-in"))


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
        refuse(request, "Single sign-on failed. Try again, or ask an admin to check its settings.")

    def send_notification_mail(self, *args: object, **kwargs: object) -> None:
        """Loomweb sends no mail."""
