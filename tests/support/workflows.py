"""Labelled graphs, stand-in image vectors and quick settings, for the tests of the workflow models."""

import zlib

import numpy as np
from helpers import HOWTOS, document, params

from stepgraph.core.procedure import Step
from stepgraph.encoders.table import ImageFeatures
from stepgraph.starter.howto import read_howtos
from stepgraph.tasks.workflow.task import WORKFLOW

QUICK = {
    "trees": 200,
    "epochs": 1,
    "pairs": 64,
    "encoder_layers": 1,
    "encoder_learning_rate": 0.0005,
    "encoders": {"minilm": 2},
    "networks": 1,
}
STARTER = [
    document(
        *(Step(text=line.text, after=line.after, is_step=line.is_step) for line in howto.lines),
        id=howto.slug,
        split=howto.header.split,
    )
    for howto in read_howtos(HOWTOS)
    if howto.header.split
]
DATA = WORKFLOW.training_data(STARTER)


class RandomVectors(dict):
    def __missing__(self, image):
        vector = np.random.default_rng(zlib.crc32(image.encode())).random(2048, np.float32) ** 8
        return ImageFeatures(vector, *[np.zeros(0)] * 3)


FEATURES = RandomVectors()


def illustrated(procedure):
    steps = [step.model_copy(update={"images": [step.text]}) for step in procedure.steps]
    return procedure.model_copy(update={"steps": steps})


def train(name, data, **changes):
    model_class = WORKFLOW.methods[name]
    quick = {key: value for key, value in QUICK.items() if key in model_class.settings_class.model_fields}
    settings = params(model_class.settings_class, "train_workflow", name, **quick | changes)
    return model_class.train(data, FEATURES, settings)[0]
