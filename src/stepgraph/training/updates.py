"""One update of a network. On a GPU it is deterministic, in mixed precision, and split if memory runs out."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from functools import reduce
from typing import Any

import torch
from torch import Tensor, nn

from stepgraph.compute.determinism import NO_KERNEL, deterministic
from stepgraph.compute.devices import device, has_bfloat16
from stepgraph.compute.tensors import mixed_precision, moved
from stepgraph.core.console import say
from stepgraph.core.errors import StepgraphError

MAX_PARTS = 32
# This returns what a slice of a batch adds to the batch's loss. The slice may be empty.
Share = Callable[[Any, slice], Tensor]


@dataclass
class Gradients:
    network: nn.Module
    loss: Callable[[Any], Tensor]
    share: Share | None
    parts: int = 1  # The parts' gradients add up to the batch's, so the update is the same.
    strict: bool = True  # It is cleared once an operation turns out to have no deterministic kernel.

    def compute(self, example: Any) -> Tensor:
        """Replace the network's gradients by the example's, and return its loss, still on the device."""
        while True:
            self.network.zero_grad()
            try:
                on_device = example if device() == "cpu" else moved(example, device())
                with nullcontext() if device() == "cpu" else deterministic(self.strict):
                    return reduce(torch.add, (self._backward(on_device, part) for part in range(self.parts)))
            except torch.OutOfMemoryError:
                if not self.share or self.parts == MAX_PARTS:
                    raise StepgraphError(
                        "the GPU has too little memory to train on one document; set compute.device to cpu"
                    ) from None
                self.parts *= 2
                say(f"warning: the GPU ran out of memory; taking each batch in {self.parts} parts")
            except RuntimeError as error:
                operation, has_no_kernel, _ = str(error).partition(NO_KERNEL)
                if not (has_no_kernel and self.strict):
                    raise
                self.strict = False
                say(f"warning: {operation} is not deterministic on a GPU; another run may give other weights")

    def _backward(self, example: Any, part: int) -> Tensor:
        # On a CPU these small networks gain nothing from bfloat16.
        with mixed_precision(device() != "cpu" and has_bfloat16()):
            if self.share and self.parts > 1:
                loss = self.share(example, slice(part, None, self.parts))
            else:
                loss = self.loss(example)
        if loss.requires_grad:
            loss.backward()
        return loss.detach().double()
