"""Django's admin site, holding the audit and nothing that can be changed."""

from importlib import import_module
from typing import Any

from django.contrib import admin
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, URLResolver, path
from django.utils.decorators import method_decorator

from loomweb.base.errors import NotAllowed


class Panel(admin.AdminSite):
    # Django makes the site before it loads models, hence the late imports.

    def has_permission(self, request: HttpRequest) -> bool:
        allowed: bool = import_module("loomweb.audit.roles").may_audit(request.user)
        if request.user.is_authenticated and not allowed:
            raise NotAllowed("only admins and auditors can read the audit")
        return allowed

    @method_decorator(login_not_required)
    def login(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        """Loomweb's own page, which is throttled."""
        return (
            redirect("admin:index")
            if self.has_permission(request)
            else redirect_to_login("/admin/")
        )

    def get_app_list(self, request: HttpRequest, app_label: str | None = None) -> list[Any]:
        """The panel has tabs in place of Django's list of apps."""
        return []

    def get_urls(self) -> list[URLResolver | URLPattern]:
        views = import_module("loomweb.audit.panel.views")
        turns = import_module("loomweb.audit.panel.turns")
        records = self.get_model_admin(views.Record)
        return [
            path("", self.admin_view(views.overview_page), name="index"),
            path("login/", self.login, name="login"),
            path("verify/", self.admin_view(views.verify_chain), name="verify"),
            path("digest/<slug:digest>/", self.admin_view(views.version_page), name="version"),
            path("digest/<slug:digest>/raw", self.admin_view(views.raw_file), name="raw"),
            path("turn/<int:number>/", self.admin_view(turns.turn_page), name="turn"),
            path("unsandboxed/", self.admin_view(turns.unsandboxed_page), name="unsandboxed"),
            path("skills/", self.admin_view(turns.skill_page), name="skill"),
            *records.get_urls(),
        ]
