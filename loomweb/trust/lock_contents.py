"""What a project's lock file lists, and what it leaves out."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from loomweb.audit.versions import kept
from loomweb.base.errors import Conflict
from loomweb.base.text import lines_of
from loomweb.instructions.disk import DiskRecord, Unusable
from loomweb.instructions.items import File, Item, Offer
from loomweb.instructions.lock.checking import not_covered_in
from loomweb.instructions.lock.signed_file import VERSION, Approved, Lock
from loomweb.instructions.mcp_pins import UNPINNED_FILE
from loomweb.instructions.offer import why_unusable
from loomweb.instructions.tree import all_ignored, top_of, tracked
from loomweb.trust.mirror import Assessment
from loomweb.trust.tally import Tally

MCP_TOOLS = re.compile(r"\.mcp\.json#[^/]+/tools")
CI_SNIPPET = """\
python3 -I -m venv /tmp/loomweb
/tmp/loomweb/bin/pip install --quiet "$LOOMWEB_PACKAGE"
/tmp/loomweb/bin/loomweb scan . --locked "$LOOMWEB_LOCK_KEY"\
"""


class LeftOut(NamedTuple):
    path: str
    reason: str


def lock_of(assessment: Assessment) -> Lock:
    """With every approved version, whether or not the directory holds it: a branch may."""
    project, tally = assessment.project, assessment.tally
    if error := why_unusable(project.root) or assessment.error or assessment.survey.error:
        raise Conflict(f"no lock file can be made now: {error}")
    versions = set(project.approvals.filter(voided=False).values_list("path", "digest"))
    approved = [
        Approved(
            path=path,
            digest=digest,
            approvers=sorted(tally.policy.approvers[voter] for voter in tally.readers[digest]),
            unpinned=unpinned_by(path, digest),
        )
        for path, digest in sorted(versions)
        if is_reviewed(tally, path, digest) and not MCP_TOOLS.fullmatch(path)
    ]
    return Lock(
        version=VERSION,
        skill_dirs=project.skill_dirs,
        sources=sorted(project.sources),
        not_covered=not_covered_in(assessment.survey),
        approved=approved,
    )


def is_reviewed(tally: Tally, path: str, digest: str) -> bool:
    return len(tally.readers.get(digest, ())) >= tally.policy.required_for(path)


def unpinned_by(path: str, digest: str) -> list[str]:
    files = kept(digest) if path.startswith(".mcp.json#") else None
    if files and files[-1].path == f"{path}/{UNPINNED_FILE}":
        return lines_of(files[-1].content.decode())
    return []


def left_out_of(assessment: Assessment) -> list[LeftOut]:
    """All that would fail `scan --locked` in the project's own directory."""
    offer, in_single_chats = assessment.offer, assessment.in_single_chats
    withdrawn = set(assessment.project.withdrawals.values_list("digest", flat=True))
    tally, policy = assessment.tally, assessment.tally.policy

    def why(item: Item) -> str:
        given, required = len(tally.readers.get(item.digest, ())), policy.required_for(item.path)
        reasons = {
            "an admin recalled it": policy.recalls(item),
            "an admin’s rule bars it": policy.bars(item.path),
            "the project is never trusted": policy.refused,
            f"it has {given} of {required} approvals": given > 0,
            "it was withdrawn": item.digest in withdrawn,
            "it was followed or imported, and never reviewed": tally.loads_unread(item.digest),
            "it is approved only for single chats": item.digest in in_single_chats,
        }
        return next((reason for reason, fits in reasons.items() if fits), "it waits for review")

    items = [
        LeftOut(item.path, why(item))
        for item in offer.items
        if item.kind != "mcp_tools" and not is_reviewed(tally, item.path, item.digest)
    ]
    return sorted([*items, *(LeftOut(each.path, each.message) for each in offer.problems)])


def left_out_counts(assessment: Assessment) -> dict[str, int]:
    """By reason, for everywhere but a terminal. A problem's own message may name a file."""
    unreadable = {LeftOut(each.path, each.message) for each in assessment.offer.problems}
    reasons = (
        "it cannot be read" if each in unreadable else each.reason
        for each in left_out_of(assessment)
    )
    return dict(Counter(reasons).most_common())


def missing_from_clones(offer: Offer, lock_file: File) -> Iterator[str]:
    """The files that git ignores. A skill that holds one has another digest in a clone."""
    files = [lock_file, *(f for item in offer.items if item.source == "skills" for f in item.files)]
    try:
        ignored = set(all_ignored(offer.root, files, DiskRecord(lambda path: True)))
        committed = set(tracked(top_of(offer.root)))
    except Unusable:  # this is only advice
        return
    yield from (f.path for f in files if f.path in ignored and f.origin not in committed)
