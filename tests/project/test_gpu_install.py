"""The Makefile's install targets, with real make and pip, on stand-in packages."""

import os
import platform
import shutil
import subprocess
import sys
from importlib.metadata import distributions

import pytest
from helpers import ROOT
from stand_in_nvidia_smi import H100, P100, V100, stand_in_nvidia_smi
from stand_in_packages import LOCK, wheel, write_indexes

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        (sys.platform, platform.machine()) != ("linux", "x86_64"), reason="faiss-gpu is for Linux on x86-64"
    ),
]
SITE = ".venv/lib/python3.11/site-packages"
REQUIRES = ["faiss-cpu", "torch", "torchvision", "prefect-ray; extra == 'ray'", "dvc-s3>=3; extra == 's3'"]
BACK_END = """import shutil
def build_editable(folder, *_, **__):
    shutil.copy({0!r} + "/" + {1!r}, folder)
    return {1!r}
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    """Lay out the Makefile and its installer. The rest of `make setup` is left empty."""
    write_indexes(tmp_path / "pypi", tmp_path / "pytorch")
    stand_in_nvidia_smi(tmp_path, monkeypatch)
    for name in [*(name for name in os.environ if name.startswith(("PIP_", "MAKE"))), "PYTHONPATH", "CUDA"]:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_INDEX_URL", (tmp_path / "pypi").as_uri())
    monkeypatch.setenv("PIP_DISABLE_PIP_VERSION_CHECK", "1")
    monkeypatch.setenv("TORCH_INDEX", (tmp_path / "pytorch").as_uri())
    monkeypatch.setenv("PYTHON", sys.executable)
    folder = tmp_path / "my project"
    shutil.copytree(ROOT / "scripts", folder / "scripts")
    shutil.copy(ROOT / "Makefile", folder)
    (folder / "scripts/link_code.py").write_text("")
    (folder / "scripts/install-ffmpeg.sh").write_text("#!/bin/sh\n")
    return folder


@pytest.fixture
def package(tmp_path):
    requires = [*REQUIRES, "pytest; extra == 'dev'"]
    return wheel(tmp_path / "dist", "stepgraph", "0.1.0", "stepgraph.pth", requires, str(ROOT / "src"))


@pytest.fixture
def checkout(project, package):
    (project / "back_end.py").write_text(BACK_END.format(str(package.parent), package.name))
    (project / "pyproject.toml").write_text(
        '[build-system]\nrequires = []\nbuild-backend = "back_end"\nbackend-path = ["."]\n'
    )
    (project / "requirements.lock").write_text(LOCK)
    (project / "requirements-cluster.lock").write_text(LOCK + "prefect-ray==0.6.0\n")
    return project


def make(project, *arguments, fails=False):
    result = subprocess.run(["make", "--silent", *arguments], cwd=project, capture_output=True, text=True)
    assert bool(result.returncode) == fails and "Traceback" not in result.stderr, result.stderr
    return result.stderr


def pip_install(project, *arguments):
    subprocess.run([project / ".venv/bin/pip", "install", "--quiet", *arguments], check=True)


def versions(project):
    return {found.name: found.version for found in distributions(path=[str(project / SITE)])}


def assert_build(project, torch, cudnn, faiss):
    """Check whose files are in place, and that no other package claims them."""
    on_disk = [(project / SITE / name / "build").read_text() for name in ("torch", "nvidia/cudnn", "faiss")]
    assert [text.split()[0] for text in on_disk] == ["torch", f"nvidia-cudnn-{cudnn}", f"faiss-{faiss}"]
    found = versions(project)
    assert on_disk[0] == f"torch {torch}"
    assert found["torchvision"].partition("+")[2] == torch.partition("+")[2]
    assert sum(name.startswith(("faiss", "nvidia-cudnn")) for name in found) == 2


def test_faiss_gpu_outlasts_make_cluster(checkout, tmp_path, monkeypatch):
    stand_in_nvidia_smi(tmp_path, monkeypatch, gpus=[H100])
    make(checkout, "gpu")
    make(checkout, "cluster")
    assert_build(checkout, "2.14.1", "cu13", "gpu")
    assert {"prefect-ray": "0.6.0", "numpy": "2.4.6"}.items() <= versions(checkout).items()


def test_a_v100_gets_its_build_and_keeps_it_when_the_lock_changes(checkout, tmp_path, monkeypatch):
    stand_in_nvidia_smi(tmp_path, monkeypatch, gpus=[V100])
    make(checkout, "gpu")
    assert_build(checkout, "2.14.1+cu126", "cu12", "gpu")

    stand_in_nvidia_smi(tmp_path, monkeypatch)
    monkeypatch.delenv("TORCH_INDEX")
    make(checkout, "cluster")
    assert_build(checkout, "2.14.1+cu126", "cu12", "gpu")

    newer = LOCK.replace("2.14.1", "2.14.2").replace("0.29.1", "0.29.2").replace("2.4.6", "2.5.0")
    (checkout / "requirements.lock").write_text(newer)
    make(checkout, "setup")
    assert_build(checkout, "2.14.2+cu126", "cu12", "gpu")
    assert versions(checkout)["numpy"] == "2.5.0" and "nvidia-cublas" not in versions(checkout)

    write_indexes(tmp_path / "pypi", tmp_path / "mirror")
    shutil.rmtree(tmp_path / "pytorch")
    (checkout / "requirements.lock").write_text(LOCK)
    make(checkout, "gpu", f"TORCH_INDEX={(tmp_path / 'mirror').as_uri()}")
    assert_build(checkout, "2.14.1+cu126", "cu12", "gpu")


def test_a_login_node_is_told_the_build_and_can_change_it(checkout, tmp_path, monkeypatch):
    assert "make gpu CUDA=cu126" in make(checkout, "gpu", fails=True)
    assert "cu118" in make(checkout, "gpu", "CUDA=cu118", fails=True)
    assert_build(checkout, "2.14.1", "cu13", "cpu")
    pip_install(checkout, "nvidia-ml-py")
    make(checkout, "gpu", "CUDA=cu126", "FAISS=cpu")
    assert_build(checkout, "2.14.1+cu126", "cu12", "cpu")

    stand_in_nvidia_smi(tmp_path, monkeypatch, gpus=[P100])
    assert "no kernels for the Tesla P100" in make(checkout, "gpu", "CUDA=cu130", "FAISS=gpu")
    assert_build(checkout, "2.14.1", "cu13", "gpu")
    expected = {"nvidia-cublas": "13.1", "nvidia-cublas-cu12": "12.9", "nvidia-ml-py": "13.0"}
    assert expected.items() <= versions(checkout).items()


def test_an_index_that_is_out_of_reach_changes_nothing(checkout, tmp_path):
    gone = (tmp_path / "gone").as_uri()
    assert "TORCH_INDEX" in make(checkout, "gpu", "CUDA=cu126", f"TORCH_INDEX={gone}", fails=True)
    make(checkout, "cluster")
    assert_build(checkout, "2.14.1", "cu13", "cpu")


def test_a_project_with_no_lock_gets_a_build_and_mends_it_after_an_upgrade(project, package):
    subprocess.run([sys.executable, "-m", "venv", project / ".venv"], check=True)
    pip_install(project, package)
    assert versions(project)["torch"] == "2.15.0"
    make(project, "gpu", "CUDA=cu126")
    make(project, "cluster")
    assert_build(project, "2.14.1+cu126", "cu12", "gpu")
    assert {"prefect-ray", "dvc-s3"} <= versions(project).keys()

    pip_install(project, "--force-reinstall", package)
    assert {"faiss-cpu", "faiss-gpu", "nvidia-cudnn-cu12", "nvidia-cudnn-cu13"} <= versions(project).keys()
    make(project, "gpu")
    assert_build(project, "2.14.1+cu126", "cu12", "gpu")
