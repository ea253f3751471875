"""The filters that turn a stored frame into what a player shows: whole, upright, square and in sRGB."""

from pathlib import Path
from typing import Any

import numpy as np

from stepgraph.core.files import naming
from stepgraph.readers.ffmpeg import Picture
from stepgraph.storage import colours

JPEG_MATRIX = "bt601"
# These map the names that ffmpeg logs to those that `scale` takes, and to code points.
_MATRICES = {
    **dict.fromkeys(["bt470bg", "smpte170m", "gbr"], JPEG_MATRIX),
    **dict.fromkeys(["bt2020nc", "bt2020c"], "bt2020"),
    **{name: name for name in ("bt709", "fcc", "smpte240m")},
}
_PRIMARIES = {
    "bt709": colours.BT709,
    "bt2020": colours.BT2020,
    "smpte431": colours.DCI_P3,
    "smpte432": colours.DISPLAY_P3,
}
_TRANSFERS = {"linear": colours.LINEAR, "smpte2084": colours.PQ, "arib-std-b67": colours.HLG}
_EXACT = "bicubic+accurate_rnd+full_chroma_int"


def rendered(frames: Any, picture: Picture, turn: tuple[int, ...], side: int, folder: Path) -> Any:
    """Return the frames ready for JPEG, with no side over `side`. ffmpeg must run in `folder`.

    `turn` is the display matrix. Frames that are not stored as `picture` says come out wrong.
    """
    codes = colours.Colours(_PRIMARIES.get(picture.primaries, 0), _TRANSFERS.get(picture.transfer, 0))
    matrix = _MATRICES.get(picture.matrix) or _usual_matrix(picture.size, codes)
    unchanged = {"in_color_matrix": matrix, "out_color_matrix": matrix}
    # This makes the pixels square. It must come first, as the other filters cannot follow a change of size.
    width, height = picture.size
    frames = frames.filter("scale", max(int(width * picture.pixel_aspect), 1), height, **unchanged)
    if picture.is_interlaced:  # bwdif would mix in detail from the other samples, which show other moments.
        frames = frames.filter("yadif")
    frames = _upright(frames, turn)
    fitted = {"w": f"min(iw,{side})", "h": f"min(ih,{side})", "force_original_aspect_ratio": "decrease"}
    if matrix == JPEG_MATRIX and codes.are_ordinary:
        frames = frames.filter("scale", **fitted, **unchanged)
    else:
        frames = frames.filter("scale", **fitted, in_color_matrix=matrix, flags=_EXACT)
        frames = frames.filter("format", "gbrp16le")
        # `tonemap` needs `zscale` before it, which conda-forge's ffmpeg lacks.
        if not codes.are_ordinary:
            frames = frames.filter("lut3d", _table_file(codes, folder))
        frames = frames.filter("scale", out_color_matrix=JPEG_MATRIX, flags=_EXACT)
    # The JPEG would otherwise repeat the video's rotation or colour profile, which have been applied.
    return frames.filter("sidedata", "delete")


def _usual_matrix(size: tuple[int, int], codes: colours.Colours) -> str:
    """Return the matrix of a video that states none. Players take any that is larger than PAL for HD."""
    if codes.primaries == colours.BT2020 or codes.transfer in (colours.PQ, colours.HLG):
        return "bt2020"
    is_hd = max(size) >= 1280 or min(size) > 576
    return "bt709" if is_hd or codes.primaries == colours.BT709 else JPEG_MATRIX


def _upright(frames: Any, turn: tuple[int, ...]) -> Any:
    a, b, c, d = turn
    if abs(b) > abs(a):
        frames, a, d = frames.filter("transpose", "cclock_flip"), c, b
    for flip, direction in (("hflip", a), ("vflip", d)):
        if direction < 0:
            frames = frames.filter(flip)
    return frames


def _table_file(codes: colours.Colours, folder: Path) -> str:
    name = f"{codes.primaries}-{codes.transfer}.cube"
    if not (path := folder / name).exists():
        with naming(path):
            header = f"LUT_3D_SIZE {colours.TABLE_SIDE}"
            np.savetxt(path, colours.srgb_table(codes), "%.4f", header=header, comments="")
    return name
