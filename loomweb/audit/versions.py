"""Items' bytes, kept by digest so that they can be read long after the directory has changed."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

from django.db.models import QuerySet

from loomweb.audit import chain
from loomweb.audit.keys import current_key
from loomweb.audit.models import Content, Version
from loomweb.base.text import storable
from loomweb.instructions.content import content_from, content_of_files
from loomweb.instructions.items import File, Item
from loomweb.server.prepared import prepared

KEYS_IN_A_QUERY = 20_000  # SQLite takes 32,766 parameters
Key = TypeVar("Key")


def keep(item: Item) -> None:
    known = Version.objects.filter(digest=item.digest)
    if known.exists():
        return
    key = current_key()
    hashed = [(file, hashlib.sha256(file.content).hexdigest()) for file in item.files]
    contents = {sha256: file.content for file, sha256 in hashed}
    with chain.appending():
        if known.exists():  # another writer was first
            return
        stored = set(Content.objects.filter(pk__in=contents).values_list("pk", flat=True))
        Content.objects.bulk_create(
            Content(sha256, data) for sha256, data in contents.items() if sha256 not in stored
        )
        version = Version(
            id=count() + 1,
            digest=item.digest,
            path=storable(item.path),
            manifest=json.dumps([[file.path, file.executable, sha256] for file, sha256 in hashed]),
            key_id=key.id,
        )
        version.seal = chain.version_seal(key, version)
        version.save(force_insert=True)


def keep_all(items: Sequence[Item]) -> None:
    """With one query, if all are kept already."""
    if items:
        versions = Version.objects.filter(digest__in=[item.digest for item in items])
        known = set(versions.values_list("digest", flat=True))
        for item in items:
            if item.digest not in known:
                keep(item)


def kept(digest: str) -> tuple[File, ...] | None:
    """None if the version was never kept, or if its bytes are no longer what they were."""
    return all_kept([storable(digest)]).get(digest)


def all_kept(digests: Iterable[str]) -> dict[str, tuple[File, ...]]:
    """As `kept`, for many at once."""
    manifests = manifests_of(digests)
    contents = bytes_of(sha256 for manifest in manifests.values() for _, _, sha256 in manifest)
    return {
        digest: tuple(File(path, contents[sha256], runs) for path, runs, sha256 in manifest)
        for digest, manifest in manifests.items()
        if all(sha256 in contents for _, _, sha256 in manifest)
    }


def manifests_of(digests: Iterable[str]) -> dict[str, list[tuple[str, bool, str]]]:
    versions = Version.objects.values_list("digest", "manifest")
    rows = (row for part in in_parts(digests) for row in versions.filter(digest__in=part))
    return {digest: json.loads(manifest) for digest, manifest in rows}


def bytes_of(hashes: Iterable[str]) -> dict[str, bytes]:
    """By the SHA-256 that they have now."""
    contents = Content.objects.values_list("data", flat=True)
    rows = (data for part in in_parts(hashes) for data in contents.filter(pk__in=part))
    return {hashlib.sha256(data).hexdigest(): bytes(data) for data in rows}


def in_parts(keys: Iterable[Key]) -> Iterator[list[Key]]:
    distinct = list(set(keys))
    return (distinct[at : at + KEYS_IN_A_QUERY] for at in range(0, len(distinct), KEYS_IN_A_QUERY))


def contents_kept(digest: str | None = None) -> Iterator[tuple[str, str, str]]:
    """The digest, path and content of every kept version, or of one."""
    versions = Version.objects.all() if digest is None else Version.objects.filter(digest=digest)
    for version in versions.iterator():
        yield version.digest, version.path, content_in(version)


def content_in(version: Version) -> str:
    return content_from([(path, sha256) for path, _, sha256 in json.loads(version.manifest)])


def digests_like(files: Sequence[File]) -> set[str]:
    """Of the kept versions with the same content as these files."""
    main, content = hashlib.sha256(files[0].content).hexdigest(), content_of_files(files)
    near = Version.objects.filter(manifest__contains=main)
    return {version.digest for version in near if content_in(version) == content}


@prepared
def _last_id() -> QuerySet[Version, int]:
    return Version.objects.order_by("-id").values_list("id", flat=True)[:1]


def count() -> int:
    return sum(_last_id())
