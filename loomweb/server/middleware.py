"""What holds for every response."""

from collections.abc import Callable
from typing import Any

from django.contrib import messages
from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.deprecation import MiddlewareMixin

from loomweb.base.errors import Refusal
from loomweb.server import outage, way_back

View = Callable[[HttpRequest], HttpResponse]

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; frame-ancestors 'none'"
)


def content_security_policy(get_response: View) -> View:
    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        response.headers.setdefault("Content-Security-Policy", POLICY)
        return response

    return middleware


class SignInRequiredMiddleware(LoginRequiredMiddleware):
    def process_view(
        self, request: HttpRequest, view_func: Any, view_args: Any, view_kwargs: Any
    ) -> Any:
        """Django's own reads the session first, even for a probe."""
        if not getattr(view_func, "login_required", True):
            return None
        try:
            return super().process_view(request, view_func, view_args, view_kwargs)
        except outage.FAILURES as error:
            return outage.database_failed(request, error)

    def handle_no_permission(self, request: HttpRequest, view_func: Any) -> Any:
        if request.method != "POST":
            return super().handle_no_permission(request, view_func)
        if request.path == reverse("sign-out"):
            return redirect("sign-in")
        messages.warning(request, "Your session has ended, so nothing was saved.")
        return redirect_to_login(way_back.after_sign_in(request))


def refusal_page(request: HttpRequest, status: int, reason: str) -> HttpResponse:
    context = {"status": status, "reason": reason, "back": way_back.page_of_form(request)}
    return render(request, "refusal.html", context, status=status)


class RefusalMiddleware(MiddlewareMixin):
    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        if response.status_code != 405 or way_back.is_for_api(request):
            return response
        if request.method == "GET":
            return redirect(way_back.route_above(request.path))
        page = refusal_page(request, 405, f"this address takes no {request.method} request")
        page["Allow"] = response.get("Allow", "")
        return page

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if isinstance(error, outage.FAILURES):
            return outage.database_failed(request, error)
        if not isinstance(error, Refusal):
            return None
        return refusal_page(request, error.status, str(error))
