"""Folders of how-tos, through every command that takes one and as a corpus."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from helpers import assert_one_error, cli, document, write_lines
from websites import article, png, recipe

from stepgraph.core.errors import StepgraphError
from stepgraph.core.files import write_bytes, write_text
from stepgraph.curate.assemble import assemble, dropped_files
from stepgraph.curate.corpora.user import UserCorpus
from stepgraph.curate.inputs.sources import Sources, procedures_in
from stepgraph.curate.settings import AssembleSettings
from stepgraph.storage.jsonl import write_jsonl

IDS = ["Tea.html", "more/café %231.txt", "more/pie/README.md", "toast", "soup.md"]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    texts = {
        "soup.md": "# Soup\n1. Chop the leek.\n   ![](photos/leek.png)\n2. Boil the leek.\n",
        "more/cafe\u0301 #1.txt": "1. Grind the beans.\n2. Brew them.\n",
        "more/pie/README.md": "1. Roll the pastry.\n2. Bake it.\n",
        "Tea.html": recipe("Brew.", "Tea_files/cup.png"),
        "sheet.csv": "document,text,after,cook\ntoast,Slice.,,Ann\ntoast,Grill.,1,\n",
        "Tea_files/advert.html": recipe("Buy."),
        "Tea_files/credits.txt": "1. Thank us.",
        **dict.fromkeys([".obsidian/a.md", "__MACOSX/soup.md", "._soup.md", "LICENSE.txt", "a.py"], "1. No."),
    }
    for name, text in texts.items():
        write_text(tmp_path / "mine" / name, text)
    for name in ("photos/leek.png", "Tea_files/cup.png", "unused.png"):
        write_bytes(tmp_path / "mine" / name, png())
    (tmp_path / "mine/more/loop").symlink_to(tmp_path / "mine")
    return tmp_path / "mine"


def printed(result):
    return {record["id"]: record for record in map(json.loads, result.stdout.splitlines())}


def test_ids_are_the_same_however_the_folder_is_named(folder):
    for result in (cli("cat", folder), cli("cat", "mine/"), cli("cat", ".", cwd=folder)):
        assert (list(records := printed(result)), result.stderr, result.returncode) == (IDS, "", 0)
        assert records["soup.md"]["steps"][0]["images"] == [str(folder / "photos/leek.png")]
        assert records["Tea.html"]["steps"][0]["images"] == [str(folder / "Tea_files/cup.png")]
        assert records["toast"]["steps"][0]["cook"] == "Ann"


def test_cat_loads_no_model(folder):
    program = "import sys; from stepgraph.cli import app; app(['cat', 'mine'], standalone_mode=False)\n"
    program += "print(sorted(sys.modules.keys() & {'torch', 'transformers', 'sklearn'}))"
    *records, loaded = subprocess.check_output([sys.executable, "-c", program], text=True).splitlines()
    assert (len(records), loaded) == (len(IDS), "[]")


def test_a_bad_file_is_named_and_the_rest_is_read(folder):
    write_bytes(folder / "latin.txt", b"1. Saut\xe9.")
    result = cli("cat", "mine")
    assert_one_error(result, "mine/latin.txt: not UTF-8")
    assert list(printed(result)) == IDS


def test_what_might_be_missed_is_named(folder):
    names = ["README.md", "all.jsonl", "package.json", "sheet.xlsx"]
    for name in names:
        write_text(folder / name, '{"name": "a"}')
    result = cli("cat", "mine")
    assert (list(printed(result)), result.returncode) == (IDS, 0)
    assert sorted(line.split(": ")[1] for line in result.stderr.splitlines()) == [f"mine/{n}" for n in names]
    assert_one_error(cli("cat", "mine/photos"), "holds no how-tos")
    assert_one_error(cli("cat", "mine/sheet.xlsx"), "save it as CSV UTF-8")


def test_an_output_in_the_folder_never_becomes_or_replaces_an_input(folder):
    for _ in range(2):
        assert cli("cat", "mine", "--out", "mine/all.jsonl").returncode == 0
        assert list(printed(cli("cat", "mine/all.jsonl"))) == IDS
    for name in ("soup.md", "more/new.json"):
        assert_one_error(cli("cat", "mine", "--out", folder / name), "would be read as one of the how-tos")
    assert_one_error(cli("cat", "mine", "--out", "mine/unused.png"), "is an input too")
    assert_one_error(cli("labels", "export", "mine", "--format", "brat", "--out", "mine/b"), "would be read")


@pytest.mark.parametrize("newer", ["a.html", "b.html"])
@pytest.mark.parametrize("is_dated", [False, True])
def test_of_two_copies_of_a_page_the_newer_is_read(tmp_path, newer, is_dated, capsys):
    for name in ("a.html", "b.html"):
        date = f'<meta property="article:modified_time" content="202{int(name == newer)}-01-01">'
        page = article("wikihow", f"Read {name}", url="https://a.example/Tea")
        write_text(tmp_path / name, page + date * is_dated)
        os.utime(tmp_path / name, (0, 1000 + ((name == newer) != is_dated)))
    (found,) = procedures_in(Sources().read(tmp_path))
    assert found.steps[0].text == f"Read {newer}" and f"{newer} is a newer copy" in capsys.readouterr().err


def test_labels_export_and_score_take_the_same_inputs(folder):
    assert cli("labels", "export", "mine", "--format", "voc", "--out", "out").returncode == 0
    back = printed(cli("labels", "import", "--format", "voc", "out"))
    assert back.keys() == set(IDS) and len(back["soup.md"]["steps"][0]["images"]) == 1
    steps = [{"text": "Slice.", "after": []}, {"text": "Grill.", "after": [0]}]
    write_lines(folder.parent / "guess.jsonl", {"id": "toast", "steps": steps})
    write_jsonl(procedures_in(Sources().read(folder / "sheet.csv")), folder.parent / "gold.jsonl")
    result = cli("score", "mine/sheet.csv", "guess.jsonl")
    assert result.returncode == 0 and result.stdout == cli("score", "gold.jsonl", "guess.jsonl").stdout


def fingerprint(folder):
    corpus = UserCorpus(folder, folder.parent / "downloads")
    assert corpus.fingerprint(corpus.local_images()) == corpus.fingerprint({})
    return corpus.fingerprint({})


def test_a_corpus_changes_with_its_texts_and_photos_and_with_nothing_else(folder):
    seen = [fingerprint(folder)]
    write_text(folder / ".obsidian/b.md", "1. No.")
    (folder / "unused.png").unlink()
    folder = shutil.move(folder, folder.with_name("moved"))
    assert fingerprint(folder) == seen[0]
    for change in (
        lambda: write_text(folder / "new.md", "1. Wait.\n2. Eat."),
        lambda: write_text(folder / "new.md", "1. Rest.\n2. Eat."),
        (folder / "sheet.csv").unlink,
        lambda: write_bytes(folder / "photos/leek.png", png(9)),
        (folder / "photos/leek.png").unlink,
        (folder / "Tea_files/cup.png").unlink,
    ):
        change()
        seen.append(fingerprint(folder))
    assert len(set(seen)) == len(seen)


def test_a_folder_corpus_goes_on_past_a_fault_and_a_single_file_stops(folder, site, capsys):
    write_bytes(folder / "photos/leek.png", b"no picture")
    write_text(folder / "remote.html", recipe("Look.", f"{site.url}/a.png"))
    found = {p.id: p for p in UserCorpus(folder, folder.parent).procedures("own")}
    assert found["soup.md"].all_images == found["remote.html"].all_images == site.asked() == []
    assert (found["toast"].corpus, found["toast"].read_from) == ("own", "sheet.csv")
    assert "soup.md, steps[0]" in capsys.readouterr().err
    with pytest.raises(StepgraphError, match=r"mine/soup\.md: soup\.md, steps\[0\]: .*not an image"):
        UserCorpus(folder / "soup.md", folder.parent).procedures("own")


def test_a_dropped_duplicate_is_named_by_its_file():
    text = "Chop the leek and boil the potatoes."
    copies = [
        document(text, id="a.example/soup", split="train", read_from="saved/Soup.html"),
        document(text, id="soup.md", split="test", read_from="soup.md"),
    ]
    settings = AssembleSettings(duplicate_similarity=0.9, duplicate_image_similarity=0.9)
    assert dropped_files(assemble(copies, settings, lambda _: []).duplicates) == [
        ("saved/Soup.html (a.example/soup)", "it nearly repeats soup.md, which is in test")
    ]
