from django.http import HttpRequest

from loomweb.audit.roles import may_audit


def header(request: HttpRequest) -> dict[str, object]:
    return {"may_audit": lambda: may_audit(request.user)}
