"""Which builds `make gpu` chooses, and what `doctor` says, with a stand-in for nvidia-smi."""

import platform
import re
import runpy
import sys
from importlib import metadata

import pytest
import torch
from helpers import ROOT, cli
from stand_in_nvidia_smi import B200, H100, K80, P100, V100, stand_in_nvidia_smi
from stand_in_packages import wheel

from stepgraph.compute import devices
from stepgraph.core.errors import StepgraphError
from stepgraph.project.gpu import checks, choice, kernels
from stepgraph.project.gpu.builds import BUILDS, ON_PYPI, RELEASE
from stepgraph.project.gpu.choice import Choice, choose

NO_IMAGE = "CUDA error: no kernel image is available for execution on the device"
NO_DRIVER = "NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver."


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Return a function that gives a Linux machine on x86-64, with the lock's torch, a driver and GPUs."""
    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.setattr(platform, "machine", lambda: "x86_64")
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    monkeypatch.setattr(choice, "FILE", tmp_path / "gpu-builds.json")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    return lambda *arguments, **options: stand_in_nvidia_smi(tmp_path, monkeypatch, *arguments, **options)


def test_the_builds_are_those_of_the_locked_torch():
    locked = dict(re.findall(r"(?m)^(\S+)==(\S+)", (ROOT / "requirements.lock").read_text()))
    assert RELEASE.items() <= locked.items()
    assert ON_PYPI.name == "cu" + "".join(locked["cuda-toolkit"].split(".")[:2])
    installer = runpy.run_path(str(ROOT / "scripts/install.py"))
    kept = installer["without_builds"](installer["read_lock"]("requirements.lock"))
    assert "numpy" in kept and not [name for name in kept if name.startswith(("nvidia", "torch", "faiss"))]


@pytest.mark.parametrize("host", ["x86_64", "aarch64"])
@pytest.mark.parametrize("build", BUILDS.values(), ids=BUILDS)
def test_the_kernels_agree_with_torchs_own_table(build, host, monkeypatch):
    monkeypatch.setattr(platform, "machine", lambda: host)
    built = torch.cuda.PYTORCH_RELEASES_CODE_CC[f"{build.name[2:-1]}.{build.name[-1]}"][host]
    for gpu in (37, 50, 52, 60, 61, 70, 75, 80, 86, 89, 90, 100, 103, 110, 120, 121):
        assert build.has_kernels(gpu / 10) == any(
            gpu in torch.cuda.DEVICE_REQUIREMENT[code] for code in built
        )


@pytest.mark.parametrize(
    ("driver", "gpus", "builds"),
    [
        ("580.65.06", [H100], ("cu130", "gpu")),
        ("575.57.08", [H100], ("cu126", "gpu")),
        ("525.60.13", [V100], ("cu126", "gpu")),
        ("580.65.06", [H100, V100], ("cu126", "gpu")),
        ("580.65.06", [P100], ("cu126", "cpu")),
        ("590.44", [B200], ("cu130", "gpu")),
    ],
)
def test_the_builds_suit_the_driver_and_every_gpu(machine, driver, gpus, builds):
    machine(driver, gpus)
    assert choose()[0][:2] == builds


def test_an_arm_host_keeps_faiss_cpu(machine, monkeypatch):
    machine(gpus=[H100])
    monkeypatch.setattr(platform, "machine", lambda: "aarch64")
    assert choose()[0][:2] == ("cu130", "cpu")
    with pytest.raises(StepgraphError, match="only for Linux on x86-64"):
        choose(faiss="gpu")


@pytest.mark.parametrize(
    ("answers", "message"),
    [
        (
            {"driver": "570.86.15", "gpus": [B200]},
            "cu130 needs driver 580.*cu126 has no kernels for the NVIDIA",
        ),
        ({"driver": "470.256.02", "gpus": [V100]}, "cu126 needs driver 525 or later, and this one is 470"),
        ({"gpus": [K80]}, "cu126 has no kernels for the Tesla K80"),
        ({}, "No devices were found.*make gpu CUDA=cu126"),
        ({"failure": NO_DRIVER}, "couldn't communicate.*make gpu CUDA=cu130"),
        ({"driver": "[N/A]", "gpus": [H100]}, "nvidia-smi says.*make gpu CUDA=cu130"),
    ],
)
def test_when_no_build_can_be_chosen_the_error_says_why(machine, answers, message):
    machine(**answers)
    with pytest.raises(StepgraphError, match=message):
        choose()


def test_an_earlier_choice_stays_where_it_works(machine):
    (earlier := Choice("cu126", "cpu", "https://mirror.example")).save()
    for gpus in ([], [H100]):
        machine(gpus=gpus)
        assert choose() == (earlier, [])
    machine(gpus=[B200])
    assert choose()[0] == earlier._replace(cuda="cu130")


@pytest.mark.parametrize("text", ["", "[]", '{"cuda": "cu118", "faiss": "gpu", "index_url": ""}'])
def test_a_damaged_choice_is_reported(machine, text):
    choice.FILE.write_text(text)
    with pytest.raises(StepgraphError, match=r"gpu-builds\.json: .*delete it"):
        choose("cu126")


