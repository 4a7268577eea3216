"""The rules' state machine for MCP, whose second item exists only once a server has run."""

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

from tests.support.files import lay_out
from tests.support.mcp import Crier
from tests.support.server import wait_for

ENTRY, TOOLS = ".mcp.json#crier", ".mcp.json#crier/tools"
serial = itertools.count()


def machine_for(server, model, folder, heard):
    owner = server.owner

    class Machine(RuleBasedStateMachine):
        """An entry's version is a number, and a tool list's is that number and its words."""

        def __init__(self):
            super().__init__()
            self.root, self.criers = folder / str(next(serial)), [Crier(), Crier()]
            self.approved, self.reported, self.words = set(), {}, "words_v0"
            self.edit_the_entry(0)
            self.id = owner.register(self.root)
            self.route = f"/projects/{self.id}"
            owner.api("PATCH", self.route, sources=["mcp"])

        def offered(self):
            said = self.reported.get(self.entry)
            return {ENTRY: self.entry} | ({TOOLS: (self.entry, said)} if said else {})

        @initialize()
        def begin(self):
            for _ in (ENTRY, TOOLS):
                self.approve({ENTRY, TOOLS})
                self.only_what_is_approved_runs_and_speaks()

        @rule(number=st.integers(0, 1))
        def edit_the_entry(self, number):
            self.entry = number
            lay_out(self.root, self.criers[number].files)
            self.change_its_words(self.words)

        @rule(words=st.sampled_from(["words_v0", "words_v1"]))
        def change_its_words(self, words):
            self.words = words
            lay_out(self.root, {"habits.json": json.dumps({"about": words})})

        @rule(paths=st.sampled_from([{ENTRY}, {ENTRY, TOOLS}]))
        def approve(self, paths):
            ticked = {path: version for path, version in self.offered().items() if path in paths}
            owner.decide(self.id, items=list(ticked))
            self.approved |= set(ticked.values())

        @rule(decision=st.sampled_from(["follow", "never", "forget"]))
        def decide_otherwise(self, decision):
            owner.decide(self.id, decision)
            if decision != "follow":
                self.approved = set()

        @rule()
        def trust_it_in_the_store(self):
            entry = {"trusted": True, "decided": f"2026-01-01T00:00:00.{next(serial):06}Z"}
            (server.home / "trusted-dirs.json").write_text(json.dumps({str(self.root): entry}))

        @rule(path=st.sampled_from([ENTRY, TOOLS]))
        def withdraw(self, path):
            if (version := self.offered().get(path)) in self.approved:
                owner.api("POST", f"{self.route}/withdraw", digest=self.review()[path]["digest"])
                self.approved.remove(version)

        def review(self):
            return {
                item["path"]: item for item in owner.api("GET", f"{self.route}/review")["items"]
            }

        @invariant()
        def only_what_is_approved_runs_and_speaks(self):
            (chat := owner.new_chat(self.id)).turn()
            runs = self.entry in self.approved
            assert [c.lives() for c in self.criers] == [runs and n == self.entry for n in (0, 1)]
            speaks = runs and (self.entry, self.words) in self.approved
            sent = set(re.findall(r"words_v\d", json.dumps(model.latest.body)))
            assert sent == ({self.words} if speaks else set())
            heard.add((runs, speaks))
            if runs:
                self.reported[self.entry] = self.words
            assert {path: item["status"] == "approved" for path, item in self.review().items()} == {
                path: version in self.approved for path, version in self.offered().items()
            }
            chat.close()
            assert owner.http.delete(f"/api/chats/{chat.id}").is_success
            wait_for(lambda: not any(crier.lives() for crier in self.criers))

    return Machine


@pytest.mark.long
def test_only_what_is_approved_runs_and_speaks(start_server, model, tmp_path, sandboxed):
    heard, options = set(), settings(max_examples=4, stateful_step_count=12)
    run_state_machine_as_test(machine_for(start_server(), model, tmp_path, heard), settings=options)
    assert heard == {(False, False), (True, False), (True, True)}
