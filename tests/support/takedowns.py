"""A small project with a page to take down, and the manual's commands for it."""

import re
import sys

from helpers import ROOT, read_yaml
from projects import commit, edit_yaml, git, keep_stages, run
from refreshes import web_project
from websites import publish, recipe

WORD = "zanzibarbarian"  # Only the page has this word.
TEXT = f"Chop all of the {WORD} onions and then leave them on the table."
# `make setup` would install things, so the recipe is run without it.
MAKE = 'make() { eval "$(command make --no-print-directory --dry-run --old-file=setup "$@")"; }'
STAGES = list(read_yaml(ROOT / "dvc.yaml")["stages"])
BEFORE_TRAINING = STAGES[: STAGES.index("examples")]


def untrained_project(folder, site, names=BEFORE_TRAINING, pages=3):
    """Make a project that has only these stages, without running it.

    Its page /gone has a photo and a video, and shares a second photo with /p1.
    """
    project = web_project(folder, site)
    steps = [
        {"text": TEXT, "image": f"{site.url}/2.png"},
        {"text": "Put them in a pan and wait for a while.", "image": f"{site.url}/1.png"},
        {"text": "Serve it all to the people at the table."},
    ]
    video = {"@type": "VideoObject", "contentUrl": f"{site.url}/a.mp4"}
    markup = {"/gone": recipe(recipeInstructions=steps, video=video, name=f"The {WORD} soup")}
    for n in range(1, pages):
        text = f"Wash {n} of the carrots and then leave them on the table."
        markup[f"/p{n}"] = recipe(text, f"{site.url}/{min(n, 2) * 3 - 2}.png")
    publish(site, markup)

    keep_stages(project, names)
    edit_yaml(project / "datasets/web/dataset.yaml", "corpora", {})
    git(project, "config", "user.name", "test")
    git(project, "config", "user.email", "test@example.com")
    assert run(project, sys.executable, "scripts/dataset.py", "web").returncode == 0
    commit(project)
    return project


def manual(url):
    """Return the commands at the top of the manual's page."""
    block = re.search(r"```sh\n(.*?)```", (ROOT / "docs/take-down.md").read_text(), re.DOTALL)[1]
    return re.sub(r"https://\S+", url, block).splitlines()


def shell(project, *commands, status=0):
    result = run(project, "bash", "-ec", "\n".join([MAKE, *commands]))
    assert result.returncode == status and "Traceback" not in result.stdout, result.stdout
    return result.stdout


def needles(project, site):
    """Return the page's word, and the bytes of its own photo, its video and that video's keyframes."""
    frames = [path.read_bytes() for path in project.rglob("data/web/keyframes/frames/*")]
    assert frames
    return [WORD.encode(), site.replies["/2.png"], site.replies["/a.mp4"], *frames]
