"""tests/released/ lists what programs may rely on. A release only ever adds lines there."""

import json
import os
import re
import subprocess
import sys
from functools import reduce
from importlib import import_module
from pathlib import Path
from urllib.parse import quote

import pytest

from loomweb.moved import MOVED
from tests.support.files import lay_out
from tests.support.public_names import PUBLIC, parameters_of

RELEASED = Path(__file__).with_name("released")
MODULES = (RELEASED / "modules.txt").read_text().split()
NAMES = (RELEASED / "names.txt").read_text().splitlines()


IMPORT_ALL = """
import django, importlib, sys
django.setup()
for name in sys.argv[1:]:
    importlib.import_module(name)
"""


def test_every_released_module_path_imports(tmp_path):
    # The modules for a cluster and for single sign-on need their settings. Nothing connects.
    environment = os.environ | {
        "DJANGO_SETTINGS_MODULE": "loomweb.settings",
        "LOOMWEB_REDIS_URL": f"unix://{tmp_path}/redis",
        "LOOMWEB_DATABASE_URL": f"postgres://{quote(str(tmp_path), safe='')}/loomweb",
        "LOOMWEB_OIDC_ISSUER": "https://issuer.invalid",
        "LOOMWEB_OIDC_CLIENT_ID": "loomweb",
        "LOOMWEB_OIDC_SECRET": "secret",
    }
    command = [sys.executable, "-c", IMPORT_ALL, *MODULES]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_an_old_path_gives_the_very_module_that_moved():
    from loomweb.chat.sockets.chat import ChatSocket

    from loomweb.agent import workspace

    assert workspace is import_module("loomweb.sandbox.workspace")
    assert workspace.__spec__.name == "loomweb.sandbox.workspace"
    assert ChatSocket.__module__ == "loomweb.chat.web.sockets.chat"


def test_no_file_is_hidden_by_the_table_of_moves():
    package = Path(import_module("loomweb").__file__).parent
    places = [package / old.replace(".", "/") for old in MOVED]
    files = [file for p in places for file in (p.with_suffix(".py"), p / "__init__.py")]
    assert [file for file in files if file.exists()] == []


@pytest.mark.parametrize("path", PUBLIC)
def test_a_public_module_keeps_its_names_and_arguments(path):
    module = import_module(f"loomweb.{path}")
    lines = [line.partition(":")[2] for line in NAMES if line.startswith(f"{path}:")]
    assert lines
    for line in lines:
        name, called, listed = line.rstrip(")").partition("(")
        value = reduce(getattr, name.split("."), module)
        if called:
            before, now = listed.split(", ") if listed else [], parameters_of(value)
            for position, old in enumerate(before):
                candidates = now if old.startswith("*") else now[position : position + 1]
                assert {old, f"{old}="} & set(candidates), (line, now)
            assert all(new.endswith("=") or new in before for new in now), (line, now)


def test_the_manual_lists_the_public_modules():
    manual = (Path(__file__).parent.parent / "docs/extending.md").read_text()
    assert sorted(re.findall(r"^\| `loomweb\.([\w.]+)`", manual, re.M)) == sorted(PUBLIC)


@pytest.fixture
def extended(tmp_path, root):
    """Runs one turn of a Loomweb that another package extends, and gives its events' texts."""
    lay_out(root, {"notes.txt": "a\nb\n", "inner/notes.txt": "a\nb\nc\n"})
    environment = {k: v for k, v in os.environ.items() if not k.startswith("LOOM")} | {
        "PYTHONPATH": str(RELEASED.parent.parent),
        "LOOMWEB_DATA": str(tmp_path / "data"),
        "LOOM_HOME": str(tmp_path / "home"),
        "LOOMWEB_MODEL": "counter:one",
    }

    def run(prompt):
        arguments = ["run", root, prompt, "--json", "--allow", "count_lines"]
        command = [sys.executable, RELEASED / "extension.py", *arguments]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        events = map(json.loads, done.stdout.splitlines())
        return [event["text"] for event in events if event.get("text")]

    return run


def test_a_tool_and_a_provider_of_another_package_run(extended):
    assert extended("count")[-1] == "lines: 2, can submit: False"


def test_a_command_of_another_package_reads_the_released_turn(extended):
    assert json.loads(extended("/facts now")[-1]) == {
        "argument": "now",
        "reason": "done",
        "ending": None,
        "last": "worked",
        "first": "/facts now",
        "author": "owner",
        "model": "counter:one",
        "skills": [],
        "read_only": False,
        "granted": False,
        "schema": None,
        "notes": "a\nb\n",
    }


def test_what_a_command_sets_on_its_turn_reaches_the_agent(extended):
    assert "lines: 3, can submit: True" in extended("/agent inner")
