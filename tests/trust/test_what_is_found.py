"""What the pages say of all that a directory holds, and the order and commits of a review."""

import os
import re

import pytest

from loomweb.chat.models import Chat
from loomweb.instructions import tree
from loomweb.trust import provenance
from loomweb.trust.actions import projects
from loomweb.trust.mirror import assess
from loomweb.trust.models import Project
from tests.support.files import committed, git, lay_out, skill_files
from tests.trust.test_project_forms import as_shown
from tests.trust.test_review_page import Reader

MORE = {"CLAUDE.md": "x", "web/AGENTS.md": "y", ".claude/commands/unreviewed.md": "z"}


@pytest.fixture
def reader(cast, client):
    return Reader(cast, client)


def test_lists_chats_and_an_items_text_hint_from_the_saved_count(cast, reader, monkeypatch):
    lay_out(cast.root, MORE)
    assert "Only an approver can add them: approver" in reader.reads("", cast.member)
    projects.configure(cast.approver, cast.id, sources=["nested"])
    monkeypatch.setattr(tree, "git", lambda *_, **__: pytest.fail("the tree was walked"))
    chat = Chat.objects.create(project_id=cast.id, author=cast.approver)
    assert "2 items not added" in reader.reads("/projects")
    page = reader.reads(f"/chats/{chat.id}")
    assert "2 items for agents" in page and "unreviewed" not in page
    assert "quince" in reader.reads(f"review/{assess(cast.id).offer.items[0].digest}")


def test_why_a_claude_md_cannot_be_added_is_in_plain_sight(cast, reader):
    lay_out(cast.root, {"CLAUDE.md": "@.env", ".env": "KEY=sloe", ".gitignore": ".env"})
    opened = re.findall(r"<details[^>]* open>.*?</details>", reader.get("").text, re.S)
    assert any("it imports .env, which git ignores" in part for part in opened)


def test_sources_are_taken_out_but_not_over_an_unseen_change(cast, reader):
    projects.configure(cast.approver, cast.id, sources=["rules", "claude"])
    form = as_shown(reader.get("").context["settings_form"])
    projects.configure(cast.approver, cast.id, sources=["rules", "claude", "mcp"])
    reader.posts("settings", **form | {"sources": ["claude", "rules"]})
    reader.posts("settings", required_approvals=1, skill_dirs="skills")
    page = reader.client.post(reader.route("settings"), form | {"sources": []})
    assert page.status_code == 409 and Project.objects.get().sources == ["rules", "claude", "mcp"]
    reader.posts("settings", **as_shown(page.context["settings_form"]))
    assert Project.objects.get().sources == []


def test_changes_and_hidden_characters_come_first_and_the_rest_by_kind(cast, reader):
    cast.decide()
    lay_out(cast.root, MORE | {"AGENTS.md": "sloe"} | skill_files("plain") | skill_files("script"))
    lay_out(cast.root, {".loom/skills/script/a.sh": "x", "z/AGENTS.md": "a\u200bb"})
    projects.configure(cast.approver, cast.id, sources=["nested"])
    groups = reader.get("review").context["groups"]
    assert [(group.title, [row.entry.title for row in group.rows]) for group in groups] == [
        ("Changed, or with hidden characters", ["z/AGENTS.md", "AGENTS.md"]),
        ("Skills", ["script", "plain", "tansy"]),
        ("Nested notes files", ["web/AGENTS.md"]),
    ]


@pytest.fixture
def commits(cast, reader, sandboxed, monkeypatch):
    monkeypatch.setattr(provenance, "SECONDS", 60)
    committed(cast.root, {".loom/skills/tansy/more.md": "x"} | skill_files("sloe"))

    def shown():
        rows = (row for group in reader.get("review").context["groups"] for row in group.rows)
        found = {row.entry.title: row.provenance for row in rows}
        return {title: (p.commit and p.commit.subject, p.differs) for title, p in found.items()}

    return shown


def test_each_item_shows_its_last_commit_and_whether_it_differs(cast, reader, commits):
    lay_out(cast.root, {"AGENTS.md": "one\ntwo\n"})
    git(cast.root, "commit", "-qam", "<b>Reword</b>", "--author", "Mallow <m@example.com>")
    lay_out(cast.root, {"AGENTS.md": "one\r\ntwo\r\n"} | skill_files("fresh"))
    os.remove(cast.root / ".loom/skills/tansy/more.md")
    assert commits() == {
        "AGENTS.md": ("<b>Reword</b>", False),
        "fresh": (None, True),
        "sloe": ("Start", False),
        "tansy": ("Start", True),
    }
    page = reader.reads()
    assert re.search(r"by Mallow <m@example.com> \(unverified\), [\w ]+: <b>Reword</b>", page)
    assert page.count("uncommitted") == page.count("edited since its last commit") == 1


def test_a_change_that_a_merge_made_is_the_merges(cast, commits):
    git(cast.root, "switch", "-qc", "side")
    lay_out(cast.root, skill_files("sloe", "Side."))
    git(cast.root, "commit", "-qam", "Side")
    git(cast.root, "switch", "-q", "-")
    git(cast.root, "merge", "-q", "--no-ff", "--no-commit", "side")
    lay_out(cast.root, {"AGENTS.md": "slipped in"})
    git(cast.root, "commit", "-qam", "Merge")
    assert {title: subject for title, (subject, _) in commits().items()} == {
        "AGENTS.md": "Merge",
        "sloe": "Side",
        "tansy": "Start",
    }


def test_a_shallow_clone_blames_nobody_and_a_broken_one_costs_only_commits(cast, reader, commits):
    lay_out(cast.root, {".git/shallow": git(cast.root, "rev-parse", "HEAD")})
    assert "history is cut off" in reader.reads() and "unverified" not in reader.reads()
    lay_out(cast.root, {".git/config": "[broken"})
    assert "last commits are not shown" in reader.reads() and len(reader.ticks()) == 3
