"""Whether a reply may replace the stored copy. A copy that reads gives way only to one that reads."""

from collections.abc import Callable
from pathlib import Path

from stepgraph.core.errors import StepgraphError, VideoError
from stepgraph.core.procedure import Procedure
from stepgraph.crawl.bodies import lacks_end_tag
from stepgraph.crawl.procedures import found_in
from stepgraph.crawl.sitemaps import Sitemap, read_sitemap
from stepgraph.crawl.store import Row
from stepgraph.readers.ffmpeg import call_ffmpeg, first_error, probe, video_stream
from stepgraph.readers.page import NoProcedure
from stepgraph.storage.images import open_image

ContentReads = Callable[[str], bool]  # fetches an empty shell's content, and says whether it has a procedure


def objection(new: Row, old: Row, is_unframed: bool, content_reads: ContentReads | None) -> str | None:
    """The status of a reply that must not be stored. Both rows come with their bodies."""
    body, stored = new.body or b"", old.body or b""
    if is_unframed and _stops_short(body, stored):
        return "cut_off"
    if new.kind == "sitemap":
        return _sitemap_objection(body, stored)
    if new.kind == "listing":
        found = found_in(new)
        is_listing = isinstance(found, NoProcedure) and (
            found.kind in ("listing", "collection") or found.content_url
        )
        return None if is_listing else "unusable_listing"
    return _page_objection(new, old, content_reads) if stored and body != stored else None


def _stops_short(body: bytes, stored: bytes) -> bool:
    """For what has no end tag to miss: it is the start of the copy, or a list of URLs that ends mid-line."""
    is_start = len(body) < len(stored) and stored.startswith(body)
    return is_start or (body.startswith(b"http") and stored.endswith(b"\n") and not body.endswith(b"\n"))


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
    found = found_in(new)
    if isinstance(found, Procedure):
        # A cache can give a length to a page that reached it cut short, and its first steps still read.
        has_lost_its_end = lacks_end_tag(new.body or b"") and not lacks_end_tag(old.body or b"")
        earlier = found_in(old) if has_lost_its_end else None
        return "cut_off" if isinstance(earlier, Procedure) and _size(found) < _size(earlier) else None
    earlier = found_in(old)
    if not (earlier and (isinstance(earlier, Procedure) or earlier.content_url)):
        return None
    if found and found.content_url and content_reads:
        is_known = isinstance(earlier, NoProcedure) and earlier.content_url == found.content_url
        if is_known or old.found == "off_topic" or content_reads(found.content_url):
            return None
    return "missing_page" if found and found.kind == "missing_page" else "unusable_page"


def _size(procedure: Procedure) -> int:
    return sum(len(step.text) + len(step.images) + len(step.videos) for step in procedure.steps)


def medium_objection(row: Row, path: Path, is_unframed: bool) -> str | None:
    """The status of an image or a video that must not be stored."""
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
    """The first frame of half a video decodes, so read every packet."""
    done = call_ffmpeg(video_stream(video).output("-", format="null", codec="copy"), video)
    return bool(done.returncode or first_error(done.stderr))
