"""Removing a project, and adding it again."""

import pytest

from loomweb.accounts.actions import set_role
from loomweb.audit.actions import record
from loomweb.base.errors import NotAllowed
from loomweb.chat.access import chat_for
from loomweb.chat.actions import create_chat
from loomweb.chat.models import Chat
from loomweb.trust.actions import decisions, moving, projects
from loomweb.trust.models import Project, Role
from tests.support.files import lay_out


def test_only_an_admin_adds_again_what_an_admin_removed(cast):
    projects.remove(cast.admin, cast.id)
    set_role(cast.member, "admin", actor=cast.admin)
    set_role(cast.admin, "user", actor=cast.member)
    for user in (cast.outsider, cast.approver, cast.admin):
        with pytest.raises(NotAllowed, match="an admin removed"):
            projects.register(user, f"{cast.root}/.")
    assert projects.register(cast.member, str(cast.root)).project.pk == cast.id


def test_that_holds_for_a_removal_that_a_release_recorded(cast):
    Project.objects.get().memberships.all().delete()
    Project.objects.update(removed=True)
    record("project.removed", actor="admin", project=str(cast.root))
    with pytest.raises(NotAllowed, match="an admin removed"):
        projects.register(cast.outsider, str(cast.root))


@pytest.mark.parametrize(("adder", "reads"), [("outsider", False), ("member", True)])
def test_a_newcomer_who_adds_it_again_reads_no_earlier_history(cast, client, adder, reads):
    digest = cast.decide(comment="samphire").offer.items[0].digest
    projects.remove(cast.approver, cast.id)
    lay_out(cast.root, {"AGENTS.md": "sloe"})
    projects.register(user := getattr(cast, adder), str(cast.root))
    for reader, expected in ((user, reads), (cast.admin, True)):
        client.force_login(reader)
        assert ("samphire" in client.get(f"/projects/{cast.id}/history").text) == expected
        old = client.get(f"/projects/{cast.id}/compare", {"path": "AGENTS.md", "new": digest})
        assert ("quince" in old.text) == expected


def test_removal_warns_of_the_chats_and_leaves_lines_in_the_history(cast, client):
    chats = [create_chat(user, cast.id) for user in (cast.approver, cast.member)]
    Chat.objects.update(last_seq=1)
    client.force_login(cast.approver)
    assert "hides its 2 chats" in client.get(f"/projects/{cast.id}").text
    assert "2 chats" in client.post(f"/projects/{cast.id}/remove", follow=True).text

    projects.register(cast.approver, str(cast.root))
    history = client.get(f"/projects/{cast.id}/history").text
    assert "removed the project" in history and "added the project again" in history
    projects.set_member(cast.approver, cast.id, "member", Role.MEMBER)
    assert [chat_for(chat.author, chat.id) for chat in chats] == chats


@pytest.mark.parametrize("page", ["review", "compare?path=AGENTS.md"])
def test_a_newcomer_reads_no_earlier_comment_beside_an_item(cast, client, page):
    digest = cast.decide(comment="samphire").offer.items[0].digest
    decisions.withdraw(cast.approver, cast.id, digest, "bladderwrack")
    projects.remove(cast.approver, cast.id)
    projects.register(cast.outsider, str(cast.root))
    client.force_login(cast.admin)
    assert "bladderwrack" in client.get(f"/projects/{cast.id}/{page}").text
    client.force_login(cast.outsider)
    text = client.get(f"/projects/{cast.id}/{page}").text
    assert "samphire" not in text and "bladderwrack" not in text


def test_a_newcomer_is_still_warned_of_a_withdrawal_but_not_told_whose(cast, client):
    digest = cast.decide().offer.items[0].digest
    decisions.withdraw(cast.approver, cast.id, digest)
    projects.remove(cast.approver, cast.id)
    projects.register(cast.outsider, str(cast.root))
    client.force_login(cast.outsider)
    client.post(f"/projects/{cast.id}/withdraw", {"digest": digest})
    text = client.get(f"/projects/{cast.id}/review").text
    assert "this version was withdrawn" in text and "withdrew" not in text
    assert "withdrawn already" not in text


def test_moving_onto_a_removed_project_keeps_its_withdrawals(cast, tmp_path):
    digest = cast.decide().offer.items[0].digest
    decisions.withdraw(cast.approver, cast.id, digest)
    projects.remove(cast.approver, cast.id)
    other = lay_out(tmp_path / "other")
    cast.id = projects.register(cast.approver, str(other)).project.pk
    other.rmdir()
    moving.move(cast.approver, cast.id, str(cast.root))
    cast.edit_store(True)
    assert cast.loads() == [".loom/skills/tansy"]
