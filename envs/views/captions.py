"""A line of text on a picture."""

import functools
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from roadbed.envs.compiled import Array

MAX_CHARACTERS = 300  # more than fit across any picture


@functools.lru_cache(maxsize=4)
def _font(size: int) -> ImageFont.FreeTypeFont:
    import matplotlib  # slow to import, and needed only for its font, which has signs that Pillow's lacks

    path = Path(matplotlib.get_data_path()) / "fonts" / "ttf" / "DejaVuSans.ttf"
    return ImageFont.truetype(path, size, layout_engine=ImageFont.Layout.BASIC)


def write_caption(picture: Array, caption: str) -> None:
    """Write on a dark label in the bottom left corner, in place."""
    size = max(9, round(max(picture.shape[0], picture.shape[1] * 9 / 16) / 30))
    text, font = " ".join(caption[:MAX_CHARACTERS].split()), _font(size)
    corner = picture[-3 * size :]
    image = Image.fromarray(corner)
    pen, middle = ImageDraw.Draw(image, "RGBA"), image.height - 1.5 * size
    label = (0.6 * size, middle - 0.9 * size, 1.9 * size + font.getlength(text), middle + 0.9 * size)
    pen.rounded_rectangle(label, size // 3, fill=(16, 22, 32, 200))
    pen.text((1.25 * size, middle), text, fill="white", font=font, anchor="lm")
    corner[:] = np.asarray(image)
