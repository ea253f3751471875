"""Instructables: the HTML that it served until 2025, and the JSON API behind today's empty shell."""

import re
from typing import Any, NamedTuple
from urllib.parse import parse_qs, quote, unquote, urlsplit

from bs4 import Tag

from stepgraph.core.procedure import MAX_STEPS
from stepgraph.readers.markup import lines_of, list_items, soup_of, text_of
from stepgraph.readers.page import Fields, NoProcedure, Page, dig, is_video_file, objects
from stepgraph.readers.prose import plain
from stepgraph.readers.site import Site

API = "/json-api/showInstructableModel?urlString="
_PROJECT_PATH = re.compile(r"(?:/id)?/([^/.]+)/?")
_NOT_PROJECTS = frozenset(
    """
    about circuits contest cooking craft create design living outside projects search sitemap teachers
    workshop
    """.split()
)


class _Part(NamedTuple):
    """The introduction, the supplies or a step, from either kind of reply."""

    heading: str
    body: Tag | None
    pictures: list[Any]
    videos: list[Any]


class Instructables(Site):
    name = "instructables"
    home = "https://www.instructables.com"
    terms = (
        "Instructables sets a licence for each project, and its owner's policy forbids automated collection."
    )

    def recognises(self, page: Page) -> bool:
        is_reply = "urlString" in page.data or "instructables" in page.data or "body" in _first_step(page)
        is_fragment = not page.site_name and page.soup.select_one("section.step[id] > .step-body")
        return bool(is_reply or is_fragment or super().recognises(page))

    def page_url(self, url: str) -> str:
        if slug := _slug(url):
            return urlsplit(url)._replace(path=f"/{slug}/", query="", fragment="").geturl()
        return super().page_url(url)

    def may_be_article(self, url: str) -> bool:
        return bool(_slug(url))

    def read(self, page: Page) -> Fields | NoProcedure:
        return self._read_reply(page) if page.data else self._read_html(page)

    def _read_reply(self, page: Page) -> Fields | NoProcedure:
        data = page.data
        if members := objects(data.get("instructables")):
            paths = (member.get("showUrl") or f"/{member.get('urlString')}/" for member in members)
            return NoProcedure("collection", page.links(paths))
        if not (parts := [_from_json(step) for step in objects(data.get("steps"))[: 2 * MAX_STEPS]]):
            return self.without_steps(page)
        parts[0].videos.extend(_players(soup_of(data.get("video"))))
        topics = [data.get("category"), data.get("channel")]
        for category in objects(data.get("classifications")):
            topics += [topic.get("name") for topic in (category, *objects(category.get("channels")))]
        fields = {
            "title": plain(data.get("title")),
            "url": page.link(data.get("showUrl"), data.get("urlString") and f"/{data['urlString']}/"),
            "licence": page.link(dig(data, "license", "url")) or plain(dig(data, "license", "fullName")),
            "topics": list(dict.fromkeys(filter(None, map(plain, topics)))),
        }
        return _project(page, fields, parts[0], soup_of(data.get("supplies")), parts[1:])

    def _read_html(self, page: Page) -> Fields | NoProcedure:
        topics = page.values('meta[property="category"], meta[property="channel"]')
        parts = {str(tag["id"]): _from_html(tag) for tag in page.soup.select(".step[id]:has(.step-body)")}
        if not parts:
            no_procedure, slug = self.without_steps(page), _slug(page.url)
            # A project states its category, so one called "404 Lamp" is not taken for a missing page.
            is_project = slug and topics and page.values('meta[property="og:url"], meta[property="og:title"]')
            is_bare = no_procedure.kind in ("empty_shell", "unrecognised")
            if (is_project or is_bare) and page.soup.select_one("#react-container"):
                content = page.link(API + quote(unquote(slug))) if slug else None
                return NoProcedure("empty_shell", continued_at=content, topics=topics)
            return (
                NoProcedure("collection", no_procedure.pages) if no_procedure.pages and slug else no_procedure
            )
        fields = {
            "title": text_of(page.soup.select_one("h1.header-title") or page.soup.h1),
            "licence": page.link(*page.values(".license-btn", "data-url")),
            "topics": topics or [text_of(tag).lower() for tag in page.soup.select("a.category, a.channel")],
        }
        empty_part = _Part("", None, [], [])
        steps = [part for id_, part in parts.items() if re.fullmatch(r"step[1-9]\d*", id_)]
        return _project(
            page, fields, parts.get("intro", empty_part), parts.get("stepsupplies", empty_part).body, steps
        )


def _first_step(page: Page) -> Fields:
    return next(iter(objects(page.data.get("steps"))), {})


def _slug(url: str) -> str | None:
    parts = urlsplit(url)
    if parts.path.startswith("/json-api/"):
        return next(iter(parse_qs(parts.query).get("urlString", [])), None)
    path = _PROJECT_PATH.fullmatch(parts.path)
    return path[1] if path and path[1] not in _NOT_PROJECTS else None


def _players(tag: Tag) -> list[Any]:
    return [
        player.get("data-src") or player.get("src")
        for player in tag.select("iframe, embed, video, video source")
    ]


def _inline_pictures(body: Tag | None) -> list[Any]:
    return [image.get("data-src") or image.get("src") for image in (body.select("img") if body else [])]


def _from_html(section: Tag) -> _Part:
    body, pictures = section.select_one(".step-body"), section.select("noscript img:not(.downloads img)")
    sources = [image.get("src") for image in pictures] + _inline_pictures(body)
    return _Part(text_of(section.select_one(".step-title")), body, sources, _players(section))


def _from_json(step: Fields) -> _Part:
    body, pictures, videos = soup_of(step.get("body")), list[Any](), list[Any]()
    for file in objects(step.get("files")):
        address = file.get("downloadUrl") or file.get("largeUrl") or file.get("mediumUrl")
        is_clip = is_video_file(quote(plain(address).partition("?")[0]))
        if is_clip or file.get("embedType") == "VIDEO":  # For a video, `image: true` describes its poster.
            videos += [address] if is_clip else _players(soup_of(file.get("embedHtmlCode")))
        elif file.get("image"):
            pictures.append(address)
    return _Part(plain(step.get("title")), body, pictures + _inline_pictures(body), videos + _players(body))


def _full_size(url: str) -> str:
    """Return an image's URL without its resizing query, so that the site's server gives the original."""
    address, _, query = url.partition("?")
    return address if re.search(r"(^|&)(auto|width|height)=", query) else url


def _project(
    page: Page, fields: Fields, intro: _Part, supplies: Tag | None, parts: list[_Part]
) -> Fields | NoProcedure:
    if supplies_text := text_of(supplies):
        parts = [part for part in parts if text_of(part.body) != supplies_text]
    if not parts:
        return NoProcedure("intro_only", topics=fields["topics"])
    steps = [
        {
            "text": text_of(part.body),
            "section": re.sub(r"^Step \d+:?\s*", "", part.heading) or None,
            "images": page.links(map(_full_size, page.links(part.pictures))),
            "videos": list(filter(is_video_file, page.links(part.videos))),
        }
        for part in parts
    ]
    every_video = page.links(video for part in (intro, *parts) for video in part.videos)
    return fields | {
        "ingredients": list_items(supplies) or lines_of(supplies),
        "videos": list(filter(is_video_file, page.links(intro.videos))),
        "embeds": [url for url in every_video if not is_video_file(url)],
        "steps": steps,
    }


SITE = Instructables()
