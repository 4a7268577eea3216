"""What the review and the pages beside it say, and which ticks they offer."""

import re
from html import unescape

import pytest

from loomweb.accounts.actions import add_user
from loomweb.audit.models import Record
from loomweb.chat.models import Chat
from loomweb.trust.actions import decisions, projects
from loomweb.trust.inbox import inbox_of
from loomweb.trust.mirror import assess
from loomweb.trust.models import Project, Role
from tests.support.files import lay_out, skill_files

NOTES, TANSY = BOTH = ["AGENTS.md", ".loom/skills/tansy"]
SLOE = ".loom/skills/sloe"


def words_of(response):
    return " ".join(unescape(re.sub(r"<[^>]+>", "", response.text)).split())


class Reader:
    def __init__(self, cast, client):
        self.cast, self.client = cast, client

    def get(self, route, user=None):
        self.client.force_login(user or self.cast.approver)
        return self.client.get(route if route.startswith("/") else self.route(route))

    def route(self, end):
        return f"/projects/{self.cast.id}/{end}".rstrip("/")

    def reads(self, route="review", user=None):
        return words_of(self.get(route, user))

    def ticks(self, user=None):
        boxes = re.findall(r'name="item" value="([^"]+)"([^>]*)>', self.get("review", user).text)
        return {path: " checked" in rest for path, rest in boxes}

    def form(self):
        return dict(re.findall(r'"hidden" name="(\w+)" value="(\w*)"', self.get("review").text))

    def posts(self, end, user=None, **fields):
        self.client.force_login(user or self.cast.approver)
        return words_of(self.client.post(self.route(end), fields, follow=True))


@pytest.fixture
def reader(cast, client):
    return Reader(cast, client)


@pytest.fixture
def chat(cast):
    return str(Chat.objects.create(project_id=cast.id, author=cast.approver).id)


def notes_digest(cast):
    return assess(cast.id).offer.items[0].digest


def test_what_was_left_out_starts_unticked_even_once_it_has_changed(cast, reader):
    cast.decide(paths=[NOTES])
    lay_out(cast.root, skill_files("tansy", "Changed.") | skill_files("sloe"))
    assert reader.ticks() == {SLOE: True, TANSY: False}
    assert "approver left it out" in reader.reads()
    cast.decide()
    lay_out(cast.root, skill_files("tansy", "Changed again."))
    assert reader.ticks() == {TANSY: True}


def test_not_now_unticks_for_that_approver_alone_and_forget_starts_afresh(cast, reader):
    cast.need_two()
    cast.decide("no")
    assert not any(reader.ticks().values()) and all(reader.ticks(cast.member).values())
    cast.decide("forget")
    assert all(reader.ticks().values())


def test_an_item_with_hidden_characters_starts_unticked(cast, reader):
    lay_out(cast.root, {NOTES: "quince\u202e"})
    assert reader.ticks() == {NOTES: False, TANSY: True}


@pytest.mark.parametrize("choice", ["always", "follow"])
def test_what_one_has_approved_has_no_tick_to_take_off(cast, reader, choice):
    cast.decide(choice)
    assert reader.ticks() == {}


def test_a_vote_that_waits_for_another_has_no_tick_to_take_off(cast, reader):
    cast.need_two()
    cast.decide()
    assert reader.ticks() == {}


def test_an_approver_can_add_an_approval_to_that_of_another(cast, reader):
    projects.set_member(cast.approver, cast.id, "member", Role.APPROVER)
    cast.decide()
    assert reader.ticks(cast.member) == {NOTES: False, TANSY: False}


def test_what_loaded_unread_says_so_and_ends_if_it_is_left_unticked(cast, reader):
    cast.decide("follow")
    lay_out(cast.root, skill_files("sloe"))
    assess(cast.id)
    cast.decide("no")
    page = reader.reads()
    assert page.count("Approved by approver") == 2 and "Loads unread" in page
    assert reader.ticks() == {SLOE: True}
    assert "1 item that loaded unread" in reader.posts("decide", decision="always", **reader.form())
    assert cast.loads() == BOTH
    assert f"had loaded unread: {SLOE}" in reader.reads("history")
    assert len(Record.objects.get(kind="decision.always").details["ended"]) == 1


def test_an_import_is_not_called_an_approval_and_outlasts_the_approval_of_another_item(
    cast, reader
):
    cast.edit_store(True)
    page = reader.reads()
    assert "Approved by" not in page and "Loads unread" in page
    lay_out(cast.root, skill_files("sloe"))
    cast.decide(paths=[SLOE])
    assert len(cast.loads()) == 3


def test_an_approval_for_one_chat_shows_and_a_change_is_compared_with_it(cast, reader, chat):
    cast.decide("chat", chat=chat)
    overview = reader.reads("")
    assert "won’t reach the agent" not in overview and "Not reviewed" not in overview
    assert "Approved for this chat" in reader.reads(f"review?chat={chat}")
    assert "Approved for one chat" in reader.reads()
    lay_out(cast.root, {NOTES: "sloe"})
    assert "What changed" in reader.reads()
    assert "-quince" in reader.get(f"/api/projects/{cast.id}/review").json()["items"][0]["diff"]
    assert "approved for one chat only" in reader.reads()
    cast.decide()
    lay_out(cast.root, {NOTES: "rowan"})
    assert "approved for one chat only" not in reader.reads()


