"""MM-ReS's T3: the pointer model on a BiLSTM over each step's words."""

from collections.abc import Sequence

from torch import nn

from stepgraph.core.procedure import Step
from stepgraph.encoders.table import Features
from stepgraph.tasks.workflow.mm_res.network import T3Network
from stepgraph.tasks.workflow.mm_res.pointer import Inputs, WordPointer


class T3(WordPointer):
    def build(self) -> nn.Module:
        return T3Network(self.word_vectors, self.settings.size, self.settings.layers, self.settings.dropout)

    def inputs(self, steps: Sequence[Step], features: Features) -> Inputs:
        return (self.words(steps),)


METHOD = T3
