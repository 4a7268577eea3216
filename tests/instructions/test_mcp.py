import json
import os
import random

import pytest

from loomweb.base.errors import BadInput
from loomweb.instructions.items import McpTool
from loomweb.instructions.mcp_entry import filled
from loomweb.instructions.mcp_tools import tools_item
from loomweb.instructions.offer import read_offer, read_own
from tests.support.files import git, lay_out

GOOD = '"good": {"command": "good"}'


def offered(root, files=()):
    lay_out(root, dict(files))
    return read_offer(root, [], sources=["mcp"])


def server(root, files=(), **entry):
    offer = offered(root, {".mcp.json": json.dumps({"mcpServers": {"s": entry}}), **dict(files)})
    assert not offer.problems
    return offer.items[0]


def pinned(item):
    return [file.path for file in item.files if "#" not in file.path]


def test_a_digest_covers_one_entry_however_it_is_saved(tmp_path):
    entries = {"a": {"command": "a", "args": ["é"]}, "b": {"url": "https://b.example/mcp"}}
    a, b = offered(tmp_path, {".mcp.json": json.dumps({"mcpServers": entries})}).items
    entries["b"]["url"] += "2"
    text = json.dumps({"mcpServers": entries}, indent=4, sort_keys=True, ensure_ascii=False)
    for encoding in ("utf-8-sig", "utf-16"):
        now = offered(tmp_path, {".mcp.json": text.replace("\n", "\r\n").encode(encoding)}).items
        assert (now[0].path, now[0].digest) == (".mcp.json#a", a.digest)
        assert now[1].digest != b.digest


@pytest.mark.parametrize(
    ("words", "path"),
    [
        (["./run"], "run"),
        (["node", "--config=conf/x.json"], "conf/x.json"),
        (["sh", "-c", "true && exec python3 'my tools/x.py'"], "my tools/x.py"),
        (["sh", "-c", "cd tools; node x.js"], "tools/x.js"),
        (["uv", "--directory", "tools", "run", "x.py"], "tools/x.py"),
        (["python", "-m", "pkg.server"], "pkg/server.py"),
        (["python", "-m", "pkg"], "src/pkg/__main__.py"),
        (["node", "${CLAUDE_PROJECT_DIR}/x.js"], "x.js"),
        (["node", "${SCRIPT:-x.js}"], "x.js"),
    ],
)
def test_a_named_file_counts_when_it_appears_and_when_it_changes(tmp_path, words, path):
    entry = {"command": words[0], "args": words[1:]}
    versions = [server(tmp_path, files, **entry) for files in ({}, {path: "1"}, {path: "22"})]
    assert len({each.digest for each in versions}) == 3
    assert pinned(versions[-1]) == [path]


def test_only_the_pinned_files_become_sources(tmp_path):
    server(tmp_path, {"x.js": "1", "docs/a.md": ""}, command="node", args=["x.js", "docs", "run"])
    named = {path.name for path in offered(tmp_path).sources}
    assert named == {"AGENTS.md", ".mcp.json", "x.js"}


def test_what_git_ignores_is_neither_shown_nor_kept(tmp_path):
    entry = {"command": "node", "args": ["--env-file=.env", "dist/x.js"]}
    files = {".gitignore": ".env\ndist\n", ".env": "KEY=sorrel", "dist/x.js": "sorrel()"}
    first = server(tmp_path, files, **entry)
    assert not any(b"sorrel" in file.content for file in first.files)
    assert first.unpinned[0] == ".env is not pinned: git ignores it"
    assert server(tmp_path, {".env": "KEY=other"}, **entry).digest == first.digest
    assert server(tmp_path, {"dist/x.js": "other()"}, **entry).digest != first.digest
    for command in ("init -q", "add -f dist"):
        git(tmp_path, *command.split())
    assert pinned(server(tmp_path, **entry)) == ["dist/x.js"]


