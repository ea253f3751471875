import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
from hypothesis import strategies as st
from PIL import Image
from ruamel.yaml import YAML

from stepgraph.core.procedure import Entity, Procedure, Step
from stepgraph.starter.drawing.picture import draw
from stepgraph.starter.drawing.scene import parse_scene

ROOT = Path(__file__).parents[2]
HOWTOS = ROOT / "datasets/starter/howtos"
TEXTS = st.text(min_size=1, max_size=20)


def read_yaml(path):
    return YAML(typ="safe").load(path)


def params(kind, *keys, **changes):
    """A section of the project's params.yaml."""
    section = read_yaml(ROOT / "params.yaml")
    for key in keys:
        section = section[key]
    return kind(**section | changes)


def document(*steps, id="doc", **fields):
    return Procedure(id=id, steps=[Step(text=s) if isinstance(s, str) else s for s in steps], **fields)


def graph(*after, **fields):
    return document(*(Step(text=f"step {j}", after=own) for j, own in enumerate(after)), **fields)


def mention(text, name, **fields):
    return Entity(start=text.index(name), end=text.index(name) + len(name), **fields)


def write_lines(path, *values):
    path.write_text("".join((v if isinstance(v, str) else json.dumps(v)) + "\n" for v in values))
    return path


def picture(path, scene="bowl=bowl white; apple=round red in bowl", shot=0):
    drawn = draw(parse_scene(scene), path.stem, shot)
    drawn.image.save(path)
    return drawn


def cli(*arguments, cwd=None):
    command = [Path(sys.executable).with_name("stepgraph"), *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, cwd=cwd, timeout=300)
    # Lines of progress come only on a slow machine.
    result.stderr = re.sub(r"(?m)^(?!error|warning).+: \d+(/\d+)?\n", "", result.stderr)
    return result


def assert_one_error(result, *parts):
    assert result.returncode == 1
    (line,) = result.stderr.splitlines()
    assert line.startswith("error: ")
    for part in parts:
        assert part in line


@st.composite
def procedures(draw, texts=TEXTS):
    """Valid procedures, in which every layer may be labelled, labelled as none, or not labelled."""
    corner, side = st.floats(0, 0.5), st.floats(0.01, 0.5)
    box = st.builds(lambda x, y, w, h: (x, y, x + w, y + h), corner, corner, side, side)
    steps = []
    for j, text in enumerate(draw(st.lists(texts, min_size=1, max_size=6))):
        images = draw(st.lists(st.sampled_from(["https://a.example/1.jpg", "/photos/2.png"]), max_size=2))
        boxes = st.none() | st.lists(box, max_size=2 if images else 0)
        starts = draw(st.none() | st.sets(st.integers(0, len(text) - 1), max_size=3))
        spans = [Entity(start=start, end=len(text), boxes=draw(boxes)) for start in sorted(starts or [])]
        after = draw(st.none() | (st.lists(st.integers(0, j - 1), unique=True) if j else st.just([])))
        is_step = draw(st.none() | st.booleans())
        entities = None if starts is None else spans
        steps.append(Step(text=text, images=images, after=after, is_step=is_step, entities=entities))
    return Procedure(id=draw(st.text(min_size=1, max_size=5)), steps=steps)


def strip(path):
    """A wide pattern, which is cheap for VinVL and GLIP. Its last map in Swin fits one window."""
    y, x = np.mgrid[:90, :640]
    colours = [x * y // 40, x // 37 * 53 + y // 29 * 91, x * x // 300 + 3 * y]
    Image.fromarray(np.dstack(colours).astype(np.uint8)).save(path)
    return path
