"""The text-only baselines of SeqGMPER's Table 2. They find spans, and give no entity a box."""

from typing import ClassVar, Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from stepgraph.features.table import Features
from stepgraph.grounding.base import GroundingModel, given_spans
from stepgraph.grounding.crf import TAGS, Crf, to_spans
from stepgraph.grounding.inputs import Document, step_inputs, step_tags, tagged_documents, unboxed_entity
from stepgraph.grounding.network import Text, encode_words
from stepgraph.grounding.settings import TaggerSettings
from stepgraph.learning.data import Curve, TrainingData
from stepgraph.learning.epochs import fit, load_weights, two_rates, weights_of
from stepgraph.learning.text import tunable_encoder
from stepgraph.procedure import Entity, Procedure
from stepgraph.storage.models import SavedModel

WORD_VECTORS = "embeddings.word_embeddings"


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
        self.lstm = nn.LSTM(word_size, self.size // 2, bidirectional=True)

    def forward(self, steps: list[Text]) -> list[Tensor]:
        pieces = (torch.cat(step.windows)[step.word_starts] for step in steps)
        return [self.lstm(self.words(self.encoder(own)))[0] for own in pieces]


class Tagger(GroundingModel):
    name: ClassVar[str]
    reader: ClassVar[type[BertWords | LstmWords]]
    has_crf: ClassVar[bool]

    def __init__(self, settings: TaggerSettings) -> None:
        self.settings = settings
        self.words = self.reader(settings)
        self.emissions = nn.Sequential(nn.Dropout(settings.dropout), nn.Linear(self.words.size, TAGS))
        self.crf = Crf()
        self.network = nn.ModuleDict({"words": self.words, "emissions": self.emissions, "crf": self.crf})

    @classmethod
    def train(cls, data: TrainingData, features: Features, settings: TaggerSettings) -> tuple[Self, Curve]:
        documents = tagged_documents(data.train, features, 0, settings.encoder)
        torch.manual_seed(settings.seed)
        model = cls(settings)
        rates = settings.encoder_learning_rate, settings.learning_rate
        return model, fit(
            model.network,
            two_rates(model.network, "words.encoder.", *rates),
            documents,
            model.loss,
            lambda: model.validation_f1(data, features),
            settings.epochs,
            settings.seed,
        )

    @classmethod
    def load(cls, saved: SavedModel) -> Self:
        model = cls(TaggerSettings(**saved.config["settings"]))
        load_weights(model.network, saved.weights)
        return model

    def save(self) -> SavedModel:
        return SavedModel(self.name, {"settings": self.settings.model_dump()}, weights_of(self.network))

    def _scores(self, steps: list[Text]) -> list[Tensor]:
        return [self.emissions(own) for own in self.words(steps)]

    def loss(self, document: Document) -> Tensor:
        tagged = [item for item in document.values() if item.step.entities is not None]
        scores = self._scores([item.text for item in tagged])
        tags = [step_tags(item.step, item.words) for item in tagged]
        if self.has_crf:
            return self.crf.loss(scores, tags).mean()
        truth = torch.cat(tags).to(scores[0].device)
        return F.cross_entropy(torch.cat(scores), truth, reduction="sum") / len(tagged)

    @torch.inference_mode()
    def entities(self, procedure: Procedure, features: Features) -> list[list[Entity]]:
        found = given_spans(procedure)
        document = step_inputs(procedure, features, 0, self.settings.encoder)
        untagged = {number: item for number, item in document.items() if item.step.entities is None}
        scores = self._scores([item.text for item in untagged.values()])
        for (number, item), own in zip(untagged.items(), scores, strict=True):
            tags = self.crf.decode(own) if self.has_crf else own.argmax(1).tolist()
            found[number] = [unboxed_entity(item.step.text, item.words, span) for span in to_spans(tags)]
        return found


class BiLstmCrf(Tagger):
    name, reader, has_crf = "bilstm_crf", LstmWords, True


class Bert(Tagger):
    name, reader, has_crf = "bert", BertWords, False


class BertCrf(Tagger):
    name, reader, has_crf = "bert_crf", BertWords, True
