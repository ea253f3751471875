"""Recipes and HowTos as sites really write them."""

import json

import pytest
from websites import json_ld

from stepgraph.readers.parse import parse_page

HOME = "https://blog.example"


def parsed(content):
    return parse_page(content.encode(), "a.html", f"{HOME}/pie")


def with_steps(instructions, **fields):
    return parsed(json_ld({"@type": "Recipe", "recipeInstructions": instructions, **fields}))


def outline(procedure):
    return [f"{step.section}: {step.text}" if step.section else step.text for step in procedure.steps]


def step(text, **fields):
    return {"@type": "HowToStep", "text": text, **fields}


def section(name, *items, key="itemListElement"):
    return {"@type": "HowToSection", "name": name, key: list(items)}


@pytest.mark.parametrize(
    "instructions",
    [
        [step("Mix."), step("Bake.")],
        ["Mix.", " ", None, "Bake."],
        [["Mix.", [step("Bake.")]]],
        [step("Mix.", name="Step 1"), step("Bake.", name="Into the oven")],
        [{"@type": "HowToStep", "name": "Mix."}, {"@type": "HowToStep", "description": "Bake."}],
        [
            section("Nothing"),
            step("Mix."),
            {"@type": "HowToSection", "name": "Bare"},
            step(""),
            step("Bake."),
        ],
        {"@type": "ItemList", "itemListElement": [{"@type": "ListItem", "item": step("Mix.")}, "Bake."]},
        [
            {"@type": "HowToStep", "itemListElement": {"@type": "HowToDirection", "text": t}}
            for t in ("Mix.", "Bake.")
        ],
        ["<p>Mix.</p>", "&lt;p&gt;Bake.&lt;/p&gt;"],
        "Mix.\r\n\r\nBake.",
        "Mix.<br/>Bake.",
        "<p>Mix.</p><p>Bake.</p>",
        "<ol><li><p>Mix.</p></li><li>Bake.</li><li></li></ol>",
        "1. Mix. 2. Bake. 3.",
        "Step 1: Mix.\nStep 2: Bake.",
    ],
)
def test_every_shape_of_instructions_gives_the_same_steps(instructions):
    assert outline(with_steps(instructions)) == ["Mix.", "Bake."]


@pytest.mark.parametrize(
    "instructions",
    [
        [step("Heat up."), section("Sauce", step("Mix."), "Boil.")],
        [step("Heat up."), section("Sauce:", step("Mix."), step("Boil."), key="ItemListElement")],
        ["Heat up.", section("All", section("Sauce", "Mix.", "Boil."))],
        ["Heat up.", "Sauce:", "Mix.", "Boil."],
        "Heat up.\nSauce\nMix.\nBoil.",
        "<p>Heat up.</p><h3>Sauce</h3><ol><li>Mix.<li>Boil.</ol>",
    ],
)
def test_a_sections_name_is_not_a_step(instructions):
    assert outline(with_steps(instructions)) == ["Heat up.", "Sauce: Mix.", "Sauce: Boil."]


def test_short_steps_and_amounts_are_not_taken_for_headings_or_numbering():
    assert outline(with_steps("Mix well\nBake\nServe")) == ["Mix well", "Bake", "Serve"]
    assert outline(with_steps("1.5 cups go in, then 2. Stir.")) == ["1.5 cups go in, then 2. Stir."]


@pytest.mark.parametrize(
    ("written", "text"),
    [
        ("Salt &amp;amp; lim&amp;atilde;o &amp;#39;", "Salt & limão '"),
        ("<b>Salt</b>&nbsp;&amp;amp; pepper<!-- x -->", "Salt & pepper"),
        ("Cook for <5 min, with <your herb>, at >90", "Cook for <5 min, with <your herb>, at >90"),
        ("Mix,\n\tthen bake.", "Mix, then bake."),
    ],
)
def test_entities_and_tags_in_text(written, text):
    assert outline(with_steps([step(written)])) == [text]


RECIPE = json.dumps({"@type": "Recipe", "name": "Pie", "recipeInstructions": [step("Mix [a, ] b.")]})


