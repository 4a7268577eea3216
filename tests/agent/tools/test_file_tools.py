"""The file tools, called directly on a real folder."""

import os
import time

import pytest
import regex

from loomweb.agent.host import Reach
from loomweb.agent.toolbox import tools_for
from loomweb.changes import stamps
from loomweb.instructions.approved import Instructions
from loomweb.sandbox.workspace import ToolError, Workspace
from tests.support.files import lay_out

CHINESE = "// 计算每个月的平均气温\nint a;\n"
STRAY = "naïve café\nx = 1\n".encode() + b"\xff\n"


@pytest.fixture
def call(root, tmp_path):
    seen, instructions = {}, Instructions(root, sources=(root / ".loom/skills",))

    def result(name, **arguments):
        workspace = Workspace(Reach(root, tmp_path / "snapshots"), instructions, 30_000, seen=seen)
        tool = tools_for()[name]
        try:
            output = tool.run(tool.input(**arguments), workspace)
        except ToolError as error:
            return f"error: {error}"
        seen.update(output.seen)
        return output.text

    return result


@pytest.fixture
def edit(root, call):
    def result(before, old, new, **arguments):
        lay_out(root, {"f": before})
        said = call("edit_file", path="f", old_string=old, new_string=new, **arguments)
        return said, (root / "f").read_bytes()

    return result


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (
            "\tif a:\n\t\tb\n",
            "  if a:\n    b",
            "  if a:\n    if c:\n      b",
            "\tif a:\n\t\tif c:\n\t\t\tb\n",
        ),
        ("d:\n    a\n    b\n", "\ta\n\tb\n", "\ta\n\t\tc\nz\n", "d:\n    a\n        c\nz\n"),
        (
            "d:\n    if a:\n        b\n",
            "if a:\n    b",
            "if c:\n    b\ne",
            "d:\n    if c:\n        b\n    e\n",
        ),
        ("d:\n  a\n", "d:\n    a", "d:\n    if b:\n        a", "d:\n  if b:\n    a\n"),
        ("a\nb\n", "    a\n    b", "    if a:\n        b", "if a:\n    b\n"),
        ("a  \n \nb\t\nc\n", "a\n\nb\nc", "a\n\nb\nd", "a  \n \nb\t\nd\n"),
        ("  a\nb\n", "a \n", "c\n", "  c\nb\n"),
        ("x = f(a,\n\tb) + 1\n", "f(a,\n    b)", "g(a,\n    c)", "x = g(a,\n\tc) + 1\n"),
        ("\ta\n\tb\n", "    a\n", "", "\tb\n"),
        ('p("it’s “a”")\n', 'p("it\'s "a"")', 'p("it\'s "b"")', 'p("it’s “b”")\n'),
        ("cafe\u0301 noir\n", "café noir", "café crème", "cafe\u0301 cre\u0300me\n"),
        ('p("a")\n', "p(“a”)", "p(“a”, “b”)", 'p("a", "b")\n'),
        ("\t“a”\n\tb\n", '  "a"\n  b', '  "c"\n  b', "\t“c”\n\tb\n"),
    ],
)
def test_a_near_miss_is_fitted_to_the_file(edit, before, old, new, after):
    said, content = edit(before, old, new)
    assert content.decode() == after and "repaired" in said


@pytest.mark.parametrize(
    ("before", "old", "line"),
    [
        ("\ta()\n\tb()\n\ta()\n", "    a()", "1: \ta()"),
        ("\tx = 10\n", "    x = 1", "1: \tx = 10"),
        ("pad\n" * 5000 + "total = price * 2\n", "total = prize * 2", "5001: total = price * 2"),
        ("x," * 9000 + "tansy=1," + "y," * 9000, "tansy=2", "x,tansy=1,y"),
    ],
    ids=["two places", "half a word", "far down", "a long line"],
)
def test_any_other_miss_is_answered_with_the_nearest_lines(edit, before, old, line):
    said, content = edit(before, old, "z")
    assert said.startswith("error:") and line in said and len(said) < 500
    assert content.decode() == before


@pytest.mark.parametrize(
    ("new", "after"),
    [
        ("A\nb\nc\nD", b"A\r\nb\nc\rD"),
        ("a\nnew\nb\nc\nd", b"a\r\nnew\r\nb\nc\rd"),
        ("b\nc\nd", b"b\nc\rd"),
        ("a\nb\nc\nd\ne", b"a\r\nb\nc\rd\r\ne"),
    ],
)
def test_lines_inside_an_edit_keep_their_own_ends(edit, new, after):
    assert edit("a\r\nb\nc\rd", "a\nb\nc\nd", new)[1] == after


