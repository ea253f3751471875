"""A small copy of the project, run through real DVC, Prefect, ffmpeg and the pretrained models."""

import json
import re
import sys
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import pytest
import requests
from helpers import assert_one_error, cli, document, mention, picture, strip, write_lines
from projects import BIN, commit, copy_project, edit_yaml, failed_repro, metrics, repro, results, run
from websites import article, recipe, shell, sitemap
from websites import project as api_reply

from stepgraph.core.geometry import iou
from stepgraph.core.procedure import Step
from stepgraph.readers.sites import SITES
from stepgraph.starter.film import film
from stepgraph.storage.jsonl import read_jsonl, write_jsonl
from stepgraph.storage.tables import read_table

KEPT_HOWTOS = [
    "paper-pinwheel",
    "stuffed-marrow",
    "shakshuka-with-toast",
    "cardboard-rocket",
    "cinnamon-toast",
    "brew-iced-tea",
]


@contextmanager
def restoring(folder):
    """Go back to the committed run afterwards, as a user would."""
    try:
        yield
    finally:
        run(folder, "git", "checkout", ".")
        assert run(folder, BIN / "dvc", "checkout", "--force", "dvc.yaml").returncode == 0


@pytest.fixture(scope="module")
def project(tmp_path_factory, server):
    folder = tmp_path_factory.mktemp("pipeline") / "my project"
    copy_project(folder, KEPT_HOWTOS)
    for key, value in [
        ("workflow.trees.trees", 20),
        ("workflow.m3.epochs", 1),
        ("workflow.tracker.encoders", {"minilm": 2}),
        ("workflow.tracker.networks", 1),
        ("grounding.seqgmper.epochs", 1),
        ("grounding.ranker.encoders", {"minilm": 2}),
        ("grounding.ranker.epochs", 12),
    ]:
        edit_yaml(folder / "params.yaml", f"train_{key}", value)
    repro(folder)
    commit(folder)
    return folder


def test_every_stage_does_its_work(project):
    assert metrics(project, "starter/filter")["dropped"] == {"starter/instructables": {"too_few_steps": 1}}
    keyframes = metrics(project, "starter/keyframes")
    assert keyframes["videos"] == 5 and 8 < keyframes["kept"] < keyframes["sampled"] / 2
    assert metrics(project, "starter/assemble")["labelled"]["starter"]["train"]["documents"] == 2
    assert metrics(project, "starter/workflow").keys() == {"chain", "trees", "m3", "tracker"}
    detectors = {
        name for name, own in metrics(project, "starter/workflow").items() if "not_step_f1" in str(own)
    }
    assert detectors == {"tracker"}  # the others must not be credited with the gold labels
    baselines = {"no_box", "constant_box", "zero_shot"}
    assert metrics(project, "starter/grounding").keys() == {"seqgmper", "ranker", *baselines}
    (tea,) = read_table(project / "data/starter/predict/procedures.parquet")
    assert tea.has_graph and tea.origins.after == tea.origins.is_step == "predicted"
    assert all(Path(step.images[0]).is_file() for step in tea.steps)
    chain = metrics(project, "starter/workflow")["chain"]["test"]["starter"]["edge_f1"]
    assert re.search(rf"\| chain +\| {chain} \(", (project / "reports/starter/report.md").read_text())
    assert str(project.parent) not in (project / "dvc.lock").read_text()


def test_the_html_report_shows_documents_and_the_committed_ones_do_not(project, tab):
    (gold,) = (
        p for p in read_table(project / "data/starter/assemble/labelled.parquet") if p.split == "validation"
    )
    tab.set_viewport_size({"width": 360, "height": 800})
    tab.goto((project / "data/starter/report/index.html").as_uri())
    assert tab.locator(".interval", has_text="chain").count() == 4 and tab.locator("polyline").count()
    assert gold.title in tab.inner_text("summary >> nth=0") and tab.locator(".differs").count()
    assert tab.evaluate("document.documentElement.scrollWidth") == 360
    assert run(project, "git", "grep", "-F", gold.steps[0].text, "--", "reports").returncode == 1
    assert run(project, "git", "check-ignore", "data/starter/report").returncode == 0


def test_the_flows_report_a_task_for_each_site_video_and_shard(project, server):
    tasks = requests.post(f"{server}/task_runs/filter", timeout=30).json()
    names = Counter(task["name"].rpartition("-")[0] for task in tasks if task["state_type"] == "COMPLETED")
    assert names == {"starter_host": 3, "video_keyframes": 5, "shard_features": 16}


def test_a_second_run_does_nothing(project):
    assert repro(project) == []


