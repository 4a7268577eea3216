"""What a lock file lists, whose key signs it, and what `scan --locked` lets pass."""

import codecs
import json
import shutil
import uuid

import pytest
from django.core.management import call_command

from loomweb.audit.models import Record
from loomweb.base.errors import BadInput, Conflict, Refusal
from loomweb.instructions import scan
from loomweb.instructions.layouts import LOCK_FILE
from loomweb.instructions.lock.signed_file import LARGEST, key_text
from loomweb.instructions.mcp_tools import tools_item
from loomweb.trust import lock_keys
from loomweb.trust.actions import decisions, locking, moving, projects, recalls
from loomweb.trust.mcp import report_tools
from loomweb.trust.mirror import assess
from loomweb.trust.models import Project
from tests.support.files import lay_out, skill_files
from tests.support.git import commit, git
from tests.support.server import REPOSITORY

TANSY = ".loom/skills/tansy"
MIRROR = skill_files("tansy", folder=".claude/skills")
RIVAL = skill_files("tansy", "hemlock", folder=".claude/skills")


@pytest.fixture
def lock(cast, capsys):
    def run(*options):
        call_command("lock", str(cast.root), *options)
        return capsys.readouterr().out.strip()

    return run


@pytest.fixture
def failures(cast, lock, capsys):
    def by_path(root=None, key=None, *options):
        key = lock("--public-key") if key is None else key
        status = scan.main([str(root or cast.root), "--locked", key, "--json", *options])
        verdict = json.loads(capsys.readouterr().out)["lock"]
        assert status == (not verdict["passed"]) == bool(verdict["failures"])
        return {each["path"]: each["kind"] for each in verdict["failures"]}

    return by_path


def listed(cast):
    entries = json.loads((cast.root / LOCK_FILE).read_text())["approved"]
    return [(entry["path"], *entry["approvers"]) for entry in entries]


def notes_digest(cast):
    return assess(cast.id).offer.items[0].digest


def follow_an_edit(cast):
    cast.decide("follow")
    lay_out(cast.root, {"AGENTS.md": "sloe"})


def approve_once_of_twice(cast):
    cast.need_two()
    cast.decide()


def withdraw(cast):
    cast.decide()
    decisions.withdraw(cast.approver, cast.id, notes_digest(cast))


def recall(cast):
    cast.decide()
    recalls.recall(cast.admin, notes_digest(cast))


def approve_for_one_chat(cast):
    chat = Project.objects.get().chats.create(id=uuid.uuid4(), author=cast.approver)
    cast.decide("chat", chat=str(chat.pk))


@pytest.mark.parametrize(
    ("history", "reason"),
    [
        (lambda cast: None, "waits for review"),
        (follow_an_edit, "followed or imported"),
        (lambda cast: cast.edit_store(True), "followed or imported"),
        (approve_for_one_chat, "single chats"),
        (approve_once_of_twice, "1 of 2 approvals"),
        (withdraw, "withdrawn"),
        (recall, "recalled"),
    ],
)
def test_only_what_passed_a_review_is_listed(cast, lock, failures, history, reason):
    history(cast)
    [line] = [line for line in lock().splitlines() if line.startswith("  AGENTS.md: ")]
    assert reason in line and notes_digest(cast) not in (cast.root / LOCK_FILE).read_text()
    assert "AGENTS.md" in failures()


def test_it_names_the_approvers_is_audited_and_stays_the_same(cast, lock, failures):
    approve_once_of_twice(cast)
    cast.decide(by=cast.member)
    assert lock().startswith("Wrote") and failures() == {}
    assert listed(cast) == [(TANSY, "approver", "member"), ("AGENTS.md", "approver", "member")]
    members = Record.objects.get(kind="lock").digest_set.members.values_list("digest", flat=True)
    assert set(members) == {item.digest for item in assess(cast.id).offer.items}
    cast.decide()
    assert lock().endswith("is up to date.")


