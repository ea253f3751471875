"""GLIP's two kinds of fusion: of words with the image, and of each pyramid level with its neighbours."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torchvision.ops import DeformConv2d

from stepgraph.encoders.back_ends.glip.swin import CHANNELS

WORD_SIZE = 768
HEADS, HEAD_SIZE = 8, 256
MAX_LOGIT = 50_000


class CrossAttention(nn.Module):
    """Attention in both directions between image cells and words, from one shared matrix of logits."""

    def __init__(self) -> None:
        super().__init__()
        inner = HEADS * HEAD_SIZE
        self.v_proj, self.values_v_proj = nn.Linear(CHANNELS, inner), nn.Linear(CHANNELS, inner)
        self.l_proj, self.values_l_proj = nn.Linear(WORD_SIZE, inner), nn.Linear(WORD_SIZE, inner)
        self.out_v_proj, self.out_l_proj = nn.Linear(inner, CHANNELS), nn.Linear(inner, WORD_SIZE)

    def forward(self, cells: Tensor, words: Tensor) -> tuple[Tensor, Tensor]:
        # With 20,000 cells to a few dozen words, the cells' projections cost less on the words' side.
        heads = (HEADS, HEAD_SIZE)
        keys = self.l_proj(words).unflatten(1, heads) / HEAD_SIZE**0.5
        probes = torch.einsum("whd,hdc->whc", keys, self.v_proj.weight.unflatten(0, heads))
        offsets = (keys * self.v_proj.bias.view(heads)).sum(-1, keepdim=True)
        logits = (probes @ cells.T).add_(offsets).clamp_(-MAX_LOGIT, MAX_LOGIT)  # words, heads, cells

        word_values = self.values_l_proj(words).unflatten(1, heads)
        word_values = torch.einsum("whd,chd->whc", word_values, self.out_v_proj.weight.unflatten(1, heads))
        to_cells = logits.softmax(0).flatten(0, 1).T @ word_values.flatten(0, 1) + self.out_v_proj.bias

        cell_values = torch.einsum(
            "whc,hdc->whd", logits.softmax(2) @ cells, self.values_v_proj.weight.unflatten(0, heads)
        )
        return to_cells, self.out_l_proj(cell_values.flatten(1) + self.values_v_proj.bias)


class WordFusion(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layer_norm_v, self.layer_norm_l = nn.LayerNorm(CHANNELS), nn.LayerNorm(WORD_SIZE)
        self.gamma_v, self.gamma_l = nn.Parameter(torch.empty(CHANNELS)), nn.Parameter(torch.empty(WORD_SIZE))
        self.attn = CrossAttention()

    def forward(self, levels: list[Tensor], words: Tensor) -> tuple[list[Tensor], Tensor]:
        # The residuals add to the normalised inputs, as they did in training.
        cells = self.layer_norm_v(torch.cat([level[0].flatten(1).T for level in levels]))
        words = self.layer_norm_l(words)
        to_cells, to_words = self.attn(cells, words)
        parts = (cells + self.gamma_v * to_cells).split([level[0, 0].numel() for level in levels])
        fused = [part.T.reshape(level.shape) for part, level in zip(parts, levels, strict=True)]
        return fused, words + self.gamma_l * to_words


class Deformable(nn.Module):
    def __init__(self, stride: int) -> None:
        super().__init__()
        self.conv = DeformConv2d(CHANNELS, CHANNELS, 3, stride, 1)
        self.bn = nn.GroupNorm(16, CHANNELS)

    def forward(self, level: Tensor, offsets: Tensor, mask: Tensor) -> Tensor:
        normalised: Tensor = self.bn(self.conv(level, offsets, mask))
        return normalised


def as_the_kernel_reads(controls: Tensor, level: Tensor) -> Tensor:
    """Return a finer level's offsets or mask as GLIP's CUDA kernel reads them for a coarser level.

    GLIP gives a coarser level the finer one's offsets, and the kernel reads only the start of that buffer.
    The weights were trained that way, so cropping or resizing gives other features.
    """
    shape = torch.Size([1, controls.shape[1], *level.shape[-2:]])
    return controls.flatten()[: shape.numel()].view(shape)


class DynamicRelu(nn.Module):
    """The maximum of two linear functions, whose coefficients each channel derives from the whole map."""

    def __init__(self) -> None:
        super().__init__()
        narrow = CHANNELS // 4
        self.fc = nn.Sequential(nn.Linear(CHANNELS, narrow), nn.ReLU(), nn.Linear(narrow, 4 * CHANNELS))

    def forward(self, level: Tensor) -> Tensor:
        lines = F.hardsigmoid(self.fc(level.mean((2, 3)))).view(4, CHANNELS, 1, 1) - 0.5
        return torch.maximum(level * (2 * lines[0] + 1) + lines[1], level * (2 * lines[2]) + lines[3])


class LevelFusion(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.DyConv = nn.ModuleList([Deformable(1), Deformable(1), Deformable(2)])
        self.AttnConv = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Conv2d(CHANNELS, 1, 1), nn.ReLU())
        self.relu = DynamicRelu()
        self.offset = nn.Conv2d(CHANNELS, 27, 3, padding=1)

    def forward(self, levels: list[Tensor]) -> list[Tensor]:
        from_coarser, from_same, from_finer = self.DyConv
        fused = []
        for number, level in enumerate(levels):
            offsets, mask = self.offset(level).split([18, 9], 1)
            controls = offsets, mask.sigmoid()
            views = [from_same(level, *controls)]
            if number:
                views.append(from_finer(levels[number - 1], *controls))
            for coarser in levels[number + 1 : number + 2]:
                view = from_coarser(coarser, *(as_the_kernel_reads(control, coarser) for control in controls))
                views.append(F.interpolate(view, level.shape[-2:], mode="bilinear", align_corners=True))
            fused.append(
                self.relu(sum(view * F.hardsigmoid(self.AttnConv(view)) for view in views) / len(views))
            )
        return fused
