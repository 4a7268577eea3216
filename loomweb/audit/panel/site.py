from django.contrib import admin
from django.http import HttpRequest

from loomweb.audit.roles import may_audit


class Panel(admin.AdminSite):
    def has_permission(self, request: HttpRequest) -> bool:
        return may_audit(request.user)
