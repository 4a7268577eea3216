"""Reasoning that a model writes at the start of its text, between <think> tags."""

from collections.abc import Sequence
from typing import Literal

from loomweb.providers.protocol import Part, Reasoning, Text

OPENING, CLOSING = "<think>", "</think>"


class ThinkTags:
    """A tag further on in a reply is the model talking about one, and stays text."""

    def __init__(self) -> None:
        self.place: Literal["before", "inside", "after", "answer"] = "before"
        self.held = ""  # it may be the start of a tag

    def sorted(self, part: Part) -> Sequence[Part]:
        if self.place == "answer" or not isinstance(part, Text):
            return (part,)
        text, self.held = self.held + part.text, ""
        if self.place == "before":
            if text.lstrip().startswith(OPENING):
                self.place, text = "inside", text.lstrip().removeprefix(OPENING).lstrip()
            elif OPENING.startswith(text.lstrip()) and len(text) < 100:
                self.held = text
                return ()
            else:
                self.place = "answer"
                return (Text(text),)
        thought = ""
        if self.place == "inside":
            thought, closed, text = text.partition(CLOSING)
            if closed:
                self.place = "after"
            elif (start := thought.rfind("<")) >= 0 and CLOSING.startswith(thought[start:]):
                thought, self.held = thought[:start], thought[start:]
        parts: list[Part] = [Reasoning(thought)] if thought else []
        if text := text.lstrip():
            self.place = "answer"
            parts.append(Text(text))
        return parts

    def rest(self) -> Sequence[Part]:
        if not self.held:
            return ()
        return (Reasoning(self.held) if self.place == "inside" else Text(self.held),)
