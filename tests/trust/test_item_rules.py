"""An admin's rule holds for an item wherever the project around it begins."""

import pytest

from loomweb.base.errors import NotAllowed
from loomweb.instructions.notices import warnings_for
from loomweb.trust import gate
from loomweb.trust.actions import projects, rules
from loomweb.trust.inbox import inbox_of
from loomweb.trust.models import PathRule, Role
from tests.support.files import lay_out, skill_files

NOTES, TANSY = BOTH = ["AGENTS.md", ".loom/skills/tansy"]


def rule(cast, path, kind="never", approvals=1):
    return rules.set_rule(cast.admin, str(cast.root / path), PathRule.Kind(kind), approvals)


@pytest.mark.parametrize("path", [".loom", TANSY, f"{TANSY}/SKILL.md"])
@pytest.mark.parametrize("way", ["always", "follow", "the store"])
def test_a_never_rule_inside_a_project_bars_what_it_covers_and_no_more(cast, path, way):
    rule(cast, path)
    cast.edit_store(True) if way == "the store" else cast.decide(way)
    assert cast.loads() == [NOTES]
    assert cast.state() == "partial" and cast.entry() is None


def test_a_rule_ends_an_approval_in_a_running_turn_until_it_is_removed(cast):
    project = cast.decide().project
    barring = rule(cast, ".loom")
    assert len(gate.standing(cast.id, "chat")) == 1 and cast.entry() is None
    project.refresh_from_db()
    assert project.state == "partial"
    rules.remove_rule(cast.admin, barring.pk)
    assert cast.loads() == BOTH


@pytest.mark.parametrize(
    ("link", "target"),
    [
        (".loom/skills/linked", "vendor/lent"),
        (".loom/skills/linked/SKILL.md", "vendor/lent/SKILL.md"),
    ],
)
def test_a_link_does_not_lead_round_a_rule(cast, link, target):
    lay_out(cast.root, skill_files("lent", folder="vendor"))
    (cast.root / link).parent.mkdir(exist_ok=True)
    (cast.root / link).symlink_to(cast.root / target)
    cast.decide()
    rule(cast, "vendor")
    assert cast.loads() == BOTH and len(gate.standing(cast.id, "chat")) == 2


def test_a_barred_item_is_refused_by_name_and_nobody_is_asked_about_it(cast):
    rule(cast, ".loom")
    with pytest.raises(NotAllowed, match=r"tansy.*rule"):
        cast.decide(paths=BOTH)
    cast.decide()
    instructions = gate.load(cast.id, "chat")
    assert instructions.refused and inbox_of(cast.approver) == []
    assert "an admin's rule" in warnings_for(instructions)[0]


def test_a_narrower_rule_makes_an_exception_inside_a_project(cast):
    lay_out(cast.root, skill_files("tansy-two"))
    rule(cast, ".loom")
    rule(cast, TANSY, "ask")
    cast.decide()
    assert cast.loads() == BOTH


def test_an_item_under_an_approvals_rule_needs_that_many_people(cast):
    rule(cast, ".loom", "approvals", 2)
    cast.decide("follow")
    cast.edit_store(True)
    assert cast.loads() == [NOTES]
    with pytest.raises(NotAllowed, match="2 approvals"):
        cast.decide("chat", chat="any", paths=[TANSY])
    with pytest.raises(NotAllowed, match="admin"):
        projects.set_member(cast.approver, cast.id, "member", Role.APPROVER)
    projects.set_member(cast.admin, cast.id, "member", Role.APPROVER)
    cast.decide(by=cast.member)
    assert cast.loads() == BOTH


def test_the_rules_page_lists_what_each_rule_covers_and_warns_of_one_that_covers_nothing(
    cast, client
):
    client.force_login(cast.admin)
    rule(cast, ".loom")
    page = client.get("/rules").text
    assert "Covers 1 item" in page and "tansy" not in page and "covers nothing" not in page
    rule(cast, "vendr")
    page = client.get("/rules").text
    assert page.count("covers nothing") == 1 and "no such folder" in page


def test_the_project_page_counts_what_is_barred_beside_what_waits(cast, client):
    rule(cast, ".loom")
    client.force_login(cast.member)
    page = client.get(f"/projects/{cast.id}").text
    assert "1 item waits" in page and "rule bars 1 item" in page
