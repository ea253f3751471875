"""What Pillow cannot write: HEIC, colour profiles, TIFFs of deep samples, and colours in other spaces."""

import struct
import subprocess
import tempfile
import zlib
from pathlib import Path

import numpy as np
from photos import saved
from PIL import Image, TiffImagePlugin

from stepgraph.readers.ffmpeg import find_ffmpeg

COLOURS = np.array([(200, 50, 40), (50, 170, 70), (50, 80, 190), (128, 128, 128)])
# These take linear sRGB to the wider primaries. The second is from ITU-R BT.2087.
TO_P3 = np.array([(0.8225, 0.1775, 0), (0.0332, 0.9668, 0), (0.0171, 0.0724, 0.9105)])
TO_BT2020 = np.array([(0.6274, 0.3293, 0.0433), (0.0691, 0.9195, 0.0114), (0.0164, 0.0880, 0.8956)])
_D50 = (0.9642, 1, 0.8249)


def light(levels=COLOURS):
    return ((levels / 255 + 0.055) / 1.055) ** 2.4


def srgb_curve(light):
    return 1.055 * light ** (1 / 2.4) - 0.055


def pq(light):
    power = (light * 203 / 10_000) ** 0.1593017578125
    return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375


def hlg(light):
    display = light * 203 / 1000
    scene = display * (display @ (0.2627, 0.6780, 0.0593))[:, None] ** (-1 / 6)
    upper = 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-9)) + 0.55991073
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), upper)


