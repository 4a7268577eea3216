"""The host of a turn with nobody to ask. Answers are given in advance, and logged as usual."""

from collections.abc import Collection
from uuid import UUID

from loomweb.agent.events import PermissionAnswer, PermissionRequest
from loomweb.agent.toolbox import Tools
from loomweb.chat.eventlog import log
from loomweb.chat.eventlog.cached import CachedLog, cached_log
from loomweb.chat.turns.chat_host import ChatHost
from loomweb.chat.turns.transitions import Opening, log_answer, owned
from loomweb.chat.turns.watch import Watch


class UnattendedHost(ChatHost):
    def __init__(
        self, opening: Opening, watch: Watch, allowed: Collection[str], tools: Tools
    ) -> None:
        super().__init__(opening, watch)
        self.allowed, self.tools = allowed, tools

    async def ask(self, request: PermissionRequest) -> PermissionAnswer:
        if request.always_asks or request.new_hosts or request.asking_rule:
            answer = PermissionAnswer(call=request.call, answer="deny", note="This needs a person.")
        elif request.name in self.allowed:
            answer = PermissionAnswer(call=request.call, answer="once")
        else:
            note = f"This run was started without --allow {request.name}."
            answer = PermissionAnswer(call=request.call, answer="deny", note=note)
        await self.commit(ask_and_answer, request, answer)
        return answer

    def who_gave(self, answer: PermissionAnswer, request: PermissionRequest) -> str:
        return f"loomweb run --allow {request.name}"


def ask_and_answer(
    chat_id: UUID, runner: str, request: PermissionRequest, answer: PermissionAnswer
) -> CachedLog:
    with owned(chat_id, runner) as chat:
        log.append(chat, [request])
        log_answer(chat, request, answer)
    return cached_log(chat_id)
