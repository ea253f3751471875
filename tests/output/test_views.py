"""Mermaid, GraphML, and the page in a real browser."""

import random
import re

import networkx as nx
import pytest
from helpers import document, graph, mention, picture, procedures
from hypothesis import given

from stepgraph.core.graph import closure, edges_of, reduce
from stepgraph.core.procedure import Step
from stepgraph.output.predictions.graphs import graphml, mermaid
from stepgraph.output.predictions.layout import layout
from stepgraph.output.predictions.page import page

MARKUP = (
    '"]; </title><script>alert(1)</script> <img src=x onerror=alert(1)> `**a**` $$x$$ &lt; #35; %% {{7*7}}'
)


@given(procedures())
def test_graphml_reads_back(procedure):
    found = nx.parse_graphml(graphml([procedure]))
    assert {(int(a[1:]), int(b[1:])) for a, b in found.edges} == edges_of(s.after for s in procedure.steps)
    assert [found.nodes[f"s{j}"].get("is_step") for j in range(len(found))] == [
        s.is_step for s in procedure.steps
    ]


def test_markup_stays_text_in_graphs():
    both = [document(MARKUP, Step(text="a\x1b\nb", after=[0]), title=MARKUP), graph([], id="second")]
    found = nx.parse_graphml(graphml(both))
    assert found.nodes["p0s0"]["label"] == found.nodes["p0s0"]["title"] == MARKUP and len(found) == 3
    labels = re.findall(r'\["(.*)"\]', text := mermaid(both))
    assert not re.search(r'[]"<>`*$&%{#;]', re.sub(r"#\d+;", "", "".join(labels)))
    assert re.sub(r"#(\d+);", lambda code: chr(int(code[1])), labels[1]) == f"1 · {MARKUP}"
    assert "p0s0 --> p0s1" in text and labels[2] == "2 · a b"


@pytest.mark.parametrize("seed", range(20))
def test_a_row_holds_only_parallel_steps_and_no_edge_runs_behind_one(seed):
    rng = random.Random(seed)
    edges = reduce({(rng.randrange(j), j) for j in rng.choices(range(1, 30), k=35)})
    cells = layout(range(30), edges)
    assert len(set(cells.values())) == 30 and all(cells[i].row < cells[j].row for i, j in closure(edges))
    passed = {(row, cells[i].column) for i, j in edges for row in range(cells[i].row + 1, cells[j].row)}
    assert not passed & set(cells.values())


@pytest.fixture
def show(tab, tmp_path):
    def show(procedure, width=1280):
        path = tmp_path / "page.html"
        path.write_text(page([procedure], {image: image for image in procedure.all_images}))
        tab.set_viewport_size({"width": width, "height": 800})
        tab.goto(path.as_uri())
        return tab

    return show


@pytest.fixture
def salad(tmp_path):
    boxes = picture(path := tmp_path / "a.png").boxes
    text = "Put the 🍎 apple in the bowl."
    entities = [mention(text, name, boxes=[boxes[name]], box_scores=[0.83]) for name in ("apple", "bowl")]
    last = Step(text=text, images=[str(path)], entities=entities, after=[1, 2], after_scores=[0.9, 0.61])
    return document(*graph([], [0], []).steps, last, Step(text="Enjoy!", is_step=False, after=[]))


def steps_with(tab, selector):
    return [int(element.get_attribute("data-step")) for element in tab.locator(selector).all()]


def test_pointing_at_a_step_lights_what_it_needs(show, salad):
    tab = show(salad)
    tops = [tab.locator(f'.node[data-step="{j}"]').bounding_box()["y"] for j in range(4)]
    assert tops[0] == tops[2] < tops[1] < tops[3] and tab.locator(".node").count() == 4
    tab.hover('.node[data-step="3"]')
    assert steps_with(tab, ".step.needed") == [0, 1, 2] and steps_with(tab, ".step.directly") == [1, 2]
    tab.hover('.step[data-step="1"]')
    assert steps_with(tab, ".node.needed") == [0] and tab.locator(".edge.lit").count() == 1


def test_pointing_at_an_entity_lights_its_box_where_the_thing_is(show, salad):
    tab = show(salad)
    tab.hover("text=apple >> nth=1")
    box, photo = tab.locator(".box.lit").bounding_box(), tab.locator("img").bounding_box()
    x1, y1, x2, _ = salad.steps[3].entities[0].boxes[0]
    wanted = photo["x"] + x1 * photo["width"], photo["y"] + y1 * photo["height"], (x2 - x1) * photo["width"]
    assert (box["x"], box["y"], box["width"]) == pytest.approx(wanted, abs=1)
    assert tab.evaluate("document.images[0].naturalWidth") > 0


def test_the_keyboard_reaches_scores_steps_and_entities(show, salad):
    tab = show(salad)
    assert "61%" not in tab.inner_text("main")
    for key in ["Tab", "Space"]:
        tab.keyboard.press(key)
    assert "step 3 (61%)" in tab.inner_text("main") and "apple 83%" in tab.inner_text("main")
    for key in ["Tab"] * 4 + ["Enter", "Tab", "Tab"]:
        tab.keyboard.press(key)
    assert steps_with(tab, ".step.current") == [3] and tab.inner_text(".box.lit") == "bowl 83%"


@pytest.mark.parametrize("width", [360, 1280])
@pytest.mark.parametrize("reach", [1, 8, 0], ids=["a chain", "branches", "all at once"])
def test_100_steps_fit_the_screen(show, width, reach):
    rng = random.Random(0)
    after = [[rng.randrange(max(j - reach, 0), j)] if j and reach else [] for j in range(100)]
    tab = show(graph(*after, title="x" * 300), width)
    assert tab.evaluate("document.documentElement.scrollWidth") <= width
    tab.focus('.step[data-step="99"]')
    node, shown = tab.locator(".node.current").bounding_box(), tab.locator(".map").bounding_box()
    assert node["width"] > 70 and shown["y"] <= node["y"] < shown["y"] + shown["height"]


def test_markup_stays_text_in_the_page(show, tmp_path):
    picture(path := tmp_path / '"><b>.png')
    entity = mention(MARKUP, "<script>", boxes=[(0, 0, 1, 1)])
    step = Step(text=MARKUP, section=MARKUP, images=[str(path)], entities=[entity])
    tab = show(document(step, id=MARKUP, url="javascript:alert(1)", licence=MARKUP, ingredients=[MARKUP]))
    assert tab.title() == tab.inner_text("h1") == tab.inner_text(".text") == MARKUP
    assert [tab.locator(tag).count() for tag in ("script", "img", "a")] == [1, 1, 1]