def test_every_place_is_replaced_with_its_own_line_ends(edit):
    assert edit("x\r\nx x\ny", "x", "a\nb", replace_all=True) == (
        "changed f; replaced 3 places",
        b"a\r\nb\r\na\nb a\nb\ny",
    )


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (CHINESE.encode("gbk"), "气温", "温度", CHINESE.replace("气温", "温度").encode("gbk")),
        # Shift-JIS has two codes for this character, and Python would write the other.
        (
            "平均を表示する".encode("cp932") + b"\x87\x90 a",
            " a",
            " 表",
            "平均を表示する".encode("cp932") + b"\x87\x90 \x95\\",
        ),
        (b"d\xe9j\xe0 vu\n", "vu", "été", b"d\xe9j\xe0 \xe9t\xe9\n"),
        (b"caf\xe9 noir\n", "café noir", "un café", b"un caf\xe9\n"),
        (STRAY, "x = 1", "x = 2", STRAY.replace(b"1", b"2")),
        (CHINESE.encode() + b"\x81 b", "\ufffd b", "\ufffd é", CHINESE.encode() + b"\x81 \xc3\xa9"),
        (b"\xfe\xff\0a\0b", "b", "é", b"\xfe\xff\0a\0\xe9"),
    ],
)
def test_an_edit_is_spliced_into_the_bytes(edit, before, old, new, after):
    assert edit(before, old, new)[1] == after


@pytest.mark.parametrize(
    ("before", "new", "error"),
    [
        (STRAY + b"int", "é", "may be UTF-8 with 1 stray"),
        (b"\xef\xbb\xbfint \x92a \x92b \x92c\n", "é", "may be UTF-8 with 3 stray"),
        (b"it\x92s int\n", "é", "may be UTF-8 with 1 stray"),
        (CHINESE.encode("gbk"), "🌿", "GBK, which cannot hold"),
        (b"d\xe9j\xe0 int", "漢", "windows-1252, which cannot hold"),
    ],
)
def test_an_edit_whose_bytes_are_not_sure_is_refused(edit, before, new, error):
    said, content = edit(before, "int", new)
    assert error in said and content == before


@pytest.mark.parametrize(
    ("before", "text", "after"),
    [
        (STRAY, "café\n", "café\n".encode()),
        (STRAY, "cafÃ©\n", STRAY),
        (b"it\x92s\n", "café\n", "café\n".encode()),
        (b"d\xe9j\xe0\n", "été\n", b"\xe9t\xe9\n"),
        (CHINESE.encode("gbk"), "温度\n", "温度\n".encode("gbk")),
    ],
)
def test_a_rewrite_keeps_only_an_encoding_that_is_sure(root, call, before, text, after):
    lay_out(root, {"f": before})
    call("write_file", path="f", content=text)
    assert (root / "f").read_bytes() == after


def test_a_file_is_rewritten_only_as_the_model_knows_it(root, call):
    def write():
        return call("write_file", path="./link", content="a\nb\nc\n")

    (lay_out(root, {"f": "never read\n"}) / "link").symlink_to("f")
    assert write() == "changed f"
    call("edit_file", path="f", old_string="a", new_string="own")
    assert write() == "changed f"
    (root / "f").write_text("a\ntheirs\nc\n")
    call("edit_file", path="f", old_string="a", new_string="own")
    assert "has changed since" in write()
    call("read_file", path="f", offset=3)
    call("read_file", path="f", limit=1)
    assert "has changed since" in write()
    call("read_file", path="f", offset=2)
    assert write() == "changed f"


def test_a_name_in_another_unicode_form_reaches_its_file(root, call):
    lay_out(root, {"e\u0301te\u0301/café.txt": "a"})
    typed, name = "été/cafe\u0301.txt", "e\u0301te\u0301/café.txt"
    assert call("read_file", path=typed) == "a"
    assert call("list_files", glob="été/cafe\u0301*") == name
    assert call("search", pattern="a", path="été") == f"{name}:1: a"
    assert call("write_file", path=typed, content="b") == f"changed {name}"
    assert call("write_file", path="été/new", content="b") == "created e\u0301te\u0301/new"
    assert len(os.listdir(root)) == 1


