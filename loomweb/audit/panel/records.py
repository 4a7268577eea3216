"""The list of records, and one record."""

from collections.abc import AsyncIterator, Iterator
from datetime import UTC, date, datetime, time
from typing import Any

from asgiref.sync import sync_to_async
from django.contrib import admin
from django.contrib.admin.views.main import ChangeList
from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import URLPattern, path

from loomweb.audit.export import FORMATS, exported
from loomweb.audit.models import Record, Version
from loomweb.audit.roles import may_audit
from loomweb.audit.search import about_person, matching, with_digest_start
from loomweb.audit.timeline import turn_of
from loomweb.audit.wording import facts_of, label_of, part
from loomweb.base.errors import BadInput, NotFound
from loomweb.base.text import storable

CHOICES = 500
ITEMS_SHOWN = 500


class ValueFilter(admin.SimpleListFilter):
    parameter_name: str

    def has_output(self) -> bool:
        return True

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        column = Record.objects.order_by(self.parameter_name).values_list(self.parameter_name)
        return [(value, value) for (value,) in column.distinct()[:CHOICES] if value]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Record]) -> QuerySet[Record]:
        value = self.value()
        return queryset.filter(**{self.parameter_name: storable(value)}) if value else queryset


class ProjectFilter(ValueFilter):
    title, parameter_name = "Project", "project"


class PersonFilter(ValueFilter):
    title, parameter_name = "By", "actor"


class SubjectFilter(ValueFilter):
    title, parameter_name = "About", "about"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return list(User.objects.order_by("username").values_list("username", "username")[:CHOICES])

    def queryset(self, request: HttpRequest, queryset: QuerySet[Record]) -> QuerySet[Record]:
        return queryset.filter(about_person(name)) if (name := self.value()) else queryset


class KindFilter(ValueFilter):
    title, parameter_name = "Kind", "kind"


class SinceFilter(ValueFilter):
    title, parameter_name = "From", "since"
    is_date, lookup, edge = True, "time__gte", time.min

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return []

    def queryset(self, request: HttpRequest, queryset: QuerySet[Record]) -> QuerySet[Record]:
        if not (value := self.value()):
            return queryset
        try:
            day = date.fromisoformat(value)
        except ValueError:
            raise BadInput(f"{value[:40]!r} is not a date such as 2026-01-31") from None
        return queryset.filter(**{self.lookup: datetime.combine(day, self.edge, UTC)})


class UntilFilter(SinceFilter):
    title, parameter_name = "To", "until"
    lookup, edge = "time__lte", time.max


def with_digest(records: QuerySet[Record], start: str) -> QuerySet[Record]:
    return records.filter(with_digest_start(start))


class RecordAdmin(admin.ModelAdmin[Record]):
    change_list_template = "audit/records.html"
    list_filter = [ProjectFilter, PersonFilter, SubjectFilter, KindFilter, SinceFilter, UntilFilter]
    search_fields = ["digest_set__members__digest"]
    ordering = ["-id"]
    list_per_page = 50
    show_full_result_count = False
    actions = None

    def get_queryset(self, request: HttpRequest) -> QuerySet[Record]:
        return super().get_queryset(request).select_related("digest_set")

    def has_view_permission(self, request: HttpRequest, obj: Record | None = None) -> bool:
        return may_audit(request.user)

    def has_add_permission(self, request: HttpRequest, obj: Record | None = None) -> bool:
        return False

    has_change_permission = has_delete_permission = has_add_permission

    def get_urls(self) -> list[URLPattern]:
        """Django's routes to add, change and delete are left out."""
        view = self.admin_site.admin_view
        return [
            path("audit/record/", view(self.changelist_view), name="audit_record_changelist"),
            path("audit/record/<int:number>/", view(self.record_page), name="audit_record"),
            path("audit/record/export.<slug:format>", view(self.export), name="export"),
        ]

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Record], search_term: str
    ) -> tuple[QuerySet[Record], bool]:
        return matching(queryset, search_term) if search_term.strip() else queryset, False

    def record_page(self, request: HttpRequest, number: int) -> HttpResponse:
        record = get_object_or_404(Record, id=number)
        digests = record.digests
        kept = Version.objects.filter(digest__in=digests[:ITEMS_SHOWN]).order_by("path")
        previous = part(record.details, "previous")
        context = {
            "record": record,
            "turn": turn_of(record),
            "details": [(label_of(key), fact) for key, fact in facts_of(record.details).items()],
            "items": [(v.path, v.digest, previous.get(v.digest)) for v in kept.defer("manifest")],
            "more": max(len(digests) - ITEMS_SHOWN, 0),
        }
        return render(request, "audit/record.html", context)

    def export(self, request: HttpRequest, format: str) -> StreamingHttpResponse:
        if format not in FORMATS:
            raise NotFound(f"export as {' or '.join(FORMATS)}")
        listed: ChangeList = self.get_changelist_instance(request)
        return StreamingHttpResponse(
            streamed(exported(listed.queryset, format)),
            content_type=FORMATS[format],
            headers={"Content-Disposition": f'attachment; filename="audit.{format}"'},
        )


async def streamed(pieces: Iterator[str]) -> AsyncIterator[str]:
    """Under ASGI, Django reads a plain iterator whole before it sends any of it."""
    while piece := await sync_to_async(lambda: next(pieces, ""))():
        yield piece
