"""MM-ReS's M4: the pointer model on MMBT over each step's words and images."""

from collections.abc import Sequence

from torch import nn

from stepgraph.core.procedure import Step
from stepgraph.encoders.table import Features
from stepgraph.tasks.workflow.mm_res.inputs import pretrained_mmbt, segments
from stepgraph.tasks.workflow.mm_res.network import M4Network
from stepgraph.tasks.workflow.mm_res.neural import BertSettings
from stepgraph.tasks.workflow.mm_res.pointer import Inputs, Pointer, PointerSettings


class M4Settings(PointerSettings, BertSettings):
    pass


class M4(Pointer):
    settings_class = M4Settings

    def build(self) -> nn.Module:
        return M4Network(
            pretrained_mmbt(self.settings), self.settings.size, self.settings.layers, self.settings.dropout
        )

    def inputs(self, steps: Sequence[Step], features: Features) -> Inputs:
        return (segments(steps, features, self.settings.encoder, with_images=True),)


METHOD = M4
