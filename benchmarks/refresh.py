"""A refresh after 1% of a site changes, beside a cold one: python -m benchmarks.refresh [DOCUMENTS [PHOTOS]]

Both are the real flow, in a clone of the last commit, with a Prefect server running and the real networks.
The loopback site has PHOTOS pictures of noise for each document, which may be a fraction. One in 100 has a
video. The stages after `features` are not run, since they are not what is measured.
"""

import io
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from PIL import Image
from ruamel.yaml import YAML

from benchmarks.scale import sentences
from pipelines.server import prefect_server
from stepgraph.core.files import write_bytes, write_text
from stepgraph.crawl.loopback import serve
from stepgraph.project.git import git
from stepgraph.starter.film import film

NETWORKS = ("keyframes", "siglip", "resnet", "owlvit")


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


def write_project(project: Path, address: str) -> None:
    git(Path(), "clone", ".", str(project))
    yaml = YAML()
    params, dataset = (yaml.load(project / p) for p in ("params.yaml", "datasets/web/dataset.yaml"))
    params["crawl"] |= {"delay": 0, "sites": {"blog": {"permission": True, "url": address}}}
    # Pictures of noise all look alike to ResNet-50, and would leave as duplicates.
    params["assemble"]["duplicate_image_similarity"] = 1
    dataset |= {"sites": ["blog"], "starter_splits": [], "public_corpora": []}
    yaml.dump(params, project / "params.yaml")
    yaml.dump(dataset, project / "datasets/web/dataset.yaml")
    text = (project / "dvc.yaml").read_text()
    write_text(project / "dvc.yaml", text[: text.index("  examples:")])
    write_text(
        project / ".dvc/config.local", f"['remote \"storage\"']\nurl = {project.with_name('remote')}\n"
    )
    git(project, "-c", "user.name=benchmark", "-c", "user.email=b@example.com", "commit", "-am", "Set up")


def refresh(project: Path, snapshot: str, cache: Path) -> float:
    def entries() -> Counter[str]:
        return Counter({name: len(list(cache.glob(f"{name}/*/*"))) for name in NETWORKS})

    before, start = entries(), time.perf_counter()
    command = [sys.executable, "-m", "pipelines.refresh", "run", "--snapshot", snapshot]
    subprocess.run(command, cwd=project, check=True, env=os.environ | {"STEPGRAPH_CACHE": str(cache)})
    seconds = time.perf_counter() - start
    print(f"{snapshot}: {seconds:.0f} s; through the networks: {dict(entries() - before)}", flush=True)
    return seconds


def main(documents: int = 2000, photos: float = 2) -> None:
    with (
        tempfile.TemporaryDirectory() as scratch,
        serve(site := Path(scratch, "site")) as address,
        prefect_server() as api,
    ):
        os.environ["PREFECT_API_URL"] = api
        write_project(project := Path(scratch, "project"), address)
        seconds = []
        for edition, changed in enumerate([documents, documents // 100]):
            for number in range(changed):
                page_photos = int(photos * (number + 1)) - int(photos * number)
                write_page(number, edition, page_photos, site, address)
            write_sitemap([edition * (number < changed) for number in range(documents)], site, address)
            seconds.append(refresh(project, f"2027-02-0{edition + 1}", Path(scratch, "cache")))
    print(f"the second took {seconds[1] / seconds[0]:.1%} of the first's time")


if __name__ == "__main__":
    main(*map(json.loads, sys.argv[1:]))
