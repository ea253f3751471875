"""Keep the pages that meet the papers' rules, and split their long steps."""

from collections import Counter, defaultdict

from stages._drops import warn_of_drops
from stages._run import Run, launch
from stepgraph.curate.filter import Drop, filter_procedures
from stepgraph.curate.settings import FilterSettings
from stepgraph.storage.reports import write_csv
from stepgraph.storage.tables import read_table, write_table


def main(run: Run) -> None:
    settings = run.params("filter", FilterSettings)
    pages = read_table(run.table("parse"))
    kept, drops = filter_procedures(pages, settings, run.dataset.keep_text_only)
    write_table(kept, run.table("filter"))
    files = {page.id: page.read_from for page in pages}
    rows = [
        drop._asdict() | {"file": files.get(drop.id, files.get(drop.id.rpartition("#")[0]))} for drop in drops
    ]
    write_csv(rows, listing := run.data / "filter" / "dropped.csv", [*Drop._fields, "file"])
    warn_of_drops([(str(row["file"]), str(row["reason"])) for row in rows if row["file"]], listing)

    dropped: dict[str, Counter[str]] = defaultdict(Counter)
    for drop in drops:
        dropped[drop.source][drop.reason] += 1
    split = {(p.id, step.split_from) for p in kept for step in p.steps if step.split_from is not None}
    run.report(
        "filter", {"kept": Counter(p.source for p in kept), "dropped": dropped, "steps_split": len(split)}
    )


if __name__ == "__main__":
    launch(main)
