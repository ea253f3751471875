"""This machine's GPUs, as the driver lists them. torch cannot say, because a wrong build sees none."""

import subprocess
from typing import NamedTuple

from stepgraph.core.errors import StepgraphError

SECONDS = 60


class Gpu(NamedTuple):
    name: str
    driver: int  # the driver's major version
    capability: float | None  # the compute capability, which old drivers do not report


def find_gpus() -> list[Gpu]:
    """Return at least one GPU, or raise an error that says why there is none."""
    try:
        rows = _query("name,driver_version,compute_cap")
    except ValueError:
        try:
            rows = [[*row, ""] for row in _query("name,driver_version")]
        except ValueError as error:
            raise StepgraphError(f"nvidia-smi says: {error}") from None
    try:
        return [
            Gpu(name, int(driver.partition(".")[0]), float(capability) if capability[:1].isdigit() else None)
            for name, driver, capability in rows
        ]
    except ValueError:
        raise StepgraphError(f"nvidia-smi says: {', '.join(rows[0])}") from None


def _query(fields: str) -> list[list[str]]:
    command = ["nvidia-smi", f"--query-gpu={fields}", "--format=csv,noheader"]
    try:
        result = subprocess.run(command, capture_output=True, text=True, timeout=SECONDS)
    except OSError:
        raise StepgraphError("there is no nvidia-smi") from None
    except subprocess.TimeoutExpired:
        raise StepgraphError("nvidia-smi does not answer") from None
    rows = [line.rsplit(", ", fields.count(",")) for line in result.stdout.splitlines() if ", " in line]
    if result.returncode or not rows:
        raise ValueError((result.stdout + result.stderr).strip().partition("\n")[0].rstrip(".") or "nothing")
    return rows
