"""Commits a chat's work, and moves it to and from its project. Each action gives a message."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from threading import Event

from django.conf import settings
from django.db import transaction

from loomweb.audit.actions import record
from loomweb.base.errors import BadInput, Conflict, NotAllowed, TooLarge
from loomweb.base.text import shortened, storable
from loomweb.base.wording import counted
from loomweb.changes import branches
from loomweb.changes.branches import UNTRACKED
from loomweb.changes.checkouts import branch_of, head_of
from loomweb.changes.confined_git import ConfinedGit
from loomweb.changes.differences import Baseline, large_folders
from loomweb.chat.checkouts import project_git
from loomweb.chat.models import Chat, Checkout
from loomweb.chat.workplace import Workplace
from loomweb.sandbox.git_files import git_folders, protected_git_paths
from loomweb.sandbox.guard import Guard
from loomweb.trust.actions import remotes

MESSAGE_LENGTH = 10_000


@dataclass(frozen=True)
class Pending:
    """What a commit would take now."""

    tracked: list[str]
    new: list[str]
    left_out: dict[str, int]  # new folders with many files, such as a .venv that nothing ignores
    not_its_own: int  # in place, the files that others have changed

    @property
    def files(self) -> int:
        return len(self.tracked) + len(self.new)


def pending(place: Workplace) -> Pending:
    git = place.git()
    changed = branches.uncommitted(git)
    own = {p: code for p, code in changed.items() if place.chat.checkout or p in place.own_paths}
    new = [path for path, code in own.items() if code == UNTRACKED]
    old_folders = Baseline(git.run, "HEAD").folders() if new and head_of(git) else set()
    unwritten = (path for path in new if path not in place.written_paths)
    large = large_folders(unwritten, lambda folder: folder not in old_folders)
    large = {folder: paths for folder, paths in large.items() if not place.is_instruction(folder)}
    left_out = {path for paths in large.values() for path in paths}
    return Pending(
        tracked=[path for path, code in own.items() if code != UNTRACKED],
        new=[path for path in new if path not in left_out],
        left_out={f"{folder}/": len(paths) for folder, paths in large.items()},
        not_its_own=len(changed) - len(own),
    )


def workplace_to_change(chat: Chat, stopped: Event | None = None) -> Workplace:
    if chat.read_only:
        raise NotAllowed("Nothing was done: this chat is read-only. Switch that off first.")
    place = Workplace(chat, stopped)
    if place.reach.repository:
        raise BadInput(
            "This project is one folder of its repository, where git can only read. "
            "Start a chat in its own checkout to commit and push."
        )
    return place


def own_checkout(chat: Chat) -> Checkout:
    if chat.checkout is None:
        raise BadInput("This chat has no checkout: it works in the project's own directory.")
    return chat.checkout


def commit(chat: Chat, message: str, stopped: Event | None = None) -> str:
    if not message:
        raise BadInput("Give the commit a message: /commit MESSAGE")
    if len(message) > MESSAGE_LENGTH:
        raise TooLarge(f"A commit's message may hold {MESSAGE_LENGTH:,} characters.")
    place = workplace_to_change(chat, stopped)
    with place.failing_as("Nothing was committed"):
        if conflicts := branches.unresolved(place.git()):
            raise Conflict(
                f"Nothing was committed: conflicts are left in {place.named(conflicts)}."
            )
        taken = pending(place)
        if not (taken.files or (chat.checkout and branches.is_merging(place.git()))):
            return " ".join(["This chat has nothing to commit.", *omissions(taken, place)])
        if chat.checkout:
            made = branches.commit(place.git(writable=True), message, taken.new)
        else:
            with writing_to_project(place.git()) as git:
                made = branches.commit(git, message, taken.new, only=taken.tracked + taken.new)
    audit("git.commit", chat, commit=made, summary=message.partition("\n")[0])
    done = f"Committed {counted(taken.files, 'file')} as `{made[:8]}`.{off_its_branch(place)}"
    return " ".join([done, *omissions(taken, place)])


def omissions(taken: Pending, place: Workplace) -> Iterator[str]:
    if taken.left_out:
        yield (
            f"Left out {counted(sum(taken.left_out.values()), 'new file')} in "
            f"{place.named(list(taken.left_out))}: ignore them, or ask the agent to `git add` them."
        )
    if taken.not_its_own:
        yield f"Left out {counted(taken.not_its_own, 'file')} that this chat did not change."


@contextmanager
def writing_to_project(git: ConfinedGit) -> Iterator[ConfinedGit]:
    """Only git's own folders become writable, and their hooks and configuration do not."""
    team = settings.TEAM_SERVER
    guard = Guard(git.folder, team, git.hidden)
    folders = tuple(git_folders(git.folder, team))
    try:
        yield git.also(tuple(protected_git_paths(git.folder, team, git.hidden)), write=folders)
    finally:
        guard.put_back()


