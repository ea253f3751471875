"""Folders of saved pages, and take-down requests."""

import os

import pytest
from helpers import assert_one_error, cli
from loopback import status
from websites import QUICK, article, crawl, png, project, publish, recipe, shell

from stepgraph.core.errors import StepgraphError
from stepgraph.core.files import write_bytes, write_text
from stepgraph.crawl.exclusions import Exclusions
from stepgraph.crawl.journal import open_journal
from stepgraph.crawl.procedures import parse_crawl
from stepgraph.crawl.saved import crawl_saved
from stepgraph.crawl.settings import CrawlSettings
from stepgraph.crawl.store import read_crawl


def from_folder(tmp_path, exclusions=None, **settings):
    crawl_saved(
        tmp_path / "pages", tmp_path / "mine", CrawlSettings(**QUICK | settings), exclusions or Exclusions()
    )
    return {found.id: found for _, _, found in parse_crawl(tmp_path / "mine") if not isinstance(found, str)}


def exclusions(tmp_path, text):
    write_text(tmp_path / "excluded.txt", text)
    return Exclusions.read(tmp_path / "excluded.txt")


def test_a_folder_gives_its_pages_with_the_images_saved_beside_them(tmp_path):
    pages = tmp_path / "pages"
    images = ["./Tea time_files/a.png", "https://cdn.example/b.png"]
    write_text(
        pages / "Tea time.html",
        article("wikihow", {"text": "Brew.", "images": images}, url="https://a.example/Tea"),
    )
    write_text(pages / "Tea time_files/advert.html", recipe())
    write_text(pages / "._Tea time.html", recipe())
    write_text(pages / "more/soup.HTM", recipe("Stir.", "../c.png"))
    write_text(pages / "more/pie.json", project("Pie", {"body": "Bake."}))
    for shade, name in enumerate(["Tea time_files/a.png", "cdn.example/b.png", "c.png"]):
        write_bytes(pages / name, png(shade))
    found = from_folder(tmp_path)
    assert {id_: len(procedure.media) for id_, procedure in found.items()} == {
        "a.example/Tea": 2,
        "mine.invalid/more/soup.HTM": 1,
        "instructables.com/Pie": 0,
    }
    (pages / "Tea time.html").unlink()
    assert len(from_folder(tmp_path)) == 2 and len(list((tmp_path / "mine/media").iterdir())) == 1


def test_of_two_copies_the_newer_is_kept_until_it_is_deleted(tmp_path):
    for time, name in enumerate(["a.html", "b é.html"]):
        write_text(tmp_path / "pages" / name, article("wikihow", f"Read {name}", url="https://a.example/Tea"))
        os.utime(tmp_path / "pages" / name, (0, time))
    (found,) = from_folder(tmp_path).values()
    assert (found.steps[0].text, found.read_from) == ("Read b é.html", "b é.html")
    assert [row.status for row in read_crawl(tmp_path / "mine")] == ["older_copy", "ok"]
    (tmp_path / "pages/b é.html").unlink()
    assert [found.steps[0].text for found in from_folder(tmp_path).values()] == ["Read a.html"]


def test_a_saved_page_reaches_no_file_outside_its_folder(tmp_path):
    write_bytes(secret := tmp_path / "secret.png", png())
    ways = [
        "../secret.png",
        "%2e%2e/secret.png",
        "/..%2fsecret.png",
        str(secret),
        f"file://{secret}",
        "link.png",
        "%00",
    ]
    write_text(tmp_path / "pages/a.html", recipe("Cut.", *ways, "http://../secret.png"))
    (tmp_path / "pages/link.png").symlink_to(secret)
    assert [procedure.media for procedure in from_folder(tmp_path).values()] == [[]]


def test_a_saved_pages_remote_images_need_permission(site, tmp_path):
    site.replies["/a.png"] = png()
    write_text(tmp_path / "pages/a.html", article("wikihow", {"text": "x", "images": [f"{site.url}/a.png"]}))
    from_folder(tmp_path, sites={"allrecipes": {"permission": True, "url": site.url}})
    assert ([row.status for row in read_crawl(tmp_path / "mine")], site.log) == (["no_permission", "ok"], [])
    (found,) = from_folder(tmp_path, sites={"wikihow": {"permission": True, "url": site.url}}).values()
    assert len(found.media) == 1


def test_a_missing_or_empty_folder_is_an_error_and_loses_nothing(tmp_path):
    write_text(page := tmp_path / "pages/a.html", recipe())
    from_folder(tmp_path)
    for remove, cause in [(page.unlink, "holds no .html"), (page.parent.rmdir, "no such folder")]:
        remove()
        with pytest.raises(StepgraphError, match=f"pages: {cause}"):
            from_folder(tmp_path)
    assert len(list(parse_crawl(tmp_path / "mine"))) == 1


