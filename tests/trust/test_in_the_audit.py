"""What the audit panel says of projects, and how their records are found."""

import pytest

from loomweb.audit.actions import record
from loomweb.audit.models import Record
from loomweb.audit.verify import verify
from loomweb.chat.actions import create_chat
from loomweb.trust.actions import projects, rules
from loomweb.trust.models import PathRule, Role
from tests.support.files import lay_out

RECORDS = "/admin/audit/record/"
GREEN = ("notice ok", "badge ok")


@pytest.fixture
def panel(cast, client):
    client.force_login(cast.admin)
    return client


def found(panel, **query):
    return [row.kind for row in panel.get(RECORDS, query).context["cl"].result_list]


def test_a_version_is_green_while_it_loads(cast, panel):
    page = panel.get(f"/admin/digest/{cast.decide().offer.items[0].digest}/").text
    assert "notice ok" in page and "It loads in" in page


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda cast: cast.need_two(), "too few"),
        (lambda cast: projects.remove_member(cast.admin, cast.id, "approver"), "too few"),
        (lambda cast: lay_out(cast.root, {"AGENTS.md": "sloe"}), "does not hold"),
        (lambda cast: cast.store.write_text("{"), "unreadable"),
    ],
)
def test_a_version_that_does_not_load_is_not_green(cast, panel, change, reason):
    digest = cast.decide().offer.items[0].digest
    change(cast)
    page = panel.get(f"/admin/digest/{digest}/").text
    assert not any(green in page for green in GREEN) and reason in page and "Withdraw" in page


def test_a_version_approved_for_one_chat_says_so(cast, panel):
    assessment = cast.decide("chat", chat=str(create_chat(cast.approver, cast.id).id))
    page = panel.get(f"/admin/digest/{assessment.offer.items[0].digest}/").text
    assert not any(green in page for green in GREEN) and "only in the chats" in page


@pytest.mark.parametrize(
    "words", ["Systematic Debugging", "systematic-deb", "FÄRBEN", ".loom/skills/färben"]
)
def test_records_are_found_by_a_skills_name_or_folder(cast, panel, words):
    cast.decide("follow")
    lay_out(cast.root, {".loom/skills/färben/SKILL.md": "---\nname: systematic-debugging\n---\nx"})
    record("turn", actor="member", digests=[cast.decide("no").offer.items[0].digest])
    cast.decide(paths=[".loom/skills/färben"])
    assert found(panel, q=words) == ["decision.always", "follow.change"]


def test_records_are_found_by_the_person_whom_they_are_about(cast, panel):
    cast.decide(comment='"user": "member"')
    record("turn", actor="member")
    projects.remove(cast.approver, cast.id)
    about = ["project.removed", "member.set", "user.added"]
    assert found(panel, about="member") == about and found(panel, about="mem") == []
    assert found(panel, q="Member") == [about[0], "turn", *about[1:]]


def test_a_change_shows_its_old_and_new_values(cast, panel):
    projects.set_member(cast.approver, cast.id, "member", Role.APPROVER)
    projects.configure(cast.approver, cast.id, 2, ["a", "b"])
    listed = panel.get(RECORDS)
    assert "member → approver" in listed.text and "required approvals: 1 → 2" in listed.text
    page = panel.get(listed.context["cl"].result_list[0].get_absolute_url()).text
    assert "1 → 2" in page and ".loom/skills → a, b" in page


def test_a_changed_rule_shows_its_old_values(cast, panel, root):
    rules.set_rule(cast.admin, str(root), PathRule.Kind.APPROVALS, 3)
    rules.set_rule(cast.admin, str(root), PathRule.Kind.ASK)
    page = panel.get(Record.objects.filter(kind="rule.set").last().get_absolute_url()).text
    assert "approvals → ask" in page and "3 → 1" in page


def test_a_change_that_a_release_recorded_reads_well_and_verifies(panel):
    old = record("project.changed", actor="a", settings={"required_approvals": 2, "skill_dirs": []})
    page = panel.get(old.get_absolute_url()).text
    assert "<dt>required approvals</dt><dd>2</dd>" in page and "<dd>none</dd>" in page
    assert not verify().fault
