"""Libraries over JSON. Their members, review, trust, update and removal are a project's routes."""

from datetime import datetime

from django.http import HttpRequest
from ninja import Field, Router, Schema

from loomweb.accounts.credentials import person
from loomweb.trust.access import projects_of
from loomweb.trust.actions import library_sources
from loomweb.trust.models import Library, TrustState

router = Router(tags=["libraries"])


class LibraryIn(Schema):
    url: str = Field(description="A git URL, a forge's page of a folder, or a folder's path")
    ref: str = ""


class SourceIn(Schema):
    ref: str | None = None
    every_hours: int | None = Field(None, description="0 for no schedule")


class LibraryOut(Schema):
    id: int = Field(alias="project_id")
    name: str = Field(alias="project.name")
    state: TrustState = Field(alias="project.state")
    url: str = Field(alias="source")
    ref: str
    folder: str
    commit: str
    every_hours: int
    fetched: datetime | None
    error: str


@router.get("/libraries", response=list[LibraryOut])
def list_libraries(request: HttpRequest) -> list[Library]:
    own = Library.objects.filter(project__in=projects_of(person(request)))
    return list(own.select_related("project").order_by("project__name"))


@router.post("/libraries", response=LibraryOut)
def add_library(request: HttpRequest, body: LibraryIn) -> Library:
    """It answers once the library is there. Adding one again gives the same."""
    return library_sources.library_of(library_sources.add(person(request), body.url, body.ref).pk)


@router.patch("/libraries/{int:project_id}", response=LibraryOut)
def change_library(request: HttpRequest, project_id: int, body: SourceIn) -> Library:
    library_sources.configure(person(request), project_id, body.ref, body.every_hours)
    return library_sources.library_of(project_id)