def test_predict_agrees_with_the_metrics(project, tmp_path):
    gold, predicted = tmp_path / "gold.jsonl", tmp_path / "predicted.jsonl"
    cli("cat", "data/starter/assemble/labelled.parquet", "--split", "test", "--out", gold, cwd=project)
    assert cli("predict", gold, "--out", predicted, cwd=project).stderr == ""
    scores = json.loads(cli("score", gold, predicted).stdout)
    reported = metrics(project, "starter/workflow")["tracker"]["test"]["starter"]
    reported |= metrics(project, "starter/grounding")["ranker"]["test"]["starter"]
    for measure in ("edge_f1", "recipe_f1", "far_edge_f1", "span_f1", "gmper_f1"):
        assert scores[measure] == reported[measure]
    assert [p.media for p in read_jsonl(predicted)] == [p.media for p in read_jsonl(gold)]


def test_predict_does_the_good_files_beside_a_bad_one(project, tmp_path):
    good = write_lines(
        tmp_path / "good.jsonl", {"id": "é", "steps": [{"text": " Boil water. "}, {"text": ""}]}
    )
    result = cli("predict", write_lines(tmp_path / "bad.jsonl", "{oops"), good, cwd=project)
    assert_one_error(result, "bad.jsonl:1", "not one JSON object")
    record = json.loads(result.stdout)
    assert (record["id"], [step["text"] for step in record["steps"]]) == ("é", [" Boil water. ", ""])
    assert all("after" in step and "entities" in step for step in record["steps"])
    assert_one_error(cli("predict", good, "--out", good, cwd=project), "is an input too")
    assert_one_error(cli("predict", good, "--models", tmp_path), "no trained workflow model")


def test_predict_names_an_unreadable_image_and_grounds_the_users_spans_in_the_rest(project, tmp_path):
    box = picture(tmp_path / "a.png", "scissors=scissors red").boxes["scissors"]
    (tmp_path / "broken.jpg").write_text("Not found")
    step = {"text": "Use the scissors.", "entities": [{"start": 8, "end": 16}]}
    steps = [step | {"images": ["broken.jpg", "a.png"]}, step | {"images": ["broken.jpg"]}]
    result = cli(
        "predict",
        write_lines(tmp_path / "in.jsonl", {"id": "a", "steps": steps}),
        "--keep-spans",
        cwd=project,
    )
    assert_one_error(result, "in.jsonl: a, steps[0]", "broken.jpg: not an image")
    first, second = json.loads(result.stdout)["steps"]
    assert [Path(image).name for image in first["images"]] == ["broken.jpg", "a.png"]
    assert first["entities"][0]["image"] == 1 and iou(first["entities"][0]["boxes"][0], box) > 0.5
    assert second["entities"] == [{"start": 8, "end": 16, "text": "scissors"}]


def test_a_grounding_param_reruns_only_grounding_and_shows_in_the_diff(project):
    with restoring(project):
        edit_yaml(project / "params.yaml", "train_grounding.ranker.epochs", 1)
        assert "train_grounding.ranker" in run(project, sys.executable, "scripts/check_lock.py").stdout
        assert_one_error(cli("compare", "HEAD", cwd=project), "train_grounding.ranker.epochs", "`make run`")
        assert repro(project, "train_grounding@ranker") == ["check", "train_grounding@ranker"]
        assert_one_error(cli("compare", "HEAD", cwd=project), "evaluate_grounding has not run", "`make run`")
        assert repro(project) == ["evaluate_grounding", "predict", "report"]
        edit_yaml(project / "params.yaml", "compute.device", "cpu")
        diff = run(project, BIN / "dvc", "metrics", "diff").stdout
        assert "ranker.test.starter" in diff and "workflow.json" not in diff
        compared = cli("compare", "HEAD", cwd=project).stdout
        assert re.search(r"train_grounding.ranker.epochs +12 +1\n", compared) and "span_f1" in compared
        assert run(project, BIN / "dvc", "plots", "diff").returncode == 0
        assert "grounding_ranker" in (project / "dvc_plots/index.html").read_text()


@pytest.mark.parametrize(
    ("file", "key", "value", "cause"),
    [
        ("params.yaml", "features.precision", "half", "features: precision: .*'bfloat16', not 'half'"),
        ("params.yaml", "train_grounding.seqgmper.epoch", 2, "train_grounding.seqgmper: epoch: unknown key"),
        ("datasets/starter/dataset.yaml", "workflow_methods.m3.model", "m9", "unknown model 'm9'"),
    ],
)
def test_a_bad_setting_stops_the_run_before_any_result_is_lost(project, file, key, value, cause):
    with restoring(project):
        edit_yaml(project / file, key, value)
        assert re.match(f"error: {file}: .*{cause}", failed_repro(project))


def test_a_fresh_clone_passes_the_lock_check_until_its_code_changes(project, tmp_path):
    run(tmp_path, "git", "clone", project, "clone")
    assert run(tmp_path / "clone", sys.executable, "scripts/check_lock.py").returncode == 0
    with (tmp_path / "clone/src/stepgraph/workflow/pairs.py").open("a") as file:
        file.write("# An edit.\n")
    result = run(tmp_path / "clone", sys.executable, "scripts/check_lock.py")
    assert result.returncode == 1 and "train_workflow@trees" in result.stdout
    assert "train_grounding" not in result.stdout


