"""Check a user's corpus and hash it. It may lie outside the repository, where DVC cannot watch it."""

import tempfile
from pathlib import Path

from stages._run import Run, launch, users_path
from stepgraph.core.files import digest, file_digest, write_text
from stepgraph.curate.corpora.user import read_user_corpus


def main(run: Run) -> None:
    path = users_path(run.dataset.corpora[run.key])
    with tempfile.TemporaryDirectory() as downloads:
        procedures = read_user_corpus(run.key, path, Path(downloads))
        images = [image for procedure in procedures for image in procedure.all_images]
        fingerprint = digest(" ".join(map(file_digest, [str(path), *images])))
    write_text(run.data / "inputs" / f"corpus-{run.key}.txt", fingerprint + "\n")


if __name__ == "__main__":
    launch(main)
