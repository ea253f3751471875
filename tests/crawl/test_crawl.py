"""Crawls of loopback sites: politeness, discovery, refreshes and faults."""

import gzip
import io
import json
import subprocess
import sys
import threading
import time
from collections import Counter
from itertools import pairwise
from urllib.parse import urlsplit

import pytest
from helpers import ROOT
from loopback import CUT, ENDLESS, HANG_UP, SILENT, status
from PIL import Image
from websites import article, crawl, json_ld, png, project, publish, recipe, shell, sitemap

from stepgraph.core.errors import StepgraphError
from stepgraph.crawl.procedures import parse_crawl
from stepgraph.crawl.sitemaps import read_sitemap
from stepgraph.crawl.store import read_crawl
from stepgraph.readers.sites import SITES

LATER = "2026-02-01"


def outcomes(folder):
    """Map each page's path to its first step's text, or to why it has none."""
    return {
        urlsplit(url).path: found if isinstance(found, str) else found.steps[0].text
        for url, _, found in parse_crawl(folder)
    }


def gaps(server):
    return [b.time - a.time for a, b in pairwise(server.log)]


def start_crawl(server, folder, **settings):
    """Start a crawl in a new process."""
    code = (
        "import sys, types, pathlib; sys.path[:0] = ['src', 'tests/support']; from websites import crawl; "
        f"crawl(types.SimpleNamespace(url={server.url!r}), pathlib.Path({str(folder)!r}), **{settings!r})"
    )
    return subprocess.Popen([sys.executable, "-c", code], cwd=ROOT)


@pytest.mark.parametrize("name", ["instructables", "allrecipes", "wikihow"])
def test_without_permission_nothing_is_requested(site, tmp_path, name):
    with pytest.raises(StepgraphError, match=rf"forbids.* set crawl\.sites\.{name}\.permission"):
        crawl(site, tmp_path, name, {"permission": False})
    assert site.log == []


def test_every_url_gets_a_status_and_only_good_media_reach_the_record(site, elsewhere, tmp_path):
    (tmp_path / "private.png").write_bytes(png(9))
    Image.new("1", (20_000, 11_000)).save(bomb := io.BytesIO(), "PNG")
    images = ["/a.png", "/gone.png", "/text.png", "/cut.png", "/bomb.png", f"{elsewhere.url}/b.png"]
    page = recipe("Cut.", *images, f"file://{tmp_path}/private.png", video={"contentUrl": "/list.mp4"})
    away = status(302, Location=elsewhere.url)
    publish(site, {"/page": page, "/refused": 403, "/about": "<p>Us", "/my/private": "x", "/away": away})
    site.replies |= {
        "/robots.txt": "User-agent: *\nDisallow: /*/private",
        "/a.png": png(),
        "/text.png": "<html>",
        "/cut.png": png()[:45],
        "/bomb.png": bomb.getvalue(),
        "/list.mp4": f"ffconcat version 1.0\nfile '{tmp_path}/private.png'\n",
    }
    assert crawl(site, tmp_path / "out", contact="me@example.com") == {
        "/page": "ok",
        "/about": "ok",
        "/refused": "http_403",
        "/my/private": "robots_disallowed",
        "/away": "off_site",
        "/a.png": "ok",
        "/gone.png": "http_404",
        "/text.png": "unusable_image",
        "/cut.png": "unusable_image",
        "/bomb.png": "unusable_image",
        "/list.mp4": "unusable_video",
        f"{elsewhere.url}/b.png": "private_address",
    }
    agent = site.log[0].headers["User-Agent"]
    assert agent.startswith("stepgraph/") and "me@example.com" in agent
    asked = site.asked()
    assert len(asked) == len(set(asked)) and "/my/private" not in asked and elsewhere.log == []
    (procedure,) = (found for _, _, found in parse_crawl(tmp_path / "out") if not isinstance(found, str))
    assert procedure.media == [str(path) for path in (tmp_path / "out/media").iterdir()]
    assert procedure.fetched == "2026-01-02"


