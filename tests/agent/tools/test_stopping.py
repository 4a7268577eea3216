"""Stop and the time limit end a tool's work, and leave the files as they were."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import pytest

from loomweb.agent.running import Command, run_command
from loomweb.agent.toolbox import tools_for
from loomweb.agent.tools import search
from loomweb.changes.snapshots import Snapshots
from loomweb.sandbox.stopping import Stopped
from tests.support.files import lay_out
from tests.support.local_chat import LocalChat

ENDLESS = search.Search(pattern=r"(a|aa)+\1$")


@pytest.fixture
def workspace(root, tmp_path):
    lay_out(root, {"early": "aa\n", "slow": "a" * 90 + "!"})
    return LocalChat(root, tmp_path / "kept").workspace()


def test_a_slow_search_gives_way_and_a_stop_kills_it(workspace):
    others = set(psutil.Process().children())
    with ThreadPoolExecutor() as threads:
        searching, humble = threads.submit(search.search, ENDLESS, workspace), []
        while not (humble or searching.done()):
            time.sleep(0.1)
            for child in set(psutil.Process().children()) - others:
                with suppress(psutil.NoSuchProcess):
                    humble += [child] if child.nice() == 19 else []
        workspace.stopped.set()
        with pytest.raises(Stopped):
            searching.result()
    assert humble and not humble[0].is_running()


def test_a_search_that_runs_out_of_time_keeps_what_it_found(workspace, monkeypatch):
    monkeypatch.setattr(search, "SEARCH_SECONDS", 3)
    assert search.search(ENDLESS, workspace).text == (
        "early:1: aa\n[stopped after 3 seconds: narrow the search]"
    )


@pytest.mark.parametrize(
    ("name", "arguments"),
    [("list_files", {}), ("edit_file", {"path": "early", "old_string": "aa", "new_string": "b"})],
)
def test_a_stopped_tool_changes_nothing(workspace, root, name, arguments):
    tool = tools_for()[name]
    workspace.stopped.set()
    with pytest.raises(Stopped):
        tool.run(tool.input(**arguments), workspace)
    assert (root / "early").read_text() == "aa\n"


def test_a_command_stopped_while_it_waits_for_its_snapshot_never_runs(workspace, root):
    async def stop_meanwhile():
        asyncio.get_running_loop().call_later(0.2, workspace.stopped.set)
        return await run_command(Command("touch ran", root, 10, False, False, ()), workspace)

    with Snapshots(workspace.reach).locked():
        assert asyncio.run(stop_meanwhile()).status == 130
    assert not (root / "ran").exists()
