"""Get the public corpora's files and check their checksums, before any stage that holds results runs."""

from stages._run import Run, launch
from stepgraph.core.console import progress
from stepgraph.core.files import write_text
from stepgraph.curate.corpora.public import CORPORA


def main(run: Run) -> None:
    sources = [source for name in run.dataset.public_corpora for source in CORPORA[name].sources]
    for source in sources:
        for name in progress(source.checksums, source.repository):
            source.file(name)
    lines = ["repository commit", *(f"{source.repository} {source.commit}" for source in sources)]
    write_text(run.data / "inputs" / "download.txt", "\n".join(lines) + "\n")


if __name__ == "__main__":
    launch(main)
