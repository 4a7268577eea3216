"""The services in LOOMWEB_NOTIFY, reached through Apprise."""

import hashlib
import re
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

from django.conf import settings

from loomweb.base.caching import cached_property
from loomweb.base.text import one_line, shortened, storable

UNKNOWN = "Apprise does not know this kind of URL, or a part of it is missing"


@dataclass(frozen=True)
class Endpoint:
    number: int
    url: str = field(repr=False)

    @property
    def key(self) -> str:
        return hashlib.sha256(self.url.encode()).hexdigest()

    @property
    def label(self) -> str:
        """Any part of the URL after its scheme may be a secret."""
        scheme, found, _ = self.url.partition("://")
        return f"URL {self.number}" + (f" ({scheme[:20]})" if found else "")

    @cached_property
    def service(self) -> Any:
        """Empty if the URL is of no use. Apprise is large, so it is loaded on first use."""
        apprise = import_module("apprise")
        # Apprise's own threads would keep a stopping server waiting for a dead endpoint.
        in_this_thread = apprise.AppriseAsset(async_mode=False, service_timeout=0)
        return apprise.Apprise(self.url, asset=in_this_thread)

    def send(self, title: str, body: str) -> str:
        """Gives the cause if it fails."""
        if not self.service:
            return UNKNOWN
        result = self.service.notify(title=title, body=body, body_format="text")
        if result:
            return ""
        said = next((str(entry.message) for entry in result.logs()), "it did not take the message")
        return shortened(one_line(storable(self.without_secrets(said))), 300).rstrip(".")

    def without_secrets(self, text: str) -> str:
        for part in sorted(re.findall(r"[\w.~%+-]{12,}", self.url), key=len, reverse=True):
            text = text.replace(part, "…")
        return text


def endpoints() -> list[Endpoint]:
    return [Endpoint(*each) for each in enumerate(dict.fromkeys(settings.NOTIFY), 1)]