def stripes(values, size=(128, 64)):
    """Return an array of upright stripes, one for each value."""
    return np.repeat(np.repeat(np.asarray(values)[None], size[1], 0), size[0] // len(values), 1)


def striped(shares=COLOURS / 255, size=(128, 64)):
    return Image.fromarray(stripes(np.uint8(np.round(255 * shares)), size))


def colour_error(image, wanted=COLOURS):
    """Return how far the middles of the stripes are from `wanted`, in levels."""
    middles = [(int((n + 0.5) * image.width / len(wanted)), image.height // 2) for n in range(len(wanted))]
    return np.abs(np.array([image.getpixel(middle) for middle in middles]) - wanted).max()


def _fixed(*numbers):
    return b"".join(struct.pack(">i", round(65536 * number)) for number in numbers)


def _profile(space, tags, kind=b"mntr", connection=b"XYZ "):
    tags = tags | {b"wtpt": b"XYZ \0\0\0\0" + _fixed(*_D50)}
    start, table, data = 132 + 12 * len(tags), b"", b""
    for name, body in tags.items():
        table += struct.pack(">4sII", name, start + len(data), len(body))
        data += body + bytes(-len(body) % 4)
    header = struct.pack(
        ">I4xI4s4s4s12x4s28x", start + len(data), 0x02100000, kind, space, connection, b"acsp"
    )
    return (header + _fixed(*_D50)).ljust(128, b"\0") + struct.pack(">I", len(tags)) + table + data


def p3_profile():
    curve = b"para\0\0\0\0\0\x03\0\0" + _fixed(2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045)
    colorants = [(0.5151, 0.2412, -0.0011), (0.2920, 0.6922, 0.0419), (0.1571, 0.0666, 0.7841)]
    tags = dict.fromkeys((b"rTRC", b"gTRC", b"bTRC"), curve)
    for name, xyz in zip((b"rXYZ", b"gXYZ", b"bXYZ"), colorants, strict=True):
        tags[name] = b"XYZ \0\0\0\0" + _fixed(*xyz)
    return _profile(b"RGB ", tags)


def linear_grey_profile():
    return _profile(b"GRAY", {b"kTRC": b"curv" + bytes(8)})


def grey_ink_profile():
    """Return the profile of a press whose first three inks all print a grey of L* 50."""
    lightness = [0 if inks & 1 else 128 if inks else 255 for inks in range(16)]
    ramp, corners = bytes(range(256)), b"".join(bytes([level, 128, 128]) for level in lightness)
    table = b"mft1\0\0\0\0\x04\x03\x02\0" + _fixed(*np.eye(3).flat) + 4 * ramp + corners + 3 * ramp
    return _profile(b"CMYK", {b"A2B0": table}, b"prtr", b"Lab ")


def box(name, *parts):
    return struct.pack(">I4s", 8 + sum(map(len, parts)), name) + b"".join(parts)


def nclx(primaries, transfer):
    return box(b"colr", b"nclx", struct.pack(">HHHB", primaries, transfer, 6, 0x80))


def heic(image, *properties, bits=8, exif=b"Exif\0\0", brand=b"heic"):
    """Return one HEVC picture with these property boxes, and an EXIF item."""
    pixels = "yuv420p" if bits == 8 else f"yuv420p{bits}le"
    encoding = f"-vf scale=out_range=pc -pix_fmt {pixels} -color_range pc -colorspace smpte170m -c:v libx265"
    with tempfile.TemporaryDirectory() as folder:
        command = [find_ffmpeg(), "-i", "-", *encoding.split(), "-x265-params", "qp=4:info=0", "a.mp4"]
        subprocess.run(command, input=saved(image, "PNG"), cwd=folder, check=True, capture_output=True)
        movie = Path(folder, "a.mp4").read_bytes()

    def body(name):
        start = movie.index(name)
        return movie[start + 4 : start - 4 + int.from_bytes(movie[start - 4 : start])]

    picture, exif = body(b"mdat"), struct.pack(">I", 6) + exif
    listed = [box(b"hvcC", body(b"hvcC")), box(b"ispe", struct.pack(">4xII", *image.size)), *properties]
    links = struct.pack(">4xIHB", 1, 1, len(listed)) + bytes(0x81 + n for n in range(len(listed)))
    head = box(b"ftyp", brand, bytes(4), b"mif1heic")

    def meta(start):
        places = [(1, 0, 1, start, len(picture)), (2, 0, 1, start + len(picture), len(exif))]
        items = [box(b"infe", struct.pack(">B3xH2x4sx", 2, *item)) for item in [(1, b"hvc1"), (2, b"Exif")]]
        return box(
            b"meta",
            bytes(4),
            box(b"hdlr", bytes(8), b"pict", bytes(13)),
            box(b"pitm", struct.pack(">4xH", 1)),
            box(b"iloc", b"\0\0\0\0\x44\0\0\x02", *(struct.pack(">HHHII", *place) for place in places)),
            box(b"iinf", struct.pack(">4xH", 2), *items),
            box(b"iref", bytes(4), box(b"cdsc", struct.pack(">HHH", 2, 1, 1))),
            box(b"iprp", box(b"ipco", *listed), box(b"ipma", links)),
        )

    return head + meta(len(head + meta(0)) + 8) + box(b"mdat", picture, exif)


def deep_tiff(samples, more_tags=(), planar=False, tile=None, predictor=1):
    """Return the samples in their own type and byte order, deflated, in strips of 24 rows or in tiles."""
    samples = np.atleast_3d(samples)
    (height, width, channels), dtype = samples.shape, samples.dtype
    pieces = []
    for plane in np.dsplit(samples, channels) if planar else [samples]:
        if tile:
            plane = np.pad(plane, [(0, -height % tile), (0, -width % tile), (0, 0)])
        for y in range(0, height, tile or 24):
            for x in range(0, width, tile or width):
                piece = np.ascontiguousarray(plane[y : y + (tile or 24), x : x + (tile or width)], dtype)
                if predictor == 3:
                    octets = piece.astype(dtype.newbyteorder(">")).view(np.uint8)
                    by_rank = octets.reshape(len(piece), -1, dtype.itemsize).transpose(0, 2, 1)
                    piece = by_rank.reshape(len(piece), -1, piece.shape[2])
                if predictor > 1:
                    piece = np.diff(piece, axis=1, prepend=0).astype(piece.dtype)
                pieces.append(zlib.compress(piece.tobytes()))
    is_big = dtype.byteorder == ">"
    tags = TiffImagePlugin.ImageFileDirectory_v2(prefix=b"MM" if is_big else b"II")
    tags.update({256: width, 257: height, 258: (8 * dtype.itemsize,) * channels, 259: 8, 277: channels})
    tags.update({262: 2 if channels > 2 else 1, 284: 1 + planar, 317: predictor})
    tags.update({339: ("_uif".index(dtype.kind),) * channels, **dict(more_tags)})
    sizes = tuple(map(len, pieces))
    starts = tuple(sum(sizes[:n]) for n in range(len(sizes)))
    if tile:  # Pillow shifts the offsets of strips past the directory, but not those of tiles.
        tags.update({322: tile, 323: tile, 324: starts, 325: sizes})
        tags[324] = tuple(8 + len(tags.tobytes(8)) + start for start in starts)
    else:
        tags.update({278: 24, 273: starts, 279: sizes})
    return (b"MM\0*\0\0\0\x08" if is_big else b"II*\0\x08\0\0\0") + tags.tobytes(8) + b"".join(pieces)


def claiming(format, size):
    """Return a tiny file whose header claims this size."""
    if format == "TIFF":
        return deep_tiff(np.zeros((8, 8), np.float32), {256: size[0], 257: size[1]})
    content = saved(Image.new("RGB", (8, 8)), format)
    if format == "JPEG":
        start = content.index(b"\xff\xc0") + 5
        return content[:start] + struct.pack(">HH", *size[::-1]) + content[start + 4 :]
    header = b"IHDR" + struct.pack(">II", *size) + content[24:29]
    return content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:]
