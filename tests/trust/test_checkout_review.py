"""The review of what differs in a chat's checkout."""

import shutil
import uuid

import pytest

from loomweb.accounts.actions import add_user
from loomweb.audit.models import Content
from loomweb.base.errors import NotAllowed
from loomweb.trust import checkouts, gate, store
from loomweb.trust.actions import decisions, projects, rules
from loomweb.trust.inbox import checkouts_for, inbox_count
from loomweb.trust.mirror import assess
from loomweb.trust.models import CheckoutRoot, Choice, Decision, PathRule, Role
from loomweb.trust.watching import commands_may_write
from tests.support.files import lay_out, skill_files
from tests.support.git import commit


class Copy:
    """The member's."""

    def __init__(self, cast, data):
        self.cast, self.chat = cast, str(uuid.uuid4())
        self.root = shutil.copytree(cast.root, data / "copy", symlinks=True)
        project = assess(cast.id).project
        checkouts.remember_checkout(project, cast.member, self.chat, "copy", "loom/member-1")

    def loads(self):
        return [item.path for item in gate.load(self.cast.id, self.chat, self.root).project]

    def edit(self, files):
        lay_out(self.root, files)
        checkouts.look_at(self.chat)

    def decide(self, choice="always", **options):
        digest = CheckoutRoot.objects.get().offer_digest
        options = {"digest": digest, "chat": self.chat} | options
        return decisions.decide(self.cast.approver, self.cast.id, Choice(choice), **options)


@pytest.fixture
def copy(cast, settings, tmp_path):
    settings.DATA = lay_out(tmp_path / "data")
    return Copy(cast, settings.DATA)


@pytest.mark.parametrize("names_its_chat", [True, False])
def test_a_checkouts_ticked_bytes_are_saved_before_the_lock(copy, monkeypatch, names_its_chat):
    copy.edit({"AGENTS.md": "sloe"})
    locked, at_the_lock = store.locked, []

    def looking_first():
        at_the_lock.append([bytes(content.data) for content in Content.objects.all()])
        return locked()

    monkeypatch.setattr(store, "locked", looking_first)
    copy.decide(paths=["AGENTS.md"], chat=copy.chat if names_its_chat else "")
    assert at_the_lock == [[b"sloe"]]


def test_only_what_differs_is_in_the_inbox(cast, copy, django_capture_on_commit_callbacks):
    copy.edit({})
    assert checkouts_for(cast.approver) == []
    cast.decide()
    copy.edit({"AGENTS.md": "sloe"})
    assert [inbox_count(user) for user in (cast.approver, cast.member, cast.admin)] == [1, 0, 0]
    lay_out(cast.root, {"AGENTS.md": "sloe"})
    with django_capture_on_commit_callbacks(execute=True):
        cast.decide()
    assert inbox_count(cast.approver) == 0 and len(copy.loads()) == 2


@pytest.mark.parametrize("choice", ["always", "no"])
def test_a_decision_on_a_checkout_leaves_the_project_followed(cast, copy, choice):
    cast.decide("follow")
    lay_out(cast.root, skill_files("rue"))
    copy.edit({"AGENTS.md": "sloe"})
    assert "AGENTS.md" not in copy.loads()
    copy.decide(choice)
    assert ("AGENTS.md" in copy.loads()) == (choice == "always")
    assert Decision.objects.latest("id").branch == "loom/member-1"
    lay_out(cast.root, skill_files("yew"))
    assert len(cast.loads()) == 4 and cast.entry()["trusted"]


def test_a_checkout_is_never_followed_or_imported(cast, copy):
    copy.edit({"AGENTS.md": "sloe"})
    with pytest.raises(NotAllowed, match="never followed"):
        copy.decide("follow")
    cast.edit_store(True)
    assert copy.loads() == [".loom/skills/tansy"] and len(cast.loads()) == 2


