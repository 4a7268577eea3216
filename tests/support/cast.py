import json

from loomweb.accounts.actions import add_user
from loomweb.trust import gate
from loomweb.trust.actions import decisions, projects
from loomweb.trust.mirror import assess
from loomweb.trust.models import Choice, Role
from tests.support.files import lay_out, skill_files


class Cast:
    """A project with an approver and a member, beside an admin and an outsider."""

    def __init__(self, root, home):
        self.root, self.store = root, home / "trusted-dirs.json"
        self.admin = add_user("admin", "admin", actor="test")
        self.approver, self.member, self.outsider = (
            add_user(n, actor="test") for n in ("approver", "member", "outsider")
        )
        lay_out(root, {"AGENTS.md": "quince"} | skill_files("tansy"))
        self.id = projects.register(self.approver, str(root)).project.pk
        projects.set_member(self.approver, self.id, "member", Role.MEMBER)

    def decide(self, choice="always", by=None, **options):
        digest = assess(self.id).offer.digest
        return decisions.decide(
            by or self.approver, self.id, Choice(choice), digest=digest, **options
        )

    def loads(self):
        return [item.path for item in gate.load(self.id, "some chat").project]

    def state(self):
        return assess(self.id).project.state

    def entry(self):
        return (
            json.loads(self.store.read_text()).get(str(self.root)) if self.store.exists() else None
        )

    def edit_store(self, trusted, encoding="utf-8"):
        entry = {"trusted": trusted, "decided": "2026-01-02T03:04:05Z"}
        self.store.write_bytes(json.dumps({str(self.root): entry}).encode(encoding))

    def need_two(self):
        projects.set_member(self.approver, self.id, "member", Role.APPROVER)
        projects.configure(self.approver, self.id, required_approvals=2)
