"""`stepgraph forget`: beside other commands, and in each place where a page is kept."""

import fcntl
import json
import os
import sqlite3
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from helpers import assert_one_error, cli, document, picture
from projects import BIN, run
from searches import files_that_hold
from takedowns import TEXT, WORD
from websites import crawl, png, publish, recipe

from stepgraph.core.files import write_text
from stepgraph.core.procedure import Step
from stepgraph.crawl.exclusions import EXCLUDED, Exclusions, add_exclusion
from stepgraph.crawl.journal import open_journal
from stepgraph.crawl.procedures import parse_crawl
from stepgraph.crawl.store import Row, read_crawl
from stepgraph.labels.tools.studio.tasks import tasks_of
from stepgraph.storage.tables import read_table, write_table

CRAWL = "data/web/crawl/sites/blog"
NEEDLES = [WORD.encode(), png(2)]


@pytest.fixture
def project(tmp_path, site):
    """Crawl and parse two pages. /gone has a photo of its own, and one that /kept shows too."""
    (tmp_path / "datasets").mkdir()
    site.replies |= {"/1.png": png(1), "/2.png": png(2)}
    publish(site, {"/gone": recipe(TEXT, "/1.png", "/2.png"), "/kept": recipe("Stir.", "/1.png")})
    crawl(site, tmp_path / CRAWL)
    parsed = [found for *_, found in parse_crawl(tmp_path / CRAWL)]
    for name in ("parse/procedures", "assemble/labelled"):
        write_table(parsed, tmp_path / f"data/web/{name}.parquet")
    write_text(tmp_path / "data/web/report/index.html", TEXT)
    return tmp_path


