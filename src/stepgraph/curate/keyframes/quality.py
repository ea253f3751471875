"""Measures of a frame's resolution, brightness and blur, which decide whether it is kept."""

from typing import NamedTuple

import numpy as np
from PIL import Image

from stepgraph.curate.keyframes.settings import KeyframeSettings

SIDE = 320  # Frames are measured at one size, so that one threshold serves every video.
SPAN = 8  # pixels


class Quality(NamedTuple):
    short_side: int
    brightness: float  # the 99th percentile, from 0 to 1
    blur: float  # from 0 to 1
    detail: float

    def fault(self, settings: KeyframeSettings) -> str | None:
        if self.short_side < settings.min_side:
            return "low_resolution"
        if self.brightness < settings.min_brightness:
            return "black"
        return "blurred" if self.blur > settings.max_blur else None


def measure(image: Image.Image) -> Quality:
    grey = image.convert("F")
    grey.thumbnail((SIDE, SIDE), Image.Resampling.BILINEAR, reducing_gap=None)
    pixels = np.asarray(grey) / 255
    by_direction = [_along_rows(rows) for rows in (pixels, pixels.T)]
    blurs, details = zip(*by_direction, strict=True)
    return Quality(min(image.size), float(np.quantile(pixels, 0.99)), max(blurs), sum(details))


def _along_rows(pixels: np.ndarray) -> tuple[float, float]:
    """Return the blur and the detail along the rows. Motion smears only one direction, so each is measured.

    A sharp edge does all its changing between two neighbours, and a blurred one spreads it over SPAN pixels.
    The ratio does not depend on contrast, so a plain or dim scene is not taken for a blurred one.
    """
    if pixels.shape[1] <= SPAN:
        return 0, 0
    near = float(np.mean(np.diff(pixels) ** 2))
    far = float(np.mean((pixels[:, SPAN:] - pixels[:, :-SPAN]) ** 2))
    return (min((far / near) ** 0.5 / SPAN, 1) if far > 1e-4 else 0), near
