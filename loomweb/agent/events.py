"""The events that the agent writes to a chat's log and reads its history from.

They are stored and sent as they are defined here: a new field needs a default.
"""

from typing import Annotated, Any, Literal

from pydantic import AliasChoices, BaseModel, ConfigDict, Field

Answer = Literal["once", "chat", "project", "deny"]
Reason = Literal["done", "stopped", "error", "interrupted", "limit"]
# These become paths, and an imported chat may say anything.
ATTACHMENT_ID = r"[0-9a-f]{12}"
PICTURE_NAME = r"[0-9a-f]{12,32}\.(png|jpeg)"
PictureName = Annotated[str, Field(pattern=f"^({PICTURE_NAME})?$")]
FileName = Annotated[str, Field(pattern=r"^\.*[^/\x00.][^/\x00]*$")]


class Event(BaseModel):
    model_config = ConfigDict(frozen=True)

    type: str


class Attached(BaseModel):
    model_config = ConfigDict(frozen=True)

    id: str = Field(pattern=f"^{ATTACHMENT_ID}$")
    name: FileName
    size: int
    kind: Literal["picture", "text", "pdf"] = "text"
    remark: str = ""  # a picture's size, a PDF's pages
    picture: PictureName = ""
    text: str = ""  # of a long one, its start and its end
    length: int = 0  # of the whole text

    @property
    def text_file(self) -> str:
        return f"{self.name}.txt" if self.kind == "pdf" else self.name


class UserMessage(Event):
    type: Literal["user_message"] = "user_message"
    text: str  # as typed
    command: bool = False  # a slash command, which the model never sees
    skill: str = ""  # the skill that the message loads
    expanded: str = ""  # what the model gets in place of `text`
    digests: tuple[str, ...] = ()  # the project's items whose text this event carries
    global_contents: tuple[str, ...] = ()  # the same for global skills, which a recall goes by
    retry: bool = False  # it asks again for the last turn, which did not finish
    attachments: tuple[Attached, ...] = ()
    steers: bool = False  # it joined a running turn


class AssistantMessage(Event):
    """Left out of the log when a reply holds nothing but tool calls."""

    type: Literal["assistant_message"] = "assistant_message"
    text: str
    reasoning: str = ""
    partial: bool = False  # cut short by a stop, an error or a crash


class Notice(Event):
    type: Literal["notice"] = "notice"
    text: str
    # `output` is a command's, and so is `private`, which only the chat's author may read.
    # The model is sent only the kind `job`.
    kind: Literal[
        "info", "warning", "error", "output", "private", "context", "retry", "diff", "job"
    ] = "info"
    link: str = ""  # a page of Loomweb's
    rows: tuple[tuple[str, str], ...] = ()  # the text as terms and meanings, for a page to lay out


class ToolCall(Event):
    type: Literal["tool_call"] = "tool_call"
    call: str  # unique in its chat
    name: str
    arguments: dict[str, Any]
    malformed: str = ""  # why the arguments could not be read
    repairs: tuple[str, ...] = ()  # how the call differs from what the model wrote


class PermissionRequest(Event):
    type: Literal["permission_request"] = "permission_request"
    call: str
    name: str
    summary: str  # one line: "Edit src/app.py"
    command: str = ""
    diff: str = ""
    cautions: tuple[str, ...] = ()  # why this call deserves a closer look
    always_asks: bool = False  # a `chat` answer counts as `once`
    approver_only: bool = False
    basis: str = ""  # a hash of what the diff was made from
    folder: str = ""  # where a command starts
    grant: str = ""  # what a `chat` answer must have granted, if more than the tool itself
    confined: bool = False  # it changes only the chat's own files, so `auto` mode covers it
    sandboxed: bool = False  # though not `confined`: a stdio MCP server takes it
    network: bool = False  # it wants the whole network
    hosts: tuple[str, ...] = ()  # that it wants to reach
    # The rest follows from the chat's and the project's settings, and not from the call.
    new_hosts: tuple[str, ...] = ()  # if any, a `chat` or `project` answer allows these and no more
    asking_rule: str = ""  # an `ask` rule that fits; a `chat` answer then counts as `once`
    offered_rules: tuple[str, ...] = ()  # the `allow` rules that a `project` answer adds