def test_a_clone_is_held_to_every_added_source(cast, lock, failures, tmp_path, monkeypatch):
    entry = {"command": "python3", "args": ["serve.py", "--env-file", ".env"]}
    files = {
        "CLAUDE.md": "@docs/style.md",
        "docs/style.md": "borage",
        "web/AGENTS.md": "lovage",
        ".cursor/rules/a.mdc": "sorrel",
        ".claude/commands/fix.md": "Fix it.",
        ".mcp.json": json.dumps({"mcpServers": {"crier": entry}}),
        "serve.py": "print()",
    }
    commit(cast.root, files | {".gitignore": ".env", ".env": "KEY=1"})
    cast.decide()
    sources = ["claude", "nested", "rules", "commands", "mcp"]
    server = projects.configure(cast.approver, cast.id, sources=sources).offer.items[-1]
    cast.decide()
    report_tools(cast.id, server, tools_item(server, "", []))
    assert "Left out" not in lock()
    cast.decide()
    assert lock().endswith("is up to date.")
    git(tmp_path, "clone", commit(cast.root), clone := tmp_path / "clone")
    assert failures(clone) == {}

    monkeypatch.setenv("LOOM_HOME", str(clone / "web"))
    monkeypatch.setenv("LOOMWEB_SKILL_DIRS", "elsewhere")
    edited = files.keys() - {"CLAUDE.md", ".mcp.json"}
    lay_out(clone, dict.fromkeys(edited, "hemlock") | skill_files("rue"))
    changed = (edited - {"docs/style.md", "serve.py"}) | {"CLAUDE.md", ".mcp.json#crier"}
    expected = dict.fromkeys(changed, "changed") | {".loom/skills/rue": "new"}
    assert failures(clone, None, "--skill-dir", "none", "--source", "rules") == expected


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({".cursor/rules/old.md": "edited", "src/app.py": "x", "CLAUDE.md": "@AGENTS.md"}, {}),
        (MIRROR, {}),
        (RIVAL, {".claude/skills/tansy/SKILL.md": "appeared"}),
        ({".cursor/rules/new.md": "x"}, {".cursor/rules/new.md": "appeared"}),
        ({"web/AGENTS.md": "x"}, {"web/AGENTS.md": "appeared"}),
        (skill_files("rue", folder=".agents/skills"), {".agents/skills/rue": "appeared"}),
        (skill_files("old", folder="skills"), {"skills/old": "appeared"}),
        ({".claude/settings.json": '{"hooks": {}}'}, {".claude/settings.json": "appeared"}),
        ({".loom/skills/rue/SKILL.md/x": ""}, {".loom/skills/rue": "problem"}),
        ({f"{TANSY}/__pycache__/a.pyc": ""}, {f"{TANSY}/__pycache__/a.pyc": "problem"}),
    ],
)
def test_what_appears_after_the_lock(cast, lock, failures, files, expected):
    unadded = {".cursor/rules/old.md": "x", ".claude/settings.json": '{"model": "x"}'}
    lay_out(cast.root, unadded | skill_files("old", folder=".agents/skills"))
    cast.decide()
    assert "\n  .cursor/rules/old.md" in lock().partition("Not covered")[2]
    assert failures(commit(cast.root, files)) == expected


def test_mirrors_pass_only_while_they_are_identical(cast, lock, failures):
    cast.decide()  # the path that sorts last
    lay_out(cast.root, MIRROR)
    projects.add_skill_dirs(cast.approver, cast.id, [".claude/skills"])
    lock()
    assert failures() == {}
    assert failures(lay_out(cast.root, RIVAL)) == {".claude/skills/tansy": "problem"}


def test_a_checkout_with_other_line_ends_is_told_why_it_fails(cast, lock, tmp_path, capsys):
    cast.decide()
    lock()
    git(tmp_path, "clone", "-c", "core.autocrlf=true", commit(cast.root), tmp_path / "clone")
    file = tmp_path / "clone" / LOCK_FILE
    assert b"\r\n" in file.read_bytes()
    file.write_bytes(codecs.BOM_UTF8 + file.read_bytes())
    assert scan.main([str(tmp_path / "clone"), "--locked", f" {lock('--public-key')}\r\n"]) == 1
    assert f"{TANSY}: it differs from an approved version only in" in capsys.readouterr().out


