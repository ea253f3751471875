"""Deleting what STEPGRAPH_CACHE may hold of excluded pages: results and training checkpoints."""

import shutil

from stepgraph.core.files import cache_folder, naming


def clean_cache() -> None:
    """Delete all cached arrays and training checkpoints.

    An entry's name does not tell its page, so all of them go. That costs only the time to compute them.
    """
    with naming(folder := cache_folder()):
        for path in folder.glob("*/??/[!.]*.safetensors"):
            path.unlink(missing_ok=True)
        if (folder / "training").exists():
            shutil.rmtree(folder / "training")