def test_robots_rules_hold_for_redirects_and_for_other_spellings(site, tmp_path):
    site.replies["/robots.txt"] = (
        "User-agent: *\nDisallow:\nUser-agent: stepgraph\nDisallow: /*.pdf$\nDisallow: /no"
    )
    pages = {
        "/a": status(301, Location="/no"),
        "/b/../no/1": "x",
        "/%6Eo/2": "x",
        "/c.pdf": "x",
        "/c.pdf.html": "x",
    }
    publish(site, pages)
    assert Counter(crawl(site, tmp_path).values()) == {"robots_disallowed": 4, "ok": 1}
    assert site.asked() == ["/robots.txt", "/sitemap.xml", "/a", "/c.pdf.html"]


@pytest.mark.parametrize("code", [429, 500])
def test_a_failing_robots_file_allows_nothing(site, tmp_path, code):
    site.replies |= {"/robots.txt": code, "/page": "x"}
    assert crawl(site, tmp_path, site={"urls": ["/page"]}) == {"/page": "robots_unreachable"}
    assert set(site.asked()) == {"/robots.txt"}


def test_real_robots_files(site, tmp_path, beside_mirror):
    site.replies["/robots.txt"] = beside_mirror("pages/robots/instructables_2026-10.txt").read_bytes()
    found = crawl(site, tmp_path / "a", site={"urls": ["/Lamp/", "/a/b.pdf", "/file/x"]})
    assert [path for path in found if found[path] != "robots_disallowed"] == ["/Lamp/"]
    site.replies["/robots.txt"] = beside_mirror("pages/robots/wikihow_2019-07.txt").read_bytes()
    found = crawl(site, tmp_path / "b", site={"urls": ["/Brew", "/Special:Log", "/Brew?variant=x"]})
    assert [path for path in found if found[path] != "robots_disallowed"] == ["/Brew"]


def test_the_crawl_delay_holds_across_processes(site, tmp_path):
    publish(site, {f"/{n}": "x" for n in range(6)})
    site.replies["/robots.txt"] = "User-agent: *\nCrawl-delay: 0.2"
    workers = [start_crawl(site, tmp_path / name, delay=0.1) for name in "abc"]
    assert [worker.wait(120) for worker in workers] == [0, 0, 0]
    least = [0.1 if request.path == "/robots.txt" else 0.2 for request in site.log[1:]]
    assert len(site.log) == 24 and all(gap >= wait for gap, wait in zip(gaps(site), least, strict=True))


def test_the_delay_after_a_killed_crawl_counts_from_the_end_of_its_request(site, tmp_path):
    publish(site, {"/a": "x"})
    busy = threading.Event()
    site.faults["/a"] = [lambda handler: (time.sleep(0.5), busy.set(), SILENT(handler))]
    worker = start_crawl(site, tmp_path, timeout=60)
    assert busy.wait(120)
    site.asked()
    still_busy = time.monotonic()
    worker.kill()
    worker.wait()
    assert crawl(site, tmp_path, delay=0.5) == {"/a": "ok"}
    assert site.log[0].time - still_busy >= 0.5


def test_a_long_retry_after_leaves_the_host_alone_in_this_run_and_the_next(site, tmp_path, monkeypatch):
    monkeypatch.setenv("STEPGRAPH_CACHE", str(tmp_path / "cache"))
    publish(site, {"/a": status(429, Retry_After=3600), "/b": "x"})
    assert crawl(site, tmp_path) == {"/a": "http_429", "/b": "postponed"}
    site.asked()
    crawl(site, tmp_path)
    assert site.asked() == []


