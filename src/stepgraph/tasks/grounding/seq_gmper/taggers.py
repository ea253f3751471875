"""The text-only baselines of SeqGMPER's Table 2. They find spans, and give no entity a box."""

from collections.abc import Sequence
from typing import ClassVar, Literal

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional as F

from stepgraph.compute.sequences import Lstm
from stepgraph.compute.tensors import moved
from stepgraph.core.procedure import Entity, Procedure
from stepgraph.encoders.table import Features
from stepgraph.encoders.text.network import tunable_encoder
from stepgraph.tasks.grounding.crf import TAGS, Crf, to_spans
from stepgraph.tasks.grounding.model import GroundingModel, given_spans
from stepgraph.tasks.grounding.seq_gmper.inputs import Document, step_inputs, tagged_documents
from stepgraph.tasks.grounding.seq_gmper.network import Text, encode_words
from stepgraph.tasks.grounding.words import step_tags, unboxed_entity
from stepgraph.training.neural import EndToEndModel, NeuralSettings

WORD_VECTORS = "embeddings.word_embeddings"


class TaggerSettings(NeuralSettings):
    encoder: Literal["minilm", "bert"] = "minilm"
    encoder_learning_rate: float = Field(ge=0)


class BertWords(nn.Module):
    def __init__(self, settings: TaggerSettings) -> None:
        super().__init__()
        self.encoder = tunable_encoder(settings.encoder)
        self.size = self.encoder.get_parameter(f"{WORD_VECTORS}.weight").shape[1]

    def forward(self, steps: list[Text]) -> list[Tensor]:
        return encode_words(self.encoder, steps)


class LstmWords(nn.Module):
    """A BiLSTM over the encoder's fixed word vectors, with none of its layers."""

    size = 256

    def __init__(self, settings: TaggerSettings) -> None:
        super().__init__()
        self.encoder = tunable_encoder(settings.encoder, 1).get_submodule(WORD_VECTORS)
        word_size = self.encoder.get_parameter("weight").shape[1]
        self.words = nn.Sequential(nn.LayerNorm(word_size), nn.Dropout(settings.dropout))
        self.lstm = Lstm(word_size, self.size // 2, bidirectional=True)

    def forward(self, steps: list[Text]) -> list[Tensor]:
        pieces = (torch.cat(step.windows)[step.word_starts] for step in steps)
        return [self.lstm(self.words(self.encoder(ids)))[0] for ids in pieces]


class Tagger(EndToEndModel, GroundingModel):
    settings_class, encoder_prefix = TaggerSettings, "words.encoder."
    reader: ClassVar[type[BertWords | LstmWords]]
    has_crf: ClassVar[bool]

    def build(self) -> nn.Module:
        self.words = self.reader(self.settings)
        self.emissions = nn.Sequential(nn.Dropout(self.settings.dropout), nn.Linear(self.words.size, TAGS))
        self.crf = Crf()
        return nn.ModuleDict({"words": self.words, "emissions": self.emissions, "crf": self.crf})

    def examples(self, procedures: Sequence[Procedure], features: Features) -> list[Document]:
        return tagged_documents(procedures, features, 0, self.settings.encoder)

    def _scores(self, steps: list[Text]) -> list[Tensor]:
        return [self.emissions(states) for states in self.words(steps)]

    def loss(self, document: Document) -> Tensor:
        tagged = [item for item in document.values() if item.step.entities is not None]
        scores = self._scores([item.text for item in tagged])
        tags = [step_tags(item.step, item.words) for item in tagged]
        if self.has_crf:
            return self.crf.loss(scores, tags).mean()
        truth = moved(torch.cat(tags), scores[0].device)
        return F.cross_entropy(torch.cat(scores), truth, reduction="sum") / len(tagged)

    @torch.inference_mode()
    def entities(self, procedure: Procedure, features: Features) -> list[list[Entity]]:
        step_entities = given_spans(procedure)
        document = step_inputs(procedure, features, 0, self.settings.encoder)
        untagged = {number: item for number, item in document.items() if item.step.entities is None}
        scores = self._scores([item.text for item in untagged.values()])
        for (number, item), emissions in zip(untagged.items(), scores, strict=True):
            tags = self.crf.decode(emissions) if self.has_crf else emissions.argmax(1).tolist()
            step_entities[number] = [
                unboxed_entity(item.step.text, item.words, span) for span in to_spans(tags)
            ]
        return step_entities
