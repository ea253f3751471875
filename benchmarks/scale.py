"""How time and memory grow from `crawl` to `assemble`: python -m benchmarks.scale [SMALL LARGE].

Each size runs the real stages, in a process of its own, against a made-up loopback site with no rate limit.
Seeded random vectors stand in for ResNet-50 and SigLIP. Start-up is not timed.
"""

import importlib
import io
import os
import random
import resource
import shutil
import sys
import tempfile
import time
import zlib
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from multiprocessing import get_context
from pathlib import Path
from unittest.mock import patch

import numpy as np
from PIL import Image
from ruamel.yaml import YAML

from pipelines.server import prefect_server
from stages._run import HOWTOS, Run
from stepgraph.core.files import write_bytes, write_text
from stepgraph.core.procedure import Procedure, Step
from stepgraph.crawl.loopback import serve
from stepgraph.starter.howto import read_howtos
from stepgraph.starter.markup import page_html, sitemap_xml
from stepgraph.storage.tables import read_table, write_table

STAGES = ("crawl", "parse", "filter", "keyframes", "align", "assemble")
IMAGES = 5


@cache
def _words() -> list[str]:
    lines = (line.text for howto in read_howtos(HOWTOS) for line in howto.lines)
    return [word.lower() for line in lines for word in line.split() if word.isalpha()]


def sentences(rng: random.Random, count: int) -> str:
    """Return `count` sentences of random words from the starter."""
    return " ".join(" ".join(rng.choices(_words(), k=12)).capitalize() + "." for _ in range(count))


def write_site(documents: int, folder: Path, address: str) -> None:
    """Write the site's pages and images. Each page has a step that is long enough to be split."""
    rng = random.Random(0)
    for number in range(documents):
        steps = []
        for n in range(IMAGES):
            Image.frombytes("RGB", (32, 32), rng.randbytes(3072)).save(image := io.BytesIO(), "JPEG")
            write_bytes(folder / f"p{number}" / f"{n}.jpg", image.getvalue())
            steps.append(Step(text=sentences(rng, 1 if n else 4), images=[f"{n}.jpg"]))
        write_text(
            folder / f"p{number}/index.html", page_html(Procedure(id="-", site="instructables", steps=steps))
        )
    write_text(folder / "sitemap.xml", sitemap_xml([f"{address}/p{number}/" for number in range(documents)]))


def write_project(folder: Path, address: str) -> None:
    yaml = YAML()
    params = yaml.load(Path("params.yaml"))
    params["crawl"] |= {"delay": 0, "budget": 10**9, "mirror": None}
    params["crawl"]["sites"] = {"instructables": {"permission": True, "url": address}}
    params["filter"]["sites"]["instructables"]["min_steps"] = IMAGES
    yaml.dump(params, folder / "params.yaml")
    shutil.copytree("datasets/web", folder / "datasets/web")
    write_text(folder / "data/web/render/labels.jsonl", "")
    write_table([], folder / "data/web/corpora/procedures.parquet")


def stand_in_vector(image: str) -> np.ndarray:
    return np.random.default_rng(zlib.crc32(Path(image).read_bytes())).standard_normal(2048, np.float32)


def stand_in_match(images: Sequence[str], texts: Sequence[str], settings: object) -> np.ndarray:
    return np.array([stand_in_vector(image)[: len(texts)] for image in images], float)


def run_stages(folder: Path) -> tuple[dict[str, float], int, float]:
    """Return each stage's seconds, the documents that came through, and the peak memory in GB."""
    modules = {name: importlib.import_module(f"stages.{name}") for name in STAGES}
    os.chdir(folder)
    run, seconds = Run("web"), {}
    with (
        patch("stages.assemble.image_vectors", lambda images, settings: map(stand_in_vector, images)),
        patch("stages.align.match_images", stand_in_match),
        # The scratch folder is not a DVC repository, and its crawl needs no remote.
        patch("stages.crawl.name_default_remote"),
    ):
        for name, module in modules.items():
            start = time.perf_counter()
            module.main(run)
            seconds[name] = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
    return seconds, len(read_table(run.table("assemble", "unlabelled"))), peak


def measure(documents: int) -> float:
    with tempfile.TemporaryDirectory() as scratch, serve(site := Path(scratch, "site")) as address:
        write_site(documents, site, address)
        write_project(Path(scratch), address)
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            seconds, kept, peak = process.submit(run_stages, Path(scratch)).result()
    parts = ", ".join(f"{name} {elapsed:.1f}" for name, elapsed in seconds.items())
    print(f"{documents} documents ({kept} kept): {sum(seconds.values()):.1f} s ({parts}), {peak:.2f} GB")
    return sum(seconds.values())


def main(small: int = 1000, large: int = 10_000) -> None:
    with prefect_server() as address:
        os.environ["PREFECT_API_URL"] = address
        first, second = measure(small), measure(large)
    print(f"{large / small:g} times the documents took {second / first:.1f} times as long")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
