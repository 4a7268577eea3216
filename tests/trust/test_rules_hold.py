"""Random edits, decisions and changes against a real server, beside a simple model of the rules."""

import itertools
import json
import re

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from tests.support.files import lay_out, skill_files

PATHS = {"notes": "AGENTS.md", "a": ".loom/skills/a", "b": ".loom/skills/b"}
ITEMS = st.sampled_from(sorted(PATHS))
PEOPLE = st.sampled_from(["owner", "teammate"])
STORE = "the store"
serial = itertools.count()


class Rules:
    """A version is a word such as `a_v1`. A vote is (version, voter, chat, unread)."""

    def __init__(self):
        self.disk = {item: f"{item}_v0" for item in PATHS}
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
        self.votes |= {(version, voter, "", True) for version in versions - self.withdrawn}

    def follow(self):
        if self.required > 1 or self.follower not in self.approvers:
            self.follower = None
        else:
            self.take_unread(self.follower, set(self.disk.values()) - self.standing())

    def allows(self, person, decision):
        return person in self.approvers and (
            self.required == 1 or decision not in ("chat", "follow")
        )

    def decide(self, person, decision, items, chat):
        versions = {self.disk[item] for item in items}
        if decision in ("never", "forget"):
            self.void(never=decision == "never")
        elif decision == "no":
            self.follower = None
        else:
            if decision == "always":
                imports = set() if self.follower else {v for v in self.votes if v[1] == STORE}
                self.votes = {vote for vote in self.votes if not vote[3]} | imports
            if decision != "chat":
                self.follower, self.withdrawn = (
                    person if decision == "follow" else None,
                    self.withdrawn - versions,
                )
            self.votes |= {(v, person, chat if decision == "chat" else "", False) for v in versions}
            self.never = False


def machine_for(server, model, folder):
    class Machine(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.rules, self.root, self.digests = Rules(), folder / str(next(serial)), {}
            for item in PATHS:
                self.edit(item, 0)
            self.route = f"/projects/{server.owner.register(self.root)}"
            server.owner.api("PUT", f"{self.route}/members/teammate", role="approver")
            project = int(self.route.rpartition("/")[2])
            self.chats = {
                name: server.client(name).new_chat(project) for name in ("owner", "teammate")
            }
            self.said = set()  # the versions whose text the owner's chat has held

        def teardown(self):
            for client in server.clients.values():
                client.hang_up()

        @rule(item=ITEMS, number=st.integers(0, 2))
        def edit(self, item, number):
            version = self.rules.disk[item] = f"{item}_v{number}"
            lay_out(
                self.root,
                {"AGENTS.md": version} if item == "notes" else skill_files(item, version, version),
            )

        @rule(
            person=PEOPLE,
            decision=st.sampled_from(["always"] * 4 + ["follow", "chat", "no", "never", "forget"]),
            items=st.sets(ITEMS, min_size=1),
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
                rules.take_unread(STORE, set(rules.disk.values()))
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
            self.said |= loading & {rules.disk["a"]}
            chat.turn("/skill:a")
            chat.turn()
            assert set(re.findall(r"[a-z]+_v\d", model.latest.system)) == loading
            history = " ".join(message["content"] for message in model.latest.body["messages"][1:])
            assert set(re.findall(r"\b[ab]_v\d", history)) == self.said & standing
            assert self.stored().get(str(self.root), {}).get("trusted") == rules.entry()
            review = server.owner.api("GET", f"{self.route}/review")
            self.offer = review["digest"]
            self.digests |= {
                rules.disk[name]: item["digest"]
                for name, item in zip(PATHS, review["items"], strict=True)
            }

    return Machine


def test_the_model_is_sent_exactly_what_the_rules_allow(server, teammate, model, tmp_path):
    options = settings(max_examples=8, stateful_step_count=25)
    run_state_machine_as_test(machine_for(server, model, tmp_path), settings=options)
