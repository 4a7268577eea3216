"""Items' bytes, kept by digest so that they can be read long after the directory has changed."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

from django.db.models import QuerySet

from loomweb.audit import chain
from loomweb.audit.keys import Key, current_key
from loomweb.audit.models import Content, Version
from loomweb.base.text import storable
from loomweb.instructions.content import content_from, content_of_files
from loomweb.instructions.items import File, Item
from loomweb.server.database import batches, giving_way
from loomweb.server.prepared import insert, prepared

KEYS_IN_A_QUERY = 20_000  # SQLite takes 32,766 parameters
T = TypeVar("T")


def keep(item: Item) -> None:
    keep_all([item])


def keep_all(items: Sequence[Item]) -> None:
    """With one query, if all are kept already."""
    if not (new := not_kept(items)):
        return
    key = current_key()
    with chain.appending():
        if new := not_kept(new):  # another writer may have been first
            store([file for item in new for file in item.files])
            insert([version_of(item, id, key) for id, item in enumerate(new, count() + 1)])


def keep_files_ahead(items: Sequence[Item]) -> None:
    """In short transactions, so that `keep_all` need not hold up other writers for their bytes.

    Nothing shows these bytes until a version names them.
    """
    files = not_stored([file for item in items for file in item.files])
    for after, last in batches(enumerate((len(file.content) for file in files), 1)):
        with giving_way(), chain.appending():
            store(files[after:last])


def not_kept(items: Sequence[Item]) -> list[Item]:
    by_digest = {item.digest: item for item in items}
    digests = Version.objects.values_list("digest", flat=True)
    known = {digest for part in in_parts(by_digest) for digest in digests.filter(digest__in=part)}
    return [item for digest, item in by_digest.items() if digest not in known]


def not_stored(files: Sequence[File]) -> list[File]:
    by_hash = {file.sha256: file for file in files}
    hashes = Content.objects.values_list("pk", flat=True)
    known = {sha256 for part in in_parts(by_hash) for sha256 in hashes.filter(pk__in=part)}
    return [file for sha256, file in by_hash.items() if sha256 not in known]


def store(files: Sequence[File]) -> None:
    if new := not_stored(files):
        insert([Content(file.sha256, file.content) for file in new])


def version_of(item: Item, id: int, key: Key) -> Version:
    manifest = json.dumps([[file.path, file.executable, file.sha256] for file in item.files])
    version = Version(
        id=id, digest=item.digest, path=storable(item.path), manifest=manifest, key_id=key.id
    )
    version.seal = chain.version_seal(key, version)
    return version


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


def in_parts(keys: Iterable[T]) -> Iterator[list[T]]:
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
    main, content = files[0].sha256, content_of_files(files)
    near = Version.objects.filter(manifest__contains=main)
    return {version.digest for version in near if content_in(version) == content}


@prepared
def _last_id() -> QuerySet[Version, int]:
    return Version.objects.order_by("-id").values_list("id", flat=True)[:1]


def count() -> int:
    return sum(_last_id())
