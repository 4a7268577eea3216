"""The Keys page: a person's own model keys, and an admin's named servers."""

from dataclasses import dataclass

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from loomweb.accounts import vault
from loomweb.accounts.credentials import person
from loomweb.accounts.forms import AS_TYPED
from loomweb.accounts.models import Secret
from loomweb.base.errors import BadInput, Conflict, NotFound, Refusal
from loomweb.base.text import storable
from loomweb.chat import model_servers
from loomweb.chat.model_servers import Offered
from loomweb.chat.models import NamedServer
from loomweb.providers.servers import Server
from loomweb.server.way_back import fresh_page


class ServerForm(forms.Form):
    url = forms.CharField(
        label="Address",
        widget=forms.TextInput(AS_TYPED | {"placeholder": "https://openrouter.ai/api/v1"}),
    )
    name = forms.CharField(widget=forms.TextInput(AS_TYPED | {"placeholder": "openrouter"}))
    key = forms.CharField(
        label="Key for everyone",
        required=False,
        widget=forms.PasswordInput({"autocomplete": "one-time-code", "placeholder": "Optional"}),
    )


@dataclass(frozen=True)
class Row:
    server: Server
    servers_key: str  # "server", "none" or "unreadable"
    own: Secret | None

    @property
    def is_own_readable(self) -> bool:
        return self.own is not None and vault.is_readable(self.own)


def servers_key(offered: Offered) -> str:
    try:
        return offered.to_anyone().whose_key
    except Refusal:
        return "unreadable"


def keys_page(request: HttpRequest, form: ServerForm | None = None) -> HttpResponse:
    user = person(request)
    own = {key.name: key for key in model_servers.keys_of(user)}
    rows = [
        Row(offered.server, servers_key(offered), own.get(offered.server.address))
        for offered in model_servers.all_offered()
    ]
    context = {
        "rows": rows,
        "unused": sorted(own.keys() - {row.server.address for row in rows}),
        "named": NamedServer.objects.all() if user.is_superuser else [],
        "form": form or ServerForm(),
    }
    return fresh_page(request, "chat/keys.html", context)


@require_POST
def keep_key(request: HttpRequest) -> HttpResponse:
    address = request.POST.get("address", "")
    try:
        model_servers.keep_key(person(request), address, request.POST.get("key", ""))
    except Refusal as refusal:
        messages.error(request, f"The key was not saved: {refusal}.")
    else:
        messages.success(request, f"Your key for {address} is saved. Your next message uses it.")
    return redirect("keys")


@require_POST
def forget_key(request: HttpRequest) -> HttpResponse:
    try:
        model_servers.forget_key(person(request), storable(request.POST.get("address", "")))
    except NotFound:
        messages.info(request, "That key was removed already.")
    else:
        messages.success(request, "The key is removed here. It stays valid where it was made.")
    return redirect("keys")


@require_POST
def add_server(request: HttpRequest) -> HttpResponse:
    name, url, key = (request.POST.get(field, "") for field in ("name", "url", "key"))
    try:
        added = model_servers.add_server(person(request), name, url, key)
    except (BadInput, Conflict) as refusal:
        messages.error(request, f"The server was not added: {refusal}.")
        shown = "" if "@" in url else url.partition("?")[0]  # either may hold a key
        return keys_page(request, ServerForm(initial={"name": name, "url": shown}))
    messages.success(request, f"The server is added. Its models are named `{added.name}:NAME`.")
    return redirect("keys")


@require_POST
def set_server_key(request: HttpRequest, server_id: int) -> HttpResponse:
    try:
        row = model_servers.set_server_key(person(request), server_id, request.POST.get("key", ""))
    except (BadInput, NotFound) as refusal:
        messages.error(request, f"The key was not saved: {refusal}.")
    else:
        messages.success(request, f"Everyone’s key for {row.name} is saved.")
    return redirect("keys")


@require_POST
def remove_server(request: HttpRequest, server_id: int) -> HttpResponse:
    try:
        row = model_servers.remove_server(person(request), server_id)
    except NotFound:
        messages.info(request, "That server was removed already.")
    else:
        messages.success(request, f"The server {row.name} is removed.")
    return redirect("keys")
