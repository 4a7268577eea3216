"""The six decisions in plain words."""

from typing import NamedTuple

from loomweb.base.wording import counted
from loomweb.trust.mirror import Assessment
from loomweb.trust.models import Choice, Decision
from loomweb.trust.tally import Policy


class Wording(NamedTuple):
    label: str
    action: str  # the page puts the number of ticked items in place of {}
    effect: str
    outcome: str


WORDING = {
    Choice.ALWAYS: Wording(
        "Always",
        "Approve {}",
        "The ticked items load in every chat, exactly as they are now. One that changes drops out.",
        "Approved. These exact bytes now load in every chat.",
    ),
    Choice.CHAT: Wording(
        "This chat",
        "Approve {}",
        "The ticked items load in the chat that you came from, and in no other.",
        "Approved for this chat only.",
    ),
    Choice.FOLLOW: Wording(
        "Follow",
        "Follow unread",
        "For your own repository: whatever it holds loads, future edits too, with no review.",
        "Following. What this directory holds loads unread, edits included.",
    ),
    Choice.NO: Wording(
        "Not now",
        "Approve nothing",
        "Nothing new is approved, and following ends. What loads now keeps loading.",
        "Nothing new is approved.",
    ),
    Choice.NEVER: Wording(
        "Never",
        "Never trust",
        "Earlier approvals are void, nothing from here loads, and nobody is asked again.",
        "Nothing from this directory loads, and nobody is asked.",
    ),
    Choice.FORGET: Wording(
        "Forget",
        "Forget approvals",
        "Earlier approvals are void, and the next chat asks again.",
        "Earlier approvals are void.",
    ),
}


IN_A_CHECKOUT = {
    Choice.ALWAYS: WORDING[Choice.ALWAYS]._replace(
        effect="The ticked items load, exactly as they are now, in every chat that has them.",
        outcome="Approved. These exact bytes now load in every chat that has them.",
    ),
    Choice.CHAT: WORDING[Choice.CHAT],
    Choice.NO: WORDING[Choice.NO]._replace(
        effect="Nothing new is approved. What loads now keeps loading."
    ),
}


WITH_MCP = WORDING | {
    Choice.FOLLOW: WORDING[Choice.FOLLOW]._replace(
        effect="For your own repository: all but MCP loads, future edits too, with no review.",
        outcome="Following. All but MCP loads unread, edits included.",
    )
}


IN_A_LIBRARY = {
    Choice.ALWAYS: WORDING[Choice.ALWAYS]._replace(
        effect="Projects that subscribe get the ticked skills as they are now, until you approve "
        "a later version.",
        outcome="Approved. Projects that subscribe now get these exact bytes.",
    ),
    Choice.NO: WORDING[Choice.NO]._replace(
        effect="Nothing new is approved. Projects keep what they get now."
    ),
    Choice.NEVER: WORDING[Choice.NEVER]._replace(
        effect="Earlier approvals are void, no project gets these skills, and nobody is asked.",
        outcome="No project gets this library’s skills, and nobody is asked.",
    ),
    Choice.FORGET: WORDING[Choice.FORGET]._replace(
        effect="Earlier approvals are void, so no project gets these skills until a new review."
    ),
}


def wording_for(assessment: Assessment) -> dict[Choice, Wording]:
    if assessment.project.is_library:
        return IN_A_LIBRARY
    if assessment.checkout:
        return IN_A_CHECKOUT
    return WITH_MCP if "mcp" in assessment.project.sources else WORDING


def choices_for(
    policy: Policy, has_items: bool, has_chat: bool, wording: dict[Choice, Wording] = WORDING
) -> list[tuple[Choice, Wording]]:
    alone = policy.required == 1 and not (policy.barred or policy.is_library)
    possible = {
        Choice.ALWAYS: has_items and not policy.barred,
        Choice.CHAT: alone and has_items and has_chat,
        Choice.FOLLOW: alone,
    }
    offered = [choice for choice in wording if possible.get(choice, True)]
    if Choice.ALWAYS not in offered:  # the first is preselected, and must not be `follow`
        offered.sort(key=lambda choice: choice != Choice.NO)
    return [(choice, wording[choice]) for choice in offered]


def outcome_of(line: Decision, assessment: Assessment) -> str:
    """What a decision came to, with whatever it left out."""
    choice, waiting = Choice(line.kind), set(assessment.waiting)
    said = [wording_for(assessment)[choice].outcome]
    chats_ask = waiting and not (assessment.checkout or assessment.project.is_library)
    if choice in (Choice.NO, Choice.FORGET) and chats_ask:
        said.append("The next chat asks again.")
    if choice == Choice.ALWAYS and not line.items:
        said = ["Nothing new is approved."]
    if choice in (Choice.ALWAYS, Choice.FOLLOW):
        if short := line.digests & waiting:
            needed = f"Another approver is still needed for {counted(len(short), 'item')}."
            said = ["Your approval is recorded." if choice == Choice.ALWAYS else said[0], needed]
        if line.ended:
            said.append(f"{counted(len(line.ended), 'item')} that loaded unread will load no more.")
        if others := len(waiting - line.digests - {item["digest"] for item in line.ended}):
            said.append(f"{counted(others, 'item')} still {'waits' if others == 1 else 'wait'}.")
        if barred := len(assessment.barred):
            said.append(f"An admin’s rule bars {counted(barred, 'item')}.")
        if recalled := len(assessment.recalled):
            said.append(f"An admin has recalled {counted(recalled, 'item')}.")
    return " ".join(said)
