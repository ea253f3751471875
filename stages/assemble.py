"""Join pages to their labels, add the labelled corpora, find duplicates and fix the splits."""

from functools import partial

from pipelines.images import all_vectors, find_unreadable
from pipelines.workers import Workers
from stages._drops import warn_of_drops
from stages._run import Run, launch
from stepgraph.core.console import say
from stepgraph.curate.assemble import Duplicate, assemble, dropped_files, join_labels
from stepgraph.curate.settings import AssembleSettings
from stepgraph.curate.statistics import describe, group_by, sizes
from stepgraph.encoders.readable import without_images
from stepgraph.encoders.settings import FeatureSettings
from stepgraph.labels.standoff import read_labels, realign
from stepgraph.labels.store import read_store, store_of
from stepgraph.labels.votes import agreed_labels
from stepgraph.storage.reports import write_csv
from stepgraph.storage.tables import read_table, write_table


def main(run: Run) -> None:
    with Workers("assemble", run.compute) as workers:
        _assemble(run, workers)


def _assemble(run: Run, workers: Workers) -> None:
    tables = read_table(run.table("align")), read_table(run.table("corpora"))
    unreadable = find_unreadable(
        workers, (image for table in tables for p in table for image in p.all_images)
    )
    aligned, corpora = ([without_images(p, unreadable) for p in table] for table in tables)
    pages, stale = join_labels(aligned, read_labels(run.data / "render" / "labels.jsonl"))
    imported = agreed_labels(read_store(store_of(run.name)), pages + corpora)
    corpora = [realign(p, imported[p.id], p.all_images) if p.id in imported else p for p in corpora]
    documents, stale_imports = join_labels(pages + corpora, imported)
    stale |= stale_imports
    for id_, positions in stale.items():
        say(f"warning: {id_}: the labels of steps {positions} are left out: those steps have changed or gone")
    settings = run.params("assemble", AssembleSettings)
    # These are the vectors that the `features` stage will need, unless the user gives it other weights.
    imagenet = FeatureSettings(precision=run.params("features", FeatureSettings).precision)
    result = assemble(documents, settings, partial(all_vectors, workers, imagenet))
    write_table(result.labelled, run.table("assemble", "labelled"))
    write_table(result.unlabelled, run.table("assemble", "unlabelled"))
    for rows, path in [
        (result.duplicates, run.reports / "duplicates.csv"),
        (result.duplicate_images, run.data / "assemble" / "duplicate_images.csv"),
    ]:
        write_csv([row._asdict() for row in rows], path, Duplicate._fields)
    warn_of_drops(dropped_files(result.duplicates), run.reports / "duplicates.csv")

    labelled = {
        corpus: {split: describe(part) for split, part in group_by(members, lambda p: p.split).items()}
        for corpus, members in group_by(result.labelled, lambda p: p.corpus).items()
    }
    from_pages = {page.id for page in pages}
    crawled = group_by(
        (p for p in result.labelled + result.unlabelled if p.id in from_pages), lambda p: p.source
    )
    counts = {
        "crawled": {source: sizes(members) for source, members in crawled.items()},
        "labelled": labelled,
        "unlabelled_documents": len(result.unlabelled),
        "duplicate_groups": len({row.group for row in result.duplicates}),
        "duplicates_dropped": sum(not row.kept for row in result.duplicates),
        "duplicate_image_groups": len({row.group for row in result.duplicate_images}),
        "duplicate_images_dropped": sum(not row.kept for row in result.duplicate_images),
        "unreadable_images": len(unreadable),
        "stale_labels": sum(map(len, stale.values())),
    }
    run.report("assemble", counts)


if __name__ == "__main__":
    launch(main)
