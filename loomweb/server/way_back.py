"""Leads a person back to the page of a form that could not be taken."""

from contextlib import suppress
from pathlib import PurePosixPath
from urllib.parse import urlencode, urlsplit

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import is_valid_path, reverse
from django.utils.cache import add_never_cache_headers, patch_cache_control
from django.utils.http import url_has_allowed_host_and_scheme
from django.views import csrf


def fresh_page(
    request: HttpRequest, template: str, context: dict[str, object], status: int = 200
) -> HttpResponse:
    """Back fetches it again. A form's answer may be kept, or Back would offer to send the form."""
    response = render(request, template, context, status=status)
    if request.method == "POST":
        patch_cache_control(response, private=True, no_cache=True)
    else:
        add_never_cache_headers(response)
    return response


def is_for_api(request: HttpRequest) -> bool:
    return request.path.startswith("/api/")


def own_path(target: str) -> str:
    """Empty if it could lead to another site."""
    is_ours = target.startswith("/") and url_has_allowed_host_and_scheme(target, None)
    return target if is_ours else ""


def page_of_form(request: HttpRequest) -> str:
    """Empty unless the request is a form from one of our own pages."""
    with suppress(ValueError):
        referer = urlsplit(request.headers.get("Referer", ""))
        hosts = request.get_host(), urlsplit(settings.PUBLIC_URL).netloc
        if request.method == "POST" and referer.netloc and referer.netloc in hosts:
            return own_path(referer._replace(scheme="", netloc="").geturl())
    return ""


def route_above(path: str) -> str:
    """A form's route lies under its page, as /people/7 does under /people."""
    above = (f"{parent}{end}" for parent in PurePosixPath(path).parents for end in ("", "/"))
    return next(filter(is_valid_path, above), "/")


def after_sign_in(request: HttpRequest) -> str:
    page = page_of_form(request) or request.get_full_path()
    return f"{reverse('not-saved')}?{urlencode({'next': page})}"


def not_saved(request: HttpRequest) -> HttpResponse:
    messages.warning(request, "Nothing was saved, because your session had ended. Try again now.")
    return redirect(own_path(request.GET.get("next", "")) or "/")


def expired_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    """Signing in changes the CSRF token, which outdates the forms in every other tab."""
    page = page_of_form(request)
    if not page or is_for_api(request) or settings.CSRF_COOKIE_NAME not in request.COOKIES:
        return csrf.csrf_failure(request, reason)
    messages.warning(request, "Nothing was saved, because the form had expired.")
    return redirect(page)
