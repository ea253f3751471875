"""The three sites' markup, and pages that hold no procedure."""

import json
import shutil
import subprocess
import sys

import pytest
from helpers import ROOT, assert_one_error, cli
from hypothesis import given
from hypothesis import strategies as st
from websites import json_ld, parse_page, project, recipe, shell

from stepgraph.core.errors import StepgraphError
from stepgraph.readers.parse import MAX_PAGE_BYTES, read_page

WIKIHOW = """<h1>Make Tea</h1><div id="ingredients"><ul><li>Tea</li></ul></div>
<div id="thingsyoullneed_1"><ul><li>A pot<sup class="reference">[2]</sup></li></ul></div>
<div class="section steps">
<h3><div class="altblock">Method 1 of 2:</div><span class="mw-headline">In a Pot</span></h3>
<ol class="steps_list_2">
<li><div class="mwimg"><img data-src="/small.jpg" data-srclarge="/large.jpg">
  <div class="image_details">{"licensing": "&lt;p&gt;License: Public Domain&lt;/p&gt;"}</div></div>
  <div class="mwimg"><img src="/second.jpg"></div>
  <div class="step"><b>Boil water.</b><sup class="reference">[1]</sup><ul><li>Fresh.</li><li>Cold.</li></ul>
  <script>track()</script></div></li>
<li><div class="mwimg"><video class="m-video" data-src="/1/Tea? 2.mp4"></video>
  <img data-src="/poster.jpg"></div>
  <div class="step">Pour.</div></li>
<li><div class="step">Drink.</div><video class="m-video scrolldefer" data-src="/other.mp4"></video></li>
<li class="advert"></li>
</ol></div>"""
INSTRUCTABLES = """<h1 class="header-title">Lamp</h1><button class="license-btn" data-url="https://l.example/by">
</button><section class="step" id="intro"><div class="step-body">Hi.
<iframe src="//player.example/1"></iframe></div>
</section><section class="step" id="stepsupplies"><div class="step-body">A jar<br>A bulb</div></section>
<section class="step" id="step1"><h2 class="step-title">Supplies</h2><div class="step-body">A jar A bulb</div>
</section><section class="step" id="step2"><h2 class="step-title">Step 2: Drill</h2>
<noscript><img src="https://c.example/a.jpg?auto=webp&amp;height=300"></noscript>
<div class="step-body"><p>Drill the <b>l</b>id.</p><img src="/pixel.png" data-src="https://c.example/b.png"></div>
<aside class="downloads"><noscript><img src="https://c.example/pdf-icon.png"></noscript></aside></section>"""


def parsed(content, url=None):
    return parse_page(content.encode(), "a.html", url)


def test_wikihow_steps_bullets_images_clips_and_lists():
    page = parsed(WIKIHOW, "https://www.wikihow.example/Make-Tea?x=1")
    boil, pour, drink = page.steps
    assert (page.id, page.sections, boil.section) == ("wikihow.example/Make-Tea", "methods", "In a Pot")
    assert (page.ingredients, page.things_needed) == (["Tea"], ["A pot"])
    assert (boil.text, boil.image_licences) == ("Boil water. Fresh. Cold.", ["Public Domain", None])
    assert boil.images == ["https://www.wikihow.example/large.jpg", "https://www.wikihow.example/second.jpg"]
    assert (pour.images, pour.videos) == ([], ["https://www.wikihow.example/video/1/Tea%3F%202.mp4"])
    assert (drink.images, drink.videos) == ([], [])


@pytest.mark.parametrize(
    ("label", "kind"),
    [("Part 1", "parts"), ("パート 1", "parts"), ("Método 1", "methods"), ("方法 1", "methods")],
)
def test_only_the_heading_tells_methods_from_parts(label, kind):
    assert parsed(WIKIHOW.replace("Method 1 of 2:", label)).sections == kind


def test_two_wikihow_methods_with_one_name_stay_apart():
    assert len({step.section for step in parsed(WIKIHOW + WIKIHOW).steps}) == 2