def test_a_site_that_refuses_is_soon_left_alone_and_a_refusal_is_final(site, tmp_path, capsys):
    publish(site, {f"/recipe/{n}/": 402 for n in range(9)})
    statuses = crawl(site, tmp_path, "allrecipes", give_up_after=3)
    assert Counter(statuses.values()) == {"http_402": 3, "postponed": 6}
    assert "forbids scraping" in capsys.readouterr().err
    site.replies["/recipe/0/"] = recipe()
    assert crawl(site, tmp_path, "allrecipes", snapshot=LATER)["/recipe/0/"] == "http_402"
    assert site.asked().count("/recipe/0/") == 1
    assert crawl(site, tmp_path, "allrecipes", snapshot=LATER, ask_again=True)["/recipe/0/"] == "ok"


def test_the_budget_counts_every_request_and_the_next_run_goes_on(site, tmp_path):
    publish(site, {f"/{n}": recipe("Cut.", f"/{n}.png") for n in range(3)})
    site.replies |= {f"/{n}.png": png(n) for n in range(3)}
    site.faults["/0"] = [500]
    assert Counter(crawl(site, tmp_path, budget=6).values()) == {"ok": 3, "over_budget": 2}
    assert len(site.asked()) == 6
    assert set(crawl(site, tmp_path, budget=6).values()) == {"ok"}
    assert site.asked() == ["/robots.txt", "/1.png", "/2", "/2.png"]


def test_sitemap_indexes_may_be_gzipped_and_loop_but_not_nest_without_end(site, tmp_path):
    def index(*paths):
        return sitemap(*(site.url + path for path in paths), tag="sitemap")

    site.replies |= {
        "/sitemap.xml": index("/a.xml.gz", "/sitemap.xml", "/gone.xml", "/html.xml", "/text.txt", "/deep1"),
        "/a.xml.gz": gzip.compress(b"\xef\xbb\xbf\n" + sitemap(f"{site.url}/a", "file:///a", "")),
        "/html.xml": "<html>Oops",
        "/text.txt": f"{site.url}/b\r\n{site.url}/a#again\r\n",
        "/deep1": index("/deep2"),
        "/deep2": sitemap(f"{site.url}/too-deep"),
    }
    assert crawl(site, tmp_path, max_depth=1).keys() == {"/a", "/b"}


def test_a_sitemap_cannot_explode_or_read_a_file(tmp_path):
    with pytest.raises(StepgraphError, match="unpacks to over"):
        read_sitemap(gzip.compress(bytes(60_000_000), 1))
    (tmp_path / "secret").write_text("secret")
    entity = f'<!DOCTYPE urlset [<!ENTITY s SYSTEM "file://{tmp_path}/secret">]>'.encode()
    assert list(read_sitemap(entity + sitemap("http://a.example/&s;")).pages) == ["http://a.example/"]


def test_an_instructables_shell_is_filled_from_the_api_if_it_is_on_topic(site, tmp_path):
    api = "/json-api/showInstructableModel?urlString="
    step = {"body": "Bake.", "files": [{"image": True, "downloadUrl": "/pie.png"}]}
    old = '<meta property="category" content="circuits">' + article(
        "instructables", {"text": "x", "images": ["/no"]}
    )
    publish(site, {"/id/Pie/": 301, "/Lamp/": shell("circuits"), "/Radio/": old, "/member/ann/": "x"})
    site.replies |= {"/Pie/": shell(), api + "Pie": project("Pie", step), "/pie.png": png()}
    crawl(site, tmp_path, "instructables", {"topics": ["Cooking"]})
    assert site.asked()[2:] == ["/Lamp/", "/Pie/", api + "Pie", "/pie.png", "/Radio/"]
    lamp, radio, (_, _, pie) = parse_crawl(tmp_path)
    assert (lamp.found, radio.found) == ("off_topic", "off_topic")
    assert (pie.url, len(pie.steps[0].images)) == (f"{site.url}/Pie/", 1)

    crawl(site, tmp_path, "instructables", {"topics": []})
    assert site.asked() == ["/robots.txt", api + "Lamp", "/no"]
    site.replies["/Pie/"] = 410
    assert api + "Pie" in crawl(site, tmp_path, "instructables", snapshot=LATER)
    assert api + "Pie" not in crawl(site, tmp_path, "instructables", snapshot="2026-03-01")
    assert list((tmp_path / "media").iterdir()) == []


