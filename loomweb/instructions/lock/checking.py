"""Holds a directory to its lock file. Only the signed file says what is read."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from loomweb.base.text import is_binary, storable
from loomweb.base.wording import counted
from loomweb.instructions.assembly import preferring
from loomweb.instructions.disk import Unusable
from loomweb.instructions.items import File, Item, McpServer, Offer
from loomweb.instructions.layouts import LOCK_FILE, folders_above
from loomweb.instructions.lock.signed_file import Approved, Lock
from loomweb.instructions.mcp_pins import list_of_unpinned
from loomweb.instructions.offer import read_offer
from loomweb.instructions.reading import IGNORED, item_digest
from loomweb.instructions.sources.catalog import checked_sources
from loomweb.instructions.survey import Survey, survey_of
from loomweb.instructions.tree import top_of, tracked
from loomweb.instructions.unused import KINDS

LINE_ENDS = (
    "it differs from an approved version only in its line ends: "
    "check out with core.autocrlf=false, here and on the server"
)


class Failure(NamedTuple):
    path: str
    kind: str  # new, changed, problem, appeared or hidden
    message: str


@dataclass(frozen=True)
class Verdict:
    offer: Offer
    survey: Survey
    failures: list[Failure]
    not_covered: list[str]  # there when the file was signed, and passed unread


def not_covered_in(survey: Survey) -> dict[str, list[str]]:
    """By source, the paths of all that is meant for an agent and that no added source holds."""
    found = {*survey.unadded, *((each.source, each.path) for each in survey.unused)}
    by_source: dict[str, list[str]] = {}
    for source, path in sorted(found):
        by_source.setdefault(source, []).append(path)
    return by_source


def paths_not_covered(survey: Survey) -> list[str]:
    return sorted({path for paths in not_covered_in(survey).values() for path in paths})


def verdict_on(root: Path, lock: Lock) -> Verdict:
    sources = checked_sources(lock.sources)
    survey = survey_of(root, lock.skill_dirs, (), sources)
    nested = (survey.nested or ()) if "nested" in sources else ()
    offer = read_offer(root, lock.skill_dirs, (), sources, nested)
    versions: dict[str, list[Approved]] = {}
    for entry in lock.approved:
        versions.setdefault(entry.path, []).append(entry)

    # A digest names its path, so of identical mirrors the approved one must be the item.
    rank = {s.path: 1 + is_among(s, versions[s.path]) for s in offer.rivals if s.path in versions}
    offer = preferring(offer, rank)
    failures = [
        unapproved(item, versions.get(item.path, []))
        for item in offer.items
        if not is_among(item, versions.get(item.path, []))
    ]
    failures += [Failure(each.path, "problem", each.message) for each in offer.problems]
    failures += unhashed(offer)
    if survey.error:
        failures.append(Failure(".", "problem", f"its files cannot be listed: {survey.error}"))

    passed, reasons = set(), {(each.source, each.path): each.reason for each in survey.unused}
    for source, paths in not_covered_in(survey).items():
        known = set(lock.not_covered.get(source, ()))
        passed |= known.intersection(paths)
        failures += [
            Failure(path, "appeared", why_it_fails(source, reasons.get((source, path), "")))
            for path in paths
            if path not in known
        ]
    return Verdict(offer, survey, sorted(failures), sorted(passed))


def is_among(item: Item, versions: list[Approved]) -> bool:
    return any(item_as_in(each, item).digest == each.digest for each in versions)


def item_as_in(version: Approved, item: Item) -> Item:
    """An MCP entry's digest lists the ignored files that it names, and a clone has none of them."""
    if not isinstance(item, McpServer) or not set(item.unpinned) < set(version.unpinned):
        return item
    pinned = item.files[:-1] if item.unpinned else item.files
    files = (*pinned, list_of_unpinned(item, version.unpinned))
    return replace(item, files=files, digest=item_digest(files))


def unapproved(item: Item, versions: list[Approved]) -> Failure:
    if not versions:
        return Failure(item.path, "new", "no version of it is approved")
    for end in (b"\n", b"\r\n"):
        files = tuple(with_line_ends(file, end) for file in item.files)
        if is_among(replace(item, files=files, digest=item_digest(files)), versions):
            return Failure(item.path, "changed", LINE_ENDS)
    return Failure(item.path, "changed", f"this version ({item.digest[:12]}) is not approved")


def with_line_ends(file: File, end: bytes) -> File:
    """As git converts a file. An MCP entry is no file on disk, so git never does."""
    if is_binary(file.content) or file.path.startswith(".mcp.json#"):
        return file
    return replace(file, content=file.content.replace(b"\r\n", b"\n").replace(b"\n", end))


def unhashed(offer: Offer) -> Iterator[Failure]:
    """No digest covers `__pycache__`, yet another agent's Python would run what is there."""
    skills = [item for item in offer.items if item.source == "skills"]
    folders = {f"{offer.root}/{path}" for item in skills for path in (item.path, *item.copies)}
    folders |= {str(Path(folder).resolve()) for folder in folders}
    try:
        committed = tracked(top_of(offer.root))
    except Unusable:  # the survey has failed in the same way, and says so
        return
    for path in committed:
        name = path.removeprefix(f"{offer.root}/")
        if IGNORED.intersection(name.split("/")[:-1]) and folders.intersection(folders_above(path)):
            yield Failure(storable(name), "problem", "no digest covers it: remove it from git")


def why_it_fails(source: str, reason: str) -> str:
    if source in KINDS:
        return f"it is new since the lock file, and no review can approve it ({reason})"
    wanted = "its skill folder" if source == "skills" else f"the source {source}"
    return f"it is new since the lock file: add {wanted} to the project, and review it"


def report_of(verdict: Verdict) -> Iterator[str]:
    root, failures = verdict.offer.root, verdict.failures
    if failures:
        yield f"{root} fails its lock file, for {counted(len(failures), 'reason')}:"
        yield from (f"  {failure.path}: {failure.message}" for failure in failures)
        yield from ("", f"After a review in Loomweb, get a new {LOCK_FILE} and commit it.")
    else:
        yield f"{root} passes its lock file, with {verdict.offer.summary} approved."
    if verdict.not_covered:
        yield from ("", "Not covered, so these pass unread, even when they are edited:")
        yield from (f"  {path}" for path in verdict.not_covered)


def fields_of(verdict: Verdict) -> dict[str, object]:
    return {
        "passed": not verdict.failures,
        "failures": [failure._asdict() for failure in verdict.failures],
        "not_covered": verdict.not_covered,
    }
