"""The Models page."""

from asgiref.sync import async_to_sync
from django import forms
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache

from loomweb.accounts.credentials import person, require_admin
from loomweb.base.errors import BadInput
from loomweb.chat import model_choice, model_survey
from loomweb.chat.usage.budgets import standing_of
from loomweb.providers import downloads
from loomweb.server.forms import refusals_on


class ModelForm(forms.Form):
    model = forms.CharField(
        label="Another model",
        help_text="ollama:NAME, openai:NAME, responses:NAME (OpenAI's Responses API), "
        "anthropic:NAME, SERVER:NAME for a named server, local:OWNER/REPO or local:FILE.gguf",
        widget=forms.TextInput({"spellcheck": "false", "autocomplete": "off"}),
    )


@never_cache
def models_page(request: HttpRequest) -> HttpResponse:
    user, form = person(request), ModelForm(request.POST or None)
    if form.is_valid():
        with refusals_on(form, "model"):
            model_choice.prefer(user, form.cleaned_data["model"])
            return redirect("models")
    name = model_choice.preferred(user.pk)
    named = name.removeprefix("local:") if name.startswith("local:") else ""
    source = named if downloads.is_remote(named) else downloads.SUGGESTED
    context = {
        "form": form,
        "current": async_to_sync(model_survey.state_of)(name, user.pk),
        "sources": async_to_sync(model_survey.sources)(user.pk),
        "standing": standing_of(user.pk),
        "offered": "" if source in downloads.downloaded(model_choice.models_folder()) else source,
        "offered_size": downloads.SUGGESTED_SIZE if source == downloads.SUGGESTED else "",
        "download": downloads.downloads.get(source),
    }
    return render(request, "chat/models.html", context)


def download(request: HttpRequest) -> HttpResponse:
    """A POST starts it, and a GET gives its progress."""
    require_admin(person(request), "download a model")
    source = request.POST.get("source") or request.GET.get("source", "")
    if request.method != "POST":
        if request.get_preferred_type(["application/json", "text/html"]) == "text/html":
            return redirect("models")
        return JsonResponse(
            vars(downloads.downloads.get(source, downloads.Download(finished=True)))
        )
    if not downloads.is_remote(source) or len(source) > 150:
        raise BadInput(
            f"{source[:80]!r} is not a Hugging Face repository, such as {downloads.SUGGESTED}"
        )
    downloads.start(source, model_choice.models_folder())
    return redirect("models")
