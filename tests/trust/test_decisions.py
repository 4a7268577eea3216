import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from loomweb.accounts.actions import set_active
from loomweb.audit.models import Content, Record, Version
from loomweb.audit.versions import kept
from loomweb.base.errors import BadInput, Conflict, NotAllowed
from loomweb.trust import gate, store
from loomweb.trust.actions import decisions, projects, rules
from loomweb.trust.inbox import inbox_of
from loomweb.trust.mirror import assess
from loomweb.trust.models import PathRule, Role
from loomweb.trust.places import completions
from loomweb.trust.review import review_of
from tests.support.files import lay_out, skill_files

BOTH = ["AGENTS.md", ".loom/skills/tansy"]


def notes_digest(cast):
    return assess(cast.id).offer.items[0].digest


def test_the_gate_hands_over_the_bytes_that_were_approved_and_the_audit_keeps_them(cast):
    cast.decide(comment="Read it")
    instructions = gate.load(cast.id, "chat")
    lay_out(cast.root, {"AGENTS.md": "sloe"})
    assert (
        instructions.project_notes.body == "quince"
        and kept(instructions.project_notes.digest)[0].content == b"quince"
    )
    record = Record.objects.get(kind="decision.always")
    assert (record.actor, record.project, record.details["comment"]) == (
        "approver",
        str(cast.root),
        "Read it",
    )
    assert set(record.digests) == instructions.digests


def test_approving_takes_about_as_many_queries_for_many_skills_as_for_few(cast):
    def queries_for(names):
        for name in names:
            lay_out(cast.root, skill_files(f"s{name}"))
        assess(cast.id)
        with CaptureQueriesContext(connection) as queries:
            cast.decide()
        return len(queries)

    assert queries_for(range(2)) + 5 > queries_for(range(2, 100))
    assert list(Version.objects.order_by("id").values_list("id", flat=True)) == [*range(1, 103)]
    assert all(kept(item.digest) == item.files for item in assess(cast.id).offer.items)


def test_the_ticked_bytes_alone_are_saved_before_the_lock_and_show_only_after(cast, monkeypatch):
    large = {f".loom/skills/tansy/{n}.bin": bytes([n % 3]) * 700_000 for n in range(5)}
    lay_out(cast.root, large)
    skill, locked, at_the_lock = assess(cast.id).offer.items[1], store.locked, []

    def looking_first():
        at_the_lock.append((set(Content.objects.values_list("pk", flat=True)), kept(skill.digest)))
        return locked()

    monkeypatch.setattr(store, "locked", looking_first)
    cast.decide(paths=BOTH[1:])
    assert at_the_lock == [({file.sha256 for file in skill.files}, None)]
    assert kept(skill.digest) == skill.files


def test_an_approval_of_an_offer_that_has_changed_saves_no_bytes(cast):
    seen = assess(cast.id).offer.digest
    lay_out(cast.root, {"AGENTS.md": "sloe"})
    with pytest.raises(Conflict):
        decisions.decide(cast.approver, cast.id, "always", digest=seen)
    assert not Content.objects.exists()


def test_a_withdrawn_digest_stays_out_of_a_followed_project_until_a_person_approves_it(cast):
    cast.decide("follow")
    decisions.withdraw(cast.admin, cast.id, notes_digest(cast))
    assert cast.loads() == BOTH[1:] and cast.entry() is None
    cast.edit_store(True)
    assert cast.loads() == BOTH[1:]
    cast.decide()
    assert cast.loads() == BOTH


def test_each_followed_change_is_audited_once(cast):
    cast.decide("follow")
    lay_out(cast.root, {"AGENTS.md": "sloe"})
    assert cast.loads() == cast.loads() == BOTH
    assert Record.objects.get(kind="follow.change").digests == [notes_digest(cast)]


def test_approving_ends_following_and_what_loaded_unread(cast):
    cast.decide("follow")
    lay_out(cast.root, {"AGENTS.md": "sloe"})
    cast.decide(paths=BOTH[1:])
    assert cast.loads() == BOTH[1:]


