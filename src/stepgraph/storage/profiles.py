"""Converting a photo to sRGB from the colours that it states, in an ICC profile or by code points."""

import io
from functools import lru_cache

import numpy as np
from PIL import Image, ImageCms, ImageFilter

from stepgraph.storage.colours import TABLE_SIDE, Colours, srgb_table

SAME_WITHIN = 3  # levels; the many profiles that are called sRGB differ by this much


def in_srgb(image: Image.Image, stated: bytes | Colours | None) -> Image.Image | None:
    """Convert an L, RGB or CMYK image, or return None if its values are to be taken as they are.

    As in a browser, a profile that is damaged or is for another kind of image is ignored.
    """
    if isinstance(stated, bytes):
        transform = _transform(stated, image.mode)
        return transform.apply(image) if transform else None
    if stated is None or stated.are_ordinary:
        return None
    return image.convert("RGB").filter(ImageFilter.Color3DLUT(TABLE_SIDE, srgb_table(stated)))


@lru_cache(16)
def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    # LittleCMS would otherwise interpolate a grey curve between a few points, which is wrong in the shadows.
    flags = ImageCms.Flags.NOOPTIMIZE if mode == "L" else ImageCms.Flags.NONE
    try:
        transform = ImageCms.buildTransform(
            io.BytesIO(profile), ImageCms.createProfile("sRGB"), mode, "RGB", flags=flags
        )
    except ImageCms.PyCMSError:
        return None
    cube = np.indices((16, 16, 16), np.uint8).reshape(3, 64, 64).transpose(1, 2, 0) * 17
    sample = Image.fromarray(cube).convert(mode)
    change = np.asarray(transform.apply(sample), int) - np.asarray(sample.convert("RGB"))
    return transform if np.abs(change).max() > SAME_WITHIN else None
