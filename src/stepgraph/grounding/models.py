"""The grounding models. A new one needs a line here and one in `settings.SETTINGS`."""

from stepgraph.grounding.base import GroundingModel
from stepgraph.learning.registry import Registry

MODELS = Registry[GroundingModel]({"seqgmper": "stepgraph.grounding.seqgmper:SeqGmper"})
