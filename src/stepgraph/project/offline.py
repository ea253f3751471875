"""Copies of all that a run downloads, for nodes with no internet."""

import filecmp
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from stepgraph.core.console import progress, say
from stepgraph.core.files import replacing
from stepgraph.curate.corpora.public import CORPORA
from stepgraph.encoders import pretrained


def fetch_all(out: Path) -> dict[str, Path]:
    """Copy all weights and public corpora into `out`, and return the environment variables that use them.

    A damaged copy is replaced.
    """
    weights, mirror = out.resolve() / "weights", out.resolve() / "mirror"
    for model in pretrained.ALL:
        say(model.name)
        with _unset_if_target("STEPGRAPH_WEIGHTS", weights):
            folder = model.folder()
        for name in model.files:
            _copy(folder / name, weights / model.name / name)
    for source in (source for corpus in CORPORA.values() for source in corpus.sources):
        say(source.repository)
        with _unset_if_target("STEPGRAPH_MIRROR", mirror):
            for name in progress(source.checksums, source.repository):
                _copy(source.file(name), mirror / source.repository / source.commit / name)
    return {"STEPGRAPH_WEIGHTS": weights, "STEPGRAPH_MIRROR": mirror}


@contextmanager
def _unset_if_target(variable: str, folder: Path) -> Iterator[None]:
    """Unset an environment variable for the block, if it names the folder that is being filled.

    That is the case for a user who has applied the settings that an earlier fetch printed.
    """
    if (value := os.environ.get(variable)) and Path(value).resolve() == folder:
        del os.environ[variable]
    try:
        yield
    finally:
        if value:
            os.environ[variable] = value


def _copy(source: Path, target: Path) -> None:
    if not (target.is_file() and filecmp.cmp(source, target, shallow=False)):
        with replacing(target) as scratch:
            shutil.copyfile(source, scratch)
