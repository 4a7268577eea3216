from typing import Any

from loomweb.base.errors import Refusal
from loomweb.operations.checks import all_checks
from loomweb.server.command import LoomwebCommand


class Command(LoomwebCommand):
    help = "Check the model, the sandbox, the store and the database, and name the fix for each."
    migrates = False  # a database that is down is one of its findings

    def handle(self, **options: Any) -> None:
        failed = []
        for check in all_checks():
            self.stdout.write(f"{check.level:<5} {check.name:<9} {check.text}")
            if check.level == "FAIL":
                failed.append(check.name)
        if failed:
            raise Refusal(f"these need fixing: {', '.join(failed)}")
