"""Install packages for the Makefile, and keep the builds of torch and faiss that `make gpu` chose.

It runs before any dependency is installed, so it and what it imports use only the standard library.
"""

import os
import re
import subprocess
import sys
from importlib import metadata
from pathlib import Path
from tempfile import NamedTemporaryFile

from stepgraph.core.errors import StepgraphError
from stepgraph.project.gpu.builds import BUILDS, FAISS_GPU, ON_PYPI, RELEASE, Build
from stepgraph.project.gpu.choice import Choice, choose, saved_choice

SOURCE = Path(__file__).resolve().parents[1]  # An installed wheel has no locks there.
# These come with a build of torch or faiss. NVIDIA's other packages are the user's own.
CUDA_LIBRARY = re.compile(
    r"cuda-(toolkit|bindings)|nvidia-(cuda-(cupti|nvrtc|runtime)|cu(blas|dnn|fft|file|rand|solver|sparse(lt)?)"
    r"|nccl|nvjitlink|nvshmem|nvtx)(-cu\d+)?"
)


def pip(*arguments: str, hint: str = "") -> None:
    if subprocess.run([sys.executable, "-m", "pip", "--quiet", *arguments]).returncode:
        raise StepgraphError(f"pip failed. Mend what it reports, and run the same command again.{hint}")


def install(*arguments: str, option: str, pins: dict[str, str]) -> None:
    with NamedTemporaryFile("w", suffix=".txt") as file:
        print(*pins.values(), sep="\n", file=file, flush=True)
        # stepgraph requires faiss-cpu by name, so pip would report faiss-gpu as a conflict.
        pip("install", "--no-warn-conflicts", option, file.name, *arguments)


def read_lock(name: str) -> dict[str, str]:
    """Return each package's lines. One that differs between platforms has several."""
    pins: dict[str, str] = {}
    for line in (SOURCE / name).read_text().splitlines() if (SOURCE / name).exists() else []:
        if "==" in line:
            package = line.partition("==")[0]
            pins[package] = f"{pins.get(package, '')}{line}\n"
    return pins


def without_builds(pins: dict[str, str]) -> dict[str, str]:
    return {
        name: lines
        for name, lines in pins.items()
        if name not in (*RELEASE, "faiss-cpu") and not CUDA_LIBRARY.fullmatch(name)
    }


def install_lock(name: str) -> None:
    pins, choice = read_lock(name), saved_choice()
    install("--no-deps", option="--requirement", pins=without_builds(pins) if choice else pins)
    if choice:
        # `make gpu TORCH_INDEX=URL` comes here first if the lock has changed, and the old index may be gone.
        install_builds(choice._replace(index_url=os.environ.get("TORCH_INDEX") or choice.index_url))


def install_cluster() -> None:
    if (SOURCE / "requirements-cluster.lock").exists():
        return install_lock("requirements-cluster.lock")
    # Asking for stepgraph[ray,s3] itself would bring faiss-cpu back.
    lines = (line.partition(";") for line in metadata.requires("stepgraph") or [])
    pip("install", *(name for name, _, marker in lines if re.search(r"extra == .(ray|s3).", marker)))


def install_builds(choice: Choice) -> None:
    """Bring the environment to the choice, from any state, so that a failed install can be run again."""
    build, pins = BUILDS[choice.cuda], read_lock("requirements.lock")
    versions = {name: re.split(r"==|\s", pins[name])[1] for name in RELEASE} if pins else RELEASE
    # With `==`, pip would take 2.14.1+cu126 for PyPI's 2.14.1.
    suffix = "" if build == ON_PYPI else f"+{build.name}"
    torch = [f"{name}{'==' if suffix else '==='}{version}{suffix}" for name, version in versions.items()]
    index = ["--index-url", f"{choice.index_url.rstrip('/')}/{build.name}"] if suffix else []
    # torch goes first and alone, so that an index that is out of reach changes nothing.
    hint = " To use a mirror of PyTorch's index, add TORCH_INDEX=URL." if suffix else ""
    pip("install", "--no-deps", *index, *torch, hint=hint)
    choice.save()
    if clashing := clashing_packages(build, choice.faiss):
        pip("uninstall", "--yes", *clashing)
    constraints = pins if build == ON_PYPI else without_builds(pins)
    faiss = FAISS_GPU if choice.faiss == "gpu" else pins.get("faiss-cpu", "faiss-cpu").strip()
    install(*torch, faiss, option="--constraint", pins=constraints)


def clashing_packages(build: Build, faiss: str) -> list[str]:
    """Return what must be removed. Two builds of faiss, or of cuDNN, own the same files, so both go.

    Those that show the clash come last, so that it still shows if the removal is stopped.
    """
    names = {found.name.lower().replace("_", "-") for found in metadata.distributions() if found.name}
    other_faiss = names & {"faiss-cpu", "faiss-gpu"} - {f"faiss-{faiss}"}
    other_cudnn = {name for name in names if re.fullmatch(rf"nvidia-cudnn-cu(?!{build.cuda})\d+", name)}
    ours = names & {f"faiss-{faiss}"} if other_faiss else set()
    libraries = set(filter(CUDA_LIBRARY.fullmatch, names)) - other_cudnn if other_cudnn else set()
    return [*sorted(ours | libraries), *other_faiss, *other_cudnn]


def install_gpu() -> None:
    choice, faults = choose(*(os.environ.get(name, "") for name in ("CUDA", "FAISS", "TORCH_INDEX")))
    for fault in faults:
        print(f"warning: on this machine, {fault}", file=sys.stderr)
    print(f"Installing the {choice.cuda} build of torch, and faiss-{choice.faiss}.", file=sys.stderr)
    install_builds(choice)
    print("Check it with `.venv/bin/stepgraph doctor` on a machine with a GPU.", file=sys.stderr)


if __name__ == "__main__":
    targets = {
        "setup": lambda: install_lock("requirements.lock"),
        "cluster": install_cluster,
        "gpu": install_gpu,
    }
    try:
        targets[sys.argv[1]]()
    except StepgraphError as error:
        sys.exit(f"error: {error}")
