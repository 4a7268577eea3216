import asyncio
import json
import sys
from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from loomweb.accounts.actions import owner
from loomweb.agent.mcp.tools import PREFIX
from loomweb.agent.toolbox import tools_for
from loomweb.base.errors import BadInput
from loomweb.base.paths import typed_path
from loomweb.base.text import decode, storable
from loomweb.chat import actions, limits, model_choice
from loomweb.chat.models import Mode
from loomweb.operations.scripted_run import run_once
from loomweb.server.command import LoomwebCommand
from loomweb.trust.actions.projects import register


class Command(LoomwebCommand):
    help = "Run one turn with no browser, as owner. It never asks."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("directory")
        parser.add_argument("prompt", help="the message, or - to read it from stdin")
        parser.add_argument(
            "--allow", action="append", default=[], metavar="TOOL", help="gated tools that may run"
        )
        parser.add_argument(
            "--auto", action="store_true", help="let writes and sandboxed commands run"
        )
        parser.add_argument(
            "--json", action="store_true", help="print the events, one on each line"
        )
        parser.add_argument("--output-schema", metavar="FILE", help="a JSON Schema for the result")
        parser.add_argument("--model", help="in place of LOOMWEB_MODEL")

    def handle(self, *, directory: str, prompt: str, allow: list[str], **options: Any) -> None:
        prompt = storable(decode(sys.stdin.buffer.read()) if prompt == "-" else prompt)
        if not prompt.strip():
            raise BadInput("the prompt is empty")
        limits.check_message(prompt)
        schema = schema_in(Path(options["output_schema"])) if options["output_schema"] else None
        tools = tools_for(schema)
        allowed = {name.strip() for names in allow for name in names.split(",")}
        if unknown := {name for name in allowed - set(tools) if not name.startswith(PREFIX)}:
            gated = ", ".join(name for name, tool in tools.items() if not tool.safe)
            raise BadInput(
                f"there is no tool {min(unknown)!r} to allow: the gated ones are {gated}"
            )
        user = owner()
        model = options["model"] and model_choice.check_choice(user, options["model"])
        project = register(user, str(typed_path(directory, base=Path.cwd()))).project
        chat = actions.create_chat(user, project.pk)
        actions.configure(user, chat.id, model=model, mode=Mode.AUTO if options["auto"] else None)
        asyncio.run(run_once(chat, prompt, allowed, schema, options["json"]))


def schema_in(file: Path) -> dict[str, Any]:
    try:
        schema = json.loads(decode(file.read_bytes()))
    except OSError as error:
        raise BadInput(f"cannot read {file}: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{file} is not JSON: {error}") from error
    if not isinstance(schema, dict):
        raise BadInput(f"{file} is not a JSON Schema: it must be an object")
    return schema
