"""Crawl, with a task for each site and each folder of saved pages."""

import shutil
import threading
from collections.abc import Mapping
from pathlib import Path

from prefect import flow

from pipelines.tasks import retrying_task, runner
from stepgraph.crawl.crawler import crawl_site
from stepgraph.crawl.exclusions import Exclusions
from stepgraph.crawl.loopback import crawl_host
from stepgraph.crawl.saved import crawl_saved
from stepgraph.crawl.settings import CrawlSettings
from stepgraph.crawl.sources import LiveSite

# A thread cannot be killed, so after Ctrl-C the flow would wait for every site to finish.
_stop = threading.Event()


@retrying_task
def starter_host(host: Path, out: Path, settings: CrawlSettings, excluded: Path) -> None:
    crawl_host(host, out, settings, Exclusions.read(excluded), _stop)


@retrying_task
def live_site(name: str, out: Path, settings: CrawlSettings, excluded: Path) -> None:
    crawl_site(LiveSite(name, settings.sites[name]), out, settings, Exclusions.read(excluded), _stop)


@retrying_task
def saved_folder(pages: Path, out: Path, settings: CrawlSettings, excluded: Path) -> None:
    crawl_saved(pages, out, settings, Exclusions.read(excluded), _stop)


@flow(name="crawl", task_runner=runner(8))
def crawl_all(
    starter: Path,
    sites: list[str],
    folders: Mapping[str, Path],
    out: Path,
    settings: CrawlSettings,
    excluded: Path,
) -> None:
    """Crawl the starter and the folders afresh, and update each site's crawl, which cannot be made again."""
    for stale in [out / "starter", *(old for old in out.glob("folders/*") if old.name not in folders)]:
        shutil.rmtree(stale, ignore_errors=True)
    out.mkdir(parents=True, exist_ok=True)
    _stop.clear()
    try:
        futures = [
            *(
                starter_host.submit(h, out / "starter" / h.name, settings, excluded)
                for h in starter.glob("*/")
            ),
            *(
                saved_folder.submit(f, out / "folders" / name, settings, excluded)
                for name, f in folders.items()
            ),
            *(live_site.submit(name, out / "sites" / name, settings, excluded) for name in sites),
        ]
        for future in futures:
            future.result()
    finally:
        _stop.set()
