"""Removing metadata from image files without re-encoding their pixels.

Each format lists the parts that it keeps, so that even an unknown vendor-specific block is dropped.
"""

from stepgraph.storage.containers import avif, bmp, gif, jpeg, png, tiff, webp


def stripped(content: bytes, orientation: int) -> bytes:
    """Return the file with only what is needed to show the picture. A damaged file may raise any error."""
    if content.startswith(jpeg.START):
        return jpeg.stripped(content, orientation)
    if content.startswith(png.SIGNATURE):
        return png.stripped(content, orientation)
    if content.startswith(b"RIFF"):
        return webp.stripped(content, orientation)
    if content.startswith(b"GIF8"):
        return gif.stripped(content)
    if content.startswith(b"BM"):
        return bmp.stripped(content)
    if content.startswith((b"II", b"MM")):
        return tiff.stripped(content, orientation)
    if content[4:8] == b"ftyp":
        return avif.stripped(content)
    raise ValueError("unknown format")