def update(chat: Chat, stopped: Event | None = None) -> tuple[str, bool]:
    """Also tells whether conflicts are left."""
    checkout, place = own_checkout(chat), workplace_to_change(chat, stopped)
    git, source = place.git(writable=True), checkout.project_branch or "HEAD"
    with place.failing_as("Nothing was merged"):
        if branches.is_merging(git):
            raise Conflict("A merge is still open. Resolve its conflicts, and /commit it first.")
        tip = branches.fetch(project_git(chat), git, checkout.project_branch, checkout.fetched)
        if ignored := branches.ignored_in_the_way(git, tip):
            raise Conflict(
                f"Nothing was merged: the new commits would replace {place.named(ignored)}, "
                "which git ignores here. Move that aside first."
            )
        merged = branches.merge(git, tip, f"Merge {source} into {branch_of(git) or 'HEAD'}")
    Checkout.objects.filter(pk=checkout.pk).update(fetched=tip)
    if not merged.commits:
        remote = " The project's page can update it from its remote." if chat.project.remote else ""
        return f"The project's `{source}` has no new commits.{remote}", False
    text = f"Brought in {counted(merged.commits, 'commit')} from the project's `{source}`."
    if merged.conflicts:
        fix = "Ask the agent to resolve them, and then /commit."
        return f"{text} There are conflicts in {place.named(merged.conflicts)}. {fix}", True
    return text, False


def commit_to_send(place: Workplace) -> str:
    git, checkout = place.git(), place.chat.checkout
    head = head_of(git)
    if checkout and branches.is_rebasing(place.top):
        raise Conflict("A rebase is still open. Ask the agent to finish or abort it first.")
    if head and (not checkout or holds_own_work(git, checkout, head)):
        return head
    if remark := off_its_branch(place):
        raise BadInput(f"Nothing was sent.{remark} It has no commit of this chat's there.")
    raise BadInput("This chat has no commit of its own yet. Type /commit MESSAGE first.")


def holds_own_work(git: ConfinedGit, checkout: Checkout, head: str) -> bool:
    """What was sent still counts once the project has merged it."""
    sent = (each for each in (checkout.delivered, checkout.pushed) if branches.has(git, each))
    return bool(branches.commits_between(git, checkout.fetched, head)) or any(
        not branches.commits_between(git, head, each) for each in sent
    )


def off_its_branch(place: Workplace) -> str:
    """A sentence to append, if a command has switched the checkout away from the chat's branch."""
    checkout = place.chat.checkout
    if not checkout or (branch := branch_of(place.git())) == checkout.branch:
        return ""
    where = f"`{shortened(storable(branch), 200)}`" if branch else "no branch"
    return f" The checkout is on {where}, not on `{checkout.branch}`."


def still_uncommitted(place: Workplace) -> str:
    files = pending(place).files
    return f" Uncommitted changes to {counted(files, 'file')} are left out." if files else ""


def deliver(chat: Chat, stopped: Event | None = None) -> str:
    checkout, place = own_checkout(chat), workplace_to_change(chat, stopped)
    with place.failing_as("The project's repository was not changed"):
        head, elsewhere = commit_to_send(place), off_its_branch(place)
        remark = elsewhere + still_uncommitted(place)
        # Another branch is no rebase of what was delivered, so it may only add to that.
        last = checkout.delivered
        if elsewhere and last and branches.commits_between(place.git(), head, last):
            raise Conflict(
                f"Nothing was sent.{elsewhere} It lacks commits that were delivered before: "
                "ask the agent to merge the two."
            )
        with writing_to_project(project_git(chat)) as git:
            branches.deliver(place.git(), git, checkout.branch, checkout.fetched, last)
    with transaction.atomic():
        Checkout.objects.filter(pk=checkout.pk).update(delivered=head)
        audit("git.deliver", chat, branch=checkout.branch, commit=head)
    return f"The project's repository now has `{checkout.branch}`, at `{head[:8]}`.{remark}"


def push(chat: Chat, stopped: Event | None = None) -> str:
    checkout, place = chat.checkout, workplace_to_change(chat, stopped)
    with place.failing_as("Nothing was pushed"):
        head, remark = commit_to_send(place), off_its_branch(place) + still_uncommitted(place)
        if not (branch := checkout.branch if checkout else branch_of(place.git())):
            raise BadInput("Nothing was pushed: the project is on no branch.")
    known = [checkout.fetched, checkout.pushed] if checkout else []
    said = remotes.push(
        chat.author,
        chat.project,
        place.git(),
        head,
        branch,
        list(filter(None, known)),
        str(chat.id),
        stopped,
    )
    Checkout.objects.filter(chat=chat).update(pushed=head)
    return f"{remark} {said}".lstrip()


def audit(kind: str, chat: Chat, **details: str) -> None:
    record(
        kind, actor=chat.author.username, project=chat.project.path, chat=str(chat.id), **details
    )