def test_this_chat_is_offered_only_to_the_chats_author(cast, reader):
    theirs = Chat.objects.create(project_id=cast.id, author=cast.member, shared=True)
    assert "This chat" not in reader.reads(f"review?chat={theirs.id}")


def test_a_withdrawal_names_ones_other_projects_where_the_version_loads(cast, reader, tmp_path):
    cast.decide()
    for name, user in (("twin", cast.approver), ("secret", cast.outsider)):
        assessment = projects.register(user, str(lay_out(tmp_path / name, {NOTES: "quince"})))
        decisions.decide(user, assessment.project.pk, "always", digest=assessment.offer.digest)
    said = reader.posts("withdraw", digest=notes_digest(cast), comment="It leaks keys")
    assert "no longer loads in app" in said and "still loads in twin." in said
    assert "secret" not in said
    assert re.search("approver withdrew this version.*It leaks keys", reader.reads())


def test_a_broken_store_is_not_shown_as_a_lack_of_review(cast, reader):
    cast.decide()
    cast.store.write_text("{")
    for route in ("", "review", "/projects"):
        page = reader.reads(route)
        assert "Not reviewed" not in page and "Approvals on hold" in page
        assert "wait for review" not in page and "All of it is approved" not in page
    assert reader.ticks() == {}
    assert "hold again" in reader.posts("decide", decision="no", **reader.form())
    assert cast.loads() == BOTH


def test_no_card_promises_a_place_in_a_menu_that_may_be_full(cast, reader, settings):
    settings.CONTEXT = 2048
    for number in range(10):
        lay_out(cast.root, skill_files(f"s{number}", description="Long words. " * 20))
    page = reader.reads()
    assert page.count("in every request") == 1 and "leaves some out" in page


def test_a_request_outlasts_not_now_until_every_approver_has_said_it(cast, reader):
    cast.need_two()
    projects.set_member(cast.approver, cast.id, "outsider", Role.MEMBER)
    decisions.request_review(cast.outsider, cast.id, "For the release")
    cast.decide("forget")
    cast.decide("no", comment="Ask me on Monday")
    assert "For the release" in reader.reads("/inbox", cast.member)
    assert "Ask me on Monday" in reader.reads(user=cast.outsider)
    assert not cast.decide("no", by=cast.member).project.requests.exists()


def test_a_request_that_too_few_approvers_can_meet_reaches_the_admins(cast, reader):
    projects.configure(cast.approver, cast.id, required_approvals=2)
    assert inbox_of(cast.admin) == []
    assert "admins" in reader.posts("request", cast.member, comment="Please")
    cast.decide()
    assert re.search("1 more approver.*Please", reader.reads("/inbox", cast.admin))
    assert inbox_of(cast.outsider) == []
    add_user("second", actor="test")
    projects.set_member(cast.admin, cast.id, "second", Role.APPROVER)
    assert inbox_of(cast.admin) == []


def test_an_admins_inbox_looks_again_at_projects_that_are_not_theirs(cast, reader):
    projects.configure(cast.approver, cast.id, required_approvals=2)
    decisions.request_review(cast.member, cast.id, "Please")
    Project.objects.update(approvers_short=0)  # as a migration leaves it
    assert "Please" in reader.reads("/inbox", cast.admin)


def test_a_request_when_nothing_waits_is_not_called_sent(cast, reader):
    cast.decide()
    assert "no request was sent" in reader.posts("request", cast.member)
    assert not Record.objects.filter(kind="review.requested")


def test_a_request_that_is_too_long_keeps_its_text(cast, reader):
    said = reader.posts("request", cast.member, comment="x" * 2001)
    assert "2,000 characters" in said and "x" * 2001 in said


def test_a_line_end_counts_once_as_it_does_in_the_browser(cast):
    assert cast.decide(comment="x\r\n" * 1000).project.state == "trusted"


def test_the_review_shows_what_other_approvers_said_of_these_versions(cast, reader):
    cast.need_two()
    cast.decide(comment="Mind the script")
    assert "Mind the script" in reader.reads(user=cast.member)
    lay_out(cast.root, {NOTES: "sloe"} | skill_files("tansy", "Changed."))
    assert "Mind the script" not in reader.reads(user=cast.member)


@pytest.mark.parametrize("meanwhile", ["never", "withdraw"])
def test_an_older_page_does_not_lift_a_refusal_that_it_never_showed(cast, reader, meanwhile):
    form = reader.form()
    cast.decide()
    if meanwhile == "never":
        cast.decide("never")
    else:
        decisions.withdraw(cast.admin, cast.id, notes_digest(cast))
    assert "Nothing was decided" in reader.posts("decide", decision="always", item=BOTH, **form)
    assert NOTES not in cast.loads()


def test_not_now_does_not_promise_a_question_after_never(cast, reader):
    cast.decide("never")
    assert "The next chat asks again" not in reader.posts("decide", decision="no")


def test_a_command_is_shown_as_it_must_be_typed(cast, client):
    lay_out(cast.root, {f".claude/commands/{name}.md": "x" for name in ("clear", "prune")})
    projects.configure(cast.approver, cast.id, sources=["commands"])
    client.force_login(cast.approver)
    page = client.get(f"/projects/{cast.id}/review").text
    assert "types <code>/skill:clear</code>" in page and "types <code>/prune</code>" in page
