"""Random edits, commands, crashes and decisions on a real server, beside a model of the rules."""

import itertools
import json
import re
import shlex
import subprocess

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from tests.support.files import lay_out, skill_files
from tests.support.git import commit
from tests.support.model_server import calling
from tests.support.server import of_type, wait_for

PATHS = {
    "notes": "AGENTS.md",
    "a": ".loom/skills/a",
    "b": ".loom/skills/b",
    "claude": "CLAUDE.md",
    "rule": ".claude/rules/style.md",
    "nested": "web/AGENTS.md",
    "command": ".claude/commands/go.md",
}
IN_THE_STORE = ("notes", "a", "b")
IN_THE_PROMPT = ("notes_", "a_", "b_", "claude_", "rule_")
ITEMS = st.sampled_from(sorted(PATHS))
PEOPLE = st.sampled_from(["owner", "teammate"])
STORE = "the store"
serial = itertools.count()


def files_of(item, version):
    if item in ("a", "b"):
        return skill_files(item, version, version)
    return {"imported.md" if item == "claude" else PATHS[item]: version}


def in_the_prompt(versions):
    return {version for version in versions if version.startswith(IN_THE_PROMPT)}


def writing(item, version):
    """A command that replaces the item in one step."""
    [(path, text)] = files_of(item, version).items()
    return f"printf %s {shlex.quote(text)} >draft && mv draft {path}"


class Rules:
    """A version is a word such as `a_v1`. A vote is (version, voter, chat, unread)."""

    def __init__(self):
        self.disk = {item: f"{item}_v0" for item in PATHS}
        self.checkout, self.held = dict(self.disk), set()
        self.approvers, self.required = {"owner", "teammate"}, 1
        self.votes, self.withdrawn = set(), set()
        self.never, self.follower = False, None

    def standing(self, chat=""):
        alone = self.required == 1
        voters = self.approvers | ({STORE} if alone else set())
        counted = {
            (version, voter)
            for version, voter, only_in, unread in self.votes
            if voter in voters
            and (not only_in or (alone and only_in == chat))
            and (alone or not unread)
        }
        return {v for v, _ in counted if sum(v == other for other, _ in counted) >= self.required}

    def entry(self):
        return False if self.never else set(self.disk.values()) <= self.standing() or None

    def void(self, never):
        self.votes, self.follower, self.never = set(), None, never

    def take_unread(self, voter, versions):
        barred = self.withdrawn | {self.disk[item] for item in self.held}
        self.votes |= {(version, voter, "", True) for version in versions - barred}

    def command_writes(self, item, version):
        if version != self.disk[item] and version not in self.standing():
            self.held.add(item)
        self.disk[item] = version

    def follow(self):
        if self.required > 1 or self.follower not in self.approvers:
            self.follower = None
        else:
            self.take_unread(self.follower, set(self.disk.values()) - self.standing())

    def allows(self, person, decision):
        return person in self.approvers and (
            self.required == 1 or decision not in ("chat", "follow")
        )

    def approve(self, person, versions, chat=""):
        if not chat:
            self.withdrawn -= versions
            self.held = {item for item in self.held if self.disk[item] not in versions}
        self.votes |= {(version, person, chat, False) for version in versions}
        self.never = False

    def decide(self, person, decision, items, chat):
        if decision in ("never", "forget"):
            self.void(never=decision == "never")
        elif decision == "no":
            self.follower = None
        else:
            if decision == "always":
                imports = set() if self.follower else {v for v in self.votes if v[1] == STORE}
                self.votes = {vote for vote in self.votes if not vote[3]} | imports
            if decision != "chat":
                self.follower = person if decision == "follow" else None
            self.approve(person, {self.disk[i] for i in items}, chat if decision == "chat" else "")


