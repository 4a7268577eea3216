"""A picture as a model gets it: upright, scaled down, and without its metadata."""

from dataclasses import dataclass
from io import BytesIO
from typing import TYPE_CHECKING

from loomweb.base.errors import BadInput, TooLarge

if TYPE_CHECKING:
    from PIL.Image import Image

FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "AVIF")
MOST_PIXELS = 50_000_000
LONGEST_SIDE = 1568  # hosted models scale a larger one down themselves
LARGEST_PNG = 1024 * 1024


@dataclass(frozen=True)
class Scaled:
    content: bytes
    suffix: str
    remark: str  # its size, and what was left out


def scaled(content: bytes, name: str) -> Scaled | None:
    """None if it is no picture."""
    from PIL import Image, UnidentifiedImageError  # late, since most chats have no picture

    too_large = TooLarge(f"{name} has over {MOST_PIXELS // 10**6} million pixels: scale it down.")
    try:
        with Image.open(BytesIO(content), formats=FORMATS) as source:
            if source.width * source.height > MOST_PIXELS:
                raise too_large
            is_photo, remark = source.format in ("JPEG", "MPO"), f"{source.width}×{source.height}"
            if not is_photo and getattr(source, "is_animated", False):
                remark += ", first frame only"
            return Scaled(*encoded(bare_pixels(source), is_photo), remark)
    except UnidentifiedImageError:
        return None
    except Image.DecompressionBombError:
        raise too_large from None
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        raise BadInput(f"{name} is a broken picture: {error}.") from error


def bare_pixels(source: "Image") -> "Image":
    """On a new white canvas, which has no metadata. Some servers make transparency black."""
    from PIL import Image, ImageOps

    source.draft("RGB", (LONGEST_SIDE, LONGEST_SIDE))
    ImageOps.exif_transpose(source, in_place=True)
    if source.mode.startswith("I;16"):
        source = source.point(lambda value: value / 256)
    source = source.convert("RGBA")
    source.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    canvas = Image.new("RGB", source.size, "white")
    canvas.paste(source, mask=source)
    return canvas


def encoded(picture: "Image", is_photo: bool) -> tuple[bytes, str]:
    """PNG keeps a screenshot's small print sharp."""
    if not is_photo:
        picture.save(file := BytesIO(), "PNG")
        if file.tell() <= LARGEST_PNG:
            return file.getvalue(), "png"
    picture.save(file := BytesIO(), "JPEG", quality=85)
    return file.getvalue(), "jpeg"