class PermissionAnswer(Event):
    type: Literal["permission_answer"] = "permission_answer"
    call: str
    answer: Answer
    note: str = ""


class ToolResult(Event):
    type: Literal["tool_result"] = "tool_result"
    call: str
    text: str
    failed: bool = False
    status: int | None = None  # a command's exit status
    digests: tuple[str, ...] = ()
    global_contents: tuple[str, ...] = ()
    skill: str = ""  # the skill that the call loaded
    quotes: tuple[str, ...] = ()  # the skills, switched on then, whose files it shows
    edits: str = ""  # names the list of files that it changed, in the project's snapshots
    unwatched: bool = False  # no snapshot could tell what it changed
    closes: bool = False  # no further tool runs in this turn
    seen: dict[str, str] = {}  # by path, a hash of each file as the model now knows it
    reached: tuple[str, ...] = ()  # by a command through the proxy, each as HOST:PORT
    refused: tuple[str, ...] = ()  # by the proxy
    picture: PictureName = ""  # that it shows the model, among the chat's attachments


class ScopedNotes(Event):
    """Follows the first result for a file that nested notes or a rule cover."""

    type: Literal["scoped_notes"] = "scoped_notes"
    path: str
    text: str  # empty if the model has it already
    digests: tuple[str, ...]


class Step(BaseModel):
    model_config = ConfigDict(frozen=True)

    step: str = Field(
        min_length=1, max_length=300, validation_alias=AliasChoices("step", "content")
    )
    status: Literal["pending", "in_progress", "completed"] = "pending"


class Plan(Event):
    """Follows the result of the call that set it, and replaces the plan before."""

    type: Literal["plan"] = "plan"
    steps: tuple[Step, ...]

    @property
    def done(self) -> int:
        return sum(each.status == "completed" for each in self.steps)


class FileChange(BaseModel):
    model_config = ConfigDict(frozen=True)

    path: str
    status: Literal["added", "modified", "deleted"]
    diff: str


class Changes(Event):
    """The files that a turn changed."""

    type: Literal["changes"] = "changes"
    files: tuple[FileChange, ...]
    more: int = 0  # changed too, but not listed
    edits: str = ""  # the turn's name, for /undo and /redo
    remarks: tuple[str, ...] = ()  # what else it changed, which undo cannot take back


class Undone(Event):
    type: Literal["undone"] = "undone"
    edits: str  # as in the `changes` event
    whole: bool  # all that the turn did was taken back
    restored: int | None = None  # how many files; the first release did not say
    stopped: bool = False
    saved: str = ""  # names the record of what it replaced


class Redone(Event):
    type: Literal["redone"] = "redone"
    edits: str  # as in the `changes` event
    whole: bool  # all that undo had replaced is back
    stopped: bool = False
    saved: str = ""  # names the record of what is not back


class Carried(BaseModel):
    """What a reply's server needs back with it."""

    model_config = ConfigDict(frozen=True)

    basis: str  # a hash of the model's name and the request
    value: tuple[dict[str, Any], ...]


class Usage(Event):
    """Ends each of the model's replies."""

    type: Literal["usage"] = "usage"
    tokens: int
    context: int
    undercount: float = 1  # the server's count of the request, over our estimate
    # The request's tokens as the server counted them, or 0. `cached` is a part of `input`.
    input: int = 0
    output: int = 0
    cached: int = 0
    carried: Carried | None = Field(None, exclude=True)  # logged, and sent to no client


class Summary(Event):
    """Stands in for older history."""

    type: Literal["summary"] = "summary"
    text: str
    covers: int  # how many events, counted from the last `cleared`
    kept: tuple[int, ...] = ()  # those of them that are still sent whole
    digests: tuple[str, ...] = ()
    global_contents: tuple[str, ...] = ()
    left_out: tuple[str, ...] = ()  # the skills that were switched off when it was made


class Cleared(Event):
    """The model's history starts again here."""

    type: Literal["cleared"] = "cleared"


class TurnEnd(Event):
    type: Literal["turn_end"] = "turn_end"
    reason: Reason
