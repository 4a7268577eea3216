"""An event as the log keeps it."""

import json
from typing import NamedTuple

from loomweb.agent.events import Event

EVENT_TYPES = {kind.model_fields["type"].default: kind for kind in Event.__subclasses__()}


class Logged(NamedTuple):
    seq: int
    type: str
    frame: str
    carried: str = ""

    def event(self) -> Event:
        fields = json.loads(self.frame) | {"carried": json.loads(self.carried or "null")}
        return EVENT_TYPES[self.type].model_validate(fields)

    def for_reader(self) -> "Logged":
        """As someone other than the author sees it."""
        if self.type != "notice" or (fields := json.loads(self.frame))["kind"] != "private":
            return self
        return self._replace(frame=json.dumps(fields | {"text": "(shown to the author only)"}))
