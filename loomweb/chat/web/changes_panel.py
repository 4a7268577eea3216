"""The Changes panel. Its buttons send slash commands, so that what they do is in the chat's log."""

from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache

from loomweb.accounts.credentials import person
from loomweb.base.errors import BadInput
from loomweb.base.text import storable
from loomweb.changes import branches
from loomweb.changes.checkouts import branch_of, head_of
from loomweb.chat import git_actions
from loomweb.chat.access import chat_for
from loomweb.chat.eventlog import log
from loomweb.chat.turns.setup import repository_of
from loomweb.chat.web.presenting import presented
from loomweb.chat.workplace import Workplace


@never_cache
def changes_panel(request: HttpRequest, chat_id: UUID) -> HttpResponse:
    """With `after`, it also shows the notices since that event: what a button did."""
    chat = chat_for(person(request), chat_id, write=True)
    after = request.GET.get("after", "")
    since = log.after(chat.id, int(after[:9])) if after.isdecimal() else []
    notices = presented([logged for logged in since if logged.type == "notice"][-1:])
    context: dict[str, Any] = {"chat": chat, "notices": notices}
    place = Workplace(chat)
    # Either part may fail alone, as when the disk budget has dropped the chat's start.
    for part in (about_git, lambda place: {"changed": place.changed()}):
        try:
            context |= part(place)
        except BadInput as refusal:
            context["error"] = str(refusal)
    return render(request, "chat/changes_panel.html", context)


def about_git(place: Workplace) -> dict[str, Any]:
    checkout = place.chat.checkout
    if not checkout and repository_of(place.chat) != place.reach.root:
        return {"is_package": bool(place.reach.repository)}
    git = place.git()
    with place.failing_as("Git could not read the repository"):
        head = head_of(git)
        return {
            "pending": git_actions.pending(place),
            "is_merging": checkout and branches.is_merging(git),
            "head": head,
            "branch": storable(branch_of(git)),
            "off_its_branch": git_actions.off_its_branch(place),
            "commits": checkout and head and branches.commits_between(git, checkout.fetched, head),
        }
