"""A turn with nobody to ask. Its answers are given in advance, and logged like any others."""

from collections.abc import Collection, Mapping
from typing import Any
from uuid import UUID

from loomweb.agent.events import PermissionAnswer, PermissionRequest
from loomweb.chat import log
from loomweb.chat.actions import log_answer
from loomweb.chat.history import History, history_of
from loomweb.chat.transitions import Opening, owned
from loomweb.chat.turn import Turn


class UnattendedTurn(Turn):
    def __init__(
        self, opening: Opening, allowed: Collection[str], output_schema: Mapping[str, Any] | None
    ) -> None:
        super().__init__(opening)
        self.allowed, self.output_schema = allowed, output_schema

    async def ask(self, request: PermissionRequest) -> PermissionAnswer:
        if request.always_asks:
            answer = PermissionAnswer(call=request.call, answer="deny", note="This needs a person.")
        elif request.name in self.allowed:
            answer = PermissionAnswer(call=request.call, answer="once")
        else:
            note = f"This run was started without --allow {request.name}."
            answer = PermissionAnswer(call=request.call, answer="deny", note=note)
        await self.commit(ask_and_answer, request, answer)
        return answer


def ask_and_answer(
    chat_id: UUID, runner: str, request: PermissionRequest, answer: PermissionAnswer
) -> History:
    with owned(chat_id, runner) as chat:
        log.append(chat, [request])
        log_answer(chat, request, answer)
    return history_of(chat_id)
