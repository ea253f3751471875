"""Deciding whether a reply may replace the stored copy.

A readable copy is replaced only by a readable one.
"""

from collections.abc import Callable
from pathlib import Path

from stepgraph.core.errors import StepgraphError, VideoError
from stepgraph.core.procedure import Procedure
from stepgraph.crawl.bodies import lacks_end_tag
from stepgraph.crawl.procedures import found_in, read_copy
from stepgraph.crawl.sitemaps import Sitemap, read_sitemap
from stepgraph.crawl.store import Row
from stepgraph.readers.ffmpeg import call_ffmpeg, first_error, probe, video_stream
from stepgraph.readers.page import NoProcedure
from stepgraph.storage.images import open_image

# It fetches an empty shell's content, and returns whether that has a procedure.
ContentReads = Callable[[str], bool]


def objection(new: Row, old: Row, is_unframed: bool, content_reads: ContentReads | None) -> str | None:
    """Return the status that rejects a reply, or None if it may be stored. Both rows need their bodies."""
    body, stored = new.body or b"", old.body or b""
    if is_unframed and _stops_short(body, stored):
        return "cut_off"
    if new.kind == "sitemap":
        return _sitemap_objection(body, stored)
    if new.kind == "listing":
        parsed = found_in(new)
        is_listing = isinstance(parsed, NoProcedure) and (
            parsed.kind in ("listing", "collection") or parsed.content_url
        )
        return None if is_listing else "unusable_listing"
    return _page_objection(new, old, content_reads) if stored and body != stored else None


def _stops_short(body: bytes, stored: bytes) -> bool:
    """Return whether a body with no end tag to check looks truncated.

    It does if it is a prefix of the stored copy, or a list of URLs that ends mid-line.
    """
    is_prefix = len(body) < len(stored) and stored.startswith(body)
    return is_prefix or (body.startswith(b"http") and stored.endswith(b"\n") and not body.endswith(b"\n"))


def _sitemap_objection(body: bytes, stored: bytes) -> str | None:
    def read(content: bytes) -> Sitemap | None:
        try:
            return read_sitemap(content)
        except StepgraphError:
            return None

    if not (sitemap := read(body)):
        return "unusable_sitemap"
    return "cut_off" if sitemap.is_cut_short and (old := read(stored)) and not old.is_cut_short else None


def _page_objection(new: Row, old: Row, content_reads: ContentReads | None) -> str | None:
    reading = read_copy(new, new.body or b"")
    parsed = reading.found if reading else None
    if isinstance(parsed, Procedure):
        # An error page may have steps of its own, such as "1. Clear your cookies".
        old_parsed = found_in(old) if reading and reading.is_unmarked else None
        if isinstance(old_parsed, Procedure) and not _is_edition_of(parsed, old_parsed):
            return "unusable_page"
        # A cache can add a Content-Length to a truncated page, whose first steps still parse.
        has_lost_its_end = lacks_end_tag(new.body or b"") and not lacks_end_tag(old.body or b"")
        old_parsed = found_in(old) if has_lost_its_end else None
        return "cut_off" if isinstance(old_parsed, Procedure) and _size(parsed) < _size(old_parsed) else None
    old_parsed = found_in(old)
    if not (old_parsed and (isinstance(old_parsed, Procedure) or old_parsed.content_url)):
        return None
    if parsed and parsed.content_url and content_reads:
        is_known = isinstance(old_parsed, NoProcedure) and old_parsed.content_url == parsed.content_url
        if is_known or old.found == "off_topic" or content_reads(parsed.content_url):
            return None
    return "missing_page" if parsed and parsed.kind == "missing_page" else "unusable_page"


def _is_edition_of(new: Procedure, old: Procedure) -> bool:
    return new.title == old.title or not {s.text for s in new.steps}.isdisjoint(s.text for s in old.steps)


def _size(procedure: Procedure) -> int:
    return sum(len(step.text) + len(step.images) + len(step.videos) for step in procedure.steps)


def medium_objection(row: Row, path: Path, is_unframed: bool) -> str | None:
    """Return the status that rejects an image or a video, or None if it may be stored."""
    if row.kind == "image":
        try:
            open_image(path)
        except StepgraphError:
            return "unusable_image"
        return None
    try:
        probe(path)
        return "cut_off" if is_unframed and _ends_early(path) else None
    except VideoError:
        return "unusable_video"


def _ends_early(video: Path) -> bool:
    """Return whether a video is truncated. It reads every packet, since the first frame decodes anyway."""
    result = call_ffmpeg(video_stream(video).output("-", format="null", codec="copy"), video)
    return bool(result.returncode or first_error(result.stderr))
