"""A whole take-down, by the manual's commands, and then a search of every file that stepgraph wrote."""

import hashlib
import json
import shutil
import sys
from pathlib import Path

import pytest
from helpers import ROOT
from loopback import Server
from projects import BIN, commit, environment, git, prefect_process, repro, results, run
from searches import files_that_hold
from takedowns import TEXT, manual, needles, shell, untrained_project
from websites import crawl, png, publish, recipe

from stepgraph.core.files import write_bytes, write_text
from stepgraph.crawl.exclusions import EXCLUDED, Exclusions, add_exclusion
from stepgraph.crawl.procedures import parse_crawl
from stepgraph.project.remote import SHARED
from stepgraph.storage.tables import read_table, write_table

pytestmark = pytest.mark.slow
PURGE = manual("")[-1]


def store_folder(remote, files):
    """Write a folder to a remote as `dvc push` does, and return its listing's hash."""

    def put(content, suffix=""):
        md5 = hashlib.md5(content).hexdigest() + suffix
        write_bytes(remote / "files/md5" / md5[:2] / md5[2:], content)
        return md5

    return put(
        json.dumps([{"md5": put(content), "relpath": name} for name, content in files.items()]).encode(),
        ".dir",
    )


def objects(*folders):
    return {path for folder in folders for path in folder.glob("files/md5/*/*")}


def other_stores(folder):
    """Return the variables that put all that is written outside the project under `folder`."""
    return {name: folder / name for name in ("STEPGRAPH_CACHE", "PREFECT_HOME", "DVC_SITE_CACHE_DIR")}


@pytest.fixture(scope="module")
def rebuilt(tmp_path_factory):
    """Run and push a project, and then take it through all of the manual's commands but the last."""
    folder, temporary = tmp_path_factory.mktemp("project"), tmp_path_factory.mktemp("temporary")
    elsewhere = folder / "elsewhere"
    with (
        Server() as site,
        environment(TMPDIR=temporary, **other_stores(elsewhere)),
        prefect_process() as address,
        environment(PREFECT_API_URL=address),
    ):
        project = untrained_project(folder, site, ["check", "crawl", "parse", "filter", "keyframes"])
        repro(project, "datasets/web/dvc.yaml")
        commit(project)
        shell(project, ".venv/bin/dvc push --run-cache")
        wanted = needles(project, site)
        for place in ("data", ".dvc/cache", "../remote", elsewhere / "STEPGRAPH_CACHE"):
            assert files_that_hold(wanted, project / place)
        site.asked()
        shell(project, *manual(f"{site.url}/gone")[:-1])
        assert not {"/gone", "/2.png", "/a.mp4"} & set(site.asked())
        shutil.copytree(temporary, elsewhere / "temporary")  # The server deletes its database as it ends.
    return project, site, wanted


@pytest.fixture
def project(rebuilt, tmp_path):
    shutil.copytree(rebuilt[0].parent, tmp_path, symlinks=True, dirs_exist_ok=True)
    with environment(HOME=tmp_path / "home", **other_stores(tmp_path / "elsewhere")):
        yield tmp_path / rebuilt[0].name


def test_no_file_holds_the_page_and_nothing_else_is_lost(project, rebuilt, tmp_path):
    _, site, wanted = rebuilt
    remote, elsewhere, before = tmp_path / "remote", tmp_path / "elsewhere", results(project)
    store_folder(remote, {"status.parquet": b"Another project's crawl."})
    stores = objects(remote, project / ".dvc/cache")
    holding = set(
        files_that_hold([*wanted, site.url[7:].encode() + b"/gone"], remote, project / ".dvc/cache")
    )
    shell(project, PURGE)

    assert files_that_hold(wanted, project, remote, elsewhere) == []
    assert list(elsewhere.rglob("prefect.db")) and results(project) == before
    # The keyframes' table holds only the video's hash, and a listing only its files'.
    assert len({path for path in stores - holding if not path.exists() and path.suffix != ".dir"}) == 2
    assert "up to date" in shell(project, ".venv/bin/dvc status datasets/web/dvc.yaml")
    git(tmp_path, "clone", project, clone := tmp_path / "clone")
    assert (pulled := run(clone, BIN / "dvc", "pull", "datasets/web/dvc.yaml")).returncode == 0, pulled.stdout
    pages = read_table(clone / "data/web/parse/procedures.parquet")
    shown = [Path(image).read_bytes() for page in pages for image in page.all_images]
    assert shown == [site.replies["/1.png"], site.replies["/4.png"]]