def test_a_bad_file_or_key_is_refused_with_its_cause(cast, lock, failures):
    cast.decide()
    with pytest.raises(Refusal, match=r"has no \.loom/approved\.json"):
        failures()
    lock()
    good = (cast.root / LOCK_FILE).read_text()
    other = projects.register(cast.approver, str(lay_out(cast.root.with_name("other")))).project
    theirs = locking.sign(cast.approver, other.pk)[0].decode()
    for key, cause in {"": "empty", "ed25519:12": "64 hex digits"}.items():
        with pytest.raises(BadInput, match=cause):
            failures(key=key)
    for content, cause in [
        (theirs, "did not sign"),
        (theirs.replace("{", f'{{"key": "{lock_keys.key_of(other).public}",', 1), "did not sign"),
        (good.replace('"approver"', '"admin"'), "did not sign"),
        (good.replace(".loom/skills", "none", 1), "did not sign"),
        (good.replace("{", '{"approved": [],', 1), "comes twice"),
        (good.replace('"version": 1', '"version": 2'), "newer Loomweb"),
        (f"<<<<<<< HEAD\n{good}=======\n", "merge conflict"),
        ("[]", "lacks a version"),
        ("[" * 100_000, "not valid JSON"),
        (b"\xff\x00\xfe", "not valid JSON"),
        (good + " " * LARGEST, "over 16 MiB"),
    ]:
        with pytest.raises(Refusal, match=cause):
            failures(lay_out(cast.root, {LOCK_FILE: content}))


def test_writing_follows_no_link_out_of_the_project(cast, lock, failures, tmp_path):
    cast.decide()
    outside = lay_out(tmp_path / "outside", {"kept": "mine"})
    (cast.root / LOCK_FILE).symlink_to(outside / "kept")
    lock()
    assert (outside / "kept").read_text() == "mine" and failures() == {}
    shutil.rmtree(cast.root / ".loom")
    (cast.root / ".loom").symlink_to(outside)
    with pytest.raises(BadInput, match="leads out of the project"):
        lock()
    assert [path.name for path in outside.iterdir()] == ["kept"]


def test_it_warns_of_what_a_clone_would_lack(cast, lock):
    commit(cast.root, {".gitignore": "*.json", f"{TANSY}/data.json": "{}"})
    assert lock().endswith(f"lacks them and fails:\n  {LOCK_FILE}\n  {TANSY}/data.json")


def test_nothing_is_signed_while_approvals_are_on_hold(cast, lock):
    cast.decide()
    cast.store.write_text("{")
    with pytest.raises(Conflict, match="unreadable"):
        lock()


def test_a_key_outlasts_a_move_and_ends_with_a_removal_or_a_replacement(cast, lock, failures):
    cast.decide()
    lock()
    first = lock("--public-key")
    cast.root = cast.root.rename(cast.root.with_name("moved"))
    moving.move(cast.approver, cast.id, str(cast.root))
    assert lock().endswith("is up to date.")

    second = lock("--new-key")
    with pytest.raises(BadInput, match="did not sign"):
        failures(key=second)
    lock()
    assert failures(key=second) == {}

    projects.remove(cast.approver, cast.id)
    projects.register(cast.member, str(cast.root))
    assert lock("--public-key") not in (first, second)


def test_the_database_alone_signs_nothing(cast, lock, settings, tmp_path):
    lock()
    settings.DATA = lay_out(tmp_path / "other-data")
    with pytest.raises(Conflict, match="restore it from a backup"):
        lock()


@pytest.mark.parametrize("sample", sorted((REPOSITORY / "tests/stored/locks").iterdir()))
def test_a_stored_lock_file_passes_and_its_key_is_derived_again(sample, settings, tmp_path):
    key = json.loads((sample / "key.json").read_text())
    root = shutil.copytree(sample / "project", tmp_path / "app")
    assert scan.main([str(root), "--locked", key["public"]]) == 0
    settings.DATA = lay_out(tmp_path / "data", {"lock-key": key["secret"]})
    private = lock_keys.derived(Project(pk=key["project"]), key["salt"])
    assert key_text(private.public_key()) == key["public"]
