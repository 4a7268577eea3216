import errno
import json

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from loomweb.audit.models import Record
from loomweb.base.text import decode
from loomweb.trust import gate, mirror, store
from tests.support.files import lay_out


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_outside_true_approves_what_is_there_then_and_is_audited(cast, encoding):
    cast.edit_store(True, encoding)
    assert cast.state() == "trusted" and len(Record.objects.get(kind="import.always").digests) == 2
    lay_out(cast.root, {"AGENTS.md": "sloe"})
    assert cast.state() == "partial" and cast.entry() is None


def test_a_write_keeps_other_entries_the_format_and_a_link(cast, tmp_path):
    theirs = {"/elsewhere/é": {"trusted": True, "decided": "2026-01-01T00:00:00Z", "note": 1}}
    cast.store.symlink_to(lay_out(tmp_path / "dotfiles", {"store": json.dumps(theirs)}) / "store")
    cast.decide()
    entries = json.loads(text := cast.store.read_text())
    assert cast.store.is_symlink() and entries["/elsewhere/é"] == theirs["/elsewhere/é"]
    assert text == json.dumps(entries, indent=2, ensure_ascii=False) + "\n"


def test_an_old_copy_of_the_store_does_not_approve_newer_bytes(cast):
    cast.decide()
    old = cast.store.read_bytes()
    lay_out(cast.root, {"AGENTS.md": "sloe"})
    assert cast.state() == "partial"
    cast.store.write_bytes(old)
    assert cast.state() == "partial" and cast.entry() is None


@pytest.mark.parametrize(
    "damage", ["", "[]", "{", '{"PATH": {"trusted": "yes"}}', "[" * 100_000], ids=range(5)
)
def test_no_approval_holds_while_the_store_is_unreadable_and_the_next_decision_rebuilds_it(
    cast, damage
):
    cast.decide()
    cast.store.write_text(damage := damage.replace("PATH", str(cast.root)))
    assert cast.loads() == [] and gate.standing(cast.id, "") == frozenset()
    assert "trusted-dirs.json is unreadable" in gate.load(cast.id, "").error
    assert not cast.decide("no").error and cast.entry()["trusted"] and len(cast.loads()) == 2
    assert [file.read_text() for file in cast.store.parent.glob("*.broken-*")] == [damage]


def test_a_decision_holds_if_the_store_cannot_be_written(cast, monkeypatch):
    def fail(*arguments, **options):
        raise OSError(errno.EROFS, "Read-only file system")

    cast.decide()
    with monkeypatch.context() as patch:
        patch.setattr(store, "write", fail)
        assert "Read-only file system" in cast.decide("forget").unmirrored
        assert cast.entry()["trusted"] and cast.loads() == []
    assert cast.loads() == [] and cast.entry() is None


@pytest.mark.parametrize("written", [False, True], ids=["before the file", "after the file"])
@pytest.mark.parametrize("choice", ["always", "forget"])
def test_a_crash_between_the_two_writes_widens_nothing(cast, monkeypatch, choice, written):
    write = store.write

    def crash(*arguments, **options):
        if written:
            write(*arguments, **options)
        raise SystemExit

    cast.decide("forget" if choice == "always" else "always")
    with monkeypatch.context() as patch, pytest.raises(SystemExit):  # noqa: PT012
        patch.setattr(store, "write", crash)
        cast.decide(choice)
    lay_out(cast.root, {"AGENTS.md": "sloe"})
    assert cast.loads() == ([".loom/skills/tansy"] if choice == "always" else [])
    assert not Record.objects.filter(kind__startswith="import")


def test_a_team_server_writes_the_store_and_never_imports_it(cast, settings):
    settings.TEAM_SERVER = True
    cast.edit_store(True)
    assert cast.state() == "undecided"
    cast.decide()
    cast.edit_store(False)
    assert cast.state() == "trusted" and cast.entry()["trusted"]


def test_after_a_restore_a_missing_store_forgets_nothing(cast):
    cast.decide()
    cast.store.unlink()
    mirror.adopt_store()
    assert cast.state() == "trusted" and cast.entry()["trusted"]


DECIDED, TIME = b'{"/p": {"trusted": true, "decided": ', b'"2026-01-02T03:04:05Z"'


@example(DECIDED, TIME)
@example(b'{"/p": {"trusted": false, "decided": ', TIME)
@example(b'{"/q": {"trusted": true, "decided": ', TIME)
@given(st.sampled_from([b"", b'{"/p": ', DECIDED]), st.binary(max_size=30))
def test_any_bytes_are_read_as_json_reads_them_or_called_unreadable(start, rest):
    content = start + rest + b"}}"
    try:
        found = store.verdict_of(store.entry_in(store.parse(content), "/p"))
    except store.Unreadable:
        assert (start, rest) != (DECIDED, TIME)
    else:
        assert found is json.loads(decode(content)).get("/p", {}).get("trusted")
