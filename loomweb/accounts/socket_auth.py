"""Who is behind a websocket. It is asked again while the socket is open."""

from collections.abc import Mapping
from typing import Any

from django.conf import settings
from django.contrib import auth
from django.contrib.auth.models import User
from django.contrib.sessions.backends.db import SessionStore
from django.http import HttpRequest, parse_cookie
from django.http.request import split_domain_port, validate_host

from loomweb.accounts.credentials import user_of_token
from loomweb.base.errors import NotAllowed


def headers_of(scope: Mapping[str, Any]) -> dict[str, str]:
    return {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}


def session_key_of(scope: Mapping[str, Any]) -> str | None:
    return parse_cookie(headers_of(scope).get("cookie", "")).get(settings.SESSION_COOKIE_NAME)


def user_of_socket(scope: Mapping[str, Any]) -> User:
    headers = headers_of(scope)
    host = headers.get("host", "")
    if not validate_host(split_domain_port(host)[0], settings.ALLOWED_HOSTS):
        raise NotAllowed("this server does not answer to that name")
    scheme, _, token = headers.get("authorization", "").partition(" ")
    user: object = None
    if scheme:
        user = user_of_token(token.strip()) if scheme.lower() == "bearer" else None
    elif is_own_origin(headers.get("origin", ""), host):
        request = HttpRequest()
        request.session = SessionStore(session_key_of(scope))
        user = auth.get_user(request)
    if not isinstance(user, User):
        raise NotAllowed("sign in first")
    return user


def is_own_origin(origin: str, host: str) -> bool:
    """The port counts: a browser sends our cookie from any page on localhost."""
    if settings.TEAM_SERVER:
        return origin == settings.PUBLIC_URL
    return origin in (f"http://{host}", f"https://{host}")