def test_running_again_with_no_prefect_server_gives_the_same_bytes(project, monkeypatch):
    monkeypatch.delenv("PREFECT_API_URL")
    before = results(project)
    stages = [
        "render",
        "crawl",
        "keyframes",
        "train_workflow@m3",
        "train_workflow@tracker",
        "train_grounding",
    ]
    repro(project, "--force", "--single-item", *stages)
    assert results(project) == before


def three_sites(server, folder):
    """A page or two of each site, at /HOST/PATH, with their media on other hosts."""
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


def users_corpus(folder):
    pot = picture(folder / "mine.png", "pot=pot silver").boxes["pot"]

    def stir(id_, split, text, **fields):
        first = Step(
            text=text, after=[], entities=[mention(text, "pot", boxes=[pot] if fields else None)], **fields
        )
        return document(first, Step(text="Wait.", after=[0]), id=id_, split=split)

    taught = stir("taught", "train", "Warm the soup in a pot.", images=[str(folder / "mine.png")])
    write_jsonl(
        [taught, stir("held", "test", "Fill a pot."), document("Eat.", id="new")], folder / "my corpus.jsonl"
    )
    return folder / "my corpus.jsonl"


def test_a_corpus_starts_a_data_set_of_its_own_and_a_bad_one_loses_nothing(project, tmp_path):
    corpus, pipeline = users_corpus(tmp_path), "datasets/own/dvc.yaml"
    assert run(project, sys.executable, "scripts/dataset.py", "own", corpus).returncode == 0
    edit_yaml(project / "datasets/own/dataset.yaml", "public_corpora", [])
    repro(project, f"{pipeline}:corpora")
    assert repro(project, f"{pipeline}:corpora") == ["fingerprint@own"]
    (tmp_path / "mine.png").unlink()
    assert re.search(
        r"my corpus\.jsonl: taught, steps\[0\]: .*mine\.png: No such file", failed_repro(project, pipeline)
    )
    corpus.write_text(corpus.read_text() + "{oops\n")
    assert "my corpus.jsonl:4: not one JSON object" in failed_repro(project, pipeline)
    assert run(project, "git", "diff", "--exit-code").returncode == 0


def test_the_paper_data_set_needs_weights_and_completes_with_seeded_ones(project, tmp_path):
    definition, pipeline = project / "datasets/paper/dataset.yaml", "datasets/paper/dvc.yaml"
    photo = str(strip(tmp_path / "strip.png"))

    def stir(text, split, **fields):
        boxes = [(0.3, 0.2, 0.36, 0.4)] if fields else None
        first = Step(text=text, after=[], entities=[mention(text, "pot", boxes=boxes)], **fields)
        return document(first, Step(text="Wait.", after=[0]), id=split, split=split)

    corpus = [stir("Warm the soup in a pot.", "train", images=[photo]), stir("Fill a pot.", "test")]
    write_jsonl([*corpus, document("Eat.", id="new")], tmp_path / "few.jsonl")
    with restoring(project):
        small = {"starter_splits": [], "public_corpora": [], "grounding_methods.seqgmper.epochs": 1}
        for key, value in (small | {"workflow_methods.m4": {"model": "m4", "epochs": 1}}).items():
            edit_yaml(definition, key, value)
        run(project, sys.executable, "scripts/dataset.py", "paper", tmp_path / "few.jsonl")
        assert "name a folder that holds vinvl_vg_x152c4.pth" in failed_repro(project, pipeline)

        assert run(project, sys.executable, "scripts/dataset.py", "paper", "", "seeded").returncode == 0
        result = run(project, BIN / "dvc", "repro", pipeline)
        assert result.returncode == 0, result.stdout
        trainers = [log for log in result.stdout.split("Running stage") if "stages.train_" in log]
        assert ["come from seeded weights" in log for log in trainers] == [True, True]
        assert "these scores mean nothing" in (project / "reports/paper/report.md").read_text()

        predicted = cli("predict", tmp_path / "few.jsonl", "--models", "models/paper", cwd=project)
        assert len(predicted.stdout.splitlines()) == 3 and "learnt from seeded weights" in predicted.stderr

        edit_yaml(definition, "grounding_methods.ranker", {"model": "ranker"})
        assert "ranker needs regions.encoder to be owlvit, not glip" in failed_repro(project, pipeline)


def test_the_web_data_set_needs_permission_and_then_labels_the_three_sites(project, site, tmp_path):
    three_sites(site, tmp_path)
    (saved := tmp_path / "my pages").mkdir()
    (saved / "toast.html").write_text(recipe("Cut the bread and toast it on both sides until it is golden."))
    definition, pipeline = project / "datasets/web/dataset.yaml", "datasets/web/dvc.yaml"
    with restoring(project):
        edit_yaml(project / "params.yaml", "crawl.mirror", site.url)
        assert (
            run(project, sys.executable, "scripts/dataset.py", "web", users_corpus(tmp_path)).returncode == 0
        )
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
