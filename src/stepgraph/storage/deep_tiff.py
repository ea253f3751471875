"""TIFFs of floats, 32-bit or signed integers, which Pillow clips if they are grey and refuses in colour."""

import io
from itertools import product

import numpy as np
from PIL import Image
from PIL.TiffImagePlugin import ImageFileDirectory_v2, TiffImageFile

from stepgraph.storage.containers.tiff import Tag

WHITE_IS_ZERO, GREY, RGB = 0, 1, 2  # PhotometricInterpretation
DIFFERENCES, FLOAT_DIFFERENCES = 2, 3  # Predictor
PREMULTIPLIED, ALPHA = 1, 2  # ExtraSamples
MAX_BYTES = 1_000_000_000  # unpacked
_KINDS = {1: "u", 2: "i", 3: "f"}  # by SampleFormat
_BANDS = 64  # Scaling a band at a time saves memory.
_OVERSHOOT = 4  # Editors leave highlights brighter than white in floats.


def deep_tags(content: bytes) -> ImageFileDirectory_v2 | None:
    """Return the tags of such a TIFF, or None for any other file."""
    if not content.startswith((b"II*\0", b"MM\0*", b"II+\0")):
        return None
    tags = ImageFileDirectory_v2(content[: 16 if content[2:3] == b"+" else 8])
    (file := io.BytesIO(content)).seek(tags.next)
    tags.load(file)
    bits, colour = tags.get(Tag.BitsPerSample, (1,))[0], tags.get(Tag.PhotometricInterpretation)
    is_unsigned = tags.get(Tag.SampleFormat, (1,))[0] == 1
    is_odd_grey = colour == WHITE_IS_ZERO or (colour == GREY and tags.get(Tag.SamplesPerPixel, 1) > 1)
    is_deep = bits in (32, 64) or (bits == 16 and (is_odd_grey or not is_unsigned))
    return tags if is_deep and colour in (WHITE_IS_ZERO, GREY, RGB) else None


def read_deep(content: bytes, tags: ImageFileDirectory_v2) -> Image.Image:
    """Return the picture as it is stored, in 8 bits, with its profile."""
    samples, colour = _samples(content, tags), tags[Tag.PhotometricInterpretation]
    extra, channels = tags.get(Tag.ExtraSamples, (0,))[0], 3 if colour == RGB else 1
    has_alpha = extra in (PREMULTIPLIED, ALPHA) and samples.shape[2] > channels
    levels = np.empty((*samples.shape[:2], channels + has_alpha), np.uint8)
    scale = 255 / _white(samples[..., :channels])
    for band, values in zip(np.array_split(levels, _BANDS), np.array_split(samples, _BANDS), strict=True):
        band[:] = np.nan_to_num(values[..., : band.shape[2]] * np.float64(scale)).clip(0, 255).round()
    if colour == WHITE_IS_ZERO:
        levels[..., 0] ^= 255
    mode = ("RGB" if colour == RGB else "L") + has_alpha * ("a" if extra == PREMULTIPLIED else "A")
    image = Image.frombytes(mode, (levels.shape[1], levels.shape[0]), levels.data).convert(mode.upper())
    image.info["icc_profile"] = tags.get(Tag.InterColorProfile)
    return image


def _white(samples: np.ndarray) -> float:
    """Return the value of white, which TIFF does not state: the least usual one that fits the samples."""
    if samples.dtype.kind == "f":
        peak = float(samples.max(initial=0, where=np.isfinite(samples)))
        if peak <= _OVERSHOOT:
            return 1
        return next((white for white in (255, 65535) if white / 64 < peak <= 1.25 * white), peak)
    peak, largest = int(samples.max()), np.iinfo(samples.dtype).max
    if peak <= 255:
        return 255
    return next((white for white in (min(65535, largest), largest) if white / 8 < peak <= white), peak)


def _samples(content: bytes, tags: ImageFileDirectory_v2) -> np.ndarray:
    """Return the samples by row, column and channel."""
    width, height, channels = tags[Tag.ImageWidth], tags[Tag.ImageLength], tags.get(Tag.SamplesPerPixel, 1)
    kind = _KINDS[tags.get(Tag.SampleFormat, (1,))[0]] + str(tags[Tag.BitsPerSample][0] // 8)
    dtype = np.dtype(("<" if tags.prefix == b"II" else ">") + kind)
    if is_tiled := Tag.TileOffsets in tags:
        columns, rows = tags[Tag.TileWidth], tags[Tag.TileLength]
        starts, sizes = tags[Tag.TileOffsets], tags[Tag.TileByteCounts]
    else:
        columns, rows = width, min(tags.get(Tag.RowsPerStrip, height), height)
        starts, sizes = tags[Tag.StripOffsets], tags[Tag.StripByteCounts]
    if sum(sizes) > 2 * len(content):
        raise ValueError("its strips are larger than the file")
    if max(width, columns) * max(height, rows) * channels * dtype.itemsize > MAX_BYTES:
        raise MemoryError(f"over {MAX_BYTES:,} bytes when unpacked")
    depth = 1 if tags.get(Tag.PlanarConfiguration) == 2 else channels
    samples = np.empty((height, width, channels), kind)
    corners = product(range(0, channels, depth), range(0, height, rows), range(0, width, columns))
    for (channel, y, x), start, size in zip(corners, starts, sizes, strict=True):
        part = samples[y : y + rows, x : x + columns, channel : channel + depth]
        shape = (rows if is_tiled else len(part), columns, depth)
        part[:] = _piece(content[start : start + size], shape, dtype, tags)[: len(part), : part.shape[1]]
    return samples


def _piece(
    packed: bytes, shape: tuple[int, int, int], dtype: np.dtype, tags: ImageFileDirectory_v2
) -> np.ndarray:
    """Unpack a strip or a tile. Pillow undoes every compression once the piece is posed as a grey TIFF."""
    (rows, columns, depth), word = shape, min(dtype.itemsize, 4)
    grey = ImageFileDirectory_v2()
    grey[Tag.ImageWidth], grey[Tag.ImageLength] = columns * depth * dtype.itemsize // word, rows
    grey[Tag.BitsPerSample], grey[Tag.PhotometricInterpretation] = 8 * word, GREY
    grey[Tag.Compression] = compression = tags.get(Tag.Compression, 1)
    grey[Tag.StripOffsets], grey[Tag.StripByteCounts] = (0,), (len(packed),)
    grey.save(header := io.BytesIO())
    unpacked = TiffImageFile(io.BytesIO(header.getvalue() + packed)).tobytes()
    predictor = tags.get(Tag.Predictor) if compression != 1 else None
    if predictor == FLOAT_DIFFERENCES:  # A row has all of its highest bytes first, and then the next highest.
        planes = np.frombuffer(unpacked, np.uint8).reshape(rows, -1, depth).cumsum(1, np.uint8)
        unpacked = planes.reshape(rows, dtype.itemsize, -1).transpose(0, 2, 1).tobytes()
        dtype = dtype.newbyteorder(">")
    elif predictor == DIFFERENCES:
        words = np.frombuffer(unpacked, f"{dtype.byteorder}u{dtype.itemsize}").reshape(shape)
        unpacked, dtype = words.cumsum(1, f"u{dtype.itemsize}").tobytes(), dtype.newbyteorder("=")
    return np.frombuffer(unpacked, dtype).reshape(shape)
