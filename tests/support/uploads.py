"""Files as people attach them."""

import base64
import re
import struct
import zlib
from io import BytesIO

from PIL import Image


def picture(size=(64, 48), format="PNG", colour="teal", mode="RGB", **options):
    Image.new(mode, size, colour).save(file := BytesIO(), format, **options)
    return file.getvalue()


def png_that_claims(width, height):
    content = picture()
    header = b"IHDR" + struct.pack(">II", width, height) + content[24:29]
    return content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:]


def pdf(words, padding=0):
    """One page."""
    stream = zlib.compress(f"BT /F 12 Tf ({words}) Tj ET".encode() + b" " * padding)
    font = b"/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"<</Type/Pages/Kids[3 0 R]/Count 1>>",
        b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 99 99]/Contents 4 0 R%s>>" % font,
        b"<</Filter/FlateDecode/Length %d>>\nstream\n%s\nendstream" % (len(stream), stream),
    ]
    content, table = b"%PDF-1.4\n", b"xref\n0 5\n0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(content)
        content += b"%d 0 obj\n%s\nendobj\n" % (number, body)
    return content + table + b"trailer<</Size 5/Root 1 0 R>>\nstartxref\n%d\n%%%%EOF" % len(content)


def upload(client, chat_id, name, content):
    return client.http.post(f"/api/chats/{chat_id}/attachments", files={"file": (name, content)})


def send_with(client, chat, files, text="Why?", answer=None):
    ids = [upload(client, chat.id, *file).raise_for_status().json()["id"] for file in files.items()]
    chat.send("send", text=text, attachments=ids)
    return chat.read_to("turn_end", answer)


def pictures_in(request):
    """In any protocol: PNG and JPEG each begin in their own way."""
    found = re.findall(r'[",]((?:iVBORw0KGgo|/9j/)[\w+/=]+)"', request.everything)
    return [Image.open(BytesIO(base64.b64decode(each))) for each in found]
