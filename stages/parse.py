"""Read the crawled pages as procedures."""

from collections import Counter, defaultdict

from stages._drops import warn_of_drops
from stages._run import Run, launch
from stepgraph.core.procedure import Procedure, source_name
from stepgraph.crawl.procedures import file_of, parse_crawl
from stepgraph.crawl.store import crawled_sources
from stepgraph.storage.reports import write_csv
from stepgraph.storage.tables import write_table


def main(run: Run) -> None:
    procedures: dict[str, Procedure] = {}
    skipped = []
    for corpus, folder in crawled_sources(run.data / "crawl", run.dataset.sites):
        for url, site, parsed in parse_crawl(folder):
            if isinstance(parsed, Procedure) and parsed.id not in procedures:
                procedures[parsed.id] = parsed.model_copy(update={"corpus": corpus})
            else:
                reason = parsed if isinstance(parsed, str) else "same_page_again"
                source = source_name(corpus, site)
                skipped.append({"url": url, "source": source, "reason": reason, "file": file_of(url) or ""})
    write_table(procedures.values(), run.table("parse"))
    write_csv(skipped, listing := run.data / "parse" / "skipped.csv", ["url", "source", "reason", "file"])
    warn_of_drops([(page["file"], page["reason"]) for page in skipped if page["file"]], listing)

    reasons: dict[str, Counter[str]] = defaultdict(Counter)
    for page in skipped:
        reasons[page["source"]][page["reason"]] += 1
    run.report(
        "parse", {"procedures": Counter(p.source for p in procedures.values()), "without_procedure": reasons}
    )


if __name__ == "__main__":
    launch(main)