def test_a_wikihow_category_is_walked_through_its_pages_and_subcategories(site, tmp_path):
    def members(*titles, **more):
        listed = [{"title": title, "ns": 14 * title.startswith("Category:")} for title in titles]
        return json.dumps({"query": {"categorymembers": listed}, **more})

    recipes, soups = (SITES["wikihow"].category_url("", name) for name in ("Recipes", "Hot Soups"))
    site.replies |= {
        recipes: members("Brew Tea", "Category:Hot Soups", **{"continue": {"cmcontinue": "page|2"}}),
        f"{recipes}&cmcontinue=page%7C2": members("Ask Why?"),
        soups: members("Make Broth", "Category:Recipes"),
    }
    assert crawl(site, tmp_path, "wikihow", {"categories": ["Recipes"]}).keys() == {
        "/Brew-Tea",
        "/Ask-Why%3F",
        "/Make-Broth",
    }


def test_an_allrecipes_category_gives_the_recipes_of_all_its_pages(site, tmp_path):
    def listing(*links):
        return '<nav><a href="/recipe/9/ad/">Ad</a></nav>' + "".join(
            f'<a href="{link}">x</a>' for link in links
        )

    site.replies |= {
        "/recipes/1/pies/": listing("/recipe/1/a/", "/gallery/best-pies/", "?page=2"),
        "/recipes/1/pies/?page=2": listing("/plum-pie-recipe-2?from=list", "?page=1"),
    }
    found = crawl(site, tmp_path, "allrecipes", {"categories": ["/recipes/1/pies/"]})
    assert found.keys() == {"/recipe/1/a/", "/plum-pie-recipe-2"}


def test_a_refresh_fetches_only_what_is_new_or_changed(site, tmp_path):
    pages = {
        f"/{name}": recipe(name, f"/{name}.png") for name in ("dated", "undated", "edited", "gone", "down")
    }
    publish(site, pages, dated="2025-01-01", edited="2025-01-01")
    site.replies |= {f"{path}.png": png(n) for n, path in enumerate(pages)}
    crawl(site, tmp_path)
    table = (tmp_path / "status.parquet").read_bytes()
    site.asked()
    crawl(site, tmp_path)
    assert (site.asked(), (tmp_path / "status.parquet").read_bytes()) == ([], table)

    changes = {"/edited": recipe("anew", "/edited.png"), "/gone": 410, "/down": 503, "/new": recipe("new")}
    publish(site, pages | changes, dated="2025-01-01", edited="2026-01-15")
    crawl(site, tmp_path, snapshot=LATER, retries=0)
    conditional = {request.path for request in site.log if "If-None-Match" in request.headers}
    assert conditional == {"/sitemap.xml", "/undated", "/edited", "/edited.png", "/gone", "/down"}
    assert set(site.asked()) - conditional == {"/robots.txt", "/new"}
    assert outcomes(tmp_path) == {
        "/dated": "dated",
        "/undated": "undated",
        "/edited": "anew",
        "/gone": "gone",
        "/down": "down",
        "/new": "new",
    }
    assert [row.url[-4:] for row in read_crawl(tmp_path) if row.kind == "page" and row.fetched == LATER] == [
        "ited",
        "/new",
    ]
    assert len(list((tmp_path / "media").iterdir())) == 5
    crawl(site, tmp_path, snapshot="2026-03-01", retries=0)
    assert outcomes(tmp_path)["/gone"] == "http_410" and len(list((tmp_path / "media").iterdir())) == 4


def test_with_a_mirror_every_request_goes_there_and_urls_stay_as_they_are(site, tmp_path, capsys):
    site.replies |= {
        "/blog.example/pie": status(301, Location="/blog.example/pie/"),
        "/blog.example/pie/": recipe("Cut.", "https://cdn.example/a.png"),
        "/cdn.example/a.png": png(),
    }
    wanted = {"url": "https://blog.example", "urls": ["/pie"]}
    found = crawl(site, tmp_path / "a", site=wanted, mirror=site.url)
    assert found == {"https://blog.example/pie": "ok", "https://cdn.example/a.png": "ok"}
    crawl(site, tmp_path / "b", site=wanted | {"urls": ["https://other.example/pie"]}, mirror=site.url)
    assert capsys.readouterr().err == "warning: blog: found no procedure; its pages: 1 off_site\n"


