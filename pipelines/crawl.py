"""Crawl, with a task for each site."""

import shutil
import tempfile
from pathlib import Path

from prefect import flow

from pipelines.tasks import retrying_task, runner
from stepgraph.crawl.crawler import Crawler
from stepgraph.crawl.loopback import folder_fetcher
from stepgraph.crawl.settings import CrawlSettings


@retrying_task
def crawl_site(sites: Path, host: str, out: Path, settings: CrawlSettings) -> None:
    with folder_fetcher(sites, settings) as fetcher:
        Crawler(fetcher, out / host, settings.snapshot.isoformat()).crawl(f"https://{host}/sitemap.xml")


@flow(name="crawl", task_runner=runner(4))
def crawl_folder(sites: Path, out: Path, settings: CrawlSettings) -> None:
    """Crawl a folder with a subfolder for each host. `out` is replaced whole, and only on success."""
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out.parent.parent) as scratch:
        fresh = Path(scratch, out.name)
        fresh.mkdir()
        hosts = sorted(path.name for path in sites.iterdir() if path.is_dir())
        for future in [crawl_site.submit(sites, host, fresh, settings) for host in hosts]:
            future.result()
        shutil.rmtree(out, ignore_errors=True)
        fresh.rename(out)
