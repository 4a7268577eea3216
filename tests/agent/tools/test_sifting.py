"""The sieve lets every file through that the pattern would match."""

import pytest
import regex
from hypothesis import example, given, settings
from hypothesis import strategies as st

from loomweb.agent.files import matching
from loomweb.agent.files.sifting import sieve_for
from loomweb.base.text import Encoding, with_plain_line_ends

PIECES = [
    *"abs|()[]?*+.^$-{}",
    *("{0}", "{0,1}", "{,2}", "{01}", "{e<=1}", "(?i)", "(?s)", "(?:", "(?x) ", "[:alpha:]", "ß"),
    *(r"\w", r"\W", r"\s", r"\S", r"\b", r"\B", r"\n", r"\|", "\\\\", r"\x61", r"\xdf", r"\A"),
]


@settings(max_examples=2000)
@given(
    st.lists(st.sampled_from(PIECES), min_size=1, max_size=6).map("".join),
    st.text("abAsß|\\{ \n\r\v", min_size=1, max_size=5),
    st.booleans(),
)
@example("a{,2}$", "b", False)
@example("(?:ab){e<=1}", "a", False)
@example(r"\xdf", "ss", True)
@example(r"\s", "\v", False)
@example(r"^.\s+.$", "a\r\nb\r\n", False)
def test_no_file_that_matches_is_passed_over(pattern, text, ignore_case):
    try:
        compiled = regex.compile(pattern, regex.M | (regex.I | regex.F if ignore_case else 0))
    except regex.error:
        return
    if compiled.search(with_plain_line_ends(text)):
        assert sieve_for(pattern, ignore_case)(text.encode())


@pytest.mark.parametrize("pattern", [r"\d{3}", r"(a|aa)+$", r"(?i)(get|set)_\w+\(", r"\) {"])
@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_a_plain_file_that_cannot_match_is_kept_from_the_backtracking_engine(pattern, line_end):
    assert not sieve_for(pattern, False)(b"a" * 5000 + b"!" + line_end)


def test_a_binary_file_passes_so_that_it_can_be_named():
    assert sieve_for("word", False)(b"\0") and sieve_for(r"\d", False)(b"\0")


@pytest.mark.parametrize("pattern", [r"(?<!\.)get\(", r"[[:space:]]get", "→"])
def test_a_pattern_that_re2_lacks_has_only_matching_plain_files_decoded(
    pattern, monkeypatch, capsys
):
    decoded, matches = [], " get( →".encode()
    monkeypatch.setattr("loomweb.base.text.encoding_of", lambda c: decoded.append(c) or Encoding())
    served = {"/unix": b"set(\n", "/windows": b"set(\r\n", "/matches": matches}
    task = matching.Task(pattern, False, 0, served, [], "", 999, 9, 999, 9)
    matching.search(matching.compiled(task), task)
    assert decoded == [matches] and "matches:1:" in capsys.readouterr().out