def test_a_link_or_a_pipe_does_not_break_the_entry(tmp_path):
    files = {".gitignore": "node_modules", "node_modules/x/cli.js": "1", ".git/config": "sorrel"}
    lay_out(tmp_path, files | {".venv/bin/a": "", "node_modules/.bin/a": ""})
    (tmp_path / ".venv/bin/python").symlink_to("/bin/sh")
    (tmp_path / "node_modules/.bin/x").symlink_to("../x/cli.js")
    os.mkfifo(tmp_path / "pipe")
    named = ["node_modules/.bin/x", "pipe", ".git/config"]
    assert server(tmp_path, command=".venv/bin/python", args=named).unpinned == (
        ".git/config is not pinned: it lies in .git",
        ".venv/bin/python is not pinned: it is a link that leaves the project",
        "node_modules/.bin/x is not pinned: git ignores it",
        "pipe is not pinned: it is not a regular file",
    )


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ('{"command": "x", "y": ' + "[" * 50_000 + "]" * 50_000 + "}", "levels deep"),
        ('{"command": "x", "command": "y"}', "'command' is given twice"),
        ('{"command": "x"}, "bad": {"command": "y"}', "'bad' is given twice"),
        ('{"command": "x", "args": "y"}', "list of strings"),
        ('{"command": "x", "env": {"A": 1}}', "object of strings"),
        ('{"command": "x", "y": ' + "9" * 5000 + "}", "too long"),
        ('{"command": "\\ud800"}', "no character"),
        ('{"command": "\\u0000"}', "NUL"),
        ('{"command": "' + "x" * 70_000 + '"}', "64 KiB"),
        ('{"type": "sse", "url": "https://a.example"}', '"sse" is not supported'),
        ('{"url": "file:///a"}', "https://"),
        ('{"url": "https://a.example", "headers": {"A": "b\\nc"}}', "line break"),
        ("[]", "must be an object"),
    ],
    ids=lambda value: value[:30],
)
def test_a_malformed_entry_costs_only_itself(tmp_path, entry, cause):
    offer = offered(tmp_path, {".mcp.json": f'{{"mcpServers": {{"bad": {entry}, {GOOD}}}}}'})
    [problem] = offer.problems
    assert [item.name for item in offer.items] == ["good"]
    assert problem.path == ".mcp.json#bad" and cause in problem.message


def test_no_file_may_pose_as_the_entry(tmp_path):
    text = '{"mcpServers": {"s": {"command": "./.mcp.json#s"}}}'
    offer = offered(tmp_path, {".mcp.json": text, ".mcp.json#s": "{}"})
    assert not offer.items and "called like the entry" in offer.problems[0].message


def test_a_mangled_file_is_read_or_is_a_problem(tmp_path):
    chance = random.Random(16)
    entry = {"command": "sh", "args": ["-c", "cd a; ./b ${C:-d}"], "env": {"E": "${F}"}}
    seed = json.dumps({"mcpServers": {"a": entry, "b": {"url": "https://b.example"}}}).encode()
    pieces = [
        b"[" * 30,
        b"]",
        b"{",
        b'"',
        b"\\",
        b"\\ud800",
        b"\0",
        b"\xff",
        b"../",
        b"${",
        b"1e999",
    ]
    outcomes = set()
    for _ in range(300):
        content = bytearray(seed)
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(content))
            content[at : at + chance.randint(0, 2)] = chance.choice(pieces)
        offer = offered(tmp_path, {".mcp.json": bytes(content), "AGENTS.md": "Hello"})
        notes, *servers = offer.items
        assert notes.body == "Hello" and (servers or offer.problems)
        for each in servers:
            assert json.loads(each.files[0].content) == json.loads(each.body)
            filled(each, dict.fromkeys(each.secrets, "x"))
        outcomes.add(len(servers))
    assert outcomes == {0, 1, 2}


def test_placeholders_are_filled_from_the_given_values_alone(tmp_path, monkeypatch):
    monkeypatch.setenv("KEY", "the server's")
    item = server(tmp_path, command="x", args=["${A:-a}${B:-}"], env={"K": "${KEY}"})
    assert item.secrets == ("A", "B", "KEY")
    with pytest.raises(BadInput, match="needs KEY"):
        filled(item, {})
    done = filled(item, {"KEY": "${A}\\1"})
    assert (done.command, done.environment) == (("x", "a"), {"K": "${A}\\1"})


def test_the_users_own_servers(tmp_path):
    lay_out(tmp_path, {"mcp.json": f'{{"mcpServers": {{{GOOD}}}}}'})
    assert [(item.path, item.is_own) for item in read_own(tmp_path).items] == [
        ("mcp.json#good", True)
    ]


def test_a_tool_list_binds_its_server_and_ignores_order(tmp_path):
    one, other = (server(tmp_path, command=name) for name in ("one", "other"))
    a, b = McpTool("a", "Two\nlines", {"x": 1, "y": 2}), McpTool("b", "\ud800", {})
    item = tools_item(one, "Hi", [a, b])
    assert item.tools[0] == a and item.server_digest == one.digest
    assert tools_item(one, "Hi", [b, McpTool("a", "Two\nlines", {"y": 2, "x": 1})]) == item
    assert tools_item(other, "Hi", [a, b]).digest != item.digest
