"""A stand-in for `nvidia-smi`. It answers queries about GPUs that are not there."""

import os
import sys

V100, H100, B200 = ("Tesla V100-SXM2-32GB", "7.0"), ("NVIDIA H100 80GB HBM3", "9.0"), ("NVIDIA B200", "10.0")
P100, K80 = ("Tesla P100-PCIE-16GB", "6.0"), ("Tesla K80", "3.7")
_PROGRAM = """#!{python}
import sys
driver, gpus, failure = {answers!r}
if failure or not gpus:
    print(failure or "No devices were found")
    sys.exit(9 if failure else 6)
fields = sys.argv[1].removeprefix("--query-gpu=").split(",")
assert sys.argv[2:] == ["--format=csv,noheader"]
if "compute_cap" in fields and driver.startswith("470."):
    print('Field "compute_cap" is not a valid field to query.')
    sys.exit(2)
for name, capability in gpus:
    print(", ".join(dict(name=name, compute_cap=capability, driver_version=driver)[key] for key in fields))
"""


def stand_in_nvidia_smi(folder, monkeypatch, driver="580.95.05", gpus=(), failure=""):
    """Put the program first on the path. A GPU is its name and its compute capability."""
    program = folder / "stand-in/nvidia-smi"
    program.parent.mkdir(exist_ok=True)
    program.write_text(_PROGRAM.format(python=sys.executable, answers=(driver, gpus, failure)))
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(program.parent), prepend=os.pathsep)