def test_a_checkout_that_changed_since_its_review_is_refused(copy):
    copy.edit({"AGENTS.md": "sloe"})
    lay_out(copy.root, {"AGENTS.md": "hemlock"})
    for chat in (copy.chat, ""):
        with pytest.raises(decisions.OfferChanged):
            copy.decide(chat=chat)


def test_approving_a_checkout_lifts_no_hold_in_the_project(cast, copy):
    cast.decide("follow")
    with commands_may_write(cast.id):
        lay_out(cast.root, {"AGENTS.md": "hemlock"})
    copy.edit({"AGENTS.md": "sloe"})
    copy.decide()
    assert "AGENTS.md" not in cast.loads()


def test_a_path_rule_covers_what_a_checkout_links_to(cast, copy):
    cast.decide()
    lay_out(copy.root, skill_files("rue", folder="vendor"))
    (copy.root / ".loom/skills/rue").symlink_to("../../vendor/rue")
    checkouts.look_at(copy.chat)
    copy.decide()
    loaded = gate.load(cast.id, copy.chat, copy.root)
    rules.set_rule(cast.admin, str(cast.root / "vendor"), PathRule.Kind.NEVER)
    withheld = gate.load(cast.id, copy.chat, copy.root).withheld
    assert [(item.path, item.reason) for item in withheld] == [(".loom/skills/rue", "barred")]
    assert loaded.digests - gate.standing(cast.id, copy.chat, copy.root) == {
        loaded.skills["rue"].digest
    }
    with pytest.raises(NotAllowed, match="barred"):
        copy.decide(paths=[".loom/skills/rue"])


def test_a_request_that_lacks_approvers_reaches_the_admin(cast, copy):
    cast.decide()
    rules.set_rule(cast.admin, str(cast.root / ".loom/skills/rue"), PathRule.Kind.APPROVALS, 2)
    copy.edit(skill_files("rue"))
    copy.decide()
    assert len(copy.loads()) == 2 and inbox_count(cast.approver) == inbox_count(cast.admin) == 0
    decisions.request_review(cast.member, cast.id, "for the release", copy.chat)
    assert [each.comment for each in checkouts_for(cast.admin)] == ["for the release"]


def test_other_members_see_nothing_of_a_checkout(cast, copy, client):
    copy.edit({"AGENTS.md": "sloe"})
    client.force_login(add_user("other", actor="test"))
    projects.set_member(cast.approver, cast.id, "other", Role.MEMBER)
    [digest, _] = [
        item.digest for item in checkouts.in_copy(assess(cast.id), copy.root).offer.items
    ]
    for route in ("review", f"review/{digest}", f"review/{digest}/raw"):
        response = client.get(f"/projects/{cast.id}/{route}?chat={copy.chat}&file=AGENTS.md")
        assert response.status_code == 403 and b"sloe" not in response.content


def test_a_checkout_leaves_the_inbox_with_its_author(cast, copy):
    copy.edit({"AGENTS.md": "sloe"})
    assert len(checkouts_for(cast.approver)) == 1
    projects.remove_member(cast.approver, cast.id, "member")
    assert checkouts_for(cast.approver) == []


def test_an_approver_reviews_anothers_checkout_over_the_api(
    server, teammate, root, model, sandboxed
):
    commit(root, {"web/AGENTS.md": "quince"})
    owner, project = server.owner, server.owner.register(root / "web")
    owner.decide(project)
    owner.api("PUT", f"/projects/{project}/members/teammate", role="member")
    chat = teammate.new_chat(project, checkout=True)
    lay_out(chat.root, {"AGENTS.md": "sloe"})
    review = owner.api("GET", f"/projects/{project}/review?chat={chat.id}")
    assert review["checkout"] == {"author": "teammate", "branch": chat.branch}
    assert "+sloe" in review["items"][0]["diff"]
    assert owner.http.get(f"/api/chats/{chat.id}").status_code == 404
    owner.api("POST", f"/projects/{project}/trust", decision="always", digest=review["digest"])
    chat.turn()
    assert "sloe" in model.latest.system