@pytest.mark.slow
def test_doctor_tries_a_real_kernel_and_names_the_build_for_a_v100(machine, tmp_path, monkeypatch):
    machine(gpus=[V100])
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")  # So the kernel fails on a machine with a GPU too.
    result = cli("doctor", cwd=tmp_path)
    assert result.returncode == 1 and not result.stderr
    assert re.search(
        r"broken +GPU .*no kernels for the Tesla V100.*\n +Run `make gpu CUDA=cu126`", result.stdout
    )


@pytest.mark.parametrize(
    ("cuda", "driver", "gpu", "cause", "remedy"),
    [
        ("13.0", "535.104.05", H100, "needs driver 580 or later, and this one is 535", "CUDA=cu126`"),
        ("13.2", "580.65.06", P100, "no kernels for the Tesla P100", "CUDA=cu126 FAISS=cpu`"),
        ("12.6", "580.65.06", B200, "no kernels for the NVIDIA B200", "CUDA=cu130`"),
        (None, "580.65.06", H100, NO_IMAGE, "CUDA=cu130`"),
        ("13.0", "470.256.02", V100, "no build of torch suits", "compute.device to cpu"),
        ("13.0", "580.65.06", H100, NO_IMAGE, "LD_LIBRARY_PATH"),
    ],
)
def test_a_failed_kernel_gets_its_cause_and_remedy(
    machine, tmp_path, monkeypatch, cuda, driver, gpu, cause, remedy
):
    machine(driver, [gpu])
    monkeypatch.setattr(torch.version, "cuda", cuda)
    monkeypatch.setattr(checks, "kernel_failure", lambda _: NO_IMAGE)
    finding = checks.check_gpu(tmp_path)
    assert finding.state == "broken" and cause in finding.found and remedy in finding.remedy


@pytest.mark.parametrize(
    ("settings", "gpus", "state"),
    [
        ("{device: auto}", [], "warning"),
        ("{device: cuda}", [], "broken"),
        ("{device: cuda, ray: auto}", [], "warning"),
        ("{device: cpu}", [V100], "ok"),
        ("{device: auto}", [H100], "warning"),
        ("{device: cuda}", [H100], "broken"),
    ],
)
def test_a_missing_or_hidden_gpu_is_broken_only_if_one_is_needed(
    machine, tmp_path, monkeypatch, settings, gpus, state
):
    machine(gpus=gpus)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(checks, "kernel_failure", lambda _: "No CUDA GPUs are available")
    (tmp_path / "params.yaml").write_text(f"compute: {settings}")
    finding = checks.check_gpu(tmp_path)
    assert finding.state == state and "make gpu" not in finding.remedy


def test_a_kernel_that_runs_outweighs_the_table(machine, tmp_path, monkeypatch):
    machine("535.104.05", [H100])  # NVIDIA's compatibility package lets an old driver run a later CUDA.
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(checks, "device_name", devices.device)
    monkeypatch.setattr(checks, "kernel_failure", lambda _: None)
    assert checks.check_gpu(tmp_path).state == "ok" and devices.device() == "cuda"


@pytest.mark.parametrize(
    ("gpu", "seen", "failure", "state", "remedy"),
    [
        (H100, 1, None, "ok", ""),
        (H100, 0, None, "warning", "FAISS=gpu"),
        (P100, 0, None, "ok", ""),
        (P100, 1, NO_IMAGE, "broken", "FAISS=cpu"),
    ],
)
def test_faiss_is_tried_on_the_gpu(machine, tmp_path, monkeypatch, gpu, seen, failure, state, remedy):
    machine(gpus=[gpu])
    monkeypatch.setattr(devices, "_chosen", "cuda")
    monkeypatch.setattr("faiss.get_num_gpus", lambda: seen)
    monkeypatch.setattr(checks, "kernel_failure", lambda _: failure)
    finding = checks.check_faiss(tmp_path)
    assert finding.state == state and remedy in finding.remedy


def test_two_builds_of_faiss_are_reported(tmp_path, monkeypatch):
    for name in ("faiss-cpu", "faiss-gpu"):
        monkeypatch.syspath_prepend(wheel(tmp_path, name, "1.15.1"))
    assert metadata.version("faiss-gpu") == "1.15.1"
    assert "overwritten" in checks.check_faiss(tmp_path).found


def test_the_kernels_pass_right_results_and_refuse_wrong_ones(monkeypatch):
    monkeypatch.setattr("faiss.index_cpu_to_all_gpus", lambda index, ngpu: index)
    kernels.run_torch("cpu")
    kernels.run_faiss()
    monkeypatch.setattr(torch, "conv2d", lambda *_: torch.zeros(1))
    with pytest.raises(RuntimeError, match="wrong results"):
        kernels.run_torch("cpu")


@pytest.mark.parametrize(
    "crash",
    [
        f"raise RuntimeError('{NO_IMAGE}\\nFor debugging, pass CUDA_LAUNCH_BLOCKING=1')",
        f"import os, sys; print('{NO_IMAGE}', file=sys.stderr); os.kill(os.getpid(), 9)",
    ],
)
def test_a_kernel_that_raises_or_dies_gives_its_cause(tmp_path, monkeypatch, crash):
    (tmp_path / "faiss.py").write_text(crash)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    assert kernels.kernel_failure("faiss") == NO_IMAGE
