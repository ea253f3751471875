"""A small `web` data set whose one site is on loopback, for tests of the refresh."""

import json
import sys
from itertools import count

from groundings import QUICK, labelled
from helpers import document, mention, picture
from projects import BIN, commit, copy_project, edit_yaml, git, keep_stages, results, run
from websites import publish, recipe

from stepgraph.core.procedure import Step
from stepgraph.curate.assemble import hashed_split
from stepgraph.starter.film import film
from stepgraph.storage.jsonl import write_jsonl

FOODS = ["onions", "carrots", "potatoes", "leeks", "beans"]
VERBS = ["Chop", "Wash", "Weigh", "Steam", "Roast"]
BRANCH = "refresh/web"
WORKTREE = ".dvc/tmp/refresh/web"


def blog(site, folder, pages=4, lastmod="2026-01-01"):
    """Publish a blog whose first page has a video, and whose others have a photo."""
    scenes = ["pot=pot silver", "pan=pan black", "bowl=bowl white", "a=scissors red", "b=board tan"]
    drawn = [picture(folder / f"{n}.png", scene).image for n, scene in enumerate(scenes)]
    film([(drawn[0], 1), (drawn[3], 1)], folder / "a.mp4")
    site.replies |= {f"/{path.name}": path.read_bytes() for path in folder.glob("?.*")}
    texts = [
        f"{verb} all of the {food} and then leave them on the table."
        for verb, food in zip(VERBS, FOODS, strict=True)
    ]
    video = {"@type": "VideoObject", "contentUrl": f"{site.url}/a.mp4"}
    markup = [
        recipe(texts[0], video=video),
        *(recipe(texts[n], f"{site.url}/{n}.png") for n in range(1, pages)),
    ]
    publish(
        site, {f"/p{n}": page for n, page in enumerate(markup)}, **{f"p{n}": lastmod for n in range(pages)}
    )


def _labelled(number, split):
    text = f"Stir {FOODS[number]} into {VERBS[number].lower()}ed soup in a pot."
    first = Step(text=text, after=[], entities=[mention(text, "pot")])
    return document(first, Step(text=f"Wait {VERBS[number]}.", after=[0], entities=[]), id=split, split=split)


def web_project(folder, site):
    """Make and commit a project, without running it. Its corpus and its DVC remote lie beside it."""
    copy_project(project := folder / "my project", ["cinnamon-toast"])
    blog(site, folder)
    write_jsonl([_labelled(0, "train"), _labelled(1, "validation")], folder / "corpus.jsonl")
    for key, value in {
        "crawl.delay": 0,
        "crawl.sites.blog": {"permission": True, "url": site.url},
        "refresh.retries": 0,
        "refresh.retry_seconds": 0,
    }.items():
        edit_yaml(project / "params.yaml", key, value)
    for key, value in {
        "starter_splits": [],
        "sites": ["blog"],
        "public_corpora": [],
        "corpora": {"own": "../corpus.jsonl"},
        "workflow_methods": {"chain": {"model": "chain"}},
        "grounding_methods": {"tagger": {"model": "bilstm_crf", "epochs": 3}},
    }.items():
        edit_yaml(project / "datasets/web/dataset.yaml", key, value)
    assert run(project, BIN / "dvc", "remote", "modify", "storage", "url", "../remote").returncode == 0
    commit(project)
    return project


def refresh_command(snapshot, *options):
    return [sys.executable, "-m", "pipelines.refresh", "run", "--snapshot", snapshot, *options]


def refresh(project, snapshot, *options):
    result = run(project, *refresh_command(snapshot, *options))
    assert "Traceback" not in result.stdout, result.stdout
    return result


def committed(project, stage):
    return json.loads(git(project, "show", f"{BRANCH}:reports/web/{stage}.json"))


def by_name(folder):
    return {str(path.relative_to(folder)): digest for path, digest in results(folder, "web").items()}


def pulled(project, clone, *remote_options):
    """Return the results that a fresh clone of the refresh branch gets from the remote."""
    git(project.parent, "clone", "--branch", BRANCH, project, clone)
    for option in remote_options or [("url", project.with_name("remote"))]:
        assert run(clone, BIN / "dvc", "remote", "modify", "--local", "storage", *option).returncode == 0
    result = run(clone, BIN / "dvc", "pull", "datasets/web/dvc.yaml")
    assert result.returncode == 0, result.stdout
    return by_name(clone)


STEPS = [
    "Crack the 🥚🥚 egg into the pan, with some crème fraîche.",
    "Wash the apple well.",
    "Serve them both.",
]


def labelling_project(folder, site):
    """Make a project whose one page is for training, and whose models find and box an egg and a pan."""
    project = web_project(folder, site)
    path = next(f"/egg{n}" for n in count() if hashed_split(f"{site.url[7:]}/egg{n}") == "train")
    picture(folder / "egg.png", "pan=pan black; egg=egg white in pan", shot=1)
    steps = [{"text": STEPS[0], "image": f"{site.url}/egg.png"}, *({"text": text} for text in STEPS[1:])]
    site.replies["/egg.png"] = (folder / "egg.png").read_bytes()
    publish(site, {path: recipe(recipeInstructions=steps, name="Egg and apple")})
    example = labelled(folder).model_copy(update={"split": "train"})
    example.steps[0].after, example.steps[1].after = [], [0]
    write_jsonl([example.model_copy(update={"id": str(n)}) for n in range(20)], folder / "corpus.jsonl")
    ranker = {"model": "ranker", **QUICK["ranker"], "dropout": 0, "learning_rate": 0.01}
    edit_yaml(project / "datasets/web/dataset.yaml", "grounding_methods", {"ranker": ranker})
    assert run(project, sys.executable, "scripts/dataset.py", "web").returncode == 0
    return project


def crawling_project(folder, site):
    """Make and commit a project that has the default remote, and whose pipeline ends at the crawl."""
    copy_project(project := folder / "my project", ["cinnamon-toast"])
    only_crawl(project, site)
    return project


def only_crawl(project, site):
    """Cut a project down to a crawl of one page, and commit it."""
    picture(photo := project.with_name("a.png"))
    site.replies["/a.png"] = photo.read_bytes()
    publish(site, {"/p0": recipe("Chop the onions.", f"{site.url}/a.png")}, p0="2020-01-01")
    keep_stages(project, ["check", "crawl"])
    for key, value in {
        "crawl.delay": 0,
        "crawl.sites.blog": {"permission": True, "url": site.url},
        "refresh.retries": 0,
    }.items():
        edit_yaml(project / "params.yaml", key, value)
    edit_yaml(project / "datasets/web/dataset.yaml", "sites", ["blog"])
    assert run(project, sys.executable, "scripts/dataset.py", "web").returncode == 0
    commit(project)


def users_corpus(folder):
    """Write a corpus with a training, a test and an unlabelled document, and return its path."""
    pot = picture(folder / "mine.png", "pot=pot silver").boxes["pot"]

    def stir(id_, split, text, **fields):
        first = Step(
            text=text, after=[], entities=[mention(text, "pot", boxes=[pot] if fields else None)], **fields
        )
        return document(first, Step(text="Wait.", after=[0]), id=id_, split=split)

    training = stir("training", "train", "Warm the soup in a pot.", images=[str(folder / "mine.png")])
    write_jsonl(
        [training, stir("testing", "test", "Fill a pot."), document("Eat.", id="new")],
        folder / "my corpus.jsonl",
    )
    return folder / "my corpus.jsonl"
