"""Read the crawled pages as procedures."""

from collections import Counter

from stages._run import Run, launch
from stepgraph.crawl.procedures import parse_crawl
from stepgraph.crawl.store import crawled_sites
from stepgraph.storage.tables import write_table


def main(run: Run) -> None:
    procedures, without_steps = [], 0
    for site in crawled_sites(run.data / "crawl"):
        for procedure in parse_crawl(site):
            if procedure:
                procedures.append(procedure.model_copy(update={"corpus": site.parent.name}))
            else:
                without_steps += 1
    write_table(procedures, run.table("parse"))
    run.report(
        "parse", {"procedures": Counter(p.site for p in procedures), "pages_without_steps": without_steps}
    )


if __name__ == "__main__":
    launch(main)