@pytest.mark.parametrize(
    ("choice", "options", "words"),
    [
        ("always", {"paths": []}, "tick at least"),
        ("always", {"paths": ["x"]}, "'x'"),
        ("follow", {"paths": BOTH[:1]}, "every item"),
        ("chat", {}, "id of one"),
    ],
)
def test_a_decision_that_makes_no_sense_changes_nothing(cast, choice, options, words):
    with pytest.raises(BadInput, match=words):
        cast.decide(choice, **options)
    assert cast.state() == "undecided" and not Record.objects.filter(kind__startswith="decision")


def test_approvals_stop_counting_with_their_approver(cast):
    cast.decide("follow")
    set_active(cast.approver, False, actor=cast.admin)
    assert cast.loads() == [] and cast.entry() is None


def test_the_review_says_who_has_approved_and_who_is_needed(cast):
    cast.need_two()
    entry = review_of(cast.decide())[0]
    assert (entry.approved_by, entry.still_needed, entry.could_approve) == (
        ["approver"],
        1,
        ["member"],
    )
    assert (len(inbox_of(cast.approver)), len(inbox_of(cast.member))) == (0, 1)


def test_one_approver_cannot_get_round_a_second(cast):
    cast.need_two()
    attempts = [
        lambda: projects.configure(cast.approver, cast.id, required_approvals=1),
        lambda: projects.set_member(cast.approver, cast.id, "outsider", Role.APPROVER),
        lambda: projects.remove(cast.approver, cast.id),
        lambda: projects.register(cast.approver, str(cast.root / ".loom")),
        lambda: cast.decide("chat", chat="x"),
    ]
    for attempt in attempts:
        with pytest.raises(NotAllowed):
            attempt()
    cast.edit_store(True)
    assert cast.loads() == [] and cast.entry() is None


def test_registering_again_grants_nothing_and_an_admin_must_be_appointed(cast):
    with pytest.raises(NotAllowed):
        projects.register(cast.outsider, str(cast.root))
    for user in (cast.member, cast.admin):
        projects.register(user, str(cast.root))
        with pytest.raises(NotAllowed):
            cast.decide(by=user)


@pytest.mark.parametrize(("choice", "state"), [("always", "undecided"), ("never", "never")])
def test_removing_and_adding_again_brings_back_no_approval(cast, choice, state):
    cast.decide(choice)
    projects.remove(cast.approver, cast.id)
    assert projects.register(cast.outsider, str(cast.root)).project.state == state


def test_the_most_specific_rule_wins_by_path_parts(cast):
    cast.decide()
    rules.set_rule(cast.admin, str(cast.root)[:-1], PathRule.Kind.NEVER)
    assert cast.loads() == BOTH
    rules.set_rule(cast.admin, str(cast.root.parent), PathRule.Kind.NEVER)
    assert cast.state() == "never" and cast.entry()["trusted"] is False
    with pytest.raises(NotAllowed, match="rule"):
        cast.decide()
    rules.set_rule(cast.admin, str(cast.root), PathRule.Kind.APPROVALS, 2)
    assert cast.state() == "pending"
    rules.set_rule(cast.admin, str(cast.root), PathRule.Kind.ASK)
    assert cast.loads() == BOTH


def test_a_team_server_keeps_projects_and_completion_under_its_roots(cast, settings, tmp_path):
    settings.TEAM_SERVER, settings.PROJECT_ROOTS = (
        True,
        [lay_out(tmp_path / "work", {"api/a": "", ".git/a": ""})],
    )
    (tmp_path / "work/out").symlink_to(lay_out(tmp_path / "workshop", {"inner/a": ""}))
    for path in ("workshop", "work/out", "work/../absent"):
        with pytest.raises(NotAllowed, match="outside"):
            projects.register(cast.admin, f"{tmp_path}/{path}")
    assert completions(f"{tmp_path}/work/", []) == [f"{tmp_path}/work/api/"]
    assert completions(f"{tmp_path}/wor", []) == [f"{tmp_path}/work/"]
    assert completions(f"{tmp_path}/work/out/", []) == []


def test_a_request_for_review_ends_with_the_review(cast):
    project = decisions.request_review(cast.member, cast.id, "please").project
    assert project.requests.get().comment == "please"
    cast.decide()
    assert not project.requests.exists()
