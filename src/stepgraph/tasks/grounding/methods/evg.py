"""BERT-CRF, and then EVG. No published row pairs these, so it shows what the others' taggers add."""

from typing import Self

import torch
from torch import Tensor, nn

from stepgraph.core.procedure import Entity, Step
from stepgraph.encoders.describer import region_size
from stepgraph.encoders.table import Features, ImageFeatures
from stepgraph.encoders.text.network import tokenizer
from stepgraph.tasks.grounding.gmner.evg import MAX_PIECES, Evg, EvgNetwork, EvgSettings
from stepgraph.tasks.grounding.gmner.fusion import padded
from stepgraph.tasks.grounding.gmner.tagger_then_evg import TaggerThenEvg
from stepgraph.tasks.grounding.methods.bert_crf import BertCrf
from stepgraph.tasks.grounding.seq_gmper.inputs import RegionState
from stepgraph.tasks.grounding.seq_gmper.network import HEADS
from stepgraph.training.data import TrainingData


class EvgState(RegionState):
    by_rank: bool = True  # Models stored by version 0.1 do not say.


class EvgByRank(Evg):
    """The grounder of the models that version 0.1 stored, whose weights fit no other. It is never trained."""

    def build(self) -> nn.Module:
        size, shared = self.settings.size, EvgNetwork(self.settings, self.state.region_size)
        layers = {
            "crossmodal": nn.TransformerDecoderLayer(size, HEADS, 2 * size, batch_first=True),
            "groundable": nn.Linear(size, 1),
            "columns": nn.Linear(size, self.settings.regions),
        }
        return nn.ModuleDict(dict(encoder=shared.encoder, word=shared.word, region=shared.region, **layers))

    @torch.inference_mode()
    def choices(self, step: Step, entities: list[Entity], image: ImageFeatures) -> list[tuple[bool, Tensor]]:
        network, names = self.network, [entity.text for entity in entities]
        pairs = tokenizer(self.settings.encoder)(
            names, [step.text] * len(names), truncation=True, max_length=MAX_PIECES
        )
        pieces, mask = padded([torch.tensor(pair) for pair in pairs["input_ids"]])
        words = network.word(network.encoder(pieces, mask).last_hidden_state)
        regions = network.region(torch.tensor(image.features[: self.settings.regions]).float())
        summaries = network.crossmodal(words, regions.expand(len(words), -1, -1), tgt_key_padding_mask=~mask)
        return [
            (bool(network.groundable(summary) > 0), network.columns(summary)[: len(regions)].softmax(0))
            for summary in summaries[:, 0]
        ]


class BertCrfEvg(TaggerThenEvg):
    state_class, tagger_class = EvgState, BertCrf

    @classmethod
    def untrained(cls, data: TrainingData, features: Features, settings: EvgSettings) -> Self:
        return cls(settings, EvgState(region_size=region_size(features), by_rank=False))

    def new_grounder(self) -> Evg:
        return (EvgByRank if self.state.by_rank else Evg)(self.settings, self.state)


METHOD = BertCrfEvg
