"""A copy that reads gives way only to one that reads, or to a removal that two snapshots have seen."""

import gzip
import json
import subprocess
from pathlib import Path

import pytest
from loopback import status, unframed
from photos import noise, odd_exif, saved
from websites import QUICK, article, crawl, png, project, publish, recipe, shell, sitemap, texts

from stepgraph.crawl.exclusions import Exclusions
from stepgraph.crawl.procedures import parse_crawl
from stepgraph.crawl.saved import crawl_saved
from stepgraph.crawl.settings import CrawlSettings
from stepgraph.crawl.store import read_crawl
from stepgraph.readers.ffmpeg import find_ffmpeg
from stepgraph.readers.site import Site
from stepgraph.readers.sites import SITES

FEB, MARCH, APRIL = "2026-02-01", "2026-03-01", "2026-04-01"
API = "/json-api/showInstructableModel?urlString="
MAINTENANCE = "<html><title>Back soon</title><p>We are down for maintenance.</html>"


def tea(first="Boil."):
    return article("wikihow", first, {"text": "Pour.", "images": ["/a.png"]}, "Drink it.").encode()


HALF = tea("Heat.").partition(b"Drink it.")[0].rpartition(b"<li")[0]  # Its first two steps can still be read.
SHORT = article("wikihow", "Sip.").encode()
BAD = {
    "maintenance": (MAINTENANCE, "unusable_page"),
    "maintenance with links": ('<p>Down. <a href="/Status">More</a>', "unusable_page"),
    "help with steps of its own": (
        "<title>Oops</title><h2>Steps</h2><ol><li>Clear your cookies.<li>Restart the browser.</ol>",
        "unusable_page",
    ),
    "empty": (b"", "unusable_page"),
    "login wall": ("<title>Sign in</title>", "unusable_page"),
    "API error": ('{"error": {"code": "readonly"}}', "unusable_page"),
    "cut JSON": (unframed(b'{"parse": {"text": "<ol><li>Heat'), "unusable_page"),
    "cut": (unframed(HALF), "cut_off"),
    "cut and given a length": (HALF, "cut_off"),
    "cut gzip": (unframed(gzip.compress(tea("Heat."))[:-30], Content_Encoding="gzip"), "cut_off"),
}
REMOVALS = {"404": (404, "http_404"), "410": (410, "http_410")}
REMOVALS["said with 200"] = ("<title>Page not found</title>", "missing_page")


def media(folder):
    return [path.read_bytes() for path in folder.glob("media/*")]


@pytest.fixture
def stored(site, tmp_path):
    """A crawl of one page with one image. The sitemap has since announced an edit."""
    site.replies["/a.png"] = png()
    publish(site, {"/Tea": tea()}, Tea="2025-01-01")
    crawl(site, tmp_path)
    publish(site, {"/Tea": tea()}, Tea="2025-06-01")
    return list(parse_crawl(tmp_path))


@pytest.mark.parametrize("name", BAD | REMOVALS)
def test_a_bad_reply_leaves_the_copy_and_its_image_and_is_asked_for_again(site, tmp_path, stored, name):
    site.replies["/Tea"], expected = (BAD | REMOVALS)[name]
    for snapshot in [FEB, FEB] if name in REMOVALS else [FEB, MARCH]:
        found = crawl(site, tmp_path, snapshot=snapshot)
        assert (list(parse_crawl(tmp_path)), media(tmp_path)) == (stored, [png()])
        assert found["/Tea"] == expected
    site.replies["/Tea"] = tea("Warm.")
    assert crawl(site, tmp_path, snapshot=snapshot)["/Tea"] == "ok"
    assert texts(tmp_path) == {"/Tea": ["Warm.", "Pour.", "Drink it."]}


@pytest.mark.parametrize("name", REMOVALS)
def test_a_removal_counts_at_the_second_snapshot_and_a_page_can_come_back(site, tmp_path, stored, name):
    site.replies["/Tea"], expected = REMOVALS[name]
    crawl(site, tmp_path, snapshot=FEB)
    assert list(parse_crawl(tmp_path)) == stored
    assert crawl(site, tmp_path, snapshot=MARCH) == {"/Tea": expected}
    assert media(tmp_path) == [] and not any(row.body for row in read_crawl(tmp_path) if row.kind == "page")
    site.replies["/Tea"] = tea()
    crawl(site, tmp_path, snapshot=APRIL)
    assert texts(tmp_path).keys() == {"/Tea"}


