"""The offers that review pages showed lately, so that a refused decision can show what changed."""

from collections import deque
from dataclasses import dataclass

from loomweb.instructions.items import File, Offer
from loomweb.sandbox.examining import diff_between

LARGEST = 16 * 1024 * 1024

recent: deque[Offer] = deque(maxlen=16)


@dataclass(frozen=True)
class Difference:
    digests: frozenset[str]  # of the items that were shown
    diff: str


def files_of(offer: Offer) -> list[File]:
    return [file for item in offer.items for file in item.files]


def remember(offer: Offer) -> None:
    is_known = any(
        (known.root, known.digest) == (offer.root, offer.digest) for known in list(recent)
    )
    if not is_known and sum(len(file.content) for file in files_of(offer)) <= LARGEST:
        recent.append(offer)


def recall(digest: str, now: Offer) -> Difference:
    """If the offer is forgotten, nothing counts as shown."""
    for then in [now, *recent]:
        if (then.root, then.digest) == (now.root, digest):
            digests = frozenset(item.digest for item in then.items)
            return Difference(digests, diff_between(files_of(then), files_of(now)))
    return Difference(frozenset(), "")
