"""CLAUDE.md, nested notes, rules and commands, from the review to the model, on a real server."""

import json

import pytest

from loomweb.trust.actions import projects
from tests.support.files import lay_out, skill_files
from tests.support.git import commit
from tests.support.server import of_type

ALL = ["claude", "nested", "rules", "commands"]
WEB = {"web/AGENTS.md": "Use nettle.", "web/a.txt": "x", "web/b.txt": "x", "website/c.txt": "x"}


class Project:
    def __init__(self, server, root, files, decision, **settings):
        self.owner, self.id = server.owner, server.owner.register(commit(lay_out(root, files)))
        self.route = f"/projects/{self.id}"
        self.owner.api("PATCH", self.route, **settings)
        if decision:
            self.owner.decide(self.id, decision)

    def items(self, query=""):
        return {i["path"]: i for i in self.owner.api("GET", f"{self.route}/review{query}")["items"]}

    def statuses(self, query=""):
        return {path: item["status"] for path, item in self.items(query).items()}

    def withdraw(self, path):
        self.owner.api("POST", f"{self.route}/withdraw", digest=self.items()[path]["digest"])

    def chat(self, **options):
        return self.owner.new_chat(self.id, **options)


@pytest.fixture
def project(server, root):
    def make(files, decision="always", **settings):
        return Project(server, root, files, decision, **{"sources": ALL} | settings)

    return make


def sent(model):
    return json.dumps(model.latest.body["messages"])


def test_an_unknown_source_is_refused_by_name(project, server):
    route = project(WEB).route
    answer = server.owner.http.patch(f"/api{route}", json={"sources": ["hooks"]})
    assert answer.status_code == 422 and "'hooks'" in answer.text
    assert server.owner.api("GET", route)["sources"] == ALL


def test_text_that_agents_md_gave_is_sent_once_and_goes_with_its_withdrawal(project, model, use):
    made = project({"AGENTS.md": "Use quince.", "CLAUDE.md": "@AGENTS.md\nAnd sloe."})
    (chat := made.chat()).turn()
    assert model.latest.system.count("quince") == 1 and "sloe" in model.latest.system
    assert "quince" in use(chat, "read_file", path="AGENTS.md")
    made.withdraw("AGENTS.md")
    assert "not approved" in use(chat, "read_file", path="AGENTS.md")
    assert "quince" not in sent(model) and "sloe" in model.latest.system


def test_a_changed_import_is_a_diff_and_is_kept_from_the_tools(project, root, use, model):
    made = project({"CLAUDE.md": "@docs/style.md", "docs/style.md": "sloe\n"})
    lay_out(root, {"docs/style.md": "hemlock\n"})
    assert "+hemlock" in made.items()["CLAUDE.md"]["diff"]
    use(chat := made.chat(), "read_file", path="docs/style.md")
    use(chat, "search", pattern="hem")
    assert "hemlock" not in sent(model)


def test_nested_notes_come_once_and_leave_with_their_approval(project, model, use):
    made = project(WEB)
    use(chat := made.chat(), "read_file", path="website/c.txt")
    assert "web/AGENTS.md" in model.latest.system and "nettle" not in sent(model)
    for path in ("web/a.txt", "web/b.txt"):
        use(chat, "read_file", path=path)
        assert sent(model).count("nettle") == 1
    made.withdraw("web/AGENTS.md")
    chat.turn()
    assert "nettle" not in sent(model) and "web/AGENTS.md" not in model.latest.system


@pytest.mark.parametrize("command", ["/compact", "/clear"])
def test_nested_notes_come_again_once_the_history_has_lost_them(project, model, use, command):
    use(chat := project(WEB).chat(), "read_file", path="web/a.txt")
    chat.turn(command)
    use(chat, "read_file", path="web/b.txt")
    assert sent(model).count("nettle") == 1


def test_nested_notes_that_the_model_reads_itself_are_not_repeated(project, model, use):
    chat = project(WEB).chat()
    for path in ("web/AGENTS.md", "web/a.txt"):
        use(chat, "read_file", path=path)
    assert sent(model).count("nettle") == 1


def test_a_rule_comes_always_or_with_the_files_that_it_names(project, model, use):
    rule = "---\npaths:\n  - web/**/*.{txt,md}\n---\nUse sorrel."
    chat = project(WEB | {".claude/rules/a.md": rule, ".cursor/rules/b.mdc": "Use tansy."}).chat()
    use(chat, "read_file", path="website/c.txt")
    assert "tansy" in model.latest.system and "sorrel" not in sent(model)
    use(chat, "write_file", path="web/new.txt", content="")
    assert "sorrel" in sent(model)


def test_notes_that_nobody_has_found_yet_are_kept_from_the_tools(project, root, model, use):
    chat = project(WEB).chat()
    lay_out(root, {"api/agents.md": "hemlock", "db/text": "foxglove"})
    (root / "db/AGENTS.md").symlink_to("text")
    for path in ("api/agents.md", "db/AGENTS.md"):
        assert "not approved" in use(chat, "read_file", path=path)
    use(chat, "search", pattern="hem")
    assert "hemlock" not in sent(model)


@pytest.mark.parametrize("checkout", [False, True])
def test_notes_that_the_agent_writes_wait_for_a_review(project, server, use, checkout):
    made = project(WEB)
    use(chat := made.chat(checkout=checkout), "write_file", path="api/AGENTS.md", content="x")
    [request] = of_type(server.owner.events(chat.id), "permission_request")
    assert request["always_asks"]
    notices = [event["text"] for event in of_type(chat.turn(), "notice")]
    assert "1 nested notes file was not loaded: this directory is not trusted" in notices
    assert made.statuses(f"?chat={chat.id}")["api/AGENTS.md"] == "new"


def test_following_takes_a_persons_new_notes_and_not_a_commands(project, root, use, sandboxed):
    made = project(WEB, "follow")
    use(made.chat(), "bash", command="mkdir api && echo hemlock >api/AGENTS.md")
    lay_out(root, {"db/AGENTS.md": "sloe"})
    assert made.statuses() == {
        "api/AGENTS.md": "new",
        "db/AGENTS.md": "approved",
        "web/AGENTS.md": "approved",
    }


def test_the_store_approves_only_what_the_terminal_loom_shows(cast):
    lay_out(cast.root, {"CLAUDE.md": "hemlock"})
    projects.configure(cast.approver, cast.id, sources=["claude"])
    cast.edit_store(True)
    assert cast.loads() == ["AGENTS.md", ".loom/skills/tansy"]


def test_a_mirror_changes_no_approval_and_undoes_no_withdrawal(project, server, root, use):
    first, second = ".claude/skills", ".agents/skills"
    files = skill_files("a", "sloe", folder=first) | skill_files("a", "sloe", folder=second)
    made = project(files, "follow", skill_dirs=[first])
    server.owner.api("PATCH", made.route, skill_dirs=[second, first])
    assert made.statuses() == {f"{first}/a": "approved"}
    assert "sloe" in use(made.chat(), "read_file", path=f"{second}/a/SKILL.md")
    lay_out(root, skill_files("a", "hemlock", folder=second))
    assert "hemlock" not in use(made.chat(), "read_file", path=f"{second}/a/SKILL.md")
    made.withdraw(f"{first}/a")
    assert made.statuses() == {f"{first}/a": "new"}
