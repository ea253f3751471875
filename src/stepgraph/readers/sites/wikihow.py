"""wikiHow: its articles' HTML, and MediaWiki's API."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import parse_qs, parse_qsl, quote, unquote, urlencode, urljoin, urlsplit

from bs4 import Tag

from stepgraph.core.procedure import MAX_STEPS
from stepgraph.readers.markup import list_items, soup_of, text_of
from stepgraph.readers.page import Fields, NoProcedure, Page, dig, objects
from stepgraph.readers.prose import plain
from stepgraph.readers.site import Site

# This matches "method" in the site's languages. Only a section's heading tells alternatives from parts.
_METHOD = re.compile(r"m[eé]th?od|метод|方法|방법|วิธี|phương pháp|yöntem|विधि|طريقة", re.IGNORECASE)
_LABEL = ".altblock, .method_label"
_NOT_TEXT = "sup.reference, .mwimg, .step_num, .image_details, .wh_ad_inner, .embedvideocontainer, [hidden]"
_ARTICLE, _CATEGORY = 0, 14  # MediaWiki's namespaces


class _Section(NamedTuple):
    heading: Tag | None
    items: list[Tag]


class WikiHow(Site):
    name = "wikihow"
    home = "https://www.wikihow.com"
    sitemap = "/sitemap_index.xml"
    terms = (
        "wikiHow ended Creative Commons for its users' content on 2025-03-24, and forbids machine learning "
        "without permission. Each image has a licence of its own."
    )

    def recognises(self, page: Page) -> bool:
        is_reply = dig(page.data, "parse", "text") or isinstance(
            dig(page.data, "query", "categorymembers"), list
        )
        selector = "ol.steps_list_2, body.skin-minervawh"
        return bool(is_reply or super().recognises(page) or page.soup.select_one(selector))

    def page_url(self, url: str) -> str:
        parts = urlsplit(url)
        if not parts.path.endswith(".php"):
            return parts._replace(query="", fragment="").geturl()
        query = parse_qs(parts.query)
        titles = query.get("page") or query.get("title")
        return urljoin(url, _path(titles[0])) if titles else url

    def may_be_article(self, url: str) -> bool:
        path = unquote(urlsplit(self.page_url(url)).path)
        return not re.match(r"/([\w-]+:|Main-Page$|Video/|Sample/|$)|.*\.php$", path)

    def category_url(self, home: str, category: str) -> str:
        title = "Category:" + unquote(category).rpartition("Category:")[2]
        query = {
            "action": "query",
            "list": "categorymembers",
            "cmtitle": title,
            "cmlimit": 500,
            "format": "json",
        }
        return urljoin(home, f"/api.php?{urlencode(query)}")

    def read(self, page: Page) -> Fields | NoProcedure:
        if "query" in page.data:
            return self._read_category(page)
        if "parse" in page.data:
            return _read_reply(page, page.data["parse"])
        sections = []
        for steps in page.soup.select("ol.steps_list_2", limit=2 * MAX_STEPS):
            items = [item for item in steps.find_all("li", recursive=False) if item.select_one("div.step")]
            sections.append(_Section((steps.find_parent(class_="steps") or steps).h3, items))
        if any(section.items for section in sections):
            return _read_article(page, sections)
        if page.soup.select_one(".noarticletext"):
            return NoProcedure("missing_page")
        return (
            NoProcedure("article_without_steps")
            if page.soup.select_one(".steps")
            else self.without_steps(page)
        )

    def _read_category(self, page: Page) -> NoProcedure:
        members = objects(dig(page.data, "query", "categorymembers"))
        titles = {
            ns: [plain(m.get("title")) for m in members if m.get("ns") == ns] for ns in (_ARTICLE, _CATEGORY)
        }
        continuation = page.data.get("continue") or dig(page.data, "query-continue", "categorymembers")
        query = dict(parse_qsl(urlsplit(page.url).query))
        return NoProcedure(
            "listing",
            page.links(map(_path, titles[_ARTICLE])),
            [self.category_url(page.url, title.partition(":")[2]) for title in titles[_CATEGORY]],
            page.link(f"?{urlencode(query | continuation)}") if isinstance(continuation, dict) else None,
        )


def _path(title: str) -> str:
    return "/" + quote(title.replace(" ", "-"), safe="/:(),'!*$@;")


def _read_article(page: Page, sections: list[_Section]) -> Fields:
    labels = (text_of(label) for heading, _ in sections if heading for label in heading.select(_LABEL))
    kinds = ["methods" if _METHOD.search(label) else "parts" for label in labels]
    categories = re.search(r'"wgCategories":\[([^\]]*)\]', _scripts(page))
    topics = [text_of(link) for link in page.soup.select('#breadcrumb a[href*="/Category:"]')]
    topics += [plain(name) for name in re.findall(r'"([^"\\]+)"(?=,|$)', categories[1] if categories else "")]
    return {
        "title": text_of(page.soup.select_one("h1#section_0, h1.firstHeading") or page.soup.h1),
        "licence": page.link(*page.values("#creative_commons a", "href")),
        "topics": list(dict.fromkeys(topics)),
        "ingredients": _listed_in(page, "ingredients"),
        "things_needed": _listed_in(page, "thingsyoullneed"),
        "embeds": _players(page, page.soup),
        "sections": next(iter(kinds), None),
        "steps": _steps(page, sections),
    }


def _listed_in(page: Page, name: str) -> list[str]:
    """Return the items of the list `name`. An article has one such list, or a numbered one per method."""
    blocks = page.soup.select(f"div[id={name}], div[id^={name}_]:not(div[id={name}] div)")
    return [item for block in blocks for item in list_items(block)]


def _read_reply(page: Page, parsed: object) -> Fields | NoProcedure:
    """Read a reply to the API's `action=parse`.

    It gives bare lists under headings, and does not say whether they are methods or parts.
    """
    soup = soup_of(dig(parsed, "text", "*") or dig(parsed, "text"))
    blocks = list(_under_headings(soup.select_one(".mw-parser-output") or soup.body or soup))
    lists = [
        (title, heading, block) for title, heading, block in blocks if block.css.match("ol:not(.references)")
    ]
    steps_title = "steps" if any(title == "steps" for title, _, _ in blocks) else lists and lists[0][0]
    sections = [
        _Section(h, ol.find_all("li", recursive=False)) for title, h, ol in lists if title == steps_title
    ]
    if not any(section.items for section in sections):
        return NoProcedure("article_without_steps")

    def items(start: str) -> list[str]:
        return [item for title, _, block in blocks if title.startswith(start) for item in list_items(block)]

    name, categories = plain(dig(parsed, "title")), objects(dig(parsed, "categories"))
    return {
        "title": plain(dig(parsed, "displaytitle")) or name,
        "url": page.link(_path(name)),
        "topics": [
            re.sub("[-_]", " ", plain(category.get("*") or category.get("category")))
            for category in categories
        ],
        "ingredients": items("ingredients"),
        "things_needed": items("things you"),
        "embeds": _players(page, soup),
        "steps": _steps(page, sections),
    }


def _under_headings(root: Tag) -> Iterator[tuple[str, Tag | None, Tag]]:
    """Yield each block, preceded by the text of the h2 above it and by its h3."""
    title, subheading = "", None
    for block in root.find_all(recursive=False):
        heading = (
            (block.h2 or block.h3 or block) if "mw-heading" in block.get_attribute_list("class") else block
        )
        if heading.name == "h2":
            title, subheading = _heading_text(heading).lower(), None
        elif heading.name == "h3":
            subheading = heading
        yield title, subheading, block


def _heading_text(heading: Tag | None) -> str:
    return text_of(heading and (heading.select_one(".mw-headline") or heading), _LABEL)


def _scripts(page: Page) -> str:
    return " ".join(script.get_text() for script in page.soup.select("script"))


def _players(page: Page, root: Tag) -> list[str]:
    return page.links(
        player.get("data-src") or player.get("src") for player in root.select("iframe.embedvideo")
    )


def _steps(page: Page, sections: list[_Section]) -> list[Fields]:
    # The sites in other languages keep their clips on the English one.
    video_root = re.search(r'videoRoot: ?"([^"]+)"', _scripts(page))
    clips_base = video_root[1] if video_root else "/video"
    steps, names = [], dict[int, str | None]()
    for heading, items in sections[: 2 * MAX_STEPS]:
        if id(heading) not in names:
            name = _heading_text(heading) or (heading and text_of(heading))
            # Sections are told apart by name, so two with one name must not run together.
            names[id(heading)] = (
                f"{name} ({len(names) + 1})" if name and name in names.values() else name or None
            )
        steps += [_step(page, item, clips_base) | {"section": names[id(heading)]} for item in items]
    return steps


def _step(page: Page, item: Tag, clips_base: str) -> Fields:
    sources = (str(clip["data-src"]) for clip in item.select("video.m-video[data-src]:not(.scrolldefer)"))
    clips = page.links(
        src if "//" in src[:8] else clips_base + quote(unquote(src), "/(),'") for src in sources
    )
    licences = {}
    # An image beside a clip is only its poster, so it is skipped.
    for frame in item.select(".mwimg:not(:has(video), .mwimg .mwimg)"):
        if (image := frame.img) and (url := page.link(*map(image.get, ("data-srclarge", "data-src", "src")))):
            licences[url] = _licence(frame)
    return {
        "text": text_of(item.select_one("div.step") or item, _NOT_TEXT),
        "images": list(licences),
        "image_licences": list(licences.values()) if any(licences.values()) else None,
        "videos": clips,
    }


def _licence(frame: Tag) -> str | None:
    details = frame.select_one(".image_details")
    try:
        licensing = dig(json.loads(details.get_text() if details else "{}"), "licensing")
    except (ValueError, RecursionError):
        return None
    return plain(licensing).removeprefix("License: ") or None


SITE = WikiHow()
