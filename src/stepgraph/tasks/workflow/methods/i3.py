"""MM-ReS's I3: the pointer model on each step's images."""

from collections.abc import Sequence

from torch import nn

from stepgraph.core.procedure import Step
from stepgraph.encoders.table import Features
from stepgraph.tasks.workflow.mm_res.inputs import mean_images
from stepgraph.tasks.workflow.mm_res.network import I3Network
from stepgraph.tasks.workflow.mm_res.pointer import Inputs, Pointer, PointerSettings


class I3(Pointer):
    settings_class = PointerSettings

    def build(self) -> nn.Module:
        return I3Network(self.settings.size, self.settings.layers, self.settings.dropout)

    def inputs(self, steps: Sequence[Step], features: Features) -> Inputs:
        return (mean_images(steps, features),)


METHOD = I3
