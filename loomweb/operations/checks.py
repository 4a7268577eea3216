"""What `loomweb doctor` looks at. Each failure names its fix."""

import asyncio
import os
import shutil
from collections.abc import Iterator
from importlib import import_module
from typing import Literal, NamedTuple

from django.conf import settings
from django.db import Error, connection

from loomweb.accounts.actions import owner
from loomweb.audit.verify import verify
from loomweb.base.errors import Refusal
from loomweb.base.programs import found
from loomweb.base.wording import counted
from loomweb.chat import model_choice
from loomweb.operations import tool_trial
from loomweb.providers.protocol import Model, ModelError
from loomweb.sandbox import launching
from loomweb.sandbox.limits import IS_LINUX
from loomweb.sandbox.remedies import remedy
from loomweb.server.command import migrate
from loomweb.trust import store
from loomweb.trust.notifying.endpoints import Endpoint, endpoints
from loomweb.trust.notifying.outbox import trouble_with

ROOMY_CONTEXT = 8192
SPARE_BYTES = 200 * 1024 * 1024


class Check(NamedTuple):
    level: Literal["ok", "warn", "FAIL"]
    name: str
    text: str


def all_checks() -> Iterator[Check]:
    database = check_database()
    user_id = None if database.level == "FAIL" else owner().pk
    name = settings.MODEL if user_id is None else model_choice.preferred(user_id)
    yield from asyncio.run(check_model(name, user_id))
    yield from (check_sandbox(), check_limits(), check_git(), check_store(), database)
    if database.level != "FAIL":
        yield check_audit()
        yield from map(check_notifications, endpoints())
    if settings.REDIS_URL:
        error = redis_error()
        yield Check("FAIL" if error else "ok", "redis", error or "it answers")


async def check_model(name: str, user_id: int | None = None) -> list[Check]:
    try:
        async with tool_trial.deadline():
            model = await model_choice.resolved(name, user_id)
            abilities = await model.abilities(fresh=True)
    except (ModelError, Refusal) as error:
        return [Check("FAIL", "model", str(error))]
    context = Check("ok", "context", f"{abilities.context:,} tokens")
    if abilities.context < ROOMY_CONTEXT:
        fix = f"set LOOMWEB_CONTEXT to {ROOMY_CONTEXT} or more, on a model that allows it"
        context = Check("warn", "context", f"{context.text} is little for an agent: {fix}")
    tools = [Check("FAIL", "tools", "the model cannot call tools: choose one that can")]
    if abilities.tools:
        tools = await check_tools(model)
    return [Check("ok", "model", model.name), context, *tools]


async def check_tools(model: Model) -> list[Check]:
    try:
        reply = await tool_trial.ask_for_call(model)
    except ModelError as error:
        return [Check("FAIL", "tools", f"the first request, with a tool, failed: {error}")]
    first = Check("ok", "tools", "the model called the tool that it was offered")
    if slip := tool_trial.slip_in(reply):
        first = Check("warn", "tools", f"{slip}: if chats go the same way, choose a stronger model")
    held = "the tool's result" if reply.calls else "a made-up call and its result"
    try:
        await tool_trial.send_results(model, reply)
    except ModelError as error:
        return [first, Check("FAIL", "result", f"the second request, with {held}, failed: {error}")]
    return [first, Check("ok", "result", f"the model answered a request with {held}")]


def check_sandbox() -> Check:
    if not (error := launching.why_unavailable()):
        return Check("ok", "sandbox", launching.confiner()[0])
    fix = remedy()
    if settings.TEAM_SERVER and not settings.ALLOW_UNSANDBOXED:
        return Check("FAIL", "sandbox", f"{error}, so commands are refused: {fix}")
    return Check("warn", "sandbox", f"{error}, so commands run unconfined: {fix}")


def check_limits() -> Check:
    described = settings.COMMAND_LIMITS.described(confined=not launching.why_unavailable())
    return Check("ok" if IS_LINUX else "warn", "limits", described)


def check_git() -> Check:
    if git := found("git"):
        return Check("ok", "git", git)
    return Check("FAIL", "git", "the tools need it to list files and to undo: install git")


def check_store() -> Check:
    if (file := store.store_file()) is None:
        return Check(
            "warn", "store", "there is no home, so no store and no global skills: set LOOM_HOME"
        )
    try:
        entries = store.read(file)
        for path in entries:
            store.entry_in(entries, path)
    except store.Unreadable as error:
        return Check(
            "FAIL", "store", f"{file}: {error}. Repair it, or make any decision to rebuild it"
        )
    if file.parent.exists() and not os.access(file.parent, os.W_OK):
        return Check("warn", "store", f"{file.parent} cannot be written: change its permissions")
    return Check("ok", "store", f"{file}, which lists {counted(len(entries), 'folder')}")


def check_database() -> Check:
    try:
        migrate()
        if connection.vendor == "sqlite":
            with connection.cursor() as cursor:
                if (verdict := cursor.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                    return Check("FAIL", "database", f"{verdict}: restore a backup")
    except Error as error:
        fix = "check LOOMWEB_DATABASE_URL" if settings.DATABASE_URL else "restore a backup"
        return Check("FAIL", "database", f"{' '.join(str(error).split())}: {fix}")
    if shutil.disk_usage(settings.DATA).free < SPARE_BYTES:
        return Check(
            "warn", "database", f"the disk of {settings.DATA} is nearly full: free some space"
        )
    return Check("ok", "database", f"{connection.display_name}, data in {settings.DATA}")


def check_audit() -> Check:
    verdict = verify()
    if verdict.fault:
        return Check("FAIL", "audit", f"{verdict.fault}: compare with a backup")
    return Check("ok", "audit", f"the chain of {counted(verdict.records, 'record')} is whole")


def check_notifications(endpoint: Endpoint) -> Check:
    if error := trouble_with(endpoint):
        return Check("FAIL", "notify", f"{endpoint.label}: {error}: check LOOMWEB_NOTIFY")
    return Check("ok", "notify", f"{endpoint.label} took its last message")


def services_away() -> list[str]:
    away = ["Redis"] if settings.REDIS_URL and redis_error() else []
    try:
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1 FROM django_migrations LIMIT 1")
    except Error:
        away.append("the database")
    return away


def redis_error() -> str:
    redis = import_module("redis")
    try:
        with redis.Redis.from_url(
            settings.REDIS_URL, socket_connect_timeout=5, socket_timeout=5
        ) as client:
            client.ping()
    except (redis.RedisError, ValueError) as error:
        return f"cannot reach Redis ({error}): start it, or check LOOMWEB_REDIS_URL"
    return ""
