from io import BytesIO

import pytest
from PIL import Image
from pypdf import PdfWriter

from loomweb.agent.attachments.reading import file_name, read_upload
from loomweb.base.errors import Refusal
from tests.support.uploads import pdf, picture, png_that_claims


def read(content):
    return read_upload("0" * 12, "it", content)


def with_a_password(content):
    writer = PdfWriter(BytesIO(content))
    writer.encrypt("secret")
    writer.write(file := BytesIO())
    return file.getvalue()


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP"])
def test_a_photo_is_turned_upright_and_loses_its_metadata(format):
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x010F: "Quince Cameras"})
    given = picture((4000, 1000), format, exif=exif)
    sent = read(given).picture
    assert b"Quince" in given and b"Quince" not in sent
    assert Image.open(BytesIO(sent)).size == (392, 1568)


@pytest.mark.parametrize(
    ("given", "grey"),
    [
        (picture(mode="RGBA", colour=(0, 0, 0, 0)), 255),
        (picture(mode="I;16", colour=0x8000), 128),
        (picture(format="JPEG", mode="CMYK", colour=(0, 0, 0, 255)), 0),
        (picture(format="GIF", colour="black"), 0),
    ],
    ids=["transparent", "16 bits", "CMYK", "palette"],
)
def test_a_picture_looks_as_a_person_sees_it(given, grey):
    assert Image.open(BytesIO(read(given).picture)).getpixel((1, 1)) == (grey,) * 3


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_text_reads_as_it_was_typed(encoding):
    typed = "Le café est déjà prêt.\nÀ bientôt"
    assert read(typed.replace("\n", "\r\n").encode(encoding)).about.text == typed


def test_a_pdf_gives_its_text_or_says_that_it_has_none():
    assert read(pdf("samphire")).files["it.txt"] == b"[page 1]\nsamphire"
    assert "may be a scan" in read(pdf("")).about.remark


REFUSED = {
    "is empty": b"",
    "over 50 million pixels": png_that_claims(8000, 8000),
    "million pixels": png_that_claims(60_000, 60_000),
    "broken picture": picture((900, 900))[:-900],
    "not a text file": b"PK\3\4\0\0\0\0" + bytes(range(256)),
    "it is broken": b"%PDF-1.7 and no more",
    "needs a password": with_a_password(pdf("x")),
    "unpacks to too much": pdf("x", padding=20 * 1024**2),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_refusal_names_the_cause(cause):
    with pytest.raises(Refusal, match=cause):
        read(REFUSED[cause])


def test_a_name_is_one_harmless_file():
    given = ["../../x.log", "C:\\shots\\a b.png", "..", 'a"\n<b>.txt', "é" * 300 + ".pdf"]
    wanted = ["x.log", "a b.png", "file", "a___b_.txt", "é" * 75 + ".pdf"]
    assert list(map(file_name, given)) == wanted