@pytest.mark.parametrize("wrap", [lambda html: {"*": html}, str], ids=["format 1", "format 2"])
def test_a_wikihow_api_reply(wrap):
    html = """<div class="mw-parser-output"><h2>Ingredients</h2><ul><li>Tea</li></ul>
    <h2>Steps</h2><h3>Brewing</h3>
    <ol><li>Boil.<div class="mwimg"><img src="/a.jpg"></div><ol><li>Slowly.</li></ol></li></ol>
    <h3>A Film</h3><iframe class="embedvideo" data-src="https://player.example/1"></iframe>
    <div class="mw-heading"><h2>Tips</h2></div><ol><li>Not a step.</li></ol></div>"""
    page = parsed(json.dumps({"parse": {"title": "Make Tea", "text": wrap(html)}}))
    assert (page.id, page.ingredients, page.embeds) == (
        "wikihow.com/Make-Tea",
        ["Tea"],
        ["https://player.example/1"],
    )
    assert [(s.section, s.text, s.images) for s in page.steps] == [
        ("Brewing", "Boil. Slowly.", ["https://www.wikihow.com/a.jpg"])
    ]


def test_instructables_intro_supplies_and_attachments_are_not_steps_or_images():
    page = parsed(INSTRUCTABLES, "http://www.instructables.com/id/Lamp/?ALLSTEPS")
    assert (page.id, page.licence) == ("instructables.com/Lamp", "https://l.example/by")
    assert (page.ingredients, page.videos, page.embeds) == (
        ["A jar", "A bulb"],
        [],
        ["http://player.example/1"],
    )
    assert [(s.section, s.text, s.images) for s in page.steps] == [
        ("Drill", "Drill the lid.", ["https://c.example/a.jpg", "https://c.example/b.png"])
    ]


def test_an_instructables_api_reply():
    files = [
        {"image": True, "downloadUrl": "/a.jpg", "mediumUrl": "/small.jpg"},
        {"image": False, "downloadUrl": "/plan.pdf"},
        {
            "image": True,
            "embedType": "VIDEO",
            "downloadUrl": "/poster.jpg",
            "embedHtmlCode": "<iframe src=/p>",
        },
        {"image": True, "embedType": "VIDEO", "downloadUrl": "/clip.MOV"},
    ]
    supplies = "<ul><li>Parts<ul><li>A jar</li></ul></li></ul>"
    steps = [
        {"title": "Supplies", "body": supplies},
        {"body": "Glue &amp; wait.", "files": files},
        {"body": None},
    ]
    page = parsed("\ufeff" + project("Lamp", *steps, supplies=supplies, classifications=[{"name": "craft"}]))
    home = "https://www.instructables.com"
    assert (page.id, page.topics, page.embeds) == ("instructables.com/Lamp", ["craft"], [f"{home}/p"])
    assert [(s.text, s.images, s.videos) for s in page.steps] == [
        ("Glue & wait.", [f"{home}/a.jpg"], [f"{home}/clip.MOV"]),
        ("", [], []),
    ]


def test_another_sites_recipe_is_not_taken_for_one_of_the_three():
    lookalike = (
        '<meta property="og:site_name" content="Blog"><section class="step" id="step1"><p class="step-body">'
    )
    assert parsed(recipe() + lookalike, "https://blog.example/allrecipes").site == "other"
    assert parsed(recipe(), "https://www.allrecipes.com/recipe/1/a/").site == "allrecipes"


NOT_PROCEDURES = {
    "empty_shell": [
        shell(),
        '<meta property="og:url" content="https://a.example/Lamp/"><title>404 Lamp</title>' + shell(),
        "<body><div id=app></div><script>start()</script>",
    ],
    "collection": ['{"urlString": "All", "instructables": [{"urlString": "Lamp"}]}'],
    "intro_only": [project("Photos"), '<section class="step" id="intro"><div class="step-body">Hi.'],
    "api_error": ['{"error": "none"}', '{"error": {"code": "missingtitle"}}'],
    "missing_page": [
        '<body class="skin-minervawh"><div class="noarticletext">',
        "<title>Page not found</title>",
    ],
    "login_wall": ['<form><input type="password"></form>', shell().replace("<div", "<h1>Log In</h1><div")],
    "listing": [json_ld({"@type": "ItemList", "itemListElement": [{"url": "https://a.example/1"}]})],
    "article_without_steps": [
        json_ld({"@type": "Recipe", "recipeInstructions": [{"@type": "HowToSection", "name": "Empty"}]}),
        json_ld({"@type": "NewsArticle"}) + "<p>News.",
        '<body class="skin-minervawh"><div class="steps"><ol class="steps_list_2"></ol>',
        '{"parse": {"text": "<h2>Steps</h2><h2>References</h2><ol><li>A book"}}',
    ],
    "unrecognised": ["<p>About us", '{"a": 1}', json_ld('{"@type": ')],
}


