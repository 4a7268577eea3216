"""What a client may send."""

from typing import Literal

from pydantic import BaseModel, Field, RootModel, ValidationError

from loomweb.agent.events import Answer
from loomweb.base.errors import BadInput


class Send(BaseModel):
    type: Literal["send", "steer"]
    text: str
    key: str = Field("", pattern=r"^[A-Za-z0-9_-]{0,64}$")  # a message sent twice with it runs once
    attachments: list[str] = Field([], max_length=1000)


class Permission(BaseModel):
    type: Literal["permission"]
    call: str
    answer: Answer
    note: str | None = None


class Stop(BaseModel):
    type: Literal["stop"]
    unqueue: bool = False


class Ping(BaseModel):
    type: Literal["ping"]


Frame = Send | Permission | Stop | Ping


class AnyFrame(RootModel[Frame]):
    root: Frame = Field(discriminator="type")


def parse_frame(text: str | None) -> Frame:
    if text is None:
        raise BadInput("bad frame: send JSON as text, not as bytes")
    try:
        return AnyFrame.model_validate_json(text).root
    except ValidationError as error:
        fault = error.errors()[0]
        field = "".join(f"{name}: " for name in fault["loc"][1:])
        raise BadInput(f"bad frame: {field}{fault['msg'][:300]}") from None
