"""The table top behind the objects: one material and colour for each setting."""

from functools import lru_cache
from random import Random

import numpy as np
from numpy.typing import NDArray
from PIL import Image

WIDTH, HEIGHT = 512, 384

# Muted, so that objects of any colour stand out.
_COLOURS = {
    "wood": ((176, 132, 92), (139, 101, 74), (205, 176, 138)),
    "stone": ((208, 206, 202), (112, 118, 126), (200, 190, 174)),
    "cloth": ((176, 198, 214), (218, 184, 176), (188, 204, 178)),
    "mat": ((72, 122, 106), (78, 108, 142)),
    "tiles": ((196, 212, 212), (214, 202, 184)),
}


def _noise(rng: Random, columns: int, rows: int) -> NDArray[np.float64]:
    """Return smooth noise from -1 to 1, with this many bumps across and down."""
    coarse = Image.frombytes("L", (columns, rows), rng.randbytes(columns * rows))
    return np.asarray(coarse.resize((WIDTH, HEIGHT), Image.Resampling.BICUBIC), np.float64) / 127.5 - 1


@lru_cache(maxsize=4)
def table_top(setting: str) -> Image.Image:
    """Return the background for a setting. The image is cached, so copy it before drawing on it."""
    rng = Random(f"table/{setting}")
    material = rng.choice(list(_COLOURS))
    pitch = rng.randrange(24, 36)
    y, x = np.ogrid[9 : HEIGHT + 9, 9 : WIDTH + 9]
    if material == "wood":
        light = 0.06 * _noise(rng, 5, 130) + 0.04 * _noise(rng, 3, 12) - 0.18 * (y % (3 * pitch) < 2)
    elif material == "stone":
        veins = np.exp(-14 * abs(_noise(rng, 5, 4) + 0.2 * _noise(rng, 24, 18)))
        light = 0.025 * _noise(rng, 16, 12) - 0.06 * veins
    elif material == "cloth":
        light = 0.06 * (x // pitch % 2 + y // pitch % 2 - 1) + 0.012 * _noise(rng, 170, 128)
    elif material == "mat":
        light = 0.22 * (x % pitch * (y % pitch) == 0) + 0.02 * _noise(rng, 6, 5)
    else:
        light = 0.02 * _noise(rng, 8, 6) - 0.1 * (np.minimum(x % (3 * pitch), y % (3 * pitch)) < 3)
    vignette = 0.2 * ((x / WIDTH - 0.4) ** 2 + (y / HEIGHT - 0.4) ** 2)
    pixels = (1 + light - vignette)[..., None] * rng.choice(_COLOURS[material])
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))
