"""MM-ReS's M3: the pointer model on each step's words and images, concatenated."""

from collections.abc import Sequence

from torch import nn

from stepgraph.core.procedure import Step
from stepgraph.encoders.table import Features
from stepgraph.tasks.workflow.mm_res.inputs import mean_images
from stepgraph.tasks.workflow.mm_res.network import M3Network
from stepgraph.tasks.workflow.mm_res.pointer import Inputs, WordPointer


class M3(WordPointer):
    def build(self) -> nn.Module:
        return M3Network(self.word_vectors, self.settings.size, self.settings.layers, self.settings.dropout)

    def inputs(self, steps: Sequence[Step], features: Features) -> Inputs:
        return self.words(steps), mean_images(steps, features)


METHOD = M3
