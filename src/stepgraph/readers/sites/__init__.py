"""One file for each site, with a subclass of `Site` as its `SITE`. Nothing else lists them."""

import importlib
import pkgutil

from stepgraph.readers.site import Site

OTHER = Site()
SITES: dict[str, Site] = {
    module.name: importlib.import_module(f"{__name__}.{module.name}").SITE
    for module in pkgutil.iter_modules(__path__)
}


def site_of(url: str) -> Site:
    return next((site for site in SITES.values() if site.owns(url)), OTHER)
