"""Wide-gamut and HDR colours in sRGB, for photos and videos that name their colours by H.273's code points.

Pillow and ffmpeg both apply the same look-up table, so a photo and a frame of one scene agree.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

BT709, BT2020, DCI_P3, DISPLAY_P3 = 1, 9, 11, 12  # primaries
LINEAR, SRGB, PQ, HLG = 8, 13, 16, 18  # transfer curves
TABLE_SIDE = 65
WHITE_NITS, HLG_PEAK_NITS = 203, 1000  # ITU-R BT.2408 shows a white sheet at 203 nits in HDR.
KNEE = 0.6  # the share of white above which highlights are compressed
_D65 = (0.3127, 0.3290)
_P3 = ((0.680, 0.320), (0.265, 0.690), (0.150, 0.060))
_CHROMATICITIES = {
    BT709: ((0.640, 0.330), (0.300, 0.600), (0.150, 0.060)),
    BT2020: ((0.708, 0.292), (0.170, 0.797), (0.131, 0.046)),
    DCI_P3: _P3,
    DISPLAY_P3: _P3,
}


class Colours(NamedTuple):
    primaries: int = BT709
    transfer: int = SRGB

    @property
    def are_ordinary(self) -> bool:
        """Tell whether the values can be taken as sRGB, as browsers take those of SD and HD television."""
        return self.primaries not in (BT2020, DCI_P3, DISPLAY_P3) and self.transfer not in (LINEAR, PQ, HLG)


@lru_cache(8)
def srgb_table(colours: Colours) -> np.ndarray:
    """Return the sRGB values of a cube of colours, one a row, with red changing fastest.

    Colours outside sRGB are left outside 0 to 1, since clipping before interpolation would pale those inside.
    """
    is_hdr = colours.transfer in (PQ, HLG)
    primaries = colours.primaries if colours.primaries in _CHROMATICITIES else BT2020 if is_hdr else BT709
    signal = np.indices((TABLE_SIDE,) * 3).reshape(3, -1)[::-1].T / (TABLE_SIDE - 1)
    light = _light(signal, colours.transfer, luminance=_to_xyz(primaries)[1])
    light = light @ np.linalg.solve(_to_xyz(BT709), _to_xyz(primaries)).T
    if is_hdr:
        light = _tone_mapped(light)
    size = np.abs(light)
    encoded = np.where(size <= 0.0031308, 12.92 * size, 1.055 * size ** (1 / 2.4) - 0.055)
    return np.asarray(np.copysign(encoded, light), np.float32)


def _to_xyz(primaries: int) -> np.ndarray:
    xyz = np.array([(x / y, 1, (1 - x - y) / y) for x, y in (*_CHROMATICITIES[primaries], _D65)])
    return np.asarray(xyz[:3].T * np.linalg.solve(xyz[:3].T, xyz[3]))


def _light(signal: np.ndarray, transfer: int, luminance: np.ndarray) -> np.ndarray:
    """Return the light that a display gives, with white at 1. The HDR curves are those of ITU-R BT.2100."""
    if transfer == PQ:
        root = signal ** (1 / 78.84375)
        share = (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** (16384 / 2610)
        return np.asarray(share * 10_000 / WHITE_NITS)
    if transfer == HLG:
        upper = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        scene = np.where(signal <= 0.5, signal**2 / 3, upper)
        return np.asarray(scene * (scene @ luminance)[:, None] ** 0.2 * HLG_PEAK_NITS / WHITE_NITS)
    if transfer == LINEAR:
        return signal
    return np.asarray(np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4))


def _tone_mapped(light: np.ndarray) -> np.ndarray:
    """Bring highlights smoothly under 1. All three channels are scaled alike, which keeps the hue."""
    peak = np.maximum(light.max(1, keepdims=True), KNEE)
    excess = (peak - KNEE) / (1 - KNEE)
    return np.asarray(light * (KNEE + (1 - KNEE) * excess / (1 + excess)) / peak)
