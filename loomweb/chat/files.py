"""The files that a chat's tools could read, as its author opens them."""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import BinaryIO
from uuid import UUID

from django.contrib.auth.models import User

from loomweb.agent.attachments.pictures import Scaled, scaled
from loomweb.base.errors import BadInput, NotAllowed, NotFound, Refusal
from loomweb.base.text import decode, is_binary, storable
from loomweb.chat.access import chat_for
from loomweb.chat.turns.setup import instructions_for, reach_of, require_checkout
from loomweb.sandbox.workspace import LARGEST_FILE, UNAPPROVED, ToolError, Workspace

FROM_THE_TOP = ":/"  # as in git; a checkout's top may be above its project
NEEDS_REVIEW = "it is among the project's instructions, and is not approved. The review shows it"
LARGEST_TEXT = 1024 * 1024


@dataclass(frozen=True)
class View:
    size: int
    text: str | None = None
    picture: Scaled | None = None
    why_not: str = ""  # if it has neither


class ChatFiles:
    def __init__(self, user: User, chat_id: UUID | str) -> None:
        chat = chat_for(user, chat_id)
        if chat.author_id != user.pk:
            raise NotAllowed(f"Only {chat.author} can open this chat's files.")
        require_checkout(chat)
        self.workspace = Workspace(reach_of(chat), instructions_for(chat), room=0)

    def as_tools_spell(self, path: str) -> str:
        if not path.startswith(FROM_THE_TOP):
            return path
        return self.workspace.shown(self.workspace.reach.top / path.removeprefix(FROM_THE_TOP))

    def existing(self, paths: Iterable[str]) -> list[str]:
        """Those within reach. An unapproved one counts, so that opening it says what is wrong."""
        workspace, found = self.workspace, []
        for path in paths:
            typed = self.as_tools_spell(path)
            with suppress(ToolError, OSError, UnicodeError):
                is_approved = workspace.absolute(typed) in workspace.manifest
                if is_approved or workspace.readable(typed).is_file():
                    found.append(path)
        return found

    def open(self, path: str) -> tuple[BinaryIO, int]:
        """The file and its size."""
        typed = self.as_tools_spell(path)
        try:
            file = self.workspace.open(typed)
        except ToolError as error:
            cause = str(error).replace(UNAPPROVED, NEEDS_REVIEW)
            raise NotAllowed(f"{cause}.") from error
        except (FileNotFoundError, NotADirectoryError) as error:
            raise NotFound(f"There is no file {storable(typed)}.") from error
        except OSError as error:
            raise BadInput(f"{storable(typed)} cannot be opened: {error.strerror}.") from error
        size = file.seek(0, os.SEEK_END)
        file.seek(0)
        return file, size

    def view(self, path: str) -> View:
        file, size = self.open(path)
        with file:
            content = file.read(size) if size <= LARGEST_FILE else None
        if content is None:
            return View(size, why_not="This file is too large to show.")
        if is_binary(content) or content.startswith(b"%PDF-"):
            try:
                picture = scaled(content, self.as_tools_spell(path))
            except Refusal as refusal:
                return View(size, why_not=str(refusal))
            return View(size, picture=picture, why_not="This kind of file is not shown here.")
        if size > LARGEST_TEXT:
            return View(size, why_not=f"A text of over {LARGEST_TEXT >> 20} MiB is not shown here.")
        return View(size, text=decode(content))
