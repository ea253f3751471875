"""Read the corpora, public and the user's own, with a copy of their images."""

from functools import cache
from pathlib import Path

from stages._run import Run, launch, users_path
from stepgraph.curate.corpora.public import read_corpus
from stepgraph.curate.corpora.user import UserCorpus
from stepgraph.curate.statistics import describe, group_by
from stepgraph.storage.media import store
from stepgraph.storage.tables import write_table


def main(run: Run) -> None:
    images = run.data / "corpora" / "images"
    procedures = [procedure for name in run.dataset.public_corpora for procedure in read_corpus(name)]
    for name, path in run.dataset.corpora.items():
        # The `fingerprint` stage has already named the bad files.
        procedures += UserCorpus(users_path(path), images, lambda _: None).procedures(name)

    @cache
    def copy(image: str) -> str:
        return str(store(Path(image).read_bytes(), image, images))

    write_table((procedure.with_images(copy) for procedure in procedures), run.table("corpora"))
    by_corpus = {
        name: describe(members) for name, members in group_by(procedures, lambda p: p.corpus).items()
    }
    run.report("corpora", {"documents": len(procedures), "by_corpus": by_corpus})


if __name__ == "__main__":
    launch(main)
