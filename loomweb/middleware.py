"""What holds for every response."""

from collections.abc import Callable

from django.db import OperationalError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.deprecation import MiddlewareMixin

from loomweb.errors import Refusal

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


class RefusalMiddleware(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if isinstance(error, OperationalError):
            cause = str(error).partition("\n")[0]
            text = f"Nothing was saved ({cause}). Check the database and the free disk space."
            return HttpResponse(text, status=503, content_type="text/plain; charset=utf-8")
        if not isinstance(error, Refusal):
            return None
        context = {"status": error.status, "reason": str(error)}
        return render(request, "refusal.html", context, status=error.status)
