"""Check a folder of saved pages and hash it. It may lie outside the repository, where DVC cannot watch it."""

from stages._run import Run, launch, users_path
from stepgraph.core.files import digest, file_digest, write_text
from stepgraph.core.folders import visible_files
from stepgraph.crawl.saved import saved_pages


def main(run: Run) -> None:
    folder = users_path(run.dataset.saved_pages[run.key])
    saved_pages(folder)
    listing = ascii([(str(path.relative_to(folder)), file_digest(path)) for path in visible_files(folder)])
    write_text(run.data / "inputs" / f"pages-{run.key}.txt", digest(listing) + "\n")


if __name__ == "__main__":
    launch(main)
