"""What a SKILL.md says."""

import re
import unicodedata
from dataclasses import dataclass

from loomweb.base.text import decode, one_line, storable
from loomweb.instructions.frontmatter import read_frontmatter

FENCE = re.compile(r"^[^\S\n]*+---[^\S\n]*+$", re.M)
NAME_LENGTH = 200
DESCRIPTION_LENGTH = 16_000
YES, NO = {"true", "yes", "on", "1"}, {"false", "no", "off", "0"}


@dataclass(frozen=True)
class SkillFile:
    keys: dict[str, str]
    body: str
    unclosed: bool = False  # the frontmatter never ends

    def name(self, folder: str) -> str:
        return skill_name(self.keys.get("name") or folder)

    @property
    def description(self) -> str:
        text = self.keys.get("description") or one_line(self.body.partition("\n")[0])
        return text[:DESCRIPTION_LENGTH] or "(no description)"

    @property
    def arguments(self) -> tuple[str, ...]:
        """A list of plain names, in either of YAML's forms or with only spaces between."""
        listed = self.keys.get("arguments", "")[:2000]
        return () if ":" in listed else tuple(re.findall(r"\w[\w-]*", listed))

    @property
    def model_invocable(self) -> bool:
        return self.keys.get("disable-model-invocation", "").lower() not in YES

    @property
    def user_invocable(self) -> bool:
        return self.keys.get("user-invocable", "").lower() not in NO


def read_skill_file(content: bytes) -> SkillFile:
    text = storable(decode(content))
    opening = FENCE.match(text)
    if not opening:
        return SkillFile({}, text.strip())
    closing = FENCE.search(text, opening.end() + 1)
    head = text[opening.end() : closing.start() if closing else None]
    keys = {key: storable(value) for key, value in read_frontmatter(head).items()}
    return SkillFile(keys, text[closing.end() :].strip() if closing else "", not closing)


def skill_name(text: str) -> str:
    text = unicodedata.normalize("NFC", text[:NAME_LENGTH].lower())
    return re.sub(" +", "-", "".join(c if belongs_in_a_name(c) else " " for c in text))


def belongs_in_a_name(character: str) -> bool:
    if character.isalnum() or character in "._-":
        return True
    # Many scripts write their vowels as combining marks.
    is_mark = unicodedata.category(character) in ("Mn", "Mc")
    return is_mark and "VARIATION SELECTOR" not in unicodedata.name(character, "")
