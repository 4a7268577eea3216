"""`loomweb scan`: what a directory offers. It needs no database and writes nothing."""

import argparse
import json
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import NoReturn

from loomweb.base import environment
from loomweb.base.errors import BadInput
from loomweb.base.paths import require_directory, typed_path, typed_skill_dir
from loomweb.base.text import tokens
from loomweb.base.wording import counted
from loomweb.instructions.findings import Finding, findings_in
from loomweb.instructions.hidden import made_visible
from loomweb.instructions.items import Item, McpServer, McpTools, Offer, Skill
from loomweb.instructions.lock.checking import Failure, fields_of, report_of, verdict_on
from loomweb.instructions.lock.place import read_lock
from loomweb.instructions.lock.signed_file import typed_key, verified
from loomweb.instructions.offer import read_offer
from loomweb.instructions.sources.catalog import ADDABLE, checked_sources, kinds_in
from loomweb.instructions.survey import Survey, headline, survey_of

LISTED = 10  # paths for each reason, in the report


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise BadInput(f"{message} (see `loomweb scan --help`)")


def main(arguments: list[str]) -> int:
    parser = Parser(prog="loomweb scan", description="Report what a directory offers.")
    parser.add_argument("directory")
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument(
        "--check", action="store_true", help="exit 1 on a problem or a hidden character"
    )
    parser.add_argument(
        "--skill-dir",
        action="append",
        metavar="FOLDER",
        help="where skills are, in place of LOOMWEB_SKILL_DIRS; may be repeated",
    )
    parser.add_argument(
        "--source",
        action="append",
        default=[],
        metavar="NAME",
        help=f"also read one of {', '.join(ADDABLE)}; may be repeated",
    )
    parser.add_argument(
        "--locked",
        metavar="KEY",
        help="exit 1 unless this key signed all that the directory offers; "
        "the lock file says what is read, whatever --skill-dir and --source say",
    )
    options = parser.parse_args(arguments)

    root = require_directory(typed_path(options.directory, base=Path.cwd()))
    if options.locked is not None:
        return scan_locked(root, options)
    skill_dirs = list(map(typed_skill_dir, options.skill_dir or environment.skill_dirs()))
    private = list(filter(None, [environment.loom_home()]))
    sources = checked_sources(options.source)
    survey = survey_of(root, skill_dirs, private, sources)
    nested = (survey.nested or ()) if "nested" in sources else ()
    offer = read_offer(root, skill_dirs, private, sources, nested)
    findings = {item.path: findings_in(item) for item in offer.items}
    print((as_json if options.json else as_report)(offer, findings, survey))
    hidden = bool(with_hidden_characters(findings))
    is_incomplete = "nested" in sources and bool(survey.error)
    return int(options.check and (hidden or is_incomplete or bool(offer.problems)))


def scan_locked(root: Path, options: argparse.Namespace) -> int:
    key = typed_key(options.locked)
    verdict = verdict_on(root, verified(read_lock(root), key))
    findings = {item.path: findings_in(item) for item in verdict.offer.items}
    if options.check:
        hidden = with_hidden_characters(findings)
        verdict.failures.extend(Failure(p, "hidden", "it has hidden characters") for p in hidden)
    if options.json:
        print(as_json(verdict.offer, findings, verdict.survey, lock=fields_of(verdict)))
    else:
        print("\n".join(map(made_visible, report_of(verdict))))
    return int(bool(verdict.failures))


def with_hidden_characters(findings: dict[str, list[Finding]]) -> list[str]:
    return [path for path, found in findings.items() if any(f.kind == "hidden" for f in found)]


def described(item: Item, findings: Iterable[Finding]) -> dict[str, object]:
    fields = {"kind": item.kind, "path": item.path, "digest": item.digest, "source": item.source}
    if isinstance(item, Skill):
        fields |= {"name": item.name, "description": item.description}
    elif isinstance(item, McpServer | McpTools):
        fields["name"] = item.name
    return {**fields, "tokens": tokens(item.body), "warnings": list(map(str, findings))}


def as_json(
    offer: Offer, findings: dict[str, list[Finding]], survey: Survey, **more: object
) -> str:
    others = [(each.source, len(each.paths), True) for each in survey.addable]
    others += [(kind.source, kind.count, False) for kind in survey.unused_kinds]
    report = {
        "digest": offer.digest,
        "items": [described(item, findings[item.path]) for item in offer.items],
        "problems": [{"path": each.path, "message": each.message} for each in offer.problems],
        "other_skill_dirs": list(map(asdict, survey.skill_dirs)),
        "other_sources": [
            {"source": source, "count": count, "usable": usable} for source, count, usable in others
        ],
        "unused": [each._asdict() for each in survey.unused],
        "copies": sorted({*survey.copies, *(path for item in offer.items for path in item.copies)}),
        "listing_error": survey.error,
    }
    return json.dumps(report | more, indent=2)


def as_report(offer: Offer, findings: dict[str, list[Finding]], survey: Survey) -> str:
    lines = [f"{offer.root} {headline(offer, survey)}"]
    lines += [f"  {these}: {fate}" for these, fate in kinds_in(offer.items)]
    for item in offer.items:
        lines += ["", f"{item.path}  ({item.digest[:12]}, ~{tokens(item.body)} tokens)"]
        if isinstance(item, Skill):
            lines.append(
                f"  {item.name}: {textwrap.shorten(item.description, 200, placeholder='…')}"
            )
        lines += [f"  ! {finding}" for finding in findings[item.path]]
    if offer.problems:
        lines += ["", "Problems (these do not load):"]
        lines += [f"  {problem.path}: {problem.message}" for problem in offer.problems]
    lines += beyond_the_offer(survey)
    # A repository's text must not steer the terminal.
    return "\n".join(map(made_visible, lines))


def beyond_the_offer(survey: Survey) -> Iterator[str]:
    if survey.addable_count:
        yield from ("", "Not added (ordinary files, which the agent can read unreviewed):")
    for folder in survey.skill_dirs:
        yield f"  {folder.path}: {counted(folder.count, 'skill')} (add with --skill-dir)"
    for each in survey.addable:
        flags = " ".join(f"--source {name}" for name in each.needs)
        yield f"  {each} (add with {flags}): {each.fate}"
        yield from listed(each.paths)
    for kind in survey.unused_kinds:
        yield from ("", f"Not used, {kind}:")
        for reason, paths in kind.by_reason.items():
            yield from (f"  {reason}", *listed(paths))
    if survey.copies:
        yield from ("", "Copies of other items, which need no adding:", *listed(survey.copies))
    if survey.error:
        yield from ("", f"There may be more, since {survey.error}.")


def listed(paths: Sequence[str]) -> Iterator[str]:
    yield from (f"    {path}" for path in paths[:LISTED])
    if paths[LISTED:]:
        yield f"    and {len(paths) - LISTED:,} more"
