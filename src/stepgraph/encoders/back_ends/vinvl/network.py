"""VinVL's layers, under the names that its checkpoint gives them."""

from functools import partial

import torch
from torch import Tensor, nn
from torchvision.models.resnet import Bottleneck
from torchvision.ops import FrozenBatchNorm2d, roi_align

from stepgraph.encoders.back_ends.checkpoints import Checkpointed, named

CLASSES = 1595  # the first is the background
STRIDE = 16
ANCHORS = 15
BOXES_PER_BATCH = 20  # All 300 at once would take a gigabyte.

Norm = partial(FrozenBatchNorm2d, eps=0)  # It was trained with no epsilon, and some variances are tiny.


def _stage(inputs: int, outputs: int, blocks: int, stride: int) -> nn.Sequential:
    block = partial(Bottleneck, planes=outputs // 4, groups=32, base_width=8, norm_layer=Norm)
    shortcut = nn.Sequential(nn.Conv2d(inputs, outputs, 1, stride, bias=False), Norm(outputs))
    first = block(inputs, stride=stride, downsample=shortcut)
    return nn.Sequential(first, *(block(outputs) for _ in range(blocks - 1)))


class Proposals(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv = nn.Conv2d(1024, 1024, 3, padding=1)
        self.cls_logits = nn.Conv2d(1024, ANCHORS, 1)
        self.bbox_pred = nn.Conv2d(1024, 4 * ANCHORS, 1)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Return each anchor's logit as (cells, anchors), and its box deltas as (cells, anchors, 4)."""
        hidden = self.conv(features).relu()
        logits, deltas = (head(hidden)[0].flatten(1).T for head in (self.cls_logits, self.bbox_pred))
        return logits, deltas.unflatten(1, (ANCHORS, 4))


class Network(Checkpointed):
    TITLE = "VinVL X152-C4"
    IGNORED = ("rpn.anchor_generator.*", "roi_heads.box.predictor.bbox_pred.*", "attribute.*")
    GAINS = {
        "*.stem.conv1.weight": 0.025,
        "*.bn3.weight": 0.25,
        "*.conv?.weight": 1.3,
        "*.bbox_pred.weight": 0.3,
        "*.cls_score.weight": 14,
    }

    def __init__(self) -> None:
        super().__init__()
        stem = named(
            conv1=nn.Conv2d(3, 64, 7, 2, 3, bias=False),
            bn1=Norm(64),
            relu=nn.ReLU(),
            pool=nn.MaxPool2d(3, 2, 1),
        )
        body = named(
            stem=stem,
            layer1=_stage(64, 256, 3, 1),
            layer2=_stage(256, 512, 8, 2),
            layer3=_stage(512, 1024, 36, 2),
        )
        self.backbone = named(body=body)
        self.rpn = named(head=Proposals())
        extractor = named(head=named(layer4=_stage(1024, 2048, 3, 2)))
        predictor = named(cls_score=nn.Linear(2048, CLASSES))
        self.roi_heads = named(box=named(feature_extractor=extractor, predictor=predictor))

    def pool(self, features: Tensor, boxes: Tensor) -> Tensor:
        """Return the 2048 features of each box, which is in pixels."""
        extractor, planes = self.get_submodule("roi_heads.box.feature_extractor"), features.contiguous()
        crops = (
            roi_align(planes, [batch], 14, 1 / STRIDE, 0, aligned=False)
            for batch in boxes.split(BOXES_PER_BATCH)
        )
        return torch.cat(
            [extractor(crop.to(memory_format=torch.channels_last)).mean((2, 3)) for crop in crops]
        )

    def classify(self, pooled: Tensor) -> Tensor:
        logits: Tensor = self.get_submodule("roi_heads.box.predictor")(pooled)
        return logits.softmax(1)
