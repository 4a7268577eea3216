from typing import Any

from django.core.management import CommandParser

from loomweb.audit.export import FORMATS, exported
from loomweb.audit.models import Record
from loomweb.audit.verify import verify
from loomweb.base.errors import Refusal
from loomweb.base.wording import counted
from loomweb.server.command import LoomwebCommand


class Command(LoomwebCommand):
    help = "Verify the audit chain, or export its records."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("action", choices=["verify", "export"])
        parser.add_argument("--head", default="", help="verify: a head printed earlier")
        parser.add_argument("--format", choices=FORMATS, default="jsonl", help="export: the format")

    def handle(self, *, action: str, head: str, format: str, **options: Any) -> None:
        if action == "export":
            for text in exported(Record.objects.all(), format):
                self.stdout.write(text, ending="")
            return
        verdict = verify(head)
        if verdict.fault:
            raise Refusal(f"the audit chain is broken: {verdict.fault}")
        self.stdout.write(f"The chain is whole: {counted(verdict.records, 'record')}.")
        if verdict.head:
            self.stdout.write(f"head: {verdict.head}")