def test_a_good_reply_between_two_404s_clears_the_first(site, tmp_path, stored):
    for snapshot, reply in [(FEB, 404), (MARCH, tea()), (APRIL, 404)]:
        publish(site, {"/Tea": reply})
        crawl(site, tmp_path, snapshot=snapshot)
    assert list(parse_crawl(tmp_path)) == stored


def test_a_bad_reply_is_named_and_dated_by_its_first_snapshot(site, tmp_path, stored, capsys):
    site.replies["/Tea"] = MAINTENANCE
    for snapshot in (FEB, MARCH):
        crawl(site, tmp_path, snapshot=snapshot)
    assert f"1 unusable_page, with the copy from before in use: {site.url}/Tea\n" in capsys.readouterr().err
    assert [row.unusable_since for row in read_crawl(tmp_path) if row.kind == "page"] == [FEB]


@pytest.mark.parametrize("reply", [MAINTENANCE, '{"error": "busy"}', 404, unframed(HALF)])
def test_a_first_reply_that_is_bad_is_asked_for_again_whatever_the_lastmod(site, tmp_path, reply):
    publish(site, {"/Tea": reply}, Tea="2025-01-01")
    crawl(site, tmp_path)
    assert texts(tmp_path) == {}
    site.replies["/Tea"] = tea()
    crawl(site, tmp_path, snapshot=FEB)
    assert texts(tmp_path) == {"/Tea": ["Boil.", "Pour.", "Drink it."]}


def test_a_maintenance_pages_date_is_not_sent_as_a_validator(site, tmp_path):
    publish(site, {"/Tea": status(200, MAINTENANCE.encode(), Last_Modified="Thu, 01 Jan 2026 00:00:00 GMT")})
    crawl(site, tmp_path)
    crawl(site, tmp_path, snapshot=FEB)
    assert (site.log[-1].path, site.log[-1].headers.get("If-Modified-Since")) == ("/Tea", None)


@pytest.mark.parametrize(
    "reply",
    [
        unframed(SHORT),
        unframed(gzip.compress(SHORT[:50]) + gzip.compress(SHORT[50:]) + b"\0", Content_Encoding="gzip"),
    ],
    ids=["plain", "gzip in two members, with padding"],
)
def test_a_whole_reply_with_no_length_replaces_the_copy(site, tmp_path, stored, reply):
    site.replies["/Tea"] = reply
    crawl(site, tmp_path, snapshot=FEB)
    assert texts(tmp_path) == {"/Tea": ["Sip."]}


