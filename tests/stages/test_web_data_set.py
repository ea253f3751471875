"""The `web` data set, with stand-ins for its three sites on loopback."""

import json
import re
import sys

import pytest
from helpers import picture
from projects import (
    BIN,
    edit_yaml,
    metrics,
    results,
    run,
)
from refreshes import users_corpus
from websites import article, recipe, shell, sitemap
from websites import project as api_reply

from stepgraph.readers.sites import SITES
from stepgraph.starter.film import film
from stepgraph.storage.tables import read_table

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("server")]


@pytest.fixture
def project(starter_copy):
    return starter_copy


def three_sites(server, folder):
    """Serve a page or two of each site, at /HOST/PATH, with their media on other hosts."""
    drawn = picture(folder / "a.png", "pot=pot silver; soup=liquid khaki in pot").image
    film([(drawn, 1), (picture(folder / "b.png").image, 1)], folder / "a.mp4")
    photo, video = "https://photos.example/a.png", "https://videos.example/a.mp4"
    texts = [f"Stir the {thing} into the pot and let it simmer." for thing in "abcdefg"]
    texts[0] = "Peel the onions. Add approx. 2 tbsp. oil to the pot. Heat it. Add the onions."
    steps = [{"body": text, "files": [{"image": True, "downloadUrl": photo}]} for text in texts]
    methods = [
        {"text": f"Pour the {name} into the bowl.", "section": name, "images": [photo]}
        for name in ("tea", "milk")
    ]
    soup = "https://www.allrecipes.com/recipe/1/soup/"
    replies = {
        photo: (folder / "a.png").read_bytes(),
        video: (folder / "a.mp4").read_bytes(),
        "https://www.instructables.com/sitemap.xml": sitemap(
            *(f"https://www.instructables.com/{n}/" for n in ("Stew", "Lamp"))
        ),
        "https://www.instructables.com/Stew/": shell(),
        "https://www.instructables.com/Lamp/": shell("circuits"),
        "https://www.instructables.com/json-api/showInstructableModel?urlString=Stew": api_reply(
            "Stew", *steps
        ),
        "https://www.allrecipes.com/sitemap.xml": sitemap(soup, "https://www.allrecipes.com/recipe/2/pie/"),
        soup: article("allrecipes", "Warm the soup in a pot.", "Put an apple in a bowl.", videos=[video]),
        "https://www.allrecipes.com/recipe/2/pie/": 402,
        "https://www.wikihow.com/Pour": article("wikihow", *methods, sections="methods"),
    }
    for name in ("Recipes", "Crafts"):
        members = {"query": {"categorymembers": [{"ns": 0, "title": "Pour"}]}}
        replies[SITES["wikihow"].category_url("https://www.wikihow.com", name)] = json.dumps(members)
    server.replies = {url.removeprefix("https:/"): reply for url, reply in replies.items()}


def test_the_web_data_set_needs_permission_and_then_labels_the_three_sites(project, site, tmp_path):
    three_sites(site, tmp_path)
    (saved := tmp_path / "my pages").mkdir()
    (saved / "toast.html").write_text(recipe("Cut the bread and toast it on both sides until it is golden."))
    definition, pipeline = project / "datasets/web/dataset.yaml", "datasets/web/dvc.yaml"
    edit_yaml(project / "params.yaml", "crawl.mirror", site.url)
    assert run(project, sys.executable, "scripts/dataset.py", "web", users_corpus(tmp_path)).returncode == 0
    refusal = run(project, BIN / "dvc", "repro", pipeline)
    assert refusal.returncode != 0 and "AllRecipes forbids" in refusal.stdout and site.log == []

    edit_yaml(project / "params.yaml", "crawl.delay", 0)
    edit_yaml(project / "params.yaml", "crawl.sites.wikihow.delay", 0)
    for name in SITES:
        edit_yaml(project / "params.yaml", f"crawl.sites.{name}.permission", True)
    edit_yaml(definition, "public_corpora", [])
    edit_yaml(definition, "starter_splits", [])
    edit_yaml(definition, "saved_pages", {"mine": str(saved)})
    edit_yaml(definition, "workflow_methods", {"plain": {"model": "chain"}})
    boxing = {"model": "seqgmper", "epochs": 20, "groundable_threshold": 0, "against": "no_box"}
    edit_yaml(definition, "grounding_methods", {"boxing": boxing})
    starter = results(project, "starter")
    result = run(project, BIN / "dvc", "repro", pipeline)
    assert result.returncode == 0 and "allrecipes: URLs refused" in result.stdout, result.stdout
    assert "WARNING" not in result.stdout and results(project, "starter") == starter
    assert run(project, "git", "diff", "--exit-code", "dvc.lock").returncode == 0

    assert metrics(project, "web/workflow")["plain"]["test"]["own"]["edge_f1"] == 100
    predicted = read_table(project / "data/web/predict/procedures.parquet")
    assert {p.id: len(p.steps) for p in predicted} == {
        "allrecipes.com/recipe/1/soup": 2,
        "instructables.com/Stew": 10,
        "mine.invalid/toast.html": 1,
        "new": 1,
        "wikihow.com/Pour#method-1": 1,
        "wikihow.com/Pour#method-2": 1,
    }
    assert all(p.has_graph and all(step.entities is not None for step in p.steps) for p in predicted)
    assert any(entity.boxes for p in predicted for step in p.steps for entity in step.entities)
    report = (project / "reports/web/report.md").read_text()
    assert re.search(r"\| less: http 402 +\| 1 +\| 0 ", report) and re.search(
        r"\| less: off topic +\| 0 +\| 1 ", report
    )
