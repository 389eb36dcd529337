"""What the header of a data set's photo says. No pixel of it is decoded."""

import contextlib
import struct
import warnings
from typing import BinaryIO

from ray_eval.masks.limits import MAX_SIDE
from ray_eval.protocol.clips import Size

_ORIENTATION, _ON_ITS_SIDE = 0x0112, (5, 6, 7, 8)


def upright_size(file: BinaryIO) -> Size:
    """Return the height and width, as the EXIF orientation turns them. Raises ValueError with what is wrong."""
    from PIL import Image

    # Pillow warns of damaged EXIF, and of sizes that would be costly to decode.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            image = Image.open(file, formats=["JPEG", "PNG"])
        except Image.DecompressionBombError:
            raise ValueError("it claims more pixels than any photo has") from None
        except OSError:
            raise ValueError("it is no JPEG image, or its header is cut short") from None
        if max(image.size) > MAX_SIDE:
            raise ValueError(f"it claims {image.width} x {image.height} pixels, above the limit of {MAX_SIDE} a side")
        # Not `getexif`, which also heeds XMP, where OpenCV does not. Like OpenCV, this passes over damaged EXIF.
        with contextlib.suppress(SyntaxError, struct.error):
            exif = Image.Exif()
            exif.load(image.info.get("exif", b""))
            if exif.get(_ORIENTATION) in _ON_ITS_SIDE:
                return image.width, image.height
    return image.height, image.width
