"""GLIP's image backbone: Swin-T and a feature pyramid.

torchvision's Swin stops shifting along a side that fits one window, as in a panorama. GLIP's never does.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torchvision.models.swin_transformer import PatchMerging

from stepgraph.encoders.back_ends.checkpoints import named

WINDOW = 7
HEAD_SIZE = 32
CHANNELS = 256  # of every level of the pyramid


def _windows(grid: Tensor) -> Tensor:
    """Split a grid of (height, width, size) into (windows, cells, size)."""
    height, width, size = grid.shape
    tiles = grid.reshape(height // WINDOW, WINDOW, width // WINDOW, WINDOW, size)
    return tiles.transpose(1, 2).reshape(-1, WINDOW**2, size)


class WindowAttention(nn.Module):
    relative_position_index: Tensor

    def __init__(self, size: int, shift: int) -> None:
        super().__init__()
        self.shift = shift
        self.relative_position_bias_table = nn.Parameter(
            torch.empty((2 * WINDOW - 1) ** 2, size // HEAD_SIZE)
        )
        self.register_buffer("relative_position_index", torch.empty(WINDOW**2, WINDOW**2, dtype=torch.long))
        self.qkv = nn.Linear(size, 3 * size)
        self.proj = nn.Linear(size, size)

    def forward(self, grid: Tensor) -> Tensor:
        height, width, size = grid.shape
        shifted = F.pad(grid, (0, 0, 0, -width % WINDOW, 0, -height % WINDOW)).roll([-self.shift] * 2, (0, 1))
        query, key, value = (
            self.qkv(_windows(shifted)).unflatten(2, (3, -1, HEAD_SIZE)).permute(2, 0, 3, 1, 4)
        )
        bias = self.relative_position_bias_table[self.relative_position_index].permute(2, 0, 1)[None]
        if self.shift:
            bias = bias - 100 * self._wrap_mask(shifted)[:, None]
        attended = F.scaled_dot_product_attention(query, key, value, bias).transpose(1, 2)
        tiles = self.proj(attended.flatten(2)).view(len(shifted) // WINDOW, -1, WINDOW, WINDOW, size)
        joined: Tensor = tiles.transpose(1, 2).reshape(shifted.shape)
        return joined.roll([self.shift] * 2, (0, 1))[:height, :width]

    def _wrap_mask(self, shifted: Tensor) -> Tensor:
        """Mark the pairs of cells in each window that are neighbours only because the grid wrapped."""
        origin = torch.zeros_like(shifted[..., :1])
        origin[-self.shift :] += 1
        origin[:, -self.shift :] += 2
        cells = _windows(origin)
        return cells != cells.transpose(1, 2)


class Block(nn.Module):
    def __init__(self, size: int, shift: int) -> None:
        super().__init__()
        self.norm1, self.attn = nn.LayerNorm(size), WindowAttention(size, shift)
        self.norm2 = nn.LayerNorm(size)
        self.mlp = named(fc1=nn.Linear(size, 4 * size), gelu=nn.GELU(), fc2=nn.Linear(4 * size, size))

    def forward(self, grid: Tensor) -> Tensor:
        grid = grid + self.attn(self.norm1(grid))
        return torch.add(grid, self.mlp(self.norm2(grid)))


class Stage(nn.Module):
    def __init__(self, size: int, depth: int, last: bool = False) -> None:
        super().__init__()
        self.blocks = nn.Sequential(*(Block(size, number % 2 * (WINDOW // 2)) for number in range(depth)))
        self.downsample = nn.Identity() if last else PatchMerging(size)


class Swin(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.patch_embed = nn.ModuleDict({"proj": nn.Conv2d(3, 96, 4, 4), "norm": nn.LayerNorm(96)})
        self.layers = nn.ModuleList([Stage(96, 2), Stage(192, 2), Stage(384, 6), Stage(768, 2, last=True)])
        self.norm1, self.norm2, self.norm3 = nn.LayerNorm(192), nn.LayerNorm(384), nn.LayerNorm(768)

    def forward(self, pixels: Tensor) -> list[Tensor]:
        """Return the feature maps at strides 8, 16 and 32 of one image whose sides are multiples of 32."""
        grid = self.patch_embed["norm"](self.patch_embed["proj"](pixels)[0].permute(1, 2, 0))
        maps = []
        for stage, norm in zip(self.layers, (None, self.norm1, self.norm2, self.norm3), strict=True):
            grid = stage.get_submodule("blocks")(grid)
            if norm:
                maps.append(norm(grid).permute(2, 0, 1)[None])
            grid = stage.get_submodule("downsample")(grid)
        return maps


class Pyramid(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        for level, size in {2: 192, 3: 384, 4: 768}.items():
            self.add_module(f"fpn_inner{level}", nn.Conv2d(size, CHANNELS, 1))
            self.add_module(f"fpn_layer{level}", nn.Conv2d(CHANNELS, CHANNELS, 3, padding=1))
        self.top_blocks = nn.ModuleDict(
            {name: nn.Conv2d(CHANNELS, CHANNELS, 3, 2, 1) for name in ("p6", "p7")}
        )

    def forward(self, maps: list[Tensor]) -> list[Tensor]:
        """Return five levels, at strides 8 to 128."""
        levels: list[Tensor] = []
        above = None
        for level, feature_map in zip((4, 3, 2), reversed(maps), strict=True):
            inner = self.get_submodule(f"fpn_inner{level}")(feature_map)
            above = inner if above is None else inner + F.interpolate(above, inner.shape[-2:])
            levels.insert(0, self.get_submodule(f"fpn_layer{level}")(above))
        coarse = self.top_blocks["p6"](levels[-1])
        return [*levels, coarse, self.top_blocks["p7"](coarse.relu())]
