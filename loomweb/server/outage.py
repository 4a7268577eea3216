"""The answer to a request for which the database failed."""

import sys
from collections.abc import Callable

from django.db import Error, InterfaceError, OperationalError, connection
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.views import defaults

from loomweb.server import way_back
from loomweb.server.database import not_saved

FAILURES = OperationalError, InterfaceError
# PostgreSQL's states for a broken connection, and for a server that stops or starts.
AWAY_STATES = "08", "57P"
AWAY = "The database does not answer. Try again in a moment; `loomweb doctor` gives the cause."


def is_away(error: Error) -> bool:
    """An attempt to connect that fails has no state. SQLite's errors lack the attribute."""
    state = getattr(error.__cause__, "sqlstate", "")
    return isinstance(error, FAILURES) and (state is None or state.startswith(AWAY_STATES))


def database_failed(request: HttpRequest, error: Error) -> HttpResponse:
    """Anyone may get this, and the driver's words for an outage hold the database's address."""
    reason = AWAY if is_away(error) else not_saved(error)
    if way_back.is_for_api(request):
        return JsonResponse({"detail": reason}, status=503)
    is_form = request.method == "POST"
    again = way_back.page_of_form(request) if is_form else request.get_full_path()
    context = {"reason": reason, "is_form": is_form, "again": way_back.own_path(again) or "/"}
    # Without the request, or the page's header would ask the database who is signed in.
    return HttpResponse(render_to_string("503.html", context), status=503)


def server_error(request: HttpRequest) -> HttpResponse:
    """Django calls it for what fails outside a view: in a middleware, or in an error's own page."""
    error = sys.exception()
    if isinstance(error, FAILURES):
        return database_failed(request, error)
    return defaults.server_error(request)


def letting_go(error_page: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """Django draws it in a thread that is not the request's, and leaves that one's connection open.

    It would never go back to the pool, and would be dead after a restart of the database.
    """

    def page(request: HttpRequest, exception: Exception) -> HttpResponse:
        try:
            return error_page(request, exception)
        finally:
            if not connection.in_atomic_block:
                connection.close()

    return page
