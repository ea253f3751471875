"""Take-downs with a real Label Studio, and with refreshes that report to a Prefect server."""

import json
import socket
import sqlite3
import subprocess
from contextlib import closing, contextmanager

from helpers import ROOT, cli, document, picture
from projects import BIN, append, git
from refreshes import WORKTREE, pulled, refresh
from searches import files_that_hold
from takedowns import TEXT, WORD, manual, needles, shell, untrained_project

from pipelines.server import lasting_server
from stepgraph.core.procedure import Step
from stepgraph.labels.tools.studio.client import Studio
from stepgraph.storage.tables import read_table


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


@contextmanager
def label_studio(home):
    home.mkdir(exist_ok=True)
    if (installed := ROOT / ".label-studio/venv").is_dir() and not (home / "venv").exists():
        (home / "venv").symlink_to(installed)
    command = [BIN / "stepgraph", "labels", "serve", "--home", home, f"--port={free_port()}"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as serving:
        try:
            assert any("Label Studio is at" in line for line in serving.stderr)
            yield Studio(home, "web")
        finally:
            serving.terminate()


def work_on_every_task(studio):
    """Do everything that makes Label Studio keep a copy of a task."""
    for name, project in studio.projects.items():
        tasks, address = studio.tasks(name), f"{studio.login.url}/api/projects/{project}"
        for task in tasks:
            if name == "images":
                region = {"from_name": "shows", "to_name": "photo", "type": "choices", "item_index": 0}
                value = {"choices": [task["data"]["steps"][0]["value"]]}
            else:
                control, label = ("entity", "Entity") if name == "boxes" else ("step", "Step")
                region = {"from_name": control, "to_name": "text", "type": "labels"}
                value = {"start": 0, "end": 50, "text": task["data"]["text"][:50], "labels": [label]}
            for kind in ("annotations/", "drafts"):
                studio.ask("POST", f"tasks/{task['id']}/{kind}", {"result": [region | {"value": value}]})
        snapshot = studio.ask("POST", f"projects/{project}/exports/", {})["id"]
        for kind in ("CSV", "TSV", "JSON_MIN"):
            studio.ask("POST", f"projects/{project}/exports/{snapshot}/convert", {"export_type": kind})
        upload = {"file": ("tasks.json", json.dumps([{"data": task["data"]} for task in tasks]))}
        assert studio.session.post(f"{address}/import", files=upload).ok


def all_tasks(studio, *pages):
    tasks = (task for name in studio.projects for task in studio.tasks(name))
    wanted = (task for task in tasks if not pages or task["data"]["document"] in pages)
    return sorted(wanted, key=lambda task: task["id"])


def test_label_studio_forgets_a_page_whether_it_runs_or_not(tmp_path):
    (tmp_path / "datasets").mkdir()
    home, photos = tmp_path / ".label-studio", {}

    def forget(word):
        append(home / "server.log", f"An error that quotes {word}.\n")
        holders = files_that_hold([word.encode()], home)
        for place in ("label_studio.sqlite3", "export", "media/export", "media/upload"):
            assert any(path.is_relative_to(home / "data" / place) for path in holders)
        result = cli("forget", f"https://a.example/{len(word)}", cwd=tmp_path)
        assert result.returncode == 0 and "Deleted it from .label-studio" in result.stdout, result.stderr
        assert files_that_hold([word.encode(), photos[word]], home) == []
        with closing(sqlite3.connect(home / "data/label_studio.sqlite3")) as database:
            assert database.execute("PRAGMA foreign_key_check").fetchall() == []

    with label_studio(home) as studio:
        for shot, word in enumerate(["quokkas", "narwhalish", "staying-put"]):
            picture(photo := tmp_path / f"{shot}.png", shot=shot)
            step = Step(text=TEXT.replace(WORD, word), images=[str(photo)])
            before = set(home.glob("files/photos/*"))
            page = document(step, "Wait.", id=f"a.example/{len(word)}", split="train")
            assert list(studio.load([(page, [str(photo)], 2)]))
            (copy,) = set(home.glob("files/photos/*")) - before
            photos[word] = copy.read_bytes()
        work_on_every_task(studio)
        kept = all_tasks(studio, "a.example/11")
        exports = files_that_hold([b"staying-put"], home / "data")
        forget("quokkas")
        assert len(all_tasks(studio)) == 2 * len(kept) and all_tasks(studio, "a.example/11") == kept

    forget("narwhalish")
    assert set(exports) <= set(files_that_hold([b"staying-put"], home))
    assert files_that_hold([photos["staying-put"]], home)
    with label_studio(home) as studio:
        assert all_tasks(studio) == kept and any(task["annotations"] for task in kept)
        work_on_every_task(studio)


def test_refreshes_go_on_without_the_page(tmp_path, site, monkeypatch):
    for name in ("STEPGRAPH_CACHE", "PREFECT_HOME"):
        (tmp_path / "written" / name).mkdir(parents=True)
        monkeypatch.setenv(name, str(tmp_path / "written" / name))
    monkeypatch.setenv("PREFECT_API_URL", "")
    project = untrained_project(tmp_path, site, pages=7)
    places = project, tmp_path / "remote", tmp_path / "written"
    with lasting_server(free_port()):
        assert refresh(project, "2027-01-03").returncode == 0
        wanted = needles(project, site)
        assert files_that_hold([b"refresh-web"], tmp_path / "written/PREFECT_HOME")
        forget, *_, purge = manual(f"{site.url}/gone")
        assert "make refresh DATASET=web" in shell(project, forget)
        assert files_that_hold(wanted, project / WORKTREE) == []
        assert "first run `make refresh DATASET=web`" in shell(project, purge, status=1)
        site.asked()  # The list is not committed yet, and the refresh must obey it all the same.
        assert (result := refresh(project, "2027-01-10")).returncode == 0, result.stdout
        shell(project, purge)
        assert files_that_hold(wanted, *places) == []

        git(project, "commit", "-am", "Take down a page")
        assert (result := refresh(project, "2027-01-17")).returncode == 0, result.stdout
    assert not {"/gone", "/2.png", "/a.mp4"} & set(site.asked())
    assert files_that_hold(wanted, *places) == []
    assert pulled(project, tmp_path / "clone")
    assert len(read_table(tmp_path / "clone/data/web/parse/procedures.parquet")) == 6
