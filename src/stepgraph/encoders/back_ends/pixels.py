"""Images and boxes as VinVL and GLIP take them. The two share an ancestor, and its conventions."""

import numpy as np
import torch
from PIL import Image
from torch import Tensor

MEAN = (103.53, 116.28, 123.675)  # blue, green, red
MAX_GROWTH = float(np.log(1000 / 16))  # of a box over its anchor, as a logarithm


def resized(size: tuple[int, int], short: int, long: int) -> tuple[int, int]:
    """Return the size whose short side is `short`, or less if the long side would then exceed `long`."""
    shorter, longer = sorted(size)
    if longer / shorter * short > long:
        short = round(long * shorter / longer)
    # Past a ratio of 2 * long to 1, the short side would round to nothing.
    sides = (short, int(short * longer / shorter)) if short else (1, long)
    return sides if size[0] <= size[1] else sides[::-1]


def centred_bgr(image: Image.Image, short: int, long: int) -> Tensor:
    """Return the resized image as (1, 3, height, width), in BGR from 0 to 255 less the mean."""
    rgb = torch.from_numpy(
        np.array(image.resize(resized(image.size, short, long), Image.Resampling.BILINEAR))
    )
    return (rgb.flip(-1) - torch.tensor(MEAN)).permute(2, 0, 1)[None]


def extent(pixels: Tensor) -> Tensor:
    """Return the factors that turn a box in fractions into one in these pixels."""
    height, width = pixels.shape[-2:]
    return pixels.new_tensor([width, height, width, height])


def grid_points(features: Tensor, stride: int) -> Tensor:
    """Return the x and y at which each cell of a map starts, row by row."""
    rows, columns = (torch.arange(side, device=features.device) * stride for side in features.shape[-2:])
    return torch.cartesian_prod(rows, columns).flip(1).float()


def moved(centres: Tensor, sides: Tensor, deltas: Tensor) -> tuple[Tensor, Tensor]:
    """Return the anchors' centres and sides after applying a network's box deltas."""
    return centres + deltas[..., :2] * sides, sides * deltas[..., 2:].clamp(max=MAX_GROWTH).exp()


def clipped(boxes: Tensor, pixels: Tensor) -> Tensor:
    """Clip boxes to the image. Coordinates count whole pixels, so the last is one less than the side."""
    return boxes.clamp(min=0).minimum(extent(pixels) - 1)
