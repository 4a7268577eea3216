"""The rules' state machine for libraries and recalls, on a real server and a real repository."""

import itertools
import json
import re

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

from tests.support.files import committed, git, lay_out, skill_files

NUMBERS = st.integers(0, 2)
PEOPLE = st.sampled_from(["owner", "teammate"])
serial = itertools.count()


class Rules:
    """One skill, which a library offers and the project may copy. A version is a number."""

    def __init__(self):
        self.offered, self.copy, self.subscribed = 0, None, False
        self.votes, self.copies_approved, self.recalled = [], set(), set()
        self.approvers, self.required = {"owner", "teammate"}, 1

    def standing(self):
        """The library's versions that count in the project, as they came to."""
        voters, standing = {}, []
        for version, person in self.votes:
            if person in self.approvers and version not in self.recalled:
                voters.setdefault(version, set()).add(person)
                if len(voters[version]) >= self.required and version not in standing:
                    standing.append(version)
        return standing if self.subscribed else []

    def own_standing(self):
        return self.copies_approved - self.recalled if self.required == 1 else set()

    def loading(self):
        if self.copy in self.own_standing():
            return {self.copy}
        return {self.offered} if self.offered in self.standing() else set(self.standing()[-1:])


def machine_for(server, model, folder, seen):
    owner = server.owner

    class Machine(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            # A recall bars a content on the whole server, so each run has words of its own.
            self.run, self.rules, self.digests, self.recalls = next(serial), Rules(), {}, {}
            self.upstream, self.root = folder / f"skills-{self.run}", folder / f"app-{self.run}"
            committed(self.upstream, self.files(0, "skills"))
            self.library = owner.api("POST", "/libraries", url=f"file://{self.upstream}")["id"]
            self.set_role("approver")
            self.project = owner.register(lay_out(self.root))
            self.chat, self.said = owner.new_chat(self.project), set()

        def files(self, version, under):
            return skill_files("ship", f"body_v{version} {self.run}", f"menu_v{version}", under)

        def review(self, project):
            return owner.api("GET", f"/projects/{project}/review")

        @initialize()
        def begin(self):
            self.approve("owner")
            self.subscribe(True)

        def teardown(self):
            owner.hang_up()

        @rule(version=NUMBERS, person=st.none() | PEOPLE)
        def upstream_changes(self, version, person):
            git(lay_out(self.upstream, self.files(version, "skills")), "add", "-A")
            git(self.upstream, "commit", "-qm", "Next", "--allow-empty")
            owner.api("POST", f"/projects/{self.library}/update")
            self.rules.offered = version
            if person:
                self.approve(person)

        @rule(person=PEOPLE)
        def approve(self, person):
            rules, review = self.rules, self.review(self.library)
            self.digests[rules.offered] = review["items"][0]["digest"]
            body = {"decision": "always", "digest": review["digest"]}
            answer = server.client(person).http.post(
                f"/api/projects/{self.library}/trust", json=body
            )
            is_allowed = person in rules.approvers and rules.offered not in rules.recalled
            assert answer.status_code == (200 if is_allowed else 403)
            if is_allowed and (rules.offered, person) not in rules.votes:
                rules.votes.append((rules.offered, person))

        @rule(version=NUMBERS)
        def approve_a_copy(self, version):
            lay_out(self.root, self.files(version, ".loom/skills"))
            self.rules.copy = version
            body = {"decision": "always", "digest": self.review(self.project)["digest"]}
            answer = owner.http.post(f"/api/projects/{self.project}/trust", json=body)
            assert answer.is_success == (version not in self.rules.recalled)
            self.rules.copies_approved |= {version} - self.rules.recalled

        @rule(version=NUMBERS)
        def withdraw(self, version):
            if any(voted == version for voted, _ in self.rules.votes):
                owner.api(
                    "POST", f"/projects/{self.library}/withdraw", digest=self.digests[version]
                )
                self.rules.votes = [vote for vote in self.rules.votes if vote[0] != version]

        @rule(version=NUMBERS)
        def recall_or_lift(self, version):
            if version in self.recalls:
                owner.api("POST", f"/recalls/{self.recalls.pop(version)}/lift", comment="")
            elif version in self.digests:
                made = owner.api("POST", "/recalls", digest=self.digests[version])
                self.recalls[version] = made["id"]
            self.rules.recalled = set(self.recalls)

        @rule(subscribed=st.sampled_from([True, True, False]))
        def subscribe(self, subscribed):
            owner.api("PATCH", f"/projects/{self.project}", libraries=[self.library] * subscribed)
            self.rules.subscribed = subscribed

        @rule(required=st.sampled_from([1, 2]))
        def require(self, required):
            owner.api("PATCH", f"/projects/{self.project}", required_approvals=required)
            self.rules.required = required

        @rule(role=st.sampled_from(["approver", "member"]))
        def set_role(self, role):
            owner.api("PUT", f"/projects/{self.library}/members/teammate", role=role)
            self.rules.approvers = {"owner", "teammate"} if role == "approver" else {"owner"}

        @invariant()
        def the_model_is_sent_exactly_what_the_rules_allow(self):
            rules = self.rules
            is_own = rules.copy in rules.own_standing()
            self.said |= {(is_own, version) for version in rules.loading()}
            self.chat.turn("/skill:ship")
            self.chat.turn()
            sent = json.dumps(model.latest.body["messages"])
            assert set(map(int, re.findall(r"menu_v(\d)", sent))) == rules.loading()
            assert set(map(int, re.findall(r"body_v(\d)", sent))) == {
                version
                for own, version in self.said
                if version in (rules.own_standing() if own else rules.standing())
            }
            seen.update({"own"} if is_own else {"none"} if not rules.loading() else ())
            seen.update({"older"} if not is_own and rules.loading() - {rules.offered} else ())
            seen.update({"recalled"} if rules.recalled else ())

    return Machine


@pytest.mark.long
def test_the_model_is_sent_exactly_what_the_rules_allow(start_server, model, tmp_path, sandboxed):
    server, seen = start_server(), set()
    server.add_user("teammate")
    options = settings(max_examples=8, stateful_step_count=25)
    run_state_machine_as_test(machine_for(server, model, tmp_path, seen), settings=options)
    assert seen == {"own", "none", "older", "recalled"}
