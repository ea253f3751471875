"""H-Index (Yu et al., 2023), which writes each span, whether it can be seen, and its region."""

import numpy as np
import torch
from pydantic import Field

from stepgraph.core.procedure import Entity, Procedure
from stepgraph.encoders.table import Features, ImageFeatures
from stepgraph.tasks.grounding.boxes import give_boxes
from stepgraph.tasks.grounding.gmner.fusion import padded
from stepgraph.tasks.grounding.gmner.generator import Generator, GeneratorSettings
from stepgraph.tasks.grounding.gmner.generator_network import EITHER, GROUNDED, TYPE
from stepgraph.tasks.grounding.gmner.generator_targets import written


class HIndexSettings(GeneratorSettings):
    regions: int = Field(ge=1)


class HIndex(Generator):
    settings_class = HIndexSettings
    reads_regions = has_indicators = True

    def candidates(self, name: str, image: ImageFeatures) -> np.ndarray:
        return image.boxes[: self.settings.regions]

    @torch.inference_mode()
    def entities(self, procedure: Procedure, features: Features) -> list[list[Entity]]:
        """Decode again with the spans forced, so that given spans and found ones take the same path."""
        step_entities, indicator = (
            super().entities(procedure, features),
            GROUNDED if self.all_visible else EITHER,
        )
        for lines, source in self.encoded([line for line in self.lines(procedure, features) if line.image]):
            spans = [line.spans(step_entities[line.number]) for line in lines]
            script, _ = padded([written((span, indicator) for span, _ in pairs) for pairs in spans])
            for line, pairs, outputs, logits in zip(
                lines, spans, *self.network.generate(source, script), strict=True
            ):
                # The state that writes the type has just read the indicator, so it scores the regions.
                for (_, entity), (place,) in zip(pairs, (outputs == TYPE).nonzero(), strict=False):
                    if line.image and outputs[place - 1] == GROUNDED:
                        probability, region = logits[place].softmax(0).max(0, keepdim=True)
                        give_boxes(entity, line.image.boxes[region.numpy()], probability.numpy())
        return step_entities


METHOD = HIndex