@pytest.mark.parametrize(
    "script",
    [
        RECIPE.replace("Mix ", "Mix\n\t"),
        f"<![CDATA[{RECIPE}]]>",
        f"//<![CDATA[\n{RECIPE};\n//]]>",
        f"/* <![CDATA[ */ {RECIPE} /* ]]> */",
        f"<!-- {RECIPE} -->",
        f"\ufeff {RECIPE};\n",
        RECIPE.replace("}]}", "},\n],}"),
        '{"@type": "WebSite"}\n' + RECIPE,
        '{broken</script><script type="Application/LD+JSON; charset=utf-8">' + RECIPE,
        f'{{"@graph": [{{"@type": "Recipe", "name": "A stub"}}, {{"mainEntity": {RECIPE}}}]}}',
        f"[{RECIPE}, {RECIPE.replace('Pie', 'Its sauce')}]",
        RECIPE.replace('"Recipe"', '["NewsArticle", "http://schema.org/Recipe"]'),
    ],
)
def test_json_ld_is_read_however_it_is_wrapped(script):
    page = parsed(json_ld(script))
    assert (page.title, outline(page)) == ("Pie", ["Mix [a, ] b."])


def test_a_step_may_have_no_image_two_images_or_a_clip():
    steps = [
        step("a", image=None, video={"contentUrl": "/stream.m3u8"}),
        step(
            "b",
            image=["/1.jpg?s=a&amp;t=b", {"url": "/page", "contentUrl": "//cdn.example/2.jpg"}, "data:,x"],
        ),
        step("c", image={"@id": "#photo"}, video=[{"contentUrl": "/c.mp4?t=1"}]),
    ]
    video = {"contentUrl": "/player?id=1", "embedUrl": "/embed/1"}
    page = with_steps(steps, video=video, image={"@type": "ImageObject", "@id": "#photo", "url": "/3.jpg"})
    assert [(step.images, step.videos) for step in page.steps] == [
        ([], []),
        ([f"{HOME}/1.jpg?s=a&t=b", "https://cdn.example/2.jpg"], []),
        ([f"{HOME}/3.jpg"], [f"{HOME}/c.mp4?t=1"]),
    ]
    assert (page.videos, page.embeds) == ([], [f"{HOME}/embed/1", f"{HOME}/stream.m3u8"])


def test_a_howto_with_supplies_tools_and_tips():
    parts = [{"@type": "HowToDirection", "text": "Fold it."}, {"@type": "HowToTip", "text": "Press hard."}]
    howto = {
        "@type": "HowTo",
        "license": "https://l.example/by",
        "supply": [{"@type": "HowToSupply", "name": "Paper"}],
        "tool": "Ruler",
        "step": [section("Wings", {"@type": "HowToStep", "name": "Folding", "itemListElement": parts})],
    }
    page = parsed(json_ld(howto))
    assert (page.ingredients, page.things_needed, page.licence) == (
        ["Paper"],
        ["Ruler"],
        "https://l.example/by",
    )
    assert (outline(page), page.sections) == (["Wings: Fold it. Press hard."], "parts")


def test_references_are_followed_once():
    loop = section("Dough", {"@id": "#mix"}, {"@id": "#dough"}, {"@id": "#dough"}) | {"@id": "#dough"}
    graph = [
        {"@type": "Recipe", "recipeInstructions": {"@id": "#dough"}},
        loop,
        step("Mix.") | {"@id": "#mix"},
    ]
    assert outline(parsed(json_ld({"@graph": graph}))) == ["Dough: Mix."]


@pytest.mark.parametrize(
    "steps",
    [
        '<ol itemprop="recipeInstructions"><li>Mix\n it.</li><li><span>Bake.</span></li><li> </li></ol>',
        '<ol><li itemprop="recipeInstructions">Mix it.</li><li itemprop="recipeInstructions">Bake.</li></ol>',
        '<div itemprop="recipeInstructions"><p>Mix\nit.</p><p>Bake.</p></div>',
        '<div itemprop="recipeInstructions">Mix it.<br>Bake.</div>',
        '<p itemprop="recipeInstructions" itemscope itemtype="http://schema.org/HowToStep">Mix it.</p>'
        '<p itemprop="recipeInstructions" itemscope><b itemprop="name">2</b><i itemprop="text">Bake.</i></p>',
        '<ol itemprop="recipeInstructions"><li itemprop="itemListElement">Mix it.'
        '<li itemprop="itemListElement">Bake.',
    ],
)
def test_microdata(steps):
    author = '<p itemprop="author" itemscope><span itemprop="name">A cook</span></p>'
    head = f'<div itemscope itemtype="http://schema.org/Recipe">{author}<b itemprop="name">Pie</b>'
    page = parsed(f'{head}<i itemprop="ingredients">Flour</i>{steps}</div>')
    assert (page.title, page.ingredients, outline(page)) == ("Pie", ["Flour"], ["Mix it.", "Bake."])
