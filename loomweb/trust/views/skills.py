"""The Skills page, and the page of one skill."""

from django.contrib.auth.models import User
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse

from loomweb.accounts.credentials import person
from loomweb.instructions.content import without_folder
from loomweb.rendering.raw import download
from loomweb.server.way_back import fresh_page
from loomweb.trust.access import managed_by
from loomweb.trust.catalog.deliveries import deliveries_to
from loomweb.trust.catalog.rows import STATES, Catalog
from loomweb.trust.catalog.runs import runs_so_far
from loomweb.trust.catalog.usage import usage_of
from loomweb.trust.mirror import assess

ROWS_ON_A_PAGE = 50


def about(user: User, catalog: Catalog) -> dict[str, object]:
    return {"catalog": catalog, "may_subscribe": user.is_superuser or managed_by(user).exists()}


def skills_page(request: HttpRequest) -> HttpResponse:
    user = person(request)
    catalog, runs = Catalog(user), runs_so_far()
    wanted = {key: request.GET.get(key, "") for key in ("search", "source", "state")}
    page = Paginator(catalog.matching(**wanted), ROWS_ON_A_PAGE).get_page(request.GET.get("page"))
    context = {
        "wanted": wanted,
        "is_filtered": any(wanted.values()),
        "states": STATES,
        "page": page,
        "usages": usage_of(catalog, list(page), runs),
        "runs": runs,
        "waiting_count": sum(count for _, count in catalog.waiting),
    }
    return fresh_page(
        request, "skills/list.html", about(user, catalog) | context | chooser(request)
    )


def chooser(request: HttpRequest) -> dict[str, object]:
    """With `for`, each skill of the one library shown has a button for that project."""
    for project in managed_by(person(request)) if "for" in request.GET else ():
        if str(project.pk) == request.GET["for"]:
            for delivery in deliveries_to(assess(project.pk)):
                if str(delivery.library.pk) == request.GET.get("source"):
                    return {"project": project, "delivery": delivery}
    return {}


def skill_page(request: HttpRequest, digest: str) -> HttpResponse:
    user = person(request)
    catalog, runs = Catalog(user), runs_so_far()
    [usage] = usage_of(catalog, [row := catalog.with_digest(digest)], runs)
    context = {"row": row, "usage": usage, "runs": runs, "files": without_folder(row.skill.files)}
    return fresh_page(request, "skills/skill.html", about(user, catalog) | context)


def skill_file(request: HttpRequest, digest: str) -> HttpResponse:
    files = Catalog(person(request)).with_digest(digest).skill.files
    return download(without_folder(files), request.GET.get("file", ""))
