"""Tags and filters that every template has, with no `load`."""

import re
from collections.abc import Mapping
from datetime import datetime, timedelta

from django import template
from django.utils import timezone
from django.utils.html import escape
from django.utils.safestring import SafeString
from django.utils.timesince import timesince

from loomweb.base.text import decode
from loomweb.instructions.diffs import is_opaque
from loomweb.instructions.items import File
from loomweb.rendering.diff import diff_html
from loomweb.rendering.icons import icon
from loomweb.rendering.source import anchor, plain_html, source_html

SHOWN_BYTES = 1024 * 1024  # of one file; a larger one is read raw

register = template.Library()
register.simple_tag(icon)
register.filter("anchor", anchor)
register.filter("diff", diff_html)
register.filter("revealed", plain_html)


@register.simple_tag(takes_context=True)
def current(context: template.Context, *sections: str) -> SafeString:
    """Marks the link to the section that this page is in."""
    inside = context["request"].path.startswith(sections)
    return SafeString(' aria-current="true"' if inside else "")


@register.filter
def coded(message: object) -> SafeString:
    """A message of ours, with what it puts in backticks set as code."""
    return SafeString(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", escape(str(message))))


@register.filter
def ending_in_a_link(message: object) -> SafeString:
    """As `coded`, and a web address with which the message ends can be followed."""
    link = r'<a href="\g<0>" target="_blank" rel="noreferrer">\g<0></a>'
    address = r"(?<= )https?://([\w./:%?=+~-]|&amp;)+(?<!\.)\Z"
    return SafeString(re.sub(address, link, coded(message)))


@register.filter
def at(mapping: Mapping[str, object], key: str) -> object:
    return mapping.get(key)


@register.filter
def ago(moment: datetime) -> str:
    is_recent = timezone.now() - moment < timedelta(minutes=1)
    return "just now" if is_recent else f"{timesince(moment, depth=1)} ago"


@register.filter
def source(file: File) -> str:
    """Empty for a file that cannot be shown in the page."""
    if is_opaque(file) or len(file.content) > SHOWN_BYTES:
        return ""
    return source_html(file.path, decode(file.content))
