"""The sites that the user names, and whether they may be crawled."""

from dataclasses import dataclass

from stepgraph.core.errors import StepgraphError
from stepgraph.crawl.settings import CrawlSettings, SiteSettings
from stepgraph.readers.site import Site, host_of
from stepgraph.readers.sites import SITES, site_of


@dataclass(frozen=True)
class LiveSite:
    name: str
    settings: SiteSettings

    @property
    def site(self) -> Site:
        return SITES.get(self.name) or site_of(self.settings.url or "")

    @property
    def home(self) -> str:
        return self.settings.url or self.site.home

    @property
    def refusal(self) -> str:
        return (
            f"{self.name} is not crawled. {self.site.terms} "
            f"If you have its permission, set crawl.sites.{self.name}.permission to true in params.yaml."
        )

    def vet_page(self, url: str) -> str | None:
        """Return "off_site" for a page on another host, or else None.

        Permission is for one site, so its pages may not lead to another. Media and sitemaps may.
        """
        return None if host_of(url) == host_of(self.home) else "off_site"

    def wants(self, topics: list[str]) -> bool:
        """Return whether a page with these topics is kept. A page that states no topic always is."""
        wanted = {topic.casefold() for topic in self.settings.topics}
        return not wanted or not topics or any(topic.casefold() in wanted for topic in topics)


def live_sites(names: list[str], settings: CrawlSettings) -> list[LiveSite]:
    sites = [LiveSite(name, settings.sites.get(name, SiteSettings())) for name in dict.fromkeys(names)]
    for source in sites:
        if not source.home:
            raise StepgraphError(
                f"params.yaml: crawl.sites.{source.name}.url: needed for a site other than {', '.join(SITES)}"
            )
    return sites
