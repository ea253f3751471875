"""The workflow models. A new one needs a line here and one in `settings.SETTINGS`."""

from stepgraph.learning.registry import Registry
from stepgraph.workflow.base import WorkflowModel

MODELS = Registry[WorkflowModel](
    {
        "chain": "stepgraph.workflow.baselines:Chain",
        "trees": "stepgraph.workflow.trees:Trees",
        "tracker": "stepgraph.workflow.tracker.model:Tracker",
        "t1": "stepgraph.workflow.svm:T1",
        "t2": "stepgraph.workflow.pairwise:T2",
        "t3": "stepgraph.workflow.m3:T3",
        "i1": "stepgraph.workflow.svm:I1",
        "i2": "stepgraph.workflow.pairwise:I2",
        "i3": "stepgraph.workflow.m3:I3",
        "m1": "stepgraph.workflow.svm:M1",
        "m2": "stepgraph.workflow.pairwise:M2",
        "m3": "stepgraph.workflow.m3:M3",
        "m4": "stepgraph.workflow.m3:M4",
    }
)
