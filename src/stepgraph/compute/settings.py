"""Where the work is done. No stage but `check` depends on these settings, so changing them reruns nothing."""

from pydantic import Field

from stepgraph.compute.devices import DeviceChoice
from stepgraph.core.validation import Settings


class ComputeSettings(Settings):
    device: DeviceChoice = "auto"
    ray: str | None = Field(default=None, pattern=r"^(auto|[^\s/]+:\d+)$")
    patch_cache_gigabytes: float = Field(default=20, ge=0)
