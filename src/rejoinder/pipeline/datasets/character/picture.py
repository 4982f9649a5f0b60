"""The picture that carries a card."""

import textwrap
import unicodedata
import zlib
from pathlib import Path
from typing import TYPE_CHECKING

from rejoinder.errors import RejoinderError

if TYPE_CHECKING:
    from PIL.Image import Image

SIZE = (400, 600)  # the shape that front ends show
INK = "#f3ead7"


def own_picture(path: Path) -> "Image":
    """Cut to shape, and with nothing of the file but its pixels."""
    from PIL import Image, ImageOps

    try:
        with Image.open(path) as given:
            fitted = ImageOps.fit(ImageOps.exif_transpose(given).convert("RGBA"), SIZE)
    except (OSError, ValueError, Image.DecompressionBombError):
        raise RejoinderError(
            f"{path} is not a picture that can be read. Give a PNG, JPEG or WebP file."
        ) from None
    fitted.info.clear()
    return fitted


def cover(name: str) -> "Image":
    """A plain book cover with the name on it, in a colour of the name's own. The font has no accents."""
    from PIL import Image, ImageDraw, ImageFont

    picture = Image.new("RGB", SIZE, f"hsl({zlib.crc32(name.encode(errors='replace')) % 360}, 38%, 24%)")
    pen, (width, height) = ImageDraw.Draw(picture), SIZE
    for margin, line in ((20, 3), (30, 1)):
        pen.rectangle((margin, margin, width - margin, height - margin), outline=INK, width=line)
    font = ImageFont.load_default(46)
    plain = unicodedata.normalize("NFKD", name.replace("’", "'")).encode("ascii", "ignore").decode()
    lines = "\n".join(textwrap.wrap(plain, 12, max_lines=6, placeholder="…"))
    pen.multiline_text((width / 2, height * 0.42), lines, INK, font, "mm", spacing=14, align="center")
    return picture