@pytest.mark.parametrize(
    ("line", "url", "covered"),
    [
        (
            "http://wikihow.com/Brew-Tea/ # asked by mail",
            "https://www.wikihow.com/Brew-Tea?amp=1#Steps",
            True,
        ),
        ("wikihow.com/Brew-Tea", "https://www.wikihow.com/api.php?action=parse&page=Brew+Tea", True),
        ("wikihow.com/Brew-Tea", "https://www.wikihow.com/Brew-Tea-Leaves", False),
        (
            "www.instructables.com/id/Pie/",
            "https://www.instructables.com/json-api/showInstructableModel?urlString=Pie",
            True,
        ),
        ("https://a.example/café?utm_source=x", "https://a.example/caf%C3%A9", True),
        ("https://a.example/?p=1", "https://a.example/?p=2", False),
        ("https://a.example/ann/*", "https://a.example/ann/pie", True),
        ("https://a.example/ann/*", "https://a.example/anne", False),
        ("https://www.instructables.com/Pie*", "https://www.instructables.com/Pie-Crust/", True),
    ],
)
def test_an_exclusion_covers_every_spelling_of_its_url(tmp_path, line, url, covered):
    assert exclusions(tmp_path, f"\ufeff# A comment\r\n\r\n {line} \r\n").covers(url) == covered


@pytest.mark.parametrize("line", ["Brew Tea", "ftp://a.example/x", "https://a.example/*/x", "https://[", "*"])
def test_a_bad_exclusion_names_its_line(tmp_path, line):
    with pytest.raises(StepgraphError, match=r"excluded\.txt:2: "):
        exclusions(tmp_path, f"\n{line}")


def test_an_excluded_url_is_never_requested_even_by_redirect(site, tmp_path):
    publish(site, {"/a": recipe(), "/alias": status(301, Location="/a"), "/b": recipe("Cut.", "/face.png")})
    found = crawl(
        site, tmp_path / "out", exclusions=exclusions(tmp_path, f"{site.url}/a\n{site.url}/face.png")
    )
    assert found == {"/a": "excluded", "/alias": "excluded", "/b": "ok", "/face.png": "excluded"}
    assert site.asked()[2:] == ["/alias", "/b"]
    assert crawl(site, tmp_path / "out")["/a"] == "ok"  # It is no longer excluded.


def test_a_saved_page_is_excluded_by_the_address_that_it_states(tmp_path):
    write_text(tmp_path / "pages/a.html", article("wikihow", "Brew.", url="https://a.example/Tea"))
    assert from_folder(tmp_path, exclusions(tmp_path, "a.example/Tea")) == {}
    assert [row.body for row in read_crawl(tmp_path / "mine")] == [None]


def test_forget_deletes_a_page_and_its_images_for_good(site, tmp_path):
    api, folder = (
        "/json-api/showInstructableModel?urlString=",
        tmp_path / "data/web/crawl/sites/instructables",
    )
    publish(site, {"/Pie/": shell(), "/Jam/": shell()})
    for shade, name in enumerate(["Pie", "Jam"]):
        step = {"body": f"Make {name}.", "files": [{"image": True, "downloadUrl": f"/{name}.png"}]}
        site.replies |= {api + name: project(name, step), f"/{name}.png": png(shade)}
    crawl(site, folder, "instructables")
    assert_one_error(cli("forget", f"{site.url}/Pie/", cwd=tmp_path), "project's folder")
    (tmp_path / "datasets").mkdir()
    assert_one_error(cli("forget", "Pie", cwd=tmp_path), "not an http(s) URL")
    with open_journal(folder):
        assert_one_error(cli("forget", f"{site.url}/Pie/", cwd=tmp_path), "a crawl is running")

    assert "make run DATASET=web" in cli("forget", f"{site.url}/Pie/", cwd=tmp_path).stdout
    assert (tmp_path / "datasets/excluded.txt").read_text() == f"{site.url}/Pie/\n"
    assert not any(b"Make Pie" in (row.body or b"") for row in read_crawl(folder))
    assert [path.read_bytes() for path in (folder / "media").iterdir()] == [png(1)]
    site.asked()
    listed = Exclusions.read(tmp_path / "datasets/excluded.txt")
    crawl(site, folder, "instructables", exclusions=listed, snapshot="2026-03-01")
    assert not any("Pie" in path for path in site.asked())
    assert [found for _, _, found in parse_crawl(folder) if isinstance(found, str)] == ["excluded"]