def test_an_image_goes_only_at_its_second_404(site, tmp_path, stored):
    site.replies |= {"/Tea": tea("Warm."), "/a.png": 404}
    crawl(site, tmp_path, snapshot=FEB)
    assert media(tmp_path) == [png()]
    assert (crawl(site, tmp_path, snapshot=MARCH)["/a.png"], media(tmp_path)) == ("http_404", [])


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_half_a_video_with_no_length_does_not_replace_the_whole(site, tmp_path, name):
    options = "-loglevel error -f lavfi -i testsrc=d=8:s=64x64 -c:v mpeg4 -g 5 -movflags faststart"
    subprocess.run([find_ffmpeg(), *options.split(), tmp_path / name], check=True)
    video = (tmp_path / name).read_bytes()
    for snapshot, end, expected in [(FEB, None, "ok"), (MARCH, len(video) // 2, "cut_off")]:
        publish(site, {"/a": recipe(snapshot, video={"contentUrl": f"/{name}"})})
        site.replies[f"/{name}"] = unframed(video[:end])
        found = crawl(site, tmp_path, snapshot=snapshot)
        assert (found[f"/{name}"], media(tmp_path)) == (expected, [video])


def test_a_page_gives_way_to_a_shell_only_once_its_content_reads(site, tmp_path):
    def refreshed(snapshot, page, content):
        publish(site, {"/Pie/": page})
        site.replies[API + "Pie"] = content
        crawl(site, tmp_path, "instructables", snapshot=snapshot)
        return list(texts(tmp_path).values())

    assert refreshed("2026-01-02", article("instructables", "Roll."), 404) == [["Roll."]]
    assert refreshed(FEB, shell(), '{"error": "busy"}') == [["Roll."]]
    assert refreshed(MARCH, shell(), project("Pie", {"body": "Bake."})) == [["Bake."]]
    assert refreshed(APRIL, MAINTENANCE, shell()) == [["Bake."]]


def test_a_category_whose_api_fails_keeps_its_members_and_is_asked_for_again(site, tmp_path):
    def refreshed(snapshot, *titles):
        members = {"query": {"categorymembers": [{"title": title, "ns": 0} for title in titles]}}
        site.replies[address] = json.dumps(members if titles else {"error": {"code": "ratelimited"}})
        crawl(site, tmp_path, "wikihow", {"categories": ["Recipes"]}, snapshot=snapshot)
        return [row.body for row in read_crawl(tmp_path) if row.kind == "listing"]

    address = SITES["wikihow"].category_url("", "Recipes")
    site.replies |= {"/Tea": tea(), "/Jam": tea()}
    assert refreshed(FEB, "Tea") == refreshed(MARCH)
    refreshed(MARCH, "Tea", "Jam")
    assert texts(tmp_path).keys() == {"/Tea", "/Jam"}


@pytest.fixture
def two_sitemaps(site, tmp_path):
    """A crawl of /a, /b and /c, from an index of two sitemaps."""
    site.replies |= {f"/{name}": recipe(name, f"/{name}.png") for name in "abc"}
    site.replies |= {f"/{name}.png": png(ord(name)) for name in "abc"}
    site.replies |= {
        "/sitemap.xml": sitemap(f"{site.url}/1.xml", f"{site.url}/2.xml", tag="sitemap"),
        "/1.xml": sitemap(f"{site.url}/a", f"{site.url}/b"),
        "/2.xml": sitemap(f"{site.url}/c"),
    }
    crawl(site, tmp_path)


def test_a_page_that_two_snapshots_sitemaps_lack_is_removed(site, tmp_path, two_sitemaps, capsys):
    site.replies["/1.xml"] = sitemap(f"{site.url}/a")
    for _ in range(2):
        crawl(site, tmp_path, snapshot=FEB)
        assert texts(tmp_path).keys() == {"/a", "/b", "/c"}
    assert crawl(site, tmp_path, snapshot=MARCH)["/b"] == "unlisted"
    assert texts(tmp_path).keys() == {"/a", "/c"} and png(ord("b")) not in media(tmp_path)
    assert f"1 unlisted, kept until a later snapshot agrees: {site.url}/b\n" in capsys.readouterr().err


def test_a_page_that_is_listed_again_starts_afresh(site, tmp_path, two_sitemaps):
    for snapshot, names in [(FEB, "a"), (MARCH, "ab"), (APRIL, "a")]:
        site.replies["/1.xml"] = sitemap(*(f"{site.url}/{name}" for name in names))
        crawl(site, tmp_path, snapshot=snapshot)
    assert texts(tmp_path).keys() == {"/a", "/b", "/c"}


def test_an_unlisted_shell_takes_its_content_with_it(site, tmp_path):
    site.replies |= {API + name: project(name, {"body": name}) for name in ("Pie", "Jam")}
    for snapshot, names in [(FEB, ["Pie", "Jam"]), (MARCH, ["Jam"]), (APRIL, ["Jam"])]:
        publish(site, {f"/{name}/": shell() for name in names})
        crawl(site, tmp_path, "instructables", snapshot=snapshot)
    assert texts(tmp_path) == {API + "Jam": ["Jam"]}


FAILURES = {
    "500": lambda whole: 500,
    "404": lambda whole: 404,
    "403": lambda whole: 403,
    "maintenance": lambda whole: MAINTENANCE,
    "no bytes": lambda whole: b"",
    "cut": lambda whole: whole[:90],
    "cut with no length": lambda whole: unframed(whole[:90]),
    "cut gzip": lambda whole: gzip.compress(whole)[:-20],
    "damaged": lambda whole: whole[:90] + b"</urlset>",
}


@pytest.mark.parametrize("failure", FAILURES)
@pytest.mark.parametrize("path", ["/sitemap.xml", "/2.xml"])
def test_a_sitemap_that_fails_removes_nothing(site, tmp_path, two_sitemaps, path, failure):
    site.replies["/1.xml"] = sitemap(f"{site.url}/a")  # The page /b has moved to the other sitemap.
    site.replies["/2.xml"] = sitemap(f"{site.url}/b", f"{site.url}/c")
    site.replies[path] = FAILURES[failure](site.replies[path])
    for snapshot in (FEB, MARCH, APRIL):
        crawl(site, tmp_path, snapshot=snapshot, retries=0)
    assert (texts(tmp_path).keys(), len(media(tmp_path))) == ({"/a", "/b", "/c"}, 3)


def test_a_sitemap_that_lists_nothing_removes_nothing(site, tmp_path, two_sitemaps):
    site.replies["/sitemap.xml"] = sitemap()
    for snapshot in (FEB, MARCH):
        crawl(site, tmp_path, snapshot=snapshot)
    assert texts(tmp_path).keys() == {"/a", "/b", "/c"}


def test_a_text_sitemap_that_is_cut_short_removes_nothing(site, tmp_path):
    site.replies |= {f"/{name}": recipe(name) for name in "abc"}
    a, b, c = (f"{site.url}/{name}\n".encode() for name in "abc")
    for snapshot, body in [(FEB, a + b + c), (MARCH, a), (APRIL, b + a[:12]), ("2026-05-01", b + a[:12])]:
        site.replies["/sitemap.xml"] = unframed(body)
        crawl(site, tmp_path, snapshot=snapshot)
    assert texts(tmp_path).keys() == {"/a", "/b", "/c"}


def test_a_page_that_the_settings_no_longer_lead_to_stays_until_it_has_gone(site, tmp_path, two_sitemaps):
    site.replies["/b"] = 404
    for snapshot in (FEB, MARCH):
        crawl(site, tmp_path, site={"sitemaps": ["/2.xml"]}, snapshot=snapshot)
    assert texts(tmp_path).keys() == {"/a", "/c"}


def test_a_page_that_breaks_its_reader_is_named_and_the_rest_is_done(site, tmp_path, monkeypatch, capsys):
    read = Site.read
    monkeypatch.setattr(
        Site, "read", lambda self, page: read(self, page) if page.soup.script else {}["steps"]
    )
    publish(site, {"/a": "<p>Odd", "/b": recipe("Cut.", "/bad.png", "/good.png")})
    site.replies |= {"/bad.png": png()[:45], "/good.png": png()}
    for _ in range(2):
        crawl(site, tmp_path)
        assert (texts(tmp_path), media(tmp_path)) == ({"/b": ["Cut."]}, [png()])
        assert capsys.readouterr().err.splitlines() == [
            f"warning: blog: 1 unreadable: {site.url}/a",
            f"warning: blog: 1 unusable_image: {site.url}/bad.png",
        ]


def test_odd_exif_and_a_damaged_avif_stop_neither_a_crawl_nor_the_next(site, tmp_path):
    avif = saved(noise(), "AVIF")
    start = avif.index(b"mdat") + 4
    publish(site, {"/a": recipe("Cut.", "/odd.jpg", "/bad.avif"), "/b": recipe()})
    site.replies["/odd.jpg"] = saved(noise(), "JPEG", exif=odd_exif())
    site.replies["/bad.avif"] = avif[:start] + bytes(len(avif) - start)
    crawl(site, tmp_path, budget=4)
    assert crawl(site, tmp_path) == {"/a": "ok", "/odd.jpg": "ok", "/bad.avif": "unusable_image", "/b": "ok"}


def test_an_odd_address_in_a_sitemap_does_not_stop_the_crawl(site, tmp_path):
    publish(site, {API + "/[": 404, "/Pie/": article("instructables", "Roll.")})
    crawl(site, tmp_path, "instructables")
    assert texts(tmp_path) == {"/Pie/": ["Roll."]}


def test_a_saved_file_that_cannot_be_read_is_named_and_the_rest_is_done(tmp_path, monkeypatch, capsys):
    def read_bytes(path):
        if path.name == "a.html":  # No file mode would keep root out.
            raise PermissionError(13, "Permission denied")
        return path.read_text().encode()

    (pages := tmp_path / "pages").mkdir()
    for name in "ab":
        (pages / f"{name}.html").write_text(recipe(name))
    monkeypatch.setattr(Path, "read_bytes", read_bytes)
    crawl_saved(pages, tmp_path / "mine", CrawlSettings(**QUICK), Exclusions())
    assert texts(tmp_path / "mine") == {"/b.html": ["b"]}
    assert capsys.readouterr().err == "warning: mine: 1 unreadable_file: https://mine.invalid/a.html\n"
