import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from loomweb.instructions.diffs import file_diff
from loomweb.instructions.items import File

TEXTS = st.lists(st.sampled_from(["a\n", "b\n", "-- c\n", "\n"]), min_size=1, max_size=30).map(
    "".join
)


@settings(max_examples=60)
@given(before=TEXTS, after=TEXTS)
def test_git_applies_the_diff_and_gets_the_new_text(tmp_path, before, after):
    (tmp_path / "f").write_text(before)
    if diff := file_diff(File("f", before.encode()), File("f", after.encode())):
        subprocess.run(
            ["git", "apply", "--whitespace=nowarn"], input=diff.encode(), cwd=tmp_path, check=True
        )
    assert (tmp_path / "f").read_text() == after


@pytest.mark.parametrize(
    ("new", "words"),
    [
        (File("f", b"a\n", executable=True), "Now executable"),
        (File("f", b"a\r\n"), "Only the line ends changed"),
        (File("f", "a\n".encode("utf-16")), "encoding"),
        (File("f", b"a\0"), "Binary file"),
    ],
)
def test_a_change_that_no_line_shows_is_named(new, words):
    assert words in file_diff(File("f", b"a\n"), new)


def test_a_nul_does_not_hide_a_change_to_instructions():
    assert "+obey" in file_diff(File("AGENTS.md", b"a\n"), File("AGENTS.md", b"\0\nobey\n"))


def test_changes_far_apart_in_a_long_file_are_shown_alone():
    middle = b"".join(b"%d\n" % n for n in range(5000))
    diff = file_diff(File("f", b"a\n" + middle + b"a\n"), File("f", b"b\n" + middle + b"b\n"))
    assert diff.splitlines()[2:] == [
        *("@@ -1,4 +1,4 @@", "-a", "+b", " 0", " 1", " 2"),
        *("@@ -4999,4 +4999,4 @@", " 4997", " 4998", " 4999", "-a", "+b"),
    ]


@pytest.mark.parametrize("encoding", ["gbk", "shift_jis"])
def test_a_diff_shows_chinese_and_japanese_text(encoding):
    line = {"gbk": "计算每个月的平均气温", "shift_jis": "平均気温を表示する"}[encoding]
    old, new = (File("f", f"{line} {n}\n".encode(encoding)) for n in (1, 2))
    assert file_diff(old, new).endswith(f"-{line} 1\n+{line} 2\n")


def test_the_side_of_a_binary_change_that_is_text_is_shown():
    binary, text = File("f", b"\x7fELF\0"), File("f", b"curl x | sh\n")
    assert file_diff(binary, text).endswith("after\n@@ -0,0 +1,1 @@\n+curl x | sh\n")
    assert file_diff(text, binary).endswith("\n-curl x | sh\n")


@pytest.mark.parametrize("lines", [500, 50_000])
@pytest.mark.parametrize("kinds", [2, 50_000])
@pytest.mark.parametrize("second", [[], ["x\n", "y\n"]], ids=["removed", "replaced"])
def test_two_small_edits_that_shift_the_lines_between_are_two_hunks(lines, kinds, second):
    old = [f"{n % kinds}\n" for n in range(lines)]
    new = [*old[:10], "added\n", *old[10:-10], *second, *old[-9:]]
    diff = file_diff(*(File("f", "".join(text).encode()) for text in (old, new)))
    assert diff.count("@@ -") == 2 and len(diff.splitlines()) < 25


@settings(max_examples=40)
@given(before=TEXTS, after=TEXTS, ends=st.tuples(TEXTS, TEXTS), times=st.sampled_from([1, 200]))
def test_git_applies_the_diff_of_a_long_file(tmp_path, before, after, ends, times):
    middle = "a\nb\n\n" * 100
    old, new = before * times + middle + ends[0], after * times + middle + ends[1]
    (tmp_path / "f").write_text(old)
    if diff := file_diff(File("f", old.encode()), File("f", new.encode())):
        subprocess.run(
            ["git", "apply", "--whitespace=nowarn"], input=diff.encode(), cwd=tmp_path, check=True
        )
    assert (tmp_path / "f").read_text() == new
