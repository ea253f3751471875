"""How a cluster's nodes are divided among workers."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from stepgraph.compute.devices import DeviceChoice
from stepgraph.core.errors import StepgraphError

MAX_CORES = 4  # A worker with no GPU gets this many, because each worker loads the models.
Nodes = Sequence[Mapping[str, float]]  # what each node declares to Ray


class Share(NamedTuple):
    """What one worker takes."""

    cores: int
    gpus: int

    def places(self, nodes: Nodes) -> int:
        """Return how many workers the nodes can hold."""
        needs = {name: count for name, count in {"CPU": self.cores, "GPU": self.gpus}.items() if count}
        return sum(int(min(node.get(name, 0) // count for name, count in needs.items())) for node in nodes)


def share_of(nodes: Nodes, choice: DeviceChoice) -> Share:
    """Give a worker one GPU with its part of the cores, which decode for it, or else a few cores."""
    if choice != "cpu" and (with_gpus := [node for node in nodes if node.get("GPU")]):
        return Share(int(min(node.get("CPU", 0) // node["GPU"] for node in with_gpus)), 1)
    if choice == "cuda":
        raise StepgraphError("compute.ray: the cluster has no GPU; give it one, or set compute.device to cpu")
    if not (cores := [node["CPU"] for node in nodes if node.get("CPU")]):
        raise StepgraphError("compute.ray: no node of the cluster offers a core; start its workers first")
    return Share(int(min(MAX_CORES, *cores)), 0)
