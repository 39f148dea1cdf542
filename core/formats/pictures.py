"""Pictures as files."""

import io
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ramanlive.arrays import Picture
from ramanlive.errors import InputError

MAX_PIXELS = 80_000_000


def read_picture(source: Path | bytes, name: str) -> NDArray[Any]:
    """The first page of any image file, in grey and at its own depth."""
    try:
        with Image.open(io.BytesIO(source) if isinstance(source, bytes) else source) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            deep = image.mode.startswith(("I", "F"))
            picture = np.asarray(image if deep else image.convert("L"))
    except Image.DecompressionBombError:
        raise InputError(f"{name} has over {MAX_PIXELS // 10**6} megapixels: cut it into parts") from None
    except (OSError, ValueError, SyntaxError) as error:
        if getattr(error, "errno", None):
            raise
        raise InputError(f"{name} is damaged, or not a picture such as PNG, TIFF or JPEG") from None
    if not np.isfinite(picture).all():
        raise InputError(f"{name} has pixels that are not numbers")
    return picture


def as_png(picture: Picture) -> bytes:
    """Without loss."""
    return _encoded(Image.fromarray(picture), "PNG", compress_level=1)


def as_preview(picture: Picture, longest_px: int = 1280) -> bytes:
    """A JPEG for the eye. A deep camera seldom fills its range, so its levels are stretched."""
    if picture.dtype != np.uint8:
        low, high = np.percentile(picture[::4, ::4], [0.05, 99.95])
        picture = np.clip((picture - low) * (255 / max(high - low, 1)), 0, 255).astype(np.uint8)
    image = Image.fromarray(picture)
    image.thumbnail((longest_px, longest_px))
    return _encoded(image, "JPEG", quality=85)


def _encoded(image: Image.Image, file_format: str, **options: int) -> bytes:
    content = io.BytesIO()
    image.save(content, file_format, **options)
    return content.getvalue()
