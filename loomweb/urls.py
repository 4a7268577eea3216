from django.contrib import admin
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import include, path, re_path
from django.views import defaults
from django.views.decorators.csrf import csrf_exempt

from loomweb.api import api_urls
from loomweb.operations.checks import services_away
from loomweb.server.outage import letting_go, server_error
from loomweb.server.way_back import not_saved

handler400 = letting_go(defaults.bad_request)
handler403 = letting_go(defaults.permission_denied)
handler404 = letting_go(defaults.page_not_found)
handler500 = server_error


@login_not_required
def healthz(request: HttpRequest) -> HttpResponse:
    return HttpResponse("ok\n", content_type="text/plain")


@login_not_required
def readyz(request: HttpRequest) -> HttpResponse:
    """Anyone may ask, so it names what is away and leaves the cause to `doctor`."""
    lines = [f"{service} does not answer\n" for service in services_away()]
    return HttpResponse(lines or "ok\n", status=503 if lines else 200, content_type="text/plain")


@login_not_required
@csrf_exempt
def no_such_route(request: HttpRequest) -> HttpResponse:
    return JsonResponse({"detail": "there is no such route: see /api/docs"}, status=404)


urlpatterns = [
    path("healthz", healthz),
    path("readyz", readyz),
    path("not-saved", not_saved, name="not-saved"),
    path("api/", api_urls()),
    re_path("^api/", no_such_route),
    path("admin/", admin.site.urls),
    path("", include("loomweb.accounts.urls")),
    path("", include("loomweb.trust.urls")),
    path("", include("loomweb.chat.web.urls")),
]
