"""Carries a new secret across a redirect, so that a reload makes no second one.

It travels in a short-lived cookie that only this session can decrypt. The server keeps nothing.
"""

import base64
import json
from typing import Any

from cryptography.fernet import Fernet, InvalidToken
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.cache import add_never_cache_headers
from django.utils.crypto import salted_hmac

from loomweb.server.way_back import fresh_page

SECONDS = 60
SECRETS = {"link", "new_token"}  # as the pages' contexts name them


def cipher(request: HttpRequest) -> Fernet:
    key = salted_hmac(__name__, request.session.session_key or "", algorithm="sha256")
    return Fernet(base64.urlsafe_b64encode(key.digest()))


def cookie_for(page: str) -> str:
    return f"loomweb_secret_{page}"


def asks_for_redirect(request: HttpRequest) -> bool:
    """The pages' forms do. A script that posts without the field gets the secret in the answer."""
    return "redirect" in request.POST


def redirect_with_secret(request: HttpRequest, page: str, **context: str) -> HttpResponse:
    response = redirect(page)
    response.set_cookie(
        cookie_for(page),
        cipher(request).encrypt(json.dumps(context).encode()).decode(),
        max_age=SECONDS,
        path=reverse(page),
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Lax",
    )
    return response


def render_with_secret(request: HttpRequest, page: str, context: dict[str, Any]) -> HttpResponse:
    """Adds, once, the context that `redirect_with_secret` was given."""
    sealed = request.COOKIES.get(cookie_for(page), "")
    try:
        handed = json.loads(cipher(request).decrypt(sealed.encode(), ttl=SECONDS))
    except InvalidToken:
        handed = {}
    response = fresh_page(request, f"accounts/{page}.html", context | handed)
    if SECRETS.intersection(context | handed):
        add_never_cache_headers(response)
    if sealed:
        response.delete_cookie(cookie_for(page), path=reverse(page))
    return response
