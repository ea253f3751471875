"""Deleting what STEPGRAPH_CACHE holds of excluded pages: keyframes, vectors and training checkpoints."""

import shutil

from stepgraph.storage.files import cache_folder, naming
from stepgraph.takedown.traces import Traces, hash_of


def clean_cache(traces: Traces, unnamed_too: bool = False) -> int:
    """Returns the number of entries deleted.

    An entry named `INPUT-KEY` goes if its input was excluded. Any other may be of any page, and so may a
    checkpoint: with `unnamed_too` they all go, which costs only the time to compute them again.
    """
    deleted = 0
    with naming(folder := cache_folder()):
        for path in folder.glob("*/??/[!.]*.safetensors"):
            is_taken = traces.has_medium(path) or hash_of(path) in traces.texts
            if is_taken if "-" in path.name else unnamed_too:
                path.unlink(missing_ok=True)
                deleted += 1
        if unnamed_too and (folder / "training").exists():
            shutil.rmtree(folder / "training")
    return deleted
