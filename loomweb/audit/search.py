"""Finding records by a digest, by an item's name, or by a person."""

import json
import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet

from loomweb.audit.models import Content, Record, SetMember, Version
from loomweb.audit.verify import each
from loomweb.base.text import storable
from loomweb.instructions.skill_file import read_skill_file
from loomweb.server.prepared import prepared

REMEMBERED_NAMES = 100_000


def matching(records: QuerySet[Record], typed: str) -> QuerySet[Record]:
    text = storable(typed).strip()
    found = holding(SetMember.objects.filter(digest__in=list(digests_named(text))))
    if digest := re.fullmatch("(?:sha256:)?([0-9a-f]{1,64})", text.lower()):
        found |= with_digest_start(digest[1])
    for name in User.objects.values_list("username", flat=True):
        if name.casefold() == text.casefold():
            found |= Q(actor=name) | about_person(name)
    return records.filter(found)


def holding(members: QuerySet[SetMember]) -> Q:
    return Q(digest_set__in=members.values("digest_set"))


def with_digest_start(start: str) -> Q:
    # A range uses the index on either database; LIKE would not.
    span = start.ljust(64, "0"), start.ljust(64, "f")
    return holding(SetMember.objects.filter(digest__range=span))


def about_person(name: str) -> Q:
    """JSON escapes the quotes inside a text, so no comment can pass for one of these keys."""
    spelt = json.dumps(name)
    return (
        Q(details_json__contains=f'"user": {spelt}')
        | Q(kind="project.removed", details_json__contains=spelt)
        | Q(kind="user.password", actor=name)
    )


def folded(text: str) -> str:
    """Evens out case and separators, so "Systematic debugging" finds systematic-debugging."""
    return re.sub(r"[\s_-]+", " ", unicodedata.normalize("NFC", text).casefold()).strip()


def digests_named(text: str) -> Iterator[str]:
    """The kept versions with the text in their name or folder. A text with a slash is a path."""
    if not (wanted := folded(text)):
        return
    for version in each(Version.objects.all(), 500):
        place = version.path if "/" in text else version.path.rpartition("/")[2]
        if wanted in folded(place) or wanted in folded(name_of(version)):
            yield version.digest


def name_of(version: Version) -> str:
    """A skill's own name, which need not be its folder's."""
    path, _, sha256 = json.loads(version.manifest)[0]
    return name_in(sha256) if path.lower().endswith("/skill.md") else ""


@prepared
def content_with(sha256: str) -> QuerySet[Content]:
    return Content.objects.filter(pk=sha256)


@lru_cache(maxsize=REMEMBERED_NAMES)
def name_in(sha256: str) -> str:
    return "".join(read_skill_file(bytes(row.data)).name(folder="") for row in content_with(sha256))