def forgetting(project, url):
    command = [BIN / "stepgraph", "forget", url]
    return subprocess.Popen(command, cwd=project, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def test_take_downs_at_once_are_all_listed(tmp_path):
    urls, start = [f"https://a.example/{n}" for n in range(24)], threading.Barrier(24)
    write_text(listing := tmp_path / "excluded.txt", "# A comment with no line end")

    def add(url):
        start.wait()
        assert add_exclusion(url, listing).covers(url)

    with ThreadPoolExecutor(24) as threads:
        list(threads.map(add, urls))
    assert sorted(listing.read_text().splitlines()[1:]) == sorted(urls)


def test_two_forgets_at_once_both_delete(project, site):
    for process in [forgetting(project, site.url + path) for path in ("/gone", "/kept")]:
        assert "is listed" in process.communicate()[0] and process.returncode == 0
    assert files_that_hold([*NEEDLES, b"Stir.", png(1)], project) == []


def test_the_other_documents_stay_in_use_until_the_next_run(project, site):
    before = read_table(project / "data/web/parse/procedures.parquet")
    said = cli("forget", f"{site.url}/gone", cwd=project).stdout
    assert files_that_hold(NEEDLES, project) == []
    assert read_table(project / "data/web/parse/procedures.parquet") == before[1:]
    assert [path.read_bytes() for path in project.glob(f"{CRAWL}/media/*")] == [png(1)]
    assert "DVC's cache and remote, still hold it" in said and "pipelines.purge" in said


def test_a_category_page_can_be_taken_down_too(project, site):
    with open_journal(project / CRAWL) as journal:
        journal.put(Row(f"{site.url}/ann/", "listing", "ok", "2027-01-03", body=b"All about Ann."))
    assert cli("forget", f"{site.url}/ann/*", cwd=project).returncode == 0
    assert files_that_hold([b"All about Ann."], project) == []


def test_a_damaged_table_is_named_and_the_rest_is_cleaned(project, site):
    write_text(project / "data/web/filter/procedures.parquet", "Cut short.")
    assert_one_error(cli("forget", f"{site.url}/gone", cwd=project), "filter/procedures.parquet")
    assert files_that_hold(NEEDLES, project) == []


def test_an_out_that_is_a_link_into_dvcs_cache_leaves_the_object_whole(project, site, tmp_path_factory):
    cache = tmp_path_factory.mktemp("objects")
    for number, table in enumerate(list(project.rglob("*.parquet"))):
        table.symlink_to(table.rename(cache / str(number)))
    before = {path: path.read_bytes() for path in cache.iterdir()}
    assert cli("forget", f"{site.url}/gone", cwd=project).returncode == 0
    assert {path: path.read_bytes() for path in cache.iterdir()} == before
    assert not any(table.is_symlink() for table in project.rglob("*.parquet"))


@pytest.mark.slow
def test_forget_waits_for_a_stage_that_would_write_the_page_again(project, site):
    os.mkfifo(pipe := project / "pipe")
    table = "data/web/parse/procedures.parquet"
    command = f"cp {table} read && cat pipe && mkdir data/web/filter && mv read data/web/filter/a.parquet"
    write_text(
        project / "dvc.yaml", json.dumps({"stages": {"a": {"cmd": command, "outs": ["data/web/filter"]}}})
    )
    assert run(project, BIN / "dvc", "init", "--no-scm").returncode == 0
    with subprocess.Popen([BIN / "dvc", "repro", "--quiet"], cwd=project) as repro:
        with pipe.open("w"):  # The stage has now read the page, and goes on when this is closed.
            forget = forgetting(project, f"{site.url}/gone")
            assert forget.stderr.readline().startswith("waiting for a run")
            assert Exclusions.read(project / EXCLUDED).covers(f"{site.url}/gone")
        forget.communicate()
    assert (repro.returncode, forget.returncode) == (0, 0)
    assert files_that_hold(NEEDLES, project / "data") == []


def test_forget_waits_for_a_refresh_and_then_cleans_its_stopped_crawl(project, site):
    (worktree := project / ".dvc/tmp/refresh/web").mkdir(parents=True)
    with (worktree.parent / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        forget = forgetting(project, f"{site.url}/gone")
        assert forget.stderr.readline().startswith("waiting for a refresh")
        with pytest.raises(KeyboardInterrupt), open_journal(worktree / CRAWL) as journal:
            for path, text in [("/gone", TEXT), ("/new", "The only copy.")]:
                journal.put(Row(site.url + path, "page", "ok", "2027-01-03", body=text.encode()))
            raise KeyboardInterrupt
        assert files_that_hold(NEEDLES, worktree) == [worktree / CRAWL / "journal.sqlite"]
    assert "make refresh DATASET=web" in forget.communicate()[0]
    assert files_that_hold(NEEDLES, project) == []
    assert [row.body for row in read_crawl(worktree / CRAWL)] == [None, b"The only copy."]


def test_a_refresh_obeys_a_list_that_is_not_committed_yet(tmp_path, monkeypatch):
    write_text(tmp_path / "checkout" / EXCLUDED, "a.example/new")
    write_text(tmp_path / "worktree" / EXCLUDED, "a.example/old")
    monkeypatch.chdir(tmp_path / "worktree")
    monkeypatch.setenv("STEPGRAPH_CHECKOUT", str(tmp_path / "checkout"))
    assert Exclusions.read(EXCLUDED).keys == {"a.example/new", "a.example/old"}


# This stands in for Label Studio's database, with the columns that hold text. A drill checks the real one.
STAND_IN = """
    PRAGMA secure_delete = OFF;
    CREATE TABLE task (id INTEGER PRIMARY KEY, project_id, data);
    CREATE TABLE task_completion (id INTEGER PRIMARY KEY, task_id REFERENCES task (id), result,
                                  parent_annotation_id REFERENCES task_completion (id));
    CREATE TABLE tasks_annotationdraft (id INTEGER PRIMARY KEY, task_id REFERENCES task (id), result);
    CREATE TABLE projects_projectsummary (project_id, created_labels, created_labels_drafts);
"""


@pytest.mark.parametrize("journal", ["DELETE", "WAL"])
def test_label_studios_folder_loses_the_page_and_keeps_the_others_labels(tmp_path, journal):
    (tmp_path / "datasets").mkdir()
    home, tasks = tmp_path / ".label-studio", []
    for shot, text in enumerate([TEXT, "Stir."]):
        picture(photo := tmp_path / f"{shot}.png", shot=shot)
        page = document(Step(text=text, images=[str(photo)]), id=f"a.example/{shot}")
        tasks.append(tasks_of(page, [], home / "files")["images"])
        if not shot:
            (its_photo,) = (path.read_bytes() for path in home.glob("files/*/*"))
    write_text(export := home / "data/export/project-1.json", json.dumps(tasks))
    write_text(table := home / "data/media/export/1/a.csv", f"document,stepgraph\na.example/0,{WORD}\nb,c\n")

    # It stays open, as a running server's does.
    with closing(sqlite3.connect(home / "data/label_studio.sqlite3", isolation_level=None)) as database:
        database.executescript(f"PRAGMA journal_mode = {journal}; {STAND_IN}")
        for id_, (task, text) in enumerate(zip(tasks, [TEXT, "Stir."], strict=True)):
            result = json.dumps([{"from_name": "shows", "type": "choices", "value": {"choices": [text]}}])
            database.execute("INSERT INTO task VALUES (?, 1, ?)", [id_, json.dumps(task["data"])])
            database.execute("INSERT INTO task_completion VALUES (?, ?, ?, 0)", [id_, id_, result])
        database.execute("INSERT INTO projects_projectsummary VALUES (1, ?, ?)", [TEXT, TEXT])
        database.execute("INSERT INTO task VALUES (9, 1, ?)", [TEXT * 2000])
        database.execute("DELETE FROM task WHERE id = 9")

        assert cli("forget", "a.example/0", cwd=tmp_path).returncode == 0
        assert files_that_hold([WORD.encode(), its_photo], home) == []
        assert database.execute("SELECT * FROM task_completion").fetchall() == [(1, 1, result, None)]
        (labels,) = database.execute("SELECT created_labels FROM projects_projectsummary").fetchone()
    assert json.loads(labels) == {"shows": {"Stir.": 1}}
    assert json.loads(export.read_text()) == tasks[1:] and table.read_text() == "document,stepgraph\nb,c\n"
    assert len(list(home.glob("files/*/*"))) == 1
    assert_one_error(cli("forget", "a.example/0", "--home", "studio", cwd=tmp_path), "no Label Studio")
