"""The one function that decides a gated call."""

from loomweb.agent.events import PermissionRequest
from loomweb.agent.host import Verdict
from loomweb.chat.models import Chat


def verdict_for(request: PermissionRequest, chat: Chat) -> Verdict:
    if chat.read_only:
        return Verdict("refuse", "this chat is read-only: say what you would do instead")
    if not request.always_asks and (request.grant or request.name) in chat.grants:
        return Verdict("run")
    return Verdict("ask")
