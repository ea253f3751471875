"""Fetch every site's pages and media."""

from collections import Counter, defaultdict

from pipelines.crawl import crawl_folder
from pipelines.server import prefect_server
from stages._run import Run, launch
from stepgraph.crawl.settings import CrawlSettings
from stepgraph.crawl.store import crawled_sites, read_crawl


def main(run: Run) -> None:
    with prefect_server():
        crawl_folder(
            run.data / "render" / "sites", run.data / "crawl" / "starter", run.params("crawl", CrawlSettings)
        )
    statuses: dict[str, Counter[str]] = defaultdict(Counter)
    for site in crawled_sites(run.data / "crawl"):
        for row in read_crawl(site):
            statuses[f"{row.kind}s"][row.status] += 1
    run.report("crawl", statuses)


if __name__ == "__main__":
    launch(main)
