"""TIFF: a directory of tags, some of which point at the pixels. Only the first page is ever shown."""

import io
from itertools import accumulate

from PIL import ExifTags, Image, TiffTags
from PIL.TiffImagePlugin import ImageFileDirectory_v2, TiffImageFile

from stepgraph.storage.containers import exif, jpeg

Tag = ExifTags.Base
OLD_JPEG, JPEG = 6, 7
HEADER_SIZE = 8
_KEPT = [
    Tag.__members__[name]
    for name in """ImageWidth ImageLength BitsPerSample Compression PhotometricInterpretation FillOrder
    SamplesPerPixel RowsPerStrip XResolution YResolution PlanarConfiguration T4Options T6Options
    ResolutionUnit TransferFunction Predictor WhitePoint PrimaryChromaticities ColorMap TileWidth TileLength
    InkSet ExtraSamples SampleFormat JPEGTables YCbCrCoefficients YCbCrSubSampling YCbCrPositioning
    ReferenceBlackWhite InterColorProfile""".split()
]


def stripped(content: bytes, orientation: int) -> bytes:
    image = TiffImageFile(io.BytesIO(content))
    old, new = image.tag_v2, ImageFileDirectory_v2(prefix=content[:2])
    tiled = Tag.StripOffsets not in old
    offsets, sizes = (
        (Tag.TileOffsets, Tag.TileByteCounts) if tiled else (Tag.StripOffsets, Tag.StripByteCounts)
    )
    if old.get(Tag.Compression) == OLD_JPEG or sizes not in old:
        return _saved_again(image)
    if sum(old[sizes]) > 2 * len(content):
        raise ValueError("its strips are larger than the file")
    pieces = [content[start : start + size] for start, size in zip(old[offsets], old[sizes], strict=True)]
    if old.get(Tag.Compression) == JPEG:
        pieces = [jpeg.stripped(piece, exif.UPRIGHT) for piece in pieces]
    for tag in _KEPT:
        if tag in old:
            new.tagtype[tag] = TiffTags.LONG if old.tagtype[tag] == TiffTags.LONG8 else old.tagtype[tag]
            new[tag] = old[tag]
    if orientation != exif.UPRIGHT:
        new[Tag.Orientation] = orientation
    new.tagtype[offsets] = new.tagtype[sizes] = TiffTags.LONG
    new[sizes] = tuple(map(len, pieces))
    new[offsets] = starts = tuple(accumulate(map(len, pieces[:-1]), initial=0))
    if tiled:  # Pillow shifts the offsets of strips past the directory, but not those of tiles.
        directory_end = HEADER_SIZE + len(new.tobytes(HEADER_SIZE))
        new[offsets] = tuple(directory_end + start for start in starts)
    new.save(file := io.BytesIO())
    return b"".join([file.getvalue(), *pieces])


def _saved_again(image: Image.Image) -> bytes:
    """Re-encode the image losslessly, for obsolete layouts that do not say where their pixels end."""
    bare = image.copy()
    bare.info = {}
    bare.save(file := io.BytesIO(), "TIFF", compression="tiff_lzw", icc_profile=image.info.get("icc_profile"))
    return file.getvalue()
