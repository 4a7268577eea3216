"""A chat's attachments. What a person uploads is only ever served as a download."""

from typing import Literal

from django.http import FileResponse, HttpRequest
from ninja import File, Router, Schema, Status, UploadedFile

from loomweb.accounts.credentials import person
from loomweb.chat import attachments

router = Router(tags=["chats"])


class AttachmentOut(Schema):
    id: str
    name: str
    kind: Literal["picture", "text", "pdf"]
    size: int
    remark: str
    picture: str


@router.post("/chats/{chat_id}/attachments", response=AttachmentOut)
def attach(request: HttpRequest, chat_id: str, file: File[UploadedFile]) -> object:
    """A picture, a text file or a PDF. A `send` frame takes the id in `attachments`."""
    return attachments.attach(person(request), chat_id, file.name or "", file.read())


@router.get("/chats/{chat_id}/attachments/{attachment_id}")
def download_attachment(request: HttpRequest, chat_id: str, attachment_id: str) -> FileResponse:
    path = attachments.file_of(person(request), chat_id, attachment_id)
    return FileResponse(
        path.open("rb"), as_attachment=True, content_type="application/octet-stream"
    )


@router.delete("/chats/{chat_id}/attachments/{attachment_id}", response={204: None})
def withdraw_attachment(request: HttpRequest, chat_id: str, attachment_id: str) -> Status[None]:
    """409 once it is sent."""
    attachments.withdraw(person(request), chat_id, attachment_id)
    return Status(204, None)


@router.get("/chats/{chat_id}/pictures/{picture}")
def show_picture(request: HttpRequest, chat_id: str, picture: str) -> FileResponse:
    """As the model is shown it. Attachments and tool results have the name in `picture`."""
    path = attachments.picture_of(person(request), chat_id, picture)
    headers = {"Cache-Control": "private, no-cache"}
    return FileResponse(path.open("rb"), content_type=f"image/{path.suffix[1:]}", headers=headers)
