"""Takes the text of switched-off and recalled skills out of the events that the model is sent."""

from collections.abc import Sequence

from loomweb.agent.events import Event, Summary, ToolResult, UserMessage
from loomweb.instructions.approved import Instructions

SWITCHED_OFF = "[Text of a skill stood here. The user switched the skill off: do not follow it.]"
NOTHING = Event(type="nothing")


def sendable(events: Sequence[Event], instructions: Instructions) -> Sequence[Event]:
    standing = with_recalls(events, instructions.recalled_contents)
    return without_skills(standing, instructions.silenced)


def with_recalls(events: Sequence[Event], recalled: frozenset[str]) -> Sequence[Event]:
    """A recalled global skill's text gets a digest that is never approved, and so is withdrawn."""
    if not recalled:
        return events
    return [
        event.model_copy(update={"digests": ("recalled",)})
        if (type(event) is UserMessage or type(event) is ToolResult or type(event) is Summary)
        and not recalled.isdisjoint(event.global_contents)
        else event
        for event in events
    ]


def without_skills(events: Sequence[Event], switched_off: frozenset[str]) -> Sequence[Event]:
    """Every event keeps its index, since a summary refers to events by that."""
    switched_off -= {""}  # which is the `skill` of every other event
    if not switched_off:
        return events
    kept, sent_earlier = [], set[str]()
    for event in events:
        if type(event) is UserMessage and event.skill in switched_off:
            sent_earlier.add(event.skill)
            own_words = event.text.split(maxsplit=1)[1:]
            event = event.model_copy(update={"expanded": "\n\n".join([SWITCHED_OFF, *own_words])})
        elif type(event) is ToolResult and (names := switched_off & {event.skill, *event.quotes}):
            sent_earlier |= names
            event = event.model_copy(update={"text": SWITCHED_OFF, "picture": ""})
        elif type(event) is Summary and not sent_earlier.issubset(event.left_out):
            event = NOTHING  # it may retell the skill, so the history that it covers comes back
        kept.append(event)
    return kept