def test_last_modified_makes_a_request_conditional(site, tmp_path):
    date = "Thu, 01 Jan 2026 00:00:00 GMT"
    publish(site, {"/a": 304})
    site.faults["/a"] = [status(200, recipe().encode(), Last_Modified=date)]
    crawl(site, tmp_path)
    assert crawl(site, tmp_path, snapshot=LATER) == {"/a": "ok"}
    assert (site.log[-1].headers["If-Modified-Since"], outcomes(tmp_path)) == (date, {"/a": "Cut."})


def test_a_site_that_is_down_loses_nothing(site, tmp_path):
    publish(site, {"/a": recipe("Cut.", "/a.png")})
    site.replies["/a.png"] = png()
    crawl(site, tmp_path)
    before = list(parse_crawl(tmp_path))
    site.replies = dict.fromkeys([*site.replies, "/robots.txt"], 500)
    crawl(site, tmp_path, snapshot=LATER)
    assert list(parse_crawl(tmp_path)) == before and len(list((tmp_path / "media").iterdir())) == 1


def test_a_bad_page_does_not_stop_the_crawl(site, tmp_path):
    wall = '<title>Sign in</title><input type="password">'
    publish(
        site,
        {"/deep": "<div>" * 600, "/json": '{"a": ', "/wall": wall, "/x": json_ld("[" * 9999), "/z": recipe()},
    )
    crawl(site, tmp_path)
    assert list(outcomes(tmp_path).values()) == [
        "unreadable",
        "unreadable",
        "login_wall",
        "unrecognised",
        "Cut.",
    ]


def test_a_stormy_crawl_that_is_killed_ends_like_a_calm_one(site, tmp_path):
    pages = {f"/{n}": recipe(f"Step {n}.", f"/{n}.png") for n in range(8)}
    publish(site, pages | {"/3-loop": recipe(), "/3-huge": recipe(), "/secret": recipe()})
    site.replies |= {f"/{n}.png": png(n) for n in range(8)}
    site.replies["/robots.txt"] = "User-agent: *\nDisallow: /sec*t$\nCrawl-delay: 0.05"
    crawl(site, tmp_path / "calm")
    site.asked()

    halfway = threading.Event()
    site.replies |= {"/3-loop": status(302, Location="/3-loop"), "/3-huge": ENDLESS}
    site.faults = {
        "/sitemap.xml": [500],
        "/0": [status(429, Retry_After=1), 500],
        "/1": [SILENT],
        "/2.png": [CUT, HANG_UP],
        "/4.png": [lambda handler: (halfway.set(), SILENT(handler))],
        "/5": [CUT, 503],
    }
    worker = start_crawl(site, tmp_path / "storm", timeout=1, delay=0.05)
    assert halfway.wait(120)
    worker.kill()
    worker.wait()
    first_run = len(site.log)
    statuses = crawl(site, tmp_path / "storm", delay=0.05)

    assert (statuses["/3-loop"], statuses["/3-huge"]) == ("too_many_redirects", "too_large")
    calm, storm = ([r for r in read_crawl(tmp_path / run) if "/3-" not in r.url] for run in ("calm", "storm"))
    assert calm == storm
    calm, storm = (sorted(path.name for path in (tmp_path / run).rglob("*")) for run in ("calm", "storm"))
    assert calm == storm
    assert min(gaps(site)) >= 0.05
    paths = [request.path for request in site.log]
    assert gaps(site)[paths.index("/0")] >= 1 and "/secret" not in paths
    assert set(paths[:first_run]) & set(paths[first_run:]) == {"/robots.txt", "/4.png"}
