"""Tags and filters that every template has, with no `load`."""

from django import template
from django.utils.safestring import SafeString

from loomweb.rendering.icons import icon

register = template.Library()
register.simple_tag(icon)


@register.simple_tag(takes_context=True)
def current(context: template.Context, section: str) -> SafeString:
    """Marks the header's link to the section that this page is in."""
    inside = context["request"].path.startswith(section)
    return SafeString(' aria-current="true"' if inside else "")
