"""Keeps every module path of an earlier release importable."""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType

# From the released path to today's, both under `loomweb`.
MOVED = {
    "addresses": "base.addresses",
    "agent.compaction": "agent.context.compaction",
    "agent.git": "changes.git",
    "agent.guard": "sandbox.guard",
    "agent.history": "agent.context.history",
    "agent.listing": "agent.files.listing",
    "agent.mounts": "sandbox.mounts",
    "agent.sandbox": "sandbox.launching",
    "agent.shell": "sandbox.shell",
    "agent.snapshots": "changes.snapshots",
    "agent.workspace": "sandbox.workspace",
    "agent.writing": "base.writing",
    "body_limit": "server.body_limit",
    "chat.api": "chat.web.api",
    "chat.archive": "chat.eventlog.archive",
    "chat.bus": "chat.delivery.bus",
    "chat.cluster": "chat.turns.cluster",
    "chat.database": "server.database",
    "chat.engine": "chat.turns.runner",
    "chat.feed": "chat.delivery.feed",
    "chat.history": "chat.eventlog.cached",
    "chat.host": "chat.turns.chat_host",
    "chat.live": "chat.delivery.live",
    "chat.log": "chat.eventlog.log",
    "chat.messages": "chat.turns.messages",
    "chat.model_views": "chat.web.model_views",
    "chat.news": "chat.delivery.news",
    "chat.overview": "chat.web.overview",
    "chat.presence": "chat.turns.presence",
    "chat.presenting": "chat.web.presenting",
    "chat.redis_link": "chat.delivery.redis_link",
    "chat.runner": "chat.turns.runner",
    "chat.setup": "chat.turns.setup",
    "chat.signals": "chat.turns.dispatch",
    "chat.sockets": "chat.web.sockets",
    "chat.sockets.base": "chat.web.sockets.base",
    "chat.sockets.chat": "chat.web.sockets.chat",
    "chat.sockets.frames": "chat.web.sockets.frames",
    "chat.sockets.page": "chat.web.sockets.page",
    "chat.sockets.updates": "chat.web.sockets.updates",
    "chat.transcript": "chat.eventlog.transcript",
    "chat.transitions": "chat.turns.transitions",
    "chat.turn": "chat.turns.turn",
    "chat.unattended": "chat.turns.unattended",
    "chat.urls": "chat.web.urls",
    "chat.views": "chat.web.views",
    "command": "server.command",
    "environment": "base.environment",
    "errors": "base.errors",
    "forms": "server.forms",
    "instructions.nofollow": "base.nofollow",
    "instructions.paths": "base.paths",
    "instructions.text": "base.text",
    "instructions.typed_paths": "base.paths",
    "logs": "server.logs",
    "middleware": "server.middleware",
    "prepared": "server.prepared",
}


class MovedModules:
    """A finder and its loader. Their base classes would add 20 ms to the start of each search."""

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        package, _, inner = fullname.partition(".")
        is_moved = package == "loomweb" and inner in MOVED
        return ModuleSpec(fullname, self) if is_moved else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        """Python makes the usual empty module."""

    def exec_module(self, module: ModuleType) -> None:
        # Both paths give one and the same module, so what is registered under one holds for both.
        today = MOVED[module.__name__.removeprefix("loomweb.")]
        sys.modules[module.__name__] = import_module(f"loomweb.{today}")