@pytest.mark.parametrize(
    ("kind", "content"), [(k, page) for k, pages in NOT_PROCEDURES.items() for page in pages]
)
def test_a_page_without_steps_is_recognised_for_what_it_is(kind, content):
    assert read_page(content.encode(), "a.html").found.kind == kind
    with pytest.raises(StepgraphError, match=r"^a\.html: no steps: it is "):
        parsed(content)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (" " * (MAX_PAGE_BYTES + 1), "over 10,000,000 bytes"),
        ("\r\n", "is empty"),
        ("<div>" * 100_000, "nested over 500"),
        ("<br>" * 1_000_000, "over 100,000 elements"),
        ('{"a":' * 100_000, "nested too deeply"),
        (json_ld("[" * 60 + "]" * 60), "nested over 50"),
        (project("Cut")[:-9], "cut short"),
        (json_ld({"@type": "Recipe", "recipeInstructions": ["Stir."] * 501}), "at most 500"),
    ],
    ids=lambda value: value[:20],
)
def test_a_page_that_is_damaged_or_past_a_limit_is_refused_by_name(content, cause):
    with pytest.raises(StepgraphError, match=rf"^a\.html: .*{cause}"):
        parsed(content)


KEYS = "steps body files title license url image downloadUrl instructables classifications channels supplies "
KEYS += "urlString showUrl video parse text * query categorymembers ns continue categories @type @id name "
KEYS += "recipeInstructions itemListElement contentUrl recipeIngredient item embedUrl"
LEAVES = st.sampled_from(
    [None, True, 0, 1.5, "", "Recipe", "HowToStep", "<ol><li>a", "http://[", "\ud800", "/a.mp4"]
)
SHAPES = st.recursive(
    LEAVES, lambda v: st.lists(v, max_size=3) | st.dictionaries(st.sampled_from(KEYS.split()), v)
)


@given(st.dictionaries(st.sampled_from(KEYS.split()), SHAPES), SHAPES)
def test_json_of_any_shape_is_read_or_refused_and_never_crashes(fields, inner):
    pages = [
        json.dumps({"urlString": "a", "steps": [{}, {"files": inner, "body": inner}]} | fields),
        json.dumps({"parse": {"text": "<ol><li>a"} | fields}),
        json.dumps({"query": {"categorymembers": [inner]}} | fields),
        json_ld({"@type": "Recipe", "recipeInstructions": [inner, "Stir."]} | fields),
    ]
    for page in pages:
        try:
            assert parsed(page).model_dump_json()
        except StepgraphError as error:
            assert str(error).startswith("a.html: ")


def test_the_command_does_the_good_files_beside_a_bad_one(tmp_path):
    (tmp_path / "tea.html").write_text(WIKIHOW)
    (tmp_path / "lamp.html").write_text(shell())
    result = cli("parse", "gone.html", "tea.html", cwd=tmp_path)
    assert_one_error(result, "gone.html", "No such file")
    assert json.loads(result.stdout)["title"] == "Make Tea"
    result = cli("parse", "lamp.html", "--url", "instructables.com/Lamp/", cwd=tmp_path)
    assert_one_error(result, "lamp.html", "empty shell", "showInstructableModel?urlString=Lamp")


def test_adding_a_site_is_one_file(tmp_path):
    shutil.copytree(ROOT / "src/stepgraph", tmp_path / "stepgraph")
    (tmp_path / "stepgraph/readers/sites/knitting.py").write_text(
        "from stepgraph.readers.site import Site\n"
        "class Knitting(Site):\n"
        "    name = 'knitting'\n"
        "    def read(self, page):\n"
        "        return {'title': '', 'steps': [{'text': row.text} for row in page.soup('td')]}\n"
        "SITE = Knitting()\n"
    )
    (tmp_path / "a.html").write_text("<table><tr><td>Cast on.")
    command = [sys.executable, "-c", "from stepgraph.cli import main; main()", "parse", "a.html"]
    record = json.loads(subprocess.check_output([*command, "--url", "knitting.example/hat"], cwd=tmp_path))
    assert (record["site"], record["steps"][0]["text"]) == ("knitting", "Cast on.")