def test_nothing_is_deleted_while_the_rest_of_the_crawl_has_no_other_copy(project, tmp_path):
    def refusal():
        before = objects(tmp_path / "remote", project / ".dvc/cache")
        said = shell(project, PURGE, status=1)
        assert objects(tmp_path / "remote", project / ".dvc/cache") >= before
        return said

    unmerged = git(project, "commit-tree", "HEAD~^{tree}", "-p", "HEAD~", "-m", "A refresh")
    git(project, "branch", "refresh/web", unmerged)
    assert "first run `make refresh DATASET=web`" in refusal()
    git(project, "branch", "-D", "refresh/web")

    md5 = hashlib.md5((project / "data/web/crawl/sites/blog/status.parquet").read_bytes()).hexdigest()
    (project / ".dvc/cache/files/md5" / md5[:2] / md5[2:]).unlink()
    assert "is not whole in the remote" in refusal()


def test_files_that_another_project_may_need_are_left_and_listed(project, rebuilt, tmp_path):
    photo, remote = rebuilt[1].replies["/2.png"], tmp_path / "remote"
    shutil.copytree(remote, shared := Path(SHARED).expanduser())
    store_folder(remote, {"media/theirs.png": photo})
    before = objects(shared)
    for _ in range(2):
        assert "not-purged.txt: lists" in shell(project, PURGE, status=1)
    assert objects(shared) == before and len(files_that_hold([photo], remote)) == 1
    listed = set(map(Path, (project / ".dvc/tmp/not-purged.txt").read_text().splitlines()))
    assert set(files_that_hold(rebuilt[2], remote, shared)) <= {path.resolve() for path in listed}


@pytest.mark.parametrize("path", ["/gone", "/2.png"])
def test_earlier_models_and_reports_go_with_what_they_were_made_from(tmp_path, site, monkeypatch, path):
    """The test writes each stage's outs, so that nothing has to be trained."""
    monkeypatch.setenv("PYTHONPATH", f"{ROOT / 'src'}:{ROOT}")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("STEPGRAPH_CACHE", str(tmp_path / "data/cache"))  # A purge empties parts of it.
    crawled, labelled = "data/web/crawl", "data/web/assemble"
    model, report = "models/web/workflow/a", "data/web/report"
    inputs = {crawled: [], labelled: [crawled], model: [labelled], report: [labelled]}
    stages = {
        f"s{n}": {"cmd": "true", "wdir": "../..", "deps": deps, "outs": [out]}
        for n, (out, deps) in enumerate(inputs.items())
    }
    write_text(tmp_path / "datasets/web/dvc.yaml", json.dumps({"stages": stages}))
    for name in ("datasets/web/dataset.yaml", "datasets/excluded.txt", ".dvc/config"):
        write_text(tmp_path / name, "")
    write_text(tmp_path / ".gitignore", "/data\n/models\n/.dvc/*/\n")
    git(tmp_path, "init")
    site.replies |= {"/1.png": png(1), "/2.png": png(2)}
    pages = {"/kept": recipe("Stir.", "/1.png")}

    def run_named(name, snapshot):
        publish(site, pages)
        folder, exclusions = tmp_path / crawled / "sites/blog", Exclusions.read(tmp_path / EXCLUDED)
        crawl(site, folder, exclusions=exclusions, snapshot=snapshot)  # Only a new snapshot finds new pages.
        parsed = [found for *_, found in parse_crawl(folder) if not isinstance(found, str)]
        write_table(parsed, tmp_path / labelled / "labelled.parquet")
        for out in (model, report):
            write_text(tmp_path / out / "made", f"{out} of the run {name}")
            write_text(tmp_path / out / "settings", "The same in every run.")
        assert run(tmp_path, BIN / "dvc", "commit", "--force").returncode == 0
        commit(tmp_path)

    run_named("before the page", "2026-01-02")
    pages["/gone"] = recipe(TEXT, "/2.png")
    run_named("with the page", "2026-02-02")
    cache = tmp_path / ".dvc/cache"
    assert all(files_that_hold([needle], cache) for needle in (TEXT.encode(), png(2), b"with the page"))
    add_exclusion(site.url + path, tmp_path / EXCLUDED)
    run_named("after the page", "2026-03-02")
    result = run(tmp_path, sys.executable, "-m", "pipelines.purge")
    assert result.returncode == 0, result.stdout
    assert files_that_hold([b"with the page", png(2)], cache) == []
    assert bool(files_that_hold([TEXT.encode()], cache)) == (path != "/gone")
    git(tmp_path, "checkout", "HEAD~2")
    assert run(tmp_path, BIN / "dvc", "checkout", "--force").returncode == 0
    assert (tmp_path / model / "made").read_text().endswith("before the page")
