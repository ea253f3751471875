"""The chain: each step needs the one before."""

from stepgraph.core.graph import Edge, chain
from stepgraph.core.procedure import Procedure
from stepgraph.encoders.table import Features
from stepgraph.tasks.workflow.model import WorkflowModel


class Chain(WorkflowModel):
    def edges(self, procedure: Procedure, features: Features) -> dict[Edge, float]:
        return dict.fromkeys(chain(len(procedure.steps)), 1.0)


METHOD = Chain
