"""Small made-up sites, and a crawl of them."""

import io
import json

from helpers import document
from PIL import Image

from stepgraph.core.procedure import Step
from stepgraph.crawl.crawler import crawl_site
from stepgraph.crawl.exclusions import Exclusions
from stepgraph.crawl.procedures import parse_crawl
from stepgraph.crawl.settings import CrawlSettings, SiteSettings
from stepgraph.crawl.sources import LiveSite
from stepgraph.crawl.store import read_crawl
from stepgraph.readers.parse import procedures_of, read_page
from stepgraph.starter.markup import page_html

QUICK = {"snapshot": "2026-01-02", "delay": 0, "back_off": 0, "retries": 2, "timeout": 5}


def png(shade=0):
    Image.new("RGB", (8, 8), (shade, 0, 0)).save(content := io.BytesIO(), "PNG")
    return content.getvalue()


def parse_page(content, name, url=None):
    return procedures_of(read_page(content, name, url), name)[0]


def json_ld(item):
    return (
        f'<script type="application/ld+json">{item if isinstance(item, str) else json.dumps(item)}</script>'
    )


def recipe(text="Cut.", *images, **fields):
    return json_ld({"@type": "Recipe", "recipeInstructions": [{"text": text, "image": images}], **fields})


def article(site, *steps, **fields):
    """A page in one of the three sites' markup."""
    return page_html(document(*(Step(**s) if isinstance(s, dict) else s for s in steps), site=site, **fields))


def shell(category="cooking"):
    head = '<meta property="og:site_name" content="Instructables">'
    head += f'<meta property="category" content="{category}">'
    return f'<head>{head}</head><body><div id="react-container"></div></body>'


def project(slug, *steps, **fields):
    return json.dumps({"urlString": slug, "title": slug, "steps": [{"body": "Hello."}, *steps], **fields})


def sitemap(*urls, tag="url", **dates):
    """`dates` has the `lastmod` of the URLs that end in each name."""
    entries = (
        f"<{tag}><loc>{u}</loc><lastmod>{dates.get(u.split('/')[-1], '')}</lastmod></{tag}>" for u in urls
    )
    root = "urlset" if tag == "url" else "sitemapindex"
    return f'<{root} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{"".join(entries)}</{root}>'.encode()


def publish(server, pages, **dates):
    server.replies |= pages | {"/sitemap.xml": sitemap(*(server.url + path for path in pages), **dates)}


def texts(folder):
    """Return the steps of each procedure in a crawl, by its page's path and query."""
    found = ((url, page) for url, _, page in parse_crawl(folder) if not isinstance(page, str))
    return {"/" + url.split("/", 3)[3]: [step.text for step in page.steps] for url, page in found}


def crawl(server, folder, name="blog", site=None, exclusions=None, **settings):
    """Crawl the server, and return the status of each page and medium, by its path."""
    source = LiveSite(name, SiteSettings(**{"permission": True, "url": server.url} | (site or {})))
    crawl_site(source, folder, CrawlSettings(**QUICK | settings), exclusions or Exclusions())
    rows = (row for row in read_crawl(folder) if row.kind in ("page", "image", "video"))
    return {row.url.removeprefix(server.url): row.status for row in rows}
