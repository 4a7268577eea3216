"""What any page needs to know of chats, though the apps below this one may not import it."""

from typing import Any

from django import template
from django.conf import settings

from loomweb.chat.checkouts import why_no_checkout
from loomweb.chat.models import Chat
from loomweb.chat.turns.messages import usual_spelling
from loomweb.trust.models import Project

register = template.Library()
register.filter(usual_spelling)


@register.simple_tag(takes_context=True)
def chat_places(context: template.Context, project: Project) -> dict[str, Any]:
    """Whether a new chat can have a checkout, and whether it gets one from the main button."""
    is_possible = not why_no_checkout(Chat(project=project, author=context["request"].user))
    return {"has_choice": is_possible, "checkout_is_usual": is_possible and settings.TEAM_SERVER}
