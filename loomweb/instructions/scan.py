"""`loomweb scan`: what a directory offers. It needs no database and writes nothing."""

import argparse
import json
import textwrap
from collections.abc import Iterable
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
from loomweb.instructions.layouts import SkillDir, other_skill_dirs
from loomweb.instructions.offer import read_offer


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
    options = parser.parse_args(arguments)

    root = require_directory(typed_path(options.directory, base=Path.cwd()))
    skill_dirs = list(map(typed_skill_dir, options.skill_dir or environment.skill_dirs()))
    private = list(filter(None, [environment.loom_home()]))
    offer = read_offer(root, skill_dirs, private)
    others = other_skill_dirs(root, skill_dirs, private)
    findings = {item.path: findings_in(item) for item in offer.items}
    print((as_json if options.json else as_report)(offer, findings, others))
    hidden = any(finding.kind == "hidden" for found in findings.values() for finding in found)
    return int(options.check and (hidden or bool(offer.problems)))


def described(item: Item, findings: Iterable[Finding]) -> dict[str, object]:
    fields = {"kind": item.kind, "path": item.path, "digest": item.digest}
    if isinstance(item, Skill):
        fields |= {"name": item.name, "description": item.description}
    elif isinstance(item, McpServer | McpTools):
        fields["name"] = item.name
    return {**fields, "tokens": tokens(item.body), "warnings": list(map(str, findings))}


def as_json(offer: Offer, findings: dict[str, list[Finding]], others: list[SkillDir]) -> str:
    report = {
        "digest": offer.digest,
        "items": [described(item, findings[item.path]) for item in offer.items],
        "problems": [{"path": each.path, "message": each.message} for each in offer.problems],
        "other_skill_dirs": list(map(asdict, others)),
    }
    return json.dumps(report, indent=2)


def as_report(offer: Offer, findings: dict[str, list[Finding]], others: list[SkillDir]) -> str:
    lines = [f"{offer.root} offers {offer.summary}"]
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
    if others:
        lines += ["", "Not scanned (add one with --skill-dir):"]
        lines += [f"  {other.path}: {counted(other.count, 'skill')}" for other in others]
    # A repository's text must not steer the terminal.
    return "\n".join(map(made_visible, lines))
