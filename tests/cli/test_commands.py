"""What every command does with its output, and with a machine that cannot take it."""

import csv
import json
import os
from pathlib import Path

import pandas as pd
import pytest
from bs4 import BeautifulSoup
from helpers import assert_one_error, cli, cli_process, document, picture, write_lines
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from stepgraph.core.files import replacing
from stepgraph.core.markdown import one_line
from stepgraph.core.procedure import Step
from stepgraph.evaluation.tables import markdown
from stepgraph.output.export import tables
from stepgraph.storage.parquet import write_rows
from stepgraph.storage.procedures import read_procedures
from stepgraph.storage.reports import write_csv

RECIPE = {"@type": "Recipe", "name": "Tea", "recipeInstructions": ["Boil the water.", "Pour it on the tea."]}
PAGE = f'<html><script type="application/ld+json">{json.dumps(RECIPE)}</script></html>'


def record(id_, **step):
    return {"id": id_, "steps": [{"text": "Fry the onions", **step}]}


def ids(path):
    return [procedure.id for procedure in read_procedures(path)]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def project(tmp_path):
    for name in ("dvc.yaml", "datasets/web/labels.jsonl", "data/web/crawl/a/status.parquet", "brat/a.ann"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "brat/a.txt").write_text("Fry the onions\n")
    (tmp_path / "page.html").write_text(PAGE)
    picture(tmp_path / "photo.png")
    write_lines(tmp_path / "all.jsonl", record("a"), "{oops", record("b"))
    write_lines(tmp_path / "new.jsonl", record("c", images=["photo.png"]))
    (tmp_path / "link.jsonl").symlink_to("new.jsonl")
    os.link(tmp_path / "new.jsonl", tmp_path / "twin.jsonl")
    write_lines(tmp_path / "locked.jsonl", record("d")).chmod(0o444)
    return tmp_path


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("cat all.jsonl new.jsonl --out all.jsonl", "is an input too"),
        ("cat new.jsonl --out link.jsonl", "is an input too"),
        ("cat new.jsonl --out twin.jsonl", "is an input too"),
        ("cat new.jsonl --out photo.png", "is an input too"),
        ("cat new.jsonl --out locked.jsonl", "is read-only"),
        ("cat new.jsonl --out data/web/crawl/a/status.parquet", "the project keeps its own data"),
        ("parse page.html --out page.html", "is an input too"),
        ("parse page.html --out datasets/web/labels.jsonl", "the project keeps its own data"),
        ("labels import brat --format brat --into web --out datasets/web/labels.jsonl", "the project keeps"),
        ("labels import brat --format brat --out brat/a.ann", "is an input too"),
        ("labels next --out datasets/web/labels.jsonl", "the project keeps its own data"),
        ("labels export new.jsonl --format brat --out data/web/crawl/b", "the project keeps its own data"),
        ("features new.jsonl --out new.jsonl", "is an input too"),
        ("features new.jsonl --out photo.png", "is an input too"),
        ("keyframes clip.mp4 --out data/web/crawl", "the project keeps its own data"),
        ("export --out data/web/published", "the project keeps its own data"),
    ],
)
def test_out_destroys_nothing(project, command, cause):
    before = contents(project)
    assert_one_error(cli(*command.split(), cwd=project), command.split()[-1], cause)
    assert contents(project) == before


def test_an_earlier_result_gives_way_only_to_a_complete_one(project):
    out = project / "out.jsonl"
    assert cli("cat", "all.jsonl", "--out", out, cwd=project).returncode == 1
    result = cli("cat", "gone.jsonl", "new.jsonl", "--out", out, cwd=project)
    assert result.returncode == 1 and "out.incomplete.jsonl" in result.stderr
    assert ids(out) == ["a", "b"] and ids(project / "out.incomplete.jsonl") == ["c"]
    assert cli("cat", "new.jsonl", "--out", out, cwd=project).returncode == 0
    assert ids(out) == ["c"]


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o664])
def test_a_replaced_file_keeps_its_mode_and_is_private_meanwhile(tmp_path, mode):
    (path := tmp_path / "a.txt").touch()
    path.chmod(mode)
    with replacing(path) as scratch:
        scratch.write_text("new")
        assert scratch.stat().st_mode & 0o077 == 0
    assert path.read_text() == "new" and path.stat().st_mode & 0o777 == mode


@pytest.mark.parametrize("name", ["both.jsonl", "both.parquet"])
def test_cat_reads_what_it_wrote(project, name):
    result = cli("cat", "new.jsonl", "twin.jsonl", "locked.jsonl", "--out", name, cwd=project)
    assert_one_error(result, "twin.jsonl: the id 'c' is in new.jsonl too")
    assert ids(project / name) == ["c", "d"]


