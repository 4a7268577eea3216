"""MCP servers and their tool lists at the gate, and the secrets that people give them."""

import json
import shutil
import uuid

import pytest

from loomweb.accounts import mcp_secrets as kept_secrets
from loomweb.audit.models import Record
from loomweb.audit.versions import kept
from loomweb.base.errors import Conflict, NotFound
from loomweb.instructions.items import McpTool
from loomweb.instructions.mcp_tools import tools_item
from loomweb.instructions.offer import read_own
from loomweb.sandbox.reach import Reach
from loomweb.sandbox.workspace import ToolError, Workspace
from loomweb.trust import checkouts, gate
from loomweb.trust.actions import decisions, mcp_secrets, projects, rules
from loomweb.trust.grouping import INLINE_ITEMS, groups_of
from loomweb.trust.mcp import report_log, report_tools, values_for
from loomweb.trust.mirror import assess, current
from loomweb.trust.models import CheckoutRoot, Decision, PathRule
from loomweb.trust.offers import offer_of, offer_of_copy
from loomweb.trust.review import review_of
from tests.support.files import lay_out, skill_files

SERVER, TOOLS = ".mcp.json#crier", ".mcp.json#crier/tools"
ENTRY = {"command": "python3", "args": ["tools/x.py"], "env": {"KEY": "${KEY}"}}


def files(entry=ENTRY):
    return {".mcp.json": json.dumps({"mcpServers": {"crier": entry}}), "tools/x.py": "one"}


@pytest.fixture
def cast(cast):
    lay_out(cast.root, files())
    projects.configure(cast.approver, cast.id, sources=["mcp"])
    return cast


def item_at(offer, path=SERVER):
    return next(item for item in offer.items if item.path == path)


def server_of(cast):
    return item_at(assess(cast.id).offer)


def report(cast, description="Shouts", server=None, schema=None):
    server = server or server_of(cast)
    tools = tools_item(server, "", [McpTool("shout", description, schema or {})])
    report_tools(cast.id, server, tools)
    return tools


def loads(cast):
    return [path for path in cast.loads() if path.startswith(SERVER)]


def reviewed(cast, path=SERVER):
    return next(entry for entry in review_of(assess(cast.id)) if entry.item.path == path)


def test_a_tool_list_is_reviewed_diffed_and_withdrawn(cast):
    cast.decide()
    first = report(cast, "Shouts\nsorrel")
    assert current(cast.id).waiting == [first.digest] and loads(cast) == [SERVER]
    cast.decide()
    assert gate.load(cast.id, "").project[-1] == first and kept(first.digest) == first.files
    report(cast, "Shouts\nhemlock")
    changed = [line for line in reviewed(cast, TOOLS).diff.split("\n")[2:] if line[:1] == "+"]
    assert loads(cast) == [SERVER] and changed == ['+        "hemlock"']
    report(cast, "Shouts\nsorrel")
    assert loads(cast) == [SERVER, TOOLS]
    decisions.withdraw(cast.approver, cast.id, first.digest)
    assert loads(cast) == [SERVER]
    lay_out(cast.root, {"tools/x.py": "other"})
    assert loads(cast) == [] and assess(cast.id).offer.items[-1].path == SERVER


def test_a_checkouts_tool_list_leaves_the_projects_alone(cast, settings, tmp_path):
    report(cast)
    cast.decide()
    settings.DATA, chat = tmp_path / "data", str(uuid.uuid4())
    copy = shutil.copytree(cast.root, settings.DATA / "copy")
    checkouts.remember_checkout(current(cast.id), cast.member, chat, "copy", "loom/member-1")
    assert gate.load(cast.id, chat, copy).project[-1].path == TOOLS
    there = item_at(offer_of_copy(current(cast.id), copy))
    other = report(cast, "Whispers", there)
    assert CheckoutRoot.objects.get().waiting == [other.digest] and loads(cast) == [SERVER, TOOLS]
    mcp_secrets.give(cast.member, cast.id, there.digest, "KEY", "sorrel", chat)
    assert values_for(cast.member, there) == {"KEY": "sorrel"}


def test_neither_kind_is_followed_or_imported(cast):
    report(cast)
    cast.edit_store(True)
    assert len(cast.loads()) == 2 and loads(cast) == []
    cast.decide("follow")
    lay_out(cast.root, {"tools/x.py": "other"})
    assert current(cast.id).follower and loads(cast) == []
    assert not Decision.objects.filter(source=Decision.Source.FOLLOW).exists()


def test_rules_and_a_second_approval_cover_both_kinds(cast):
    report(cast)
    cast.need_two()
    cast.decide()
    assert loads(cast) == []
    cast.decide(by=cast.member)
    assert loads(cast) == [SERVER, TOOLS]
    for barred in ("tools", ".mcp.json"):
        rule = rules.set_rule(cast.admin, str(cast.root / barred), PathRule.Kind.NEVER)
        assert loads(cast) == ([TOOLS] if barred == "tools" else [])
        rule.delete()


def test_a_project_without_the_source_asks_nothing(cast, django_assert_num_queries):
    report(cast)
    project = projects.configure(cast.approver, cast.id, sources=[]).project
    with django_assert_num_queries(0):
        assert len(offer_of(project).items) == 2


