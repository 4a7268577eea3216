"""What a chat hands the agent: approved instructions, and the paths that it may reach."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path
from uuid import UUID

from django.conf import settings

from loomweb.accounts.git_settings import commit_identity
from loomweb.base.errors import BadInput, NotAllowed
from loomweb.base.paths import real
from loomweb.chat import queries
from loomweb.chat.access import may_see
from loomweb.chat.models import Chat
from loomweb.chat.turns.attached import store_of
from loomweb.chat.turns.permission import hosts_of
from loomweb.chat.turns.scratch import caches_of, scratch_of
from loomweb.instructions.approved import Instructions
from loomweb.sandbox.reach import Reach
from loomweb.server.database import in_database
from loomweb.trust import gate
from loomweb.trust.access import project_with_id
from loomweb.trust.models import Membership
from loomweb.trust.places import server_folders, within_roots
from loomweb.trust.store import store_file
from loomweb.trust.tally import recalled_contents


def instructions_for(chat: Chat) -> Instructions:
    instructions = gate.load(chat.project_id, str(chat.id), chat.root if chat.checkout else None)
    return replace(instructions, switched_off=frozenset(chat.switched_off))


def as_it_stands(chat: Chat, instructions: Instructions) -> tuple[Chat, Instructions]:
    """The chat as it is now, and its instructions less what may no longer load."""
    if not may_see(chat.author, chat):
        raise NotAllowed("The chat's author is no longer in this project.")
    now = next(iter(queries.chat_with_id(chat.id)), chat)
    now.project = next(iter(project_with_id(chat.project_id)), chat.project)
    approved = gate.standing(chat.project_id, str(chat.id), chat.root if chat.checkout else None)
    recalled = frozenset(recalled_contents())
    return now, instructions.narrowed(approved, recalled).less_recalled(recalled)


async def hosts_now(chat_id: UUID) -> tuple[str, ...]:
    chat = await in_database(queries.whole_chat, chat_id)
    return hosts_of(chat) if chat else ()


def require_checkout(chat: Chat) -> None:
    if chat.checkout and not chat.checkout.top.is_dir():
        raise BadInput(
            f"The checkout of {chat.checkout.branch} is gone, and no backup holds checkouts. "
            "Fork this chat to go on in a new one, from the project's last commit."
        )


def reach_of(chat: Chat) -> Reach:
    repository = None if chat.checkout else repository_of(chat)
    added = [Path(folder) for folder in chat.added_dirs]
    commit_name, commit_email = commit_identity(chat.author_id)
    return Reach(
        root=chat.root,
        snapshots=snapshots_of(chat.project_id),
        scratch=scratch_of(chat.id),
        caches=caches_of(chat.project_id, chat.author_id),
        chat=str(chat.id),
        added=tuple(folder for folder in added if not why_not_added(chat, folder)),
        private=private_paths(chat),
        toolchains=tuple(settings.TOOLCHAINS),
        limits=settings.COMMAND_LIMITS,
        author=chat.author.username,
        commit_name=commit_name,
        commit_email=commit_email,
        hosts=hosts_of(chat),
        hosts_now=partial(hosts_now, chat.id),
        team=settings.TEAM_SERVER,
        unsandboxed=settings.ALLOW_UNSANDBOXED or not settings.TEAM_SERVER,
        checkout=chat.checkout.top if chat.checkout else None,
        repository=None if repository == chat.root else repository,
        attachments=store_of(chat.id).files,
    )


def private_paths(chat: Chat) -> tuple[Path, ...]:
    # A project that holds this one can't be hidden without hiding this one too.
    others = [path for path in others_projects(chat) if not chat.project.root.is_relative_to(path)]
    return (*server_folders(), *filter(None, [store_file()]), *others)


def has_lost_a_folder(chat: Chat, reach: Reach) -> bool:
    """Whether a sandbox that was made from `reach` shows one that the chat may no longer see."""
    if any(str(f) not in chat.added_dirs or why_not_added(chat, f) for f in reach.added):
        return True
    shown = (reach.top, *reach.added, *filter(None, [reach.repository]))
    now_private = set(private_paths(chat)) - set(reach.private)
    return any(path.is_relative_to(folder) for path in now_private for folder in shown)


def repository_of(chat: Chat) -> Path | None:
    """The top of the project's repository, unless it has none that the chat's person may reach."""
    root = chat.project.root
    top = next((p for p in (root, *root.parents) if os.path.lexists(p / ".git")), None)
    if top is None or top == root:
        return top
    others = others_projects(chat)
    not_theirs = real(Path(os.path.expanduser("~"))), *server_folders(), *others
    if any(path.is_relative_to(top) for path in not_theirs) or any(map(top.is_relative_to, others)):
        return None
    return top if within_roots(top) else None


def snapshots_of(project_id: int) -> Path:
    return Path(settings.DATA, "snapshots", str(project_id))


def others_projects(chat: Chat) -> list[Path]:
    return list(map(Path, queries.projects_without(chat.author_id)))


def why_not_added(chat: Chat, folder: Path) -> str:
    """Asked on every turn, since memberships change."""
    if any(folder.is_relative_to(own) for own in server_folders()):
        return "it holds Loomweb's own data"
    joined = Membership.objects.filter(user=chat.author_id).values_list("project__path", flat=True)
    if any(folder.is_relative_to(path) for path in joined):
        return ""
    if settings.TEAM_SERVER:
        return "on a team server only your own projects can be added"
    if any(folder.is_relative_to(path) for path in others_projects(chat)):
        return "it belongs to someone else's project"
    return ""
