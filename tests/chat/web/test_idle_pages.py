"""What reaches an open page when no news announces it."""

import asyncio
import json
import shutil

import pytest
from django.contrib.auth.models import User
from django.contrib.sessions.backends.db import SessionStore
from django.contrib.sessions.models import Session
from django.utils import timezone
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from loomweb.accounts.models import Token
from loomweb.chat.models import Chat
from loomweb.chat.web.sockets.marks import Subject, marks_of
from loomweb.chat.web.sockets.watcher import Interest, Watcher
from loomweb.instructions.offer import read_offer
from loomweb.trust.models import Membership, Project
from tests.support.files import lay_out, skill_files


def page_of(client, chat):
    address = f"ws{client.url[4:]}/ws/chats/{chat}/page"
    return connect(address, additional_headers=client.headers, proxy=None)


def loaded(page):
    while (frame := json.loads(page.recv(20)))["type"] != "loaded":
        pass
    return frame["withheld"], [skill["name"] for skill in frame["skills"] if skill["enabled"]]


def test_pages_share_a_look_and_each_is_told_what_its_own_chat_loads(server, open_chat, root):
    owner, first = server.owner, open_chat()
    second = owner.new_chat(first.project)
    with page_of(owner, first.id) as one, page_of(owner, second.id) as two:
        assert loaded(one) == loaded(two) == (0, [])
        lay_out(root, skill_files("a"))
        assert loaded(one) == loaded(two) == (1, [])
        owner.decide(first.project, "chat", chat=first.id)
        assert loaded(one) == (0, ["a"])
        lay_out(server.home, skill_files("own", folder="skills"))
        assert (loaded(one), loaded(two)) == ((0, ["a", "own"]), (1, ["own"]))
        owner.api("PATCH", f"/chats/{second.id}", switched_off=["own"])
        assert loaded(two) == (1, [])


def test_another_process_reaches_a_page_and_then_closes_it(server, open_chat, root):
    project, user = open_chat(skill_files("a"), None).project, server.add_user("idle-reader")
    server.owner.api("PUT", f"/projects/{project}/members/idle-reader", role="member")
    with page_of(user, user.new_chat(project).id) as page:
        assert loaded(page) == (1, [])
        server.run("trust", root, "--always")
        assert loaded(page) == (0, ["a"])
        server.run("shell", "-c", "Token.objects.filter(user__username='idle-reader').delete()")
        with pytest.raises(ConnectionClosed, match=r"4403.*signed-out"):
            loaded(page)


UNANNOUNCED = {
    "an expired session": lambda: Session.objects.update(expire_date=timezone.now()),
    "a revoked token": lambda: Token.objects.all().delete(),
    "a new password": lambda: User.objects.filter(username="reader").update(password="other"),
    "a disabled reader": lambda: User.objects.filter(username="reader").update(is_active=False),
    "a disabled author": lambda: User.objects.filter(username="author").update(is_active=False),
    "a lost seat": lambda: Membership.objects.filter(user__username="reader").delete(),
    "a removed project": lambda: Project.objects.update(removed=True),
    "an unshared chat": lambda: Chat.objects.update(shared=False),
    "a deleted chat": lambda: Chat.objects.all().delete(),
    "a missed event": lambda: Chat.objects.update(last_seq=1),
    "a new title": lambda: Chat.objects.update(title="New"),
}


@pytest.mark.parametrize("change", UNANNOUNCED.values(), ids=UNANNOUNCED)
def test_a_change_moves_the_marks_of_the_sockets_that_it_concerns(db, change):
    project, session = Project.objects.create(path="/app"), SessionStore()
    author, reader = (User.objects.create(username=name) for name in ("author", "reader"))
    for user in (author, reader):
        Membership.objects.create(project=project, user=user, role="member")
    Token.objects.create(user=reader, hash="h")
    session.create()
    chat = Chat.objects.create(project=project, author=author, shared=True)
    subjects = [Subject(reader.pk, session.session_key, id) for id in (chat.id, None)]
    before = marks_of(subjects)
    assert marks_of(subjects) == before
    change()
    assert all(now != was for now, was in zip(marks_of(subjects), before, strict=True))


def interest_in(root):
    offer = read_offer(root, [".loom/skills"])
    return Interest.of(offer.sources, offer.listed)


async def until(condition):
    async with asyncio.timeout(20):
        while not condition():
            await asyncio.sleep(0.02)


async def test_the_watcher_hears_of_sources_and_links_and_of_nothing_else(root):
    lay_out(root, skill_files("a") | {"src/deep/code.py": "", "docs/notes.md": "one"})
    (root / "AGENTS.md").symlink_to("docs/notes.md")
    interest, heard = interest_in(root), set()
    inside = ("", ".loom", ".loom/skills", ".loom/skills/a", "docs")
    assert interest.folders == {str(root / folder) for folder in inside}
    watcher = Watcher(heard.update)
    watcher.cover(interest.folders)
    try:
        await until(lambda: watcher.watched)
        edits = {"docs/notes.md": "two", **skill_files("a", "Edited.")}
        lay_out(root, {"other.txt": "", "docs/other.md": "", **edits})
        await until(lambda: len(heard) == 4)
        assert set(filter(interest.covers, heard)) == {str(root / path) for path in edits}

        shutil.rmtree(root / ".loom/skills/a")
        lay_out(root, skill_files("a"))
        await until(lambda: not watcher.watched)
    finally:
        watcher.stop()


async def test_a_watcher_that_fails_claims_to_watch_nothing(root):
    watcher = Watcher(set().update)
    watcher.cover(frozenset({str(root), str(root / "gone")}))
    await until(lambda: watcher.retry_at)
    assert not watcher.watched
