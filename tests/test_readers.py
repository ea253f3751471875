import json

import pytest
from helpers import assert_one_error, cli

from stepgraph.errors import StepgraphError
from stepgraph.readers.parse import MAX_PAGE_BYTES, parse_page

WIKIHOW = """<h1>Make Tea</h1><div class="section steps">
<h3><div class="altblock">Method 1 of 2:</div><span class="mw-headline">In a Pot</span></h3>
<ol class="steps_list_2">
<li><div class="mwimg"><img data-src="/small.jpg" data-srclarge="/large.jpg"></div>
  <div class="step"><b>Boil water.</b><sup class="reference">[1]</sup><ul><li>Fresh.</li><li>Cold.</li></ul>
  <script>track()</script></div></li>
<li><div class="mwimg"><video class="m-video" data-src="/1/a.mp4"></video><img data-src="/poster.jpg"></div>
  <div class="step">Pour.</div></li>
</ol></div>"""


def json_ld(recipe):
    return f'<script type="application/ld+json"> <![CDATA[{json.dumps(recipe)};]]></script>'.encode()


def test_wikihow_bullets_references_clips_and_methods():
    page = parse_page(WIKIHOW.encode(), "tea.html", "https://www.wikihow.example/Make-Tea?x=1")
    boil, pour = page.steps
    assert (page.id, page.sections, boil.section) == ("wikihow.example/Make-Tea", "methods", "In a Pot")
    assert (boil.text, boil.images) == ("Boil water. Fresh. Cold.", ["https://www.wikihow.example/large.jpg"])
    assert (pour.images, pour.videos) == ([], ["https://www.wikihow.example/video/1/a.mp4"])


def test_allrecipes_takes_no_section_name_as_a_step_and_no_player_as_a_video():
    section = {"name": "Sauce", "itemListElement": [{"name": "One", "text": "Salt &amp; pepper."}]}
    recipe = {
        "@type": "Recipe",
        "recipeInstructions": [section, "Serve."],
        "video": {"contentUrl": "/player"},
    }
    page = parse_page(json_ld(recipe), "a.html", "https://allrecipes.example/a")
    assert [(step.section, step.text) for step in page.steps] == [
        ("Sauce", "Salt & pepper."),
        (None, "Serve."),
    ]
    assert page.videos == []


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"\x00\xff\xfe",
        b'{"error": "none"}',
        b'<script type="application/ld+json">{"@type": </script>',
        json_ld({"@type": "Recipe", "publisher": "allrecipes", "recipeInstructions": []}),
        pytest.param(b" " * (MAX_PAGE_BYTES + 1), id="huge"),
    ],
)
def test_a_page_without_steps_is_an_error_that_names_it(content):
    with pytest.raises(StepgraphError, match=r"^a\.html: "):
        parse_page(content, "a.html")


def test_the_command_does_the_good_files_beside_a_bad_one(tmp_path):
    (tmp_path / "tea.html").write_text(WIKIHOW)
    result = cli("parse", "gone.html", "tea.html", cwd=tmp_path)
    assert_one_error(result, "gone.html", "No such file")
    assert json.loads(result.stdout)["title"] == "Make Tea"


@pytest.mark.parametrize(
    "name",
    [
        "instructables/2024-11_pumpkin-gnocchi.html",
        "instructables/2025_how-to-make-furniture.html",
        "allrecipes/2023-09_moscow-mule.html",
        "allrecipes/2025-11_hot-honey-brussels-sprouts.html",
        "wikihow/2020-08_lamb-steaks.html",
        "wikihow/2020-08_power-blackouts.html",
    ],
)
def test_real_saved_pages(beside_mirror, name):
    expected = json.loads(beside_mirror("pages/expected.json").read_text())[name]
    page = parse_page(beside_mirror(f"pages/{name}").read_bytes(), name, expected["url"])
    assert [len(step.images) for step in page.steps] == expected["images_per_step"]
    assert page.steps[0].text.startswith(expected["first_step_starts"])
    assert page.steps[-1].text.startswith(expected["last_step_starts"])
