"""The settings that make a GPU repeat itself. test_devices.py checks the results."""

import os
import subprocess
import sys

import pytest
import torch
from stand_in_gpu import stand_in_gpu
from torch import nn

from stepgraph.training.updates import Gradients

CHOOSE = """
import os, sys, torch
from stepgraph.compute.devices import use_device
torch.cuda.is_available = lambda: True
use_device(sys.argv[1], quiet=True)
cudnn = torch.backends.cudnn
print(os.environ.get("CUBLAS_WORKSPACE_CONFIG"), cudnn.deterministic, cudnn.allow_tf32)
"""


@pytest.mark.slow
@pytest.mark.parametrize(("choice", "expected"), [("cuda", ":4096:8 True False"), ("cpu", "None False True")])
def test_choosing_a_gpu_fixes_its_kernels_and_turns_tf32_off(choice, expected):
    environment = {name: value for name, value in os.environ.items() if name != "CUBLAS_WORKSPACE_CONFIG"}
    printed = subprocess.check_output([sys.executable, "-c", CHOOSE, choice], env=environment, text=True)
    assert printed.strip() == expected


def test_an_operation_with_no_deterministic_kernel_gets_one_warning_and_still_trains(capsys):
    network = nn.Linear(1, 1, bias=False)

    def loss(values):
        # This one has none on the CPU either, so the error is torch's own.
        return network(torch.zeros_like(values).put_(torch.zeros_like(values).long(), values)).sum()

    with stand_in_gpu(), pytest.warns(UserWarning, match="deterministic"):
        gradients = Gradients(network.to("cuda"), loss, None)
        for _ in range(2):
            gradients.compute(torch.tensor([2.0]))
    assert network.weight.grad.item() == 2 and not torch.are_deterministic_algorithms_enabled()
    assert capsys.readouterr().err.count("warning: put_ is not deterministic on a GPU") == 1


def test_any_other_error_in_an_update_is_raised():
    with stand_in_gpu(), pytest.raises(RuntimeError, match="same device"):
        Gradients(nn.Linear(1, 1), lambda values: values + torch.ones(1), None).compute(torch.ones(1))
