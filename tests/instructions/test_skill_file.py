import json

import pytest
import yaml
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from loomweb.instructions.skill_file import read_skill_file


def description_in(frontmatter):
    return read_skill_file(f"---\n{frontmatter}\n---\nBody".encode()).description


@pytest.mark.parametrize(
    ("frontmatter", "expected"),
    [
        ("description: plain text # a comment", "plain text"),
        ("description: C# and F#", "C# and F#"),
        ("description: wrapped\n  over\n\n  lines\nname: x", "wrapped over lines"),
        ("description:\n  on the next line", "on the next line"),
        ("description: # why\n  'quoted below'", "quoted below"),
        ("description: 'it''s'  # c", "it's"),
        ('description: "tab\\there \\u00e9 \\x41 \\"q\\""', 'tab here é A "q"'),
        ('description: "jo\\\n  ined"', "joined"),
        ('description: "\\ud83e\\uddf5"', "🧵"),
        ('description: "spans\nname: a line"', "spans name: a line"),
        ("description: |+\n  # kept\n  too\n# dropped\nname: x", "# kept too"),
        ("description: >2- # c\n    deep\n  shallow", "deep shallow"),
        ("description: !!str &a tagged", "tagged"),
        ('"description" : quoted key', "quoted key"),
        ("  name: x\n  description: indented", "indented"),
        ("metadata:\n  description: nested", "Body"),
        ("description: ~", "Body"),
        ("description:\nname: x", "Body"),
        # YAML refuses the rest, and people write them.
        ("description: Steps: lint, then test", "Steps: lint, then test"),
        ('description: "Use "fast" mode"', 'Use "fast" mode'),
        ('description: "Fast" mode is on', '"Fast" mode is on'),
        ("description: 'Don't stop'", "Don't stop"),
        ('description: "never closed\nname: x', "never closed"),
        ('description: "C:\\Users\\me"', "C:\\Users\\me"),
        ("description:tight", "tight"),
        ("Description: capital", "capital"),
        (
            "description: goes on\nat the margin\nhttps://example.com",
            "goes on at the margin https://example.com",
        ),
        ("description: > same line\n  and more", "same line and more"),
        ("description: *bold* [x] @you `code`", "*bold* [x] @you `code`"),
        ("description:\n\ttabbed", "tabbed"),
    ],
)
def test_a_description_reads_as_its_author_meant(frontmatter, expected):
    assert description_in(frontmatter) == expected


WORDS = st.text(st.sampled_from("ab é漢🧵 \n\t:#'\"\\-|>&*![]{},%@`?\x07\u00a0"), max_size=120)


def agrees_with_yaml(document):
    assume(not any(line.strip() == "---" for line in document.split("\n")))
    expected = " ".join(yaml.safe_load(document)["description"].split())
    read = read_skill_file(f"---\n{document}\n---\n".encode())
    assert read.keys["description"] == expected
    assert read.keys["name"] == "last"


@settings(max_examples=600)
@given(WORDS, st.sampled_from([None, "'", '"', "|", ">"]), st.integers(10, 90), st.booleans())
def test_any_string_that_pyyaml_writes_is_read_back(text, style, width, unicode):
    class Styled(yaml.SafeDumper):
        def represent_str(self, value):
            return self.represent_scalar(
                "tag:yaml.org,2002:str", value, style if value == text else None
            )

    Styled.add_representer(str, Styled.represent_str)
    fields = {"description": text, "metadata": {"description": "inner"}, "name": "last"}
    agrees_with_yaml(
        yaml.dump(fields, Dumper=Styled, width=width, allow_unicode=unicode, sort_keys=False)
    )


PIECES = [
    "a",
    "b c",
    " ",
    "\n  ",
    "\n    ",
    "\n\n  ",
    " # c",
    "'",
    "''",
    '"',
    "\\n",
    "\\",
    ":",
    "#",
    "|",
    ">-",
    "- ",
]


@settings(max_examples=1500)
@given(st.lists(st.sampled_from(PIECES), max_size=8))
def test_whatever_pyyaml_accepts_as_a_string_reads_the_same(pieces):
    document = f"description: {''.join(pieces)}\nname: last\n"
    try:
        loaded = yaml.safe_load(document)
    except yaml.YAMLError:
        loaded = {}
    assume(isinstance(loaded.get("description"), str) and "name" in loaded)
    agrees_with_yaml(document)


@given(st.binary(max_size=200))
def test_any_bytes_give_text_that_can_be_stored(content):
    read = read_skill_file(b"---\ndescription: " + content)
    assert "\\u0000" not in json.dumps(
        [read.description.encode().decode(), read.name("x")]
    ).replace("\\\\", "")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_file_reads_the_same_however_it_was_saved(encoding, line_end):
    text = "---\nname: Café\ndescription: “Naïve”\n---\nOne\nTwo\n".replace("\n", line_end)
    read = read_skill_file(text.encode(encoding))
    assert (read.name("x"), read.description, read.body) == ("café", "“Naïve”", "One\nTwo")


@pytest.mark.parametrize(
    ("folder", "name"),
    [
        ("My  Skill!", "my-skill-"),
        ("a.b_c-d", "a.b_c-d"),
        ("हिन्दी", "हिन्दी"),
        ("Cafe\u0301", "café"),
    ],
)
def test_a_name_falls_back_to_the_folder(folder, name):
    assert read_skill_file(b"Body").name(folder) == name


def test_a_fence_that_never_closes_leaves_an_empty_body():
    read = read_skill_file(b"---\nname: x\nBody")
    assert (read.body, read.unclosed) == ("", True)


def test_who_may_load_a_skill_is_read():
    read = read_skill_file(b"---\ndisable-model-invocation: True\nuser-invocable: 'no'\n---\n")
    assert (read.model_invocable, read.user_invocable) == (False, False)
