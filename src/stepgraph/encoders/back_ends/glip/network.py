"""GLIP's layers, under the names that its checkpoint gives them."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import BertConfig, BertModel
from transformers.models.bert.modeling_bert import BertLayer

from stepgraph.encoders.back_ends.checkpoints import Checkpointed, named
from stepgraph.encoders.back_ends.glip.fusion import WORD_SIZE, LevelFusion, WordFusion
from stepgraph.encoders.back_ends.glip.swin import CHANNELS, Pyramid, Swin
from stepgraph.encoders.back_ends.pixels import grid_points, moved

ROUNDS = 6
STRIDES = (8, 16, 32, 64, 128)
ANCHOR_STRIDES = 8  # an anchor's side, in strides
DELTA_UNITS = (10, 10, 5, 5)


class Head(nn.Module):
    def __init__(self, config: BertConfig) -> None:
        super().__init__()
        self.dyhead_tower = nn.ModuleList()
        for _ in range(ROUNDS):
            self.dyhead_tower += [named(b_attn=WordFusion()), BertLayer(config), LevelFusion()]
        self.bbox_pred, self.centerness = nn.Conv2d(CHANNELS, 4, 1), nn.Conv2d(CHANNELS, 1, 1)
        self.scales = nn.ModuleList(nn.ParameterDict({"scale": torch.empty(1)}) for _ in STRIDES)
        self.dot_product_projection_text = nn.Linear(WORD_SIZE, CHANNELS)
        self.log_scale, self.bias0 = nn.Parameter(torch.empty(1)), nn.Parameter(torch.empty(1))
        self.bias_lang = nn.Parameter(torch.empty(WORD_SIZE))

    def forward(self, levels: list[Tensor], words: Tensor) -> tuple[list[Tensor], Tensor]:
        for first in range(0, 3 * ROUNDS, 3):
            with_words, among_words, among_levels = self.dyhead_tower[first : first + 3]
            levels, words = with_words.get_submodule("b_attn")(levels, words)
            levels, words = among_levels(levels), among_words(words[None])[0]
        return levels, words

    def detect(self, levels: list[Tensor], words: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return each cell's box in pixels, its probability of showing each word, and its centerness."""
        boxes = []
        for level, stride, scale in zip(levels, STRIDES, self.scales, strict=True):
            deltas = self.bbox_pred(level)[0].flatten(1).T * scale.get_parameter("scale")
            anchors = grid_points(level, stride) + (stride - 1) / 2, level.new_tensor(ANCHOR_STRIDES * stride)
            centres, sides = moved(*anchors, deltas / level.new_tensor(DELTA_UNITS))
            boxes.append(torch.cat([centres - (sides - 1) / 2, centres + (sides - 1) / 2], 1))
        cells, words = torch.cat([level.flatten(2) for level in levels], 2), F.normalize(words)
        logits = cells[0].T @ self.dot_product_projection_text(words / 2).T / self.log_scale.exp()
        probabilities = (logits + words @ self.bias_lang + self.bias0).sigmoid()
        return torch.cat(boxes), probabilities, self.centerness(cells[..., None]).flatten().sigmoid()


class Network(Checkpointed):
    TITLE = "GLIP-T"
    IGNORED = ("rpn.anchor_generator.*", "rpn.head.cls_logits.*", "*.position_ids")
    GAINS = {
        "*.relative_position_index": 168,
        "*.gamma_?": 5,
        "*.scale": 30,
        "*.query.weight": 2,
        "*.dense.weight": 0.3,
    }

    def __init__(self) -> None:
        super().__init__()
        config = BertConfig.from_dict({"attn_implementation": "sdpa"})  # The rest are bert-base-uncased's.
        self.backbone = named(body=Swin(), fpn=Pyramid())
        self.language_backbone = named(body=named(model=BertModel(config, add_pooling_layer=False)))
        self.rpn = named(head=Head(config))

    @property
    def head(self) -> Head:
        head = self.rpn[0]
        assert isinstance(head, Head)
        return head

    def fuse(self, levels: list[Tensor], pieces: Tensor) -> tuple[list[Tensor], Tensor]:
        """Return the pyramid and the states of a text's word pieces, each fused with the other."""
        # Both are given because BERT's defaults are buffers that no checkpoint fills.
        positions, segments = torch.arange(len(pieces), device=pieces.device), torch.zeros_like(pieces)
        bert = self.get_submodule("language_backbone.body.model")
        encoded = bert(input_ids=pieces[None], position_ids=positions[None], token_type_ids=segments[None])
        return self.head.forward(levels, encoded.last_hidden_state[0])
