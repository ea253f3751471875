"""Check a user's corpus and hash it. It may lie outside the repository, where DVC cannot watch it."""

import tempfile
from pathlib import Path

from stages._run import Run, launch, users_path
from stepgraph.core.files import write_text
from stepgraph.curate.corpora.user import UserCorpus


def main(run: Run) -> None:
    path = users_path(run.dataset.corpora[run.key])
    with tempfile.TemporaryDirectory() as downloads:
        corpus = UserCorpus(path, Path(downloads))
        fingerprint = corpus.fingerprint(corpus.local_images())
    write_text(run.data / "inputs" / f"corpus-{run.key}.txt", fingerprint + "\n")


if __name__ == "__main__":
    launch(main)
