"""The JSON API, put together from each app's routes."""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.db import Error
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import URLPattern, URLResolver
from ninja import NinjaAPI, Swagger
from ninja.errors import ValidationError

from loomweb import __version__
from loomweb.accounts.api import router as accounts
from loomweb.accounts.api_auth import Bearer, Cookie
from loomweb.base.errors import Refusal
from loomweb.chat.web.api import router as chats
from loomweb.chat.web.attachments_api import router as attachments
from loomweb.chat.web.files_api import router as files
from loomweb.chat.web.global_folders import router as global_folders
from loomweb.chat.web.jobs_api import router as jobs
from loomweb.chat.web.mcp_api import router as mcp
from loomweb.chat.web.usage import router as usage
from loomweb.server.middleware import POLICY
from loomweb.server.outage import database_failed
from loomweb.trust.api import router as trust
from loomweb.trust.library_api import router as libraries
from loomweb.trust.lock_api import router as lock
from loomweb.trust.mcp_api import router as mcp_secrets
from loomweb.trust.recall_api import router as recalls
from loomweb.trust.skills_api import router as skills

# Swagger UI sets styles inline and draws its icons from data: addresses.
DOCS_POLICY = POLICY.replace("style-src 'self'", "style-src 'self' 'unsafe-inline'").replace(
    "img-src 'self'", "img-src 'self' data:"
)


def docs_page(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    def guarded(request: HttpRequest, **kwargs: Any) -> HttpResponse:
        if not (request.user.is_authenticated or Bearer()(request)):
            return JsonResponse({"detail": "Unauthorized"}, status=401)
        response = view(request, **kwargs)
        response["Content-Security-Policy"] = DOCS_POLICY
        return response

    return guarded


api = NinjaAPI(
    title="Loomweb",
    version=__version__,
    auth=[Bearer(), Cookie()],  # in this order, or a Bearer POST fails the CSRF check
    docs=Swagger(settings={"validatorUrl": None}),
    docs_decorator=docs_page,
)
api.add_router("", trust)
api.add_router("", libraries)
api.add_router("", skills)
api.add_router("", mcp_secrets)
api.add_router("", lock)
api.add_router("", recalls)
api.add_router("", chats)
api.add_router("", attachments)
api.add_router("", files)
api.add_router("", jobs)
api.add_router("", mcp)
api.add_router("", usage)
api.add_router("", global_folders)
api.add_router("", accounts)


@api.exception_handler(Refusal)
def refused(request: HttpRequest, refusal: Refusal) -> HttpResponse:
    return JsonResponse({"detail": str(refusal)}, status=refusal.status)


@api.exception_handler(Error)
def unsaved(request: HttpRequest, error: Error) -> HttpResponse:
    return database_failed(request, error)


@api.exception_handler(ValidationError)
def misfit(request: HttpRequest, error: ValidationError) -> HttpResponse:
    def described(fault: dict[str, Any]) -> str:
        place, *path = [part for i, part in enumerate(fault["loc"]) if (i, part) != (1, "body")]
        value: Any = request.GET
        if request.path.endswith("/git-tokens"):  # what was sent is never repeated
            return f"{'.'.join(map(str, path)) or place}: {fault['msg']}"
        with suppress(ValueError, LookupError, TypeError):
            value = json.loads(request.body) if place == "body" else value
            for key in path:
                value = value[key]
            return (
                f"{'.'.join(map(str, path)) or place} is {json.dumps(value)[:80]}: {fault['msg']}"
            )
        return f"{'.'.join(map(str, path)) or place}: {fault['msg']}"

    return JsonResponse({"detail": "; ".join(map(described, error.errors[:10]))}, status=422)


def api_urls() -> tuple[list[URLPattern | URLResolver], str, str]:
    """The API answers a stranger with 401, not with the sign-in page."""
    urls = api.urls
    for pattern in urls[0]:
        if isinstance(pattern, URLPattern) and pattern.name != "api-root":
            login_not_required(pattern.callback)
    return urls