def test_a_name_with_two_meanings_is_refused(root, call):
    lay_out(root, {"é\u0065\u0301": "one", "e\u0301é": "two"})
    assert call("read_file", path="e\u0301é") == "two"
    assert "fits 2 names" in call("write_file", path="éé", content="")


def test_a_missing_file_is_answered_with_close_names(root, call):
    lay_out(root, {"src/Main.py": ""})
    assert call("read_file", path="src/main.py").endswith("Close names: src/Main.py")


@pytest.mark.parametrize(
    ("glob", "names"),
    [
        ("app/[sku]/*.tsx", "app/[sku]/p.tsx"),
        ("app/[sku]/", "app/[sku]/a.py app/[sku]/p.tsx"),
        (r"**/\[sku\]/*.tsx", "app/[sku]/p.tsx"),
        ("app/[[]sku]/*.tsx", "app/[sku]/p.tsx"),
        ("app/[sku]/[ab].py", "app/[sku]/a.py"),
        ("**/[[...all]]/**/*.{ts,tsx}", "app/[[...all]]/p.tsx"),
        ("[ab].py", "app/[sku]/a.py b.py"),
        ("{app,lib}/[rs]/*.{ts,tsx}", "app/s/p.tsx"),
    ],
)
def test_brackets_in_a_glob_are_a_name_or_else_a_class(root, call, glob, names):
    files = ["app/[sku]/p.tsx", "app/[sku]/a.py", "app/s/p.tsx", "app/[[...all]]/p.tsx", "b.py"]
    lay_out(root, dict.fromkeys(files, ""))
    assert call("list_files", glob=glob).split() == names.split()


def test_a_search_takes_a_glob_context_and_any_case(root, call):
    lay_out(root, {"a.py": "É\né\n3\n4\n5\né\n", "a.txt": "é"})
    assert call("search", pattern="é", glob="*.py", context=1, ignore_case=True).split("\n") == [
        *("a.py:1: É", "a.py:2: é", "a.py-3- 3", "--", "a.py-5- 5", "a.py:6: é")
    ]


def test_a_search_in_any_case_passes_over_no_file_that_matches(root, call):
    lay_out(root, {"a": "STRASSE", "b": "Straße", "c": b"x\rstrasse\r", "d": "street"})
    found = call("search", pattern="^strasse$", ignore_case=True)
    assert found.split("\n") == ["a:1: STRASSE", "b:1: Straße", "c:2: strasse"]


def test_nothing_found_says_what_was_not_looked_at(root, call):
    hidden = {".gitignore": "dist/\nwalnut/", "dist/a": "tansy", ".loom/skills/walnut/a": ""}
    lay_out(root, hidden | {"big": "tansy" * 2**20, "bin": b"\0tansy", ".loom/skills/b": ""})
    (root / "link").symlink_to("dist")
    said = call("search", pattern="tansy")
    assert regex.findall(r"did not look in (\d \w+).*: (.*)]", said) == [
        *(("1 large", "big"), ("1 binary", "bin"), ("1 link", "link"), ("2 ignored", "dist/, …"))
    ]
    assert "dist/" in call("list_files", glob="a") and "walnut" not in said
    assert call("search", pattern="tansy", path="big").startswith("big:1: tansy")
    assert call("search", pattern="absent", path="dist") == "(nothing found)"


def test_a_search_finds_what_has_come_since_the_last_listing(root, call, monkeypatch):
    monkeypatch.setattr(stamps, "SETTLING_NANOSECONDS", 0)
    lay_out(root, {"src/a": "tansy", "src/b": "tansy", ".gitignore": "b"})
    assert call("search", pattern="tansy") == "src/a:1: tansy"
    time.sleep(0.02)
    lay_out(root, {".gitignore": "a", "src/c": "x" * 100_000 + "\ntansy"})
    assert call("search", pattern="tansy").split("\n") == ["src/b:1: tansy", "src/c:2: tansy"]


def test_a_search_takes_nothing_out_of_a_pipe(root, call):
    os.mkfifo(root / "pipe")
    with open(os.open(root / "pipe", os.O_RDWR), "r+b", buffering=0) as pipe:
        pipe.write(b"tansy")
        assert "1 unreadable file" in call("search", pattern="tansy", path="pipe")
        assert pipe.read(5) == b"tansy"
