"""MM-ReS's I2: a feed-forward network over the images of two steps."""

from collections.abc import Sequence

from torch import Tensor, nn

from stepgraph.core.procedure import Step
from stepgraph.encoders.table import Features
from stepgraph.tasks.workflow.mm_res.inputs import mean_images
from stepgraph.tasks.workflow.mm_res.network import ImagePairNetwork
from stepgraph.tasks.workflow.mm_res.pairwise import Pairwise, PairwiseSettings


class I2(Pairwise):
    settings_class = PairwiseSettings

    def build(self) -> nn.Module:
        return ImagePairNetwork(self.settings.size, self.settings.dropout)

    def inputs(self, steps: Sequence[Step], features: Features) -> list[Tensor]:
        return list(mean_images(steps, features))


METHOD = I2
