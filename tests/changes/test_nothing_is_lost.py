"""Two chats and a person change one project at random, and undo and redo at random."""

import shutil
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path
from tempfile import mkdtemp

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule

from loomweb.base.errors import BadInput
from loomweb.base.paths import real
from loomweb.changes import pruning
from tests.support.files import lay_out
from tests.support.local_chat import LocalChat, tree

IGNORED = (".env", "data/rows")
KEPT = ("a", "src/b", "archive/rows")
PATHS, CHATS = st.sampled_from(KEPT + IGNORED), st.integers(0, 1)
# A command may destroy what a snapshot holds. What is ignored it only moves: no undo covers that.
COMMANDS = st.one_of(
    st.builds("echo agent $$ >{}".format, st.sampled_from(KEPT)),
    st.builds("rm -r {}".format, st.sampled_from(["a", "src", "archive"])),
    st.builds("chmod 600 {}".format, st.sampled_from(KEPT)),
    st.builds("mv {} {}".format, PATHS, st.sampled_from(KEPT)),
    st.sampled_from(["mv -nT data archive", "mv -nT src archive", "mkdir -p src archive"]),
)


class Project(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder, self.numbers = real(Path(mkdtemp())), count()
        self.root = lay_out(self.folder / "app", {".gitignore": "/.env\n/data/\n"})
        self.chats = [LocalChat(self.root, self.folder / "kept") for _ in range(2)]
        self.by_the_person = set()  # every version, but those that they themselves replaced
        for path in (*IGNORED, *KEPT[:2]):
            self.save(path)

    def on_disk(self):
        return {content for _, content in tree(self.root).values()}

    @rule(path=PATHS)
    def save(self, path):
        if (self.root / path).exists():
            self.by_the_person.discard((self.root / path).read_bytes())
        version = b"person %d" % next(self.numbers)
        lay_out(self.root, {path: version})
        self.by_the_person.add(version)

    @rule(chat=CHATS, path=PATHS)
    def edit(self, chat, path):
        self.chats[chat].write(path, f"agent {next(self.numbers)}")
        self.chats[chat].turn()

    @rule(chat=CHATS, commands=st.lists(COMMANDS, min_size=1, max_size=2))
    def run(self, chat, commands):
        self.chats[chat].turn(*commands)

    @rule(chat=CHATS, path=st.sampled_from(KEPT))
    def save_during_a_command(self, chat, path):
        with self.chats[chat].command():
            self.save(path)
        self.chats[chat].turn()

    @rule(chat=CHATS)
    def undo(self, chat):
        with suppress(BadInput):
            self.chats[chat].undo()

    @rule(chat=CHATS)
    def redo(self, chat):
        with suppress(BadInput):
            self.chats[chat].redo()

    @rule(chat=CHATS, data=st.data())
    def undo_any_turn_and_think_again(self, chat, data):
        chat, before = self.chats[chat], self.on_disk()
        if names := [event.edits for event in chat.events if event.type == "changes"]:
            name, said = names[data.draw(st.integers(0, len(names) - 1))], len(chat.events)
            chat.undo(name)
            if getattr(chat.events[said], "saved", ""):
                chat.redo(name)
            assert before & self.by_the_person <= self.on_disk()

    @rule()
    def prune(self):
        chats = {chat.reach.chat: [] for chat in self.chats}
        pruning.prune(self.folder / "kept", lambda: chats, budget=1 << 30)

    def teardown(self):
        try:
            self.prune()
            missing = self.by_the_person - self.on_disk()
            for command in self.ways_back():
                if not missing:
                    break
                for path in set(self.root.iterdir()) - {self.root / ".gitignore"}:
                    path.rename(self.folder / f"aside-{next(self.numbers)}")
                command()
                missing -= self.on_disk()
            assert not missing
        finally:
            shutil.rmtree(self.folder)

    def ways_back(self):
        """What the person could type, each time after moving their files aside."""
        for chat in self.chats:
            for name in [event.edits for event in chat.events if event.type == "changes"]:
                yield partial(chat.redo, name)
                yield partial(chat.undo, f"{name} again")


TestProject = Project.TestCase
TestProject.settings = settings(max_examples=12, stateful_step_count=20, derandomize=True)
