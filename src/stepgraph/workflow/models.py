"""The workflow models. A new one needs a line here and one in `settings.SETTINGS`."""

from stepgraph.learning.registry import Registry
from stepgraph.workflow.base import WorkflowModel

MODELS = Registry[WorkflowModel](
    {
        "chain": "stepgraph.workflow.baselines:Chain",
        "trees": "stepgraph.workflow.trees:Trees",
        "m3": "stepgraph.workflow.m3:M3",
    }
)
