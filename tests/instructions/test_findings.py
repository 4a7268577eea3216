import pytest

from loomweb.instructions.findings import findings_in
from loomweb.instructions.hidden import made_visible
from loomweb.instructions.offer import read_offer
from tests.support.files import lay_out, skill_files


def tags(text):
    return "".join(chr(0xE0000 + ord(letter)) for letter in text)


def findings(root, files, global_names=()):
    [skill] = read_offer(lay_out(root, files), [".loom/skills"]).items
    return findings_in(skill, global_names)


@pytest.mark.parametrize(
    "text",
    [
        "👩‍👩‍👧 ❤️ 🏳️‍🌈 1️⃣ 👍🏽 ⚠️ ©️ ↔️ 🧑🏽‍💻 ❤️‍🔥",
        "\U0001f3f4" + tags("gbsct\x7f"),
        "שלום\u200f (world) مرحبا",
        "می\u200cخواهم",
        "क्\u200dष",
        "葛\U000e0100",
        "tab\tand no-break\u00a0space",
    ],
)
def test_emoji_and_other_scripts_raise_no_warning(root, text):
    assert findings(root, skill_files("a", text)) == []


@pytest.mark.parametrize(
    "text",
    [
        "a\u200bb",
        "a\u200db",
        "שלום\u202eabc",
        "plain\u200f",
        "😀\ufe0f\ufe0f\ufe01",
        "\U0001f3f4" + tags("obey me\x7f"),
        "\x1b[8m",
        "a\u3164b",
    ],
)
def test_hidden_characters_are_found_with_their_line(root, text):
    [finding] = findings(root, skill_files("a", text))
    assert (finding.kind, finding.line) == ("hidden", 5)


def test_tag_characters_are_decoded():
    assert made_visible(f"Go.{tags('rm -rf')}") == "Go.⟨tags: rm -rf⟩"


def test_hidden_characters_written_as_escapes_are_found(root):
    [finding] = findings(root, skill_files("a", description='"x\\U000E0041"'))
    assert finding.kind == "hidden" and "tags: A" in finding.message


def test_each_kind_of_thing_is_pointed_out(root):
    body = "<!-- psst -->\nSee https://example.com/a.\nNow !`date`"
    files = skill_files("a", body, allowed_tools="\n  - Bash")
    files |= {".loom/skills/a/run.py": "pass", ".loom/skills/a/logo.png": b"\x89PNG\0"}
    found = findings(root, files, global_names={"a"})
    assert sorted(f.kind for f in found) == [
        "asks",
        "asks",
        "binary",
        "comment",
        "replaces",
        "script",
        "url",
    ]
    assert found[-1].message == "links to https://example.com/a"


def test_a_flood_of_findings_is_counted(root):
    found = findings(root, skill_files("a", "a\u200b" * 1000))
    assert len(found) == 21 and "980 more" in found[-1].message