def machine_for(server, model, folder):
    class Machine(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.rules, self.root, self.digests = Rules(), folder / str(next(serial)), {}
            for item in PATHS:
                self.edit(item, 0)
            lay_out(self.root, {"CLAUDE.md": "@imported.md", "web/a.txt": ""})
            self.route = f"/projects/{server.owner.register(commit(self.root))}"
            server.owner.api("PATCH", self.route, sources=["claude", "nested", "rules", "commands"])
            server.owner.api("PUT", f"{self.route}/members/teammate", role="approver")
            project = int(self.route.rpartition("/")[2])
            self.chats = {
                name: server.client(name).new_chat(project) for name in ("owner", "teammate")
            }
            self.apart = server.client("teammate").new_chat(project, checkout=True)
            self.has_crashed = False
            self.said = set()  # the versions whose text the owner's chat has held

        @initialize(followed=st.sampled_from([True, True, False]))
        def begin(self, followed):
            if followed:
                self.offer = server.owner.api("GET", f"{self.route}/review")["digest"]
                self.decide("owner", "follow", set(PATHS))

        def teardown(self):
            for client in server.clients.values():
                client.hang_up()

        @rule(item=ITEMS, number=st.integers(0, 2))
        def edit(self, item, number):
            version = self.rules.disk[item] = f"{item}_v{number}"
            lay_out(self.root, files_of(item, version))

        def run(self, chat, command):
            model.script(calling("bash", command=command))
            [result] = of_type(chat.turn(answer="once"), "tool_result")
            assert not result["failed"], result

        @rule(item=ITEMS, number=st.integers(0, 2))
        def command(self, item, number):
            before = set(self.rules.disk.values()) & self.rules.standing(self.chats["teammate"].id)
            self.run(self.chats["teammate"], writing(item, version := f"{item}_v{number}"))
            self.rules.command_writes(item, version)
            in_the_same_turn = set(re.findall(r"[a-z]+_v\d", model.latest.system))
            if version not in self.rules.standing(self.chats["teammate"].id):
                before = {other for other in before if not other.startswith(f"{item}_")}
            assert in_the_same_turn == in_the_prompt(before)

        @precondition(lambda self: not self.has_crashed)
        @rule(item=ITEMS, number=st.integers(1, 2))
        def crash(self, item, number):
            """Another process is killed while its command runs. It is slow to start."""
            self.has_crashed = True
            version, mark = f"{item}_v{number}", self.root / f"ran-{next(serial)}"
            command = f"{writing(item, version)}; touch {mark}; sleep 60"
            model.script(calling("bash", command=command))
            arguments = [*server.command, "run", self.root, "go", "--allow", "bash"]
            with subprocess.Popen(
                arguments, env=server.environment, stderr=subprocess.DEVNULL
            ) as process:
                try:
                    wait_for(mark.exists)
                finally:
                    process.kill()
            self.rules.command_writes(item, version)

        @rule(item=ITEMS, number=st.integers(0, 2))
        def command_in_the_checkout(self, item, number):
            self.rules.checkout[item] = f"{item}_v{number}"
            self.run(self.apart, writing(item, self.rules.checkout[item]))

        @rule(person=PEOPLE, items=st.sets(ITEMS, min_size=1))
        def approve_in_the_checkout(self, person, items):
            review = server.owner.api("GET", f"{self.route}/review?chat={self.apart.id}")
            body = {
                "decision": "always",
                "digest": review["digest"],
                "items": [PATHS[item] for item in items],
                "chat": self.apart.id,
            }
            answer = server.client(person).http.post(f"/api{self.route}/trust", json=body)
            assert answer.status_code == (200 if self.rules.allows(person, "always") else 403)
            if answer.is_success:
                self.rules.approve(person, {self.rules.checkout[item] for item in items})
            self.note_digests(self.rules.checkout, review)

        def note_digests(self, versions, review):
            offered = {item["path"]: item["digest"] for item in review["items"]}
            self.digests |= {versions[name]: offered[path] for name, path in PATHS.items()}

        @rule(
            person=PEOPLE,
            decision=st.sampled_from(["always"] * 4 + ["follow", "chat", "no", "never", "forget"]),
            items=st.sets(ITEMS, min_size=1) | st.just(set(PATHS)),
        )
        def decide(self, person, decision, items):
            items = set(PATHS) if decision == "follow" else items
            chat = self.chats[person].id
            body = {
                "decision": decision,
                "digest": self.offer,
                "items": [PATHS[i] for i in items],
                "chat": chat,
            }
            answer = server.client(person).http.post(f"/api{self.route}/trust", json=body)
            assert answer.status_code == (200 if self.rules.allows(person, decision) else 403)
            if answer.is_success:
                self.rules.decide(person, decision, items, chat)

        @rule(item=ITEMS, number=st.integers(0, 2))
        def withdraw(self, item, number):
            version = f"{item}_v{number}"
            theirs = {vote for vote in self.rules.votes if vote[0] == version}
            answer = server.owner.http.post(
                f"/api{self.route}/withdraw", json={"digest": self.digests.get(version, "")}
            )
            assert answer.status_code == (200 if theirs else 404)
            self.rules.votes -= theirs
            self.rules.withdrawn |= {vote[0] for vote in theirs}

        @rule(person=PEOPLE, role=st.sampled_from(["approver", "approver", "member"]))
        def set_role(self, person, role):
            server.owner.api("PUT", f"{self.route}/members/{person}", role=role)
            (self.rules.approvers.add if role == "approver" else self.rules.approvers.discard)(
                person
            )

        @rule(required=st.sampled_from([1, 1, 2]))
        def require(self, required):
            server.owner.api("PATCH", self.route, required_approvals=required)
            self.rules.required = required

        @rule(trusted=st.sampled_from([True, False, None]))
        def edit_the_store(self, trusted):
            entries, rules = self.stored(), self.rules
            entries.pop(str(self.root), None)
            if trusted is not None:
                entries[str(self.root)] = {
                    "trusted": trusted,
                    "decided": f"2026-01-01T00:00:00.{next(serial):06}Z",
                }
            (server.home / "trusted-dirs.json").write_text(json.dumps(entries))
            if rules.required == 1 and trusted:
                rules.never = False
                rules.take_unread(STORE, {rules.disk[item] for item in IN_THE_STORE})
            elif rules.required == 1 and (trusted is False or rules.entry()):
                rules.void(never=trusted is False)

        def stored(self):
            file = server.home / "trusted-dirs.json"
            return json.loads(file.read_text()) if file.exists() else {}

        @invariant()
        def the_model_is_sent_exactly_what_the_rules_allow(self):
            rules, chat = self.rules, self.chats["owner"]
            rules.follow()
            standing = rules.standing(chat.id)
            loading = standing & set(rules.disk.values())
            self.said |= loading & {rules.disk[item] for item in ("a", "nested", "command")}
            chat.turn("/skill:a")
            chat.turn("/skill:go")
            model.script(calling("read_file", path="web/a.txt"))
            chat.turn()
            assert set(re.findall(r"[a-z]+_v\d", model.latest.system)) == in_the_prompt(loading)
            history = " ".join(m["content"] or "" for m in model.latest.body["messages"][1:])
            assert set(re.findall(r"[a-z]+_v\d", history)) == self.said & standing
            assert self.stored().get(str(self.root), {}).get("trusted") == rules.entry()
            review = server.owner.api("GET", f"{self.route}/review")
            self.offer = review["digest"]
            self.note_digests(rules.disk, review)
            self.apart.turn()
            in_the_checkout = in_the_prompt(rules.standing() & set(rules.checkout.values()))
            assert set(re.findall(r"[a-z]+_v\d", model.latest.system)) == in_the_checkout

    return Machine


@pytest.mark.long
def test_the_model_is_sent_exactly_what_the_rules_allow(
    server, teammate, model, tmp_path, sandboxed
):
    options = settings(max_examples=8, stateful_step_count=25)
    run_state_machine_as_test(machine_for(server, model, tmp_path), settings=options)