def test_cat_names_every_bad_line_and_missing_image_and_prints_the_rest(tmp_path):
    lines = [
        "{oops",
        record("a"),
        record("b", after=[3]),
        record("c", images=["gone.jpg", "https://a.invalid/1"]),
    ]
    result = cli("cat", write_lines(tmp_path / "in.jsonl", *lines).name, cwd=tmp_path)
    first, third, image = result.stderr.splitlines()
    assert "in.jsonl:1: " in first and "in.jsonl:3: " in third
    assert "c, steps[0]" in image and "gone.jpg" in image
    assert result.returncode == 1 and [json.loads(line)["id"] for line in result.stdout.splitlines()] == [
        "a",
        "c",
    ]


def test_indented_json_gets_one_message(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps(record("a"), indent=2))
    assert_one_error(cli("cat", tmp_path / "a.json"), "not one JSON object on a line")


def test_cat_reads_a_published_table_with_its_images(project):
    whole = document(Step(text="Fry", images=[str(photo := project / "photo.png")], after=[]), split="test")
    write_rows(
        [row := tables.whole_row(whole, {str(photo): photo.read_bytes()})],
        tables.WHOLE,
        project / "whole.parquet",
    )
    assert cli("cat", "whole.parquet", "--out", "back/a.jsonl", cwd=project).stderr == ""
    (back,) = read_procedures(project / "back/a.jsonl")
    (image,) = map(Path, back.all_images)
    assert image.parent == project / "back/images"
    assert image.read_bytes() == row["steps"][0]["images"][0]["bytes"]
    assert back == whole.with_images(lambda _: str(image))

    write_rows([tables.links_row(whole, {})], tables.LINKS, project / "links.parquet")
    assert_one_error(cli("cat", project / "links.parquet"), "holds no text")


def test_the_users_own_fields_and_file_names_are_not_published(tmp_path):
    private = document(Step(text="Fry", note="secret"), author="secret", read_from="secret.md")
    write_rows([tables.whole_row(private, {})], tables.WHOLE, tmp_path / "whole.parquet")
    write_rows([tables.links_row(private, {})], tables.LINKS, tmp_path / "links.parquet")
    assert read_procedures(tmp_path / "whole.parquet") == [document("Fry")]
    assert "secret" not in pd.read_parquet(tmp_path / "links.parquet").to_json()


@pytest.mark.parametrize("records", [1, 2000])
def test_a_full_standard_output_gets_one_line(tmp_path, records):
    source = write_lines(tmp_path / "a.jsonl", *(record(str(number)) for number in range(records)))
    with Path("/dev/full").open("w") as full:
        result = cli_process("cat", source, stdout=full)
    assert_one_error(result, "standard output: No space left")


@pytest.mark.parametrize(
    "command", ["features new.jsonl --out a.parquet", "labels import brat --format brat --into web"]
)
def test_an_unwritable_cache_gets_one_line_that_names_the_setting(project, monkeypatch, command):
    (project / "datasets/web/dataset.yaml").touch()
    monkeypatch.setenv("STEPGRAPH_CACHE", str(project / "page.html/cache"))
    assert_one_error(cli(*command.split(), cwd=project), "set STEPGRAPH_CACHE")


def test_a_message_cannot_drive_the_terminal(tmp_path):
    result = cli("cat", write_lines(tmp_path / "a.jsonl", record("\x1b[2J", images=["gone.jpg"])))
    assert_one_error(result, r"\x1b[2J")


HOSTILE = st.text("a1 =+-@'\",;\t\r\n_*&#<>[]()`|\\~$!:\x1b", min_size=1, max_size=12)


@given(text=HOSTILE)
@example(text="a\r=1+1")
@example(text=" =1+1")
def test_text_stays_one_cell_of_text_in_a_csv_file(tmp_path_factory, text):
    write_csv([{"id": text, "hits": -1}], path := tmp_path_factory.mktemp("csv") / "a.csv", [])
    with path.open(newline="") as file:
        _, (cell, hits) = csv.reader(file)
    assert cell in (text, f"'{text}") and not cell.lstrip().startswith(tuple("=+-@")) and hits == "-1"


@given(text=HOSTILE)
@example(text="__x__")
@example(text="&copy;")
@example(text="\x1b[2J")
def test_text_stays_text_in_a_markdown_table(text):
    table = markdown(pd.DataFrame({text: [text], "documents": [1]}))
    page = BeautifulSoup(MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(table), "lxml")
    assert "\x1b" not in table
    assert [(cell.text, cell.find()) for cell in (page.th, page.td)] == [(one_line(text), None)] * 2