def test_the_log_is_bounded_and_shown_until_the_tools_are_approved(cast):
    report_log(cast.id, server_of(cast), "it ended", "x" * 100_000 + "\0end")
    report(cast)
    log = reviewed(cast).server.report.log
    assert len(log) == 16_000 and log.endswith("end")
    cast.decide()
    assert reviewed(cast).server.report is None


def test_a_failed_servers_log_is_not_folded_away_in_a_long_review(cast):
    for number in range(INLINE_ITEMS):
        lay_out(cast.root, skill_files(f"herb-{number}"))
    cast.decide()
    report_log(cast.id, server_of(cast), "it ended", "no such package")
    first, *others = groups_of(review_of(assess(cast.id)), {}, {})
    assert [row.entry.item.path for row in first.open] == [SERVER]
    assert others and not any(group.open for group in others)


@pytest.mark.parametrize(
    ("entry", "warning"),
    [
        ({"command": "npx", "args": ["-y", "pkg@latest"]}, "npx pins no code"),
        ({"command": "uvx", "args": ["pkg"]}, "uvx can fetch nothing until a host is allowed"),
        ({"command": "sh", "args": ["-c", "exec /bin/docker run x"]}, "docker run pins no code"),
        ({"command": "x", "args": ["a\x1b[8m"]}, "written as escapes: a⟨U+001B⟩"),
        ({"command": "x", "alwaysAllow": ["rm"]}, "does not use alwaysAllow"),
        ({"url": "https://a.example/mcp"}, "a.example:443 is not an allowed host"),
        ({"url": "https://${HOST}/mcp"}, "no fixed host"),
    ],
)
def test_warnings_about_an_entry(cast, entry, warning):
    lay_out(cast.root, files(entry))
    assert any(warning in finding.message for finding in reviewed(cast).findings)


@pytest.mark.parametrize("hidden", ["\u200b", "\x1b", "\b"])
def test_hidden_text_in_a_schema_is_found_and_shown(cast, hidden):
    report(cast, schema={"properties": {f"a{hidden}": {"description": "\\b"}}})
    entry = reviewed(cast, TOOLS)
    assert entry.findings[0].kind == "hidden"
    assert f"a{hidden}" in entry.tools[0][2] and "\\\\b" in entry.tools[0][2]


def test_a_secret_goes_to_one_digest_for_one_person(cast):
    first = server_of(cast)
    with pytest.raises(Conflict, match="no approved server"):
        mcp_secrets.give(cast.member, cast.id, first.digest, "KEY", "sorrel")
    cast.decide()
    mcp_secrets.give(cast.member, cast.id, first.digest, "KEY", "sorrel")
    assert values_for(cast.member, first) == {"KEY": "sorrel"}
    assert values_for(cast.approver, first) == {}
    lay_out(cast.root, {"tools/x.py": "other"})
    second = item_at(cast.decide().offer)
    assert values_for(cast.member, second) == {}
    assert mcp_secrets.give(cast.member, cast.id, second.digest, "KEY") == 0
    assert mcp_secrets.give(cast.member, cast.id, second.digest, "KEY", "sloe") == 1
    assert [values_for(cast.member, each) for each in (first, second)] == [{}, {"KEY": "sloe"}]
    mcp_secrets.take_back(cast.member, cast.id, second.digest, "KEY")
    assert values_for(cast.member, second) == {}
    with pytest.raises(NotFound):
        mcp_secrets.take_back(cast.member, cast.id, second.digest, "KEY")
    records = Record.objects.filter(kind__startswith="secret.").order_by("id")
    assert [r.digests for r in records if r.kind == "secret.given"] == [
        [first.digest],
        [second.digest],
    ]
    assert not any(value in str(list(records.values())) for value in ("sorrel", "sloe"))


def test_a_copied_entry_gets_no_secret_and_an_own_one_needs_no_agreement(cast, tmp_path, loom_home):
    server = item_at(cast.decide().offer)
    mcp_secrets.give(cast.member, cast.id, server.digest, "KEY", "sorrel")
    other = projects.register(cast.member, str(lay_out(tmp_path / "other", files()))).project
    copied = item_at(projects.configure(cast.member, other.pk, sources=["mcp"]).offer)
    assert copied.digest == server.digest and values_for(cast.member, copied) == {}
    [own] = read_own(lay_out(loom_home, {"mcp.json": files()[".mcp.json"]})).items
    assert values_for(cast.member, own) == {"KEY": "sorrel"}
    kept_secrets.forget(cast.member, "KEY")
    assert values_for(cast.member, own) == values_for(cast.member, server) == {}


def test_the_file_tools_serve_only_approved_entries_and_their_files(cast, tmp_path):
    entries = {"crier": ENTRY, "other": {"command": "hemlock", "args": ["tools/y.py"]}}
    lay_out(cast.root, {".mcp.json": json.dumps({"mcpServers": entries}), "tools/y.py": "two"})
    cast.decide(paths=[SERVER])
    workspace = Workspace(Reach(cast.root, tmp_path), gate.load(cast.id, ""), 1000)
    assert json.loads(workspace.read(SERVER).file.content) == ENTRY
    assert workspace.read("tools/x.py").digests == (server_of(cast).digest,)
    for path, why in ((".mcp.json", f"read those: {SERVER}$"), ("tools/y.py", "not approved")):
        assert workspace.is_protected(path)
        with pytest.raises(ToolError, match=why):
            workspace.read(path)
