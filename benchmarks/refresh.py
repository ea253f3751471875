"""A refresh after 1% of a site changes, beside a cold one: python -m benchmarks.refresh --help

Both are the real flow, from `check` to the commit, in a clone of the last commit, with a Prefect server
running and the real networks. One document in 100 has a video. The tracker and the ranker learn from only six
how-tos, since a long training would make any later refresh look quick.
"""

import io
import json
import os
import random
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import psutil
import typer
from PIL import Image
from ruamel.yaml import YAML

from benchmarks.local_ray import cpu_seconds, local_ray
from benchmarks.scale import sentences
from pipelines.server import prefect_server
from stepgraph.core.files import write_bytes, write_text
from stepgraph.crawl.loopback import serve
from stepgraph.project.git import git
from stepgraph.starter.film import film

COMPUTED = ("keyframes", "siglip", "resnet", "owlvit", "predictions")
HOWTOS = "paper-pinwheel stuffed-marrow shakshuka-with-toast cardboard-rocket cinnamon-toast brew-iced-tea"


def write_page(number: int, edition: int, photos: int, site: Path, address: str) -> None:
    rng, name = random.Random(f"{number} {edition}"), f"{number}-{edition}"

    def noise() -> Image.Image:
        return Image.frombytes("RGB", (16, 12), rng.randbytes(576)).resize(
            (640, 480), Image.Resampling.NEAREST
        )

    steps: list[dict[str, str]] = [{"text": sentences(rng, 1)} for _ in range(max(photos, 5))]
    for n in range(photos):
        noise().save(image := io.BytesIO(), "JPEG")
        write_bytes(site / f"{name}-{n}.jpg", image.getvalue())
        steps[n]["image"] = f"{address}/{name}-{n}.jpg"
    recipe: dict[str, object] = {"@type": "Recipe", "recipeInstructions": steps}
    if number % 100 == 0:
        film([(noise(), 3), (noise(), 3)], site / f"{name}.mp4")
        recipe["video"] = {"@type": "VideoObject", "contentUrl": f"{address}/{name}.mp4"}
    write_text(site / f"p{number}.html", f'<script type="application/ld+json">{json.dumps(recipe)}</script>')


def write_sitemap(editions: list[int], site: Path, address: str) -> None:
    entries = (
        f"<url><loc>{address}/p{n}.html</loc><lastmod>2027-01-0{e + 1}T12:00:00Z</lastmod></url>"
        for n, e in enumerate(editions)
    )
    write_text(site / "sitemap.xml", f"<urlset>{''.join(entries)}</urlset>")


def write_project(project: Path, address: str, ray: bool) -> None:
    git(Path(), "clone", ".", str(project))
    yaml = YAML()
    params, dataset = (yaml.load(project / p) for p in ("params.yaml", "datasets/web/dataset.yaml"))
    params["crawl"] |= {"delay": 0, "sites": {"blog": {"permission": True, "url": address}}}
    # Pictures of noise all look alike to ResNet-50, and would leave as duplicates.
    params["assemble"]["duplicate_image_similarity"] = 1
    params["compute"]["ray"] = "auto" if ray else None
    dataset |= {"sites": ["blog"], "starter_splits": ["train", "validation"], "public_corpora": []}
    dataset["workflow_methods"] = {"tracker": {"model": "tracker"}}
    dataset["grounding_methods"] = {"ranker": {"model": "ranker"}}
    for howto in project.glob("datasets/starter/howtos/*.txt"):
        if howto.stem not in HOWTOS.split():
            howto.unlink()
    yaml.dump(params, project / "params.yaml")
    yaml.dump(dataset, project / "datasets/web/dataset.yaml")
    write_text(
        project / ".dvc/config.local", f"['remote \"storage\"']\nurl = {project.with_name('remote')}\n"
    )
    git(project, "-c", "user.name=benchmark", "-c", "user.email=b@example.com", "commit", "-am", "Set up")


def driver_seconds(server: psutil.Process) -> float:
    """Return the processor time of the refreshes so far, with that of the Prefect server."""
    ended = resource.getrusage(resource.RUSAGE_CHILDREN)
    return ended.ru_utime + ended.ru_stime + cpu_seconds(server)


def refresh(project: Path, snapshot: str, cache: Path) -> float:
    def entries() -> Counter[str]:
        return Counter({name: len(list(cache.glob(f"{name}/*/*"))) for name in COMPUTED})

    before, start = entries(), time.perf_counter()
    command = [sys.executable, "-m", "pipelines.refresh", "run", "--snapshot", snapshot]
    subprocess.run(command, cwd=project, check=True, env=os.environ | {"STEPGRAPH_CACHE": str(cache)})
    seconds = time.perf_counter() - start
    print(f"{snapshot}: {seconds:.0f} s; computed: {dict(entries() - before)}", flush=True)
    return seconds


def main(
    documents: Annotated[int, typer.Argument()] = 2000,
    photos: Annotated[float, typer.Argument(help="Pictures of noise for each document.")] = 2,
    ray_cores: Annotated[int, typer.Option(help="Use a Ray node on loopback, with this many.")] = 0,
) -> None:
    with (
        tempfile.TemporaryDirectory() as scratch,
        serve(site := Path(scratch, "site")) as address,
        prefect_server() as api,
    ):
        os.environ["PREFECT_API_URL"] = api
        (server,) = psutil.Process().children()
        write_project(project := Path(scratch, "project"), address, bool(ray_cores))
        seconds = []
        with ExitStack() as stack:
            workers = stack.enter_context(local_ray(Path(scratch), ray_cores)) if ray_cores else {}
            for edition, changed in enumerate([documents, documents // 100]):
                for number in range(changed):
                    page_photos = int(photos * (number + 1)) - int(photos * number)
                    write_page(number, edition, page_photos, site, address)
                write_sitemap([edition * (number < changed) for number in range(documents)], site, address)
                before = driver_seconds(server), sum(workers.values())
                seconds.append(refresh(project, f"2027-02-0{edition + 1}", Path(scratch, "cache")))
                driver, others = driver_seconds(server) - before[0], sum(workers.values()) - before[1]
                print(
                    f"processor time: {driver + others:.0f} s, {driver / (driver + others):.1%} on the driver"
                )
    print(f"the second took {seconds[1] / seconds[0]:.1%} of the first's time")


if __name__ == "__main__":
    typer.run(main)
