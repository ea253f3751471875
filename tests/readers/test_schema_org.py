"""Recipes and HowTos as sites really write them."""

import json

import pytest
from websites import json_ld, parse_page

from stepgraph import StepgraphError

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


@pytest.mark.parametrize(
    "instructions",
    [
        [step("1. Mix it. 2. Bake it.")],
        step("Mix it.\nBake it."),
        [step("<p>Mix it.</p><p>Bake it.</p>")],
        "Mix it.Bake it.",
        "<p>Mix it.</p>\n, <p>Bake it.</p>",
        "Step 1 - Mix it. Step 2 - Bake it.",
        "• Mix it. • Bake it.",
        ["Schritt 1: Mix it.", "Schritt 2: Bake it."],
        "Mix it.,Bake it.",
        "- Mix it.\n- Bake it.",
        ["• Mix it.", "• Bake it."],
        [step("Method:"), step("1) Mix it."), step("2) Bake it.")],
        ["Step 1", "Mix it.", "Step 2", "Bake it."],
        [step("Bake it.", position="10"), step("Mix it.", position=9)],
        {"@list": [{"@value": "Mix it."}, step({"@value": "Bake it.", "@language": "en"})]},
        [
            step([{"@value": t, "@language": "en"}, {"@value": "?", "@language": "de"}])
            for t in ("Mix it.", "Bake it.")
        ],
        [{"@type": "schema:HowToStep", "schema:text": text} for text in ("Mix it.", "Bake it.")],
        [step("Mix it.<span hidden>Advert</span>"), step("Bake it.<button>Done</button>")],
    ],
)
def test_marks_order_and_wrappers_leave_the_same_steps(instructions):
    assert outline(with_steps(instructions)) == ["Mix it.", "Bake it."]


@pytest.mark.parametrize(
    "heading", ["## Sauce", "[Sauce]", "--- Sauce ---", "Sauce:", step("Sauce:"), "<h3>Sauce</h3>"]
)
def test_a_typed_heading_is_neither_a_step_nor_an_ingredient(heading):
    page = with_steps(["Heat up.", heading, "Mix."], recipeIngredient=["1 egg", heading, "2 figs"])
    assert (outline(page), page.ingredients) == (["Heat up.", "Sauce: Mix."], ["1 egg", "2 figs"])


@pytest.mark.parametrize(
    "ingredients",
    [
        "2 g salt<br>1 egg",
        "<ul><li>2 g salt</li><li>1 egg</li></ul>",
        "- 2 g salt\n- 1 egg",
        {
            "@type": "ItemList",
            "itemListElement": [{"@type": "ListItem", "item": "2 g salt"}, {"name": "1 egg"}],
        },
        [{"@type": "PropertyValue", "name": "salt", "value": 2, "unitCode": "GRM"}, {"@value": "1 egg"}],
        [
            {"name": "salt", "requiredQuantity": {"@type": "QuantitativeValue", "value": 2, "unitText": "g"}},
            {"name": "egg", "requiredQuantity": 1},
        ],
    ],
)
def test_every_shape_of_ingredients_gives_the_same_list(ingredients):
    assert with_steps("Mix.", recipeIngredient=ingredients).ingredients == ["2 g salt", "1 egg"]


@pytest.mark.parametrize(
    ("written", "text"),
    [
        ("Play R&B&notes, &copy=2 &amp; more", "Play R&B&notes, &copy=2 & more"),
        ("Play <b>R&B&notes</b>", "Play R&B&notes"),
        ("Add 2<sup>1</sup>&frasl;<sub>4</sub> cups", "Add 2 1\N{FRACTION SLASH}4 cups"),
        ("Add 2<sup>1/4</sup> cups to 10<sup>2</sup> ml", "Add 2 1/4 cups to 10² ml"),
    ],
)
def test_ampersands_and_raised_numbers_keep_their_meaning(written, text):
    assert outline(with_steps([step(written), step("Eat.")]))[0] == text


def test_a_tip_joins_its_step_and_a_directions_media_are_the_steps():
    direction = {"@type": "HowToDirection", "text": "Fold it.", "beforeMedia": "a.png"}
    direction["duringMedia"] = [{"@type": "VideoObject", "contentUrl": "b.mp4"}, {"url": "c.png"}]
    steps = [
        {"@type": "HowToStep", "itemListElement": direction},
        {"@type": "HowToTip", "text": "Go slowly."},
    ]
    page = parsed('<base href="/media/">' + json_ld({"@type": "HowTo", "step": steps}))
    assert [(s.text, s.images, s.videos) for s in page.steps] == [
        ("Fold it. Go slowly.", [f"{HOME}/media/a.png", f"{HOME}/media/c.png"], [f"{HOME}/media/b.mp4"])
    ]


@pytest.mark.parametrize(
    ("other", "own"),
    [
        ({"url": f"{HOME}/tart"}, {"url": f"{HOME}/pie/"}),
        ({"@id": f"{HOME}/tart#recipe"}, {}),
        ({}, {"mainEntityOfPage": {"@id": f"{HOME}/pie"}}),
        ({}, {"name": "Apple pie"}),
        ({"@type": "HowTo", "name": "Apple pie"}, {}),
    ],
)
def test_the_pages_own_recipe_is_chosen_and_another_is_reported(other, own, capsys):
    first = {"@type": "Recipe", "name": "Tart", "recipeInstructions": "Wait."} | other
    second = {"@type": "Recipe", "name": "Pie", "recipeInstructions": "Bake."} | own
    assert outline(parsed(f"{json_ld([first, second])}<h1>Apple pie</h1>")) == ["Bake."]
    assert f'another recipe on the page: "{first["name"]}"' in capsys.readouterr().err


@pytest.mark.parametrize(
    "rest",
    [
        json_ld({"@id": "#pie", "recipeInstructions": ["Mix.", "Bake."]}),
        json_ld({"@type": "Recipe", "name": "Pie", "recipeInstructions": ["Mix.", "Bake."]}),
        '<ol itemprop="recipeInstructions"><li>Mix.<li>Bake.</ol>',
        json_ld([{"@id": "#pie", "@type": "WebPage", "recipeInstructions": [t]} for t in ("Mix.", "Bake.")]),
    ],
)
def test_a_recipe_in_parts_is_joined(rest):
    page = parsed(
        json_ld({"@type": "Recipe", "@id": "#pie", "name": "Pie", "recipeIngredient": "1 fig"}) + rest
    )
    assert (page.title, page.ingredients, outline(page)) == ("Pie", ["1 fig"], ["Mix.", "Bake."])


@pytest.mark.parametrize(
    ("script", "text"),
    [
        (
            '{"recipeInstructions": ["Cut 2" strips, or "thin", short ones.", "Eat."]}',
            'Cut 2" strips, or "thin", short ones.',
        ),
        (r"""{"recipeInstructions": ["It\'s 1\2 done.", "Eat."]}""", "It's 1\\2 done."),
        ('{\n // the method\n "recipeInstructions": ["See //a.example.", "Eat."]}', "See //a.example."),
        ("{&#34;recipeInstructions&#34;: [&quot;Salt &amp; mix.&quot;, &quot;Eat.&quot;]}", "Salt & mix."),
    ],
)
def test_the_usual_slips_in_json_are_mended(script, text):
    assert outline(parsed(json_ld(script))) == [text, "Eat."]


def test_json_that_cannot_be_mended_is_named_as_the_cause():
    with pytest.raises(StepgraphError, match="JSON-LD is damaged"):
        parsed(json_ld('{"@type": "Recipe", "recipeInstructions": ["Mix'))


@pytest.mark.parametrize(
    "markup",
    [
        '<p itemscope itemtype="https://schema.org/Recipe" itemref="a b a"></p><ol id="b" '
        'itemprop="recipeInstructions"><li>Mix.<li>Bake.</ol><p id="a"><b itemprop="name">Pie</b>',
        '<div vocab="https://schema.org/" typeof="Recipe"><b property="name">Pie</b>'
        '<p property="recipeInstructions">Mix.<p property="recipeInstructions">Bake.</div>',
        '<div itemscope itemtype="https://schema.org/Recipe"><b itemprop="name">Pie</b></div>'
        '<p itemprop="recipeInstructions">Mix.<p itemprop="recipeInstructions">Bake.',
        '<div class="h-recipe"><b class="p-name">Pie</b>'
        '<div class="e-instructions"><p>Mix.<p>Bake.</div></div>',
        '<div hidden itemscope itemtype="https://schema.org/Recipe"><b itemprop="name">Pie</b>'
        '<p itemprop="recipeInstructions">Mix.<p itemprop="recipeInstructions">Bake.</div>',
        '<div itemscope itemtype="https://schema.org/Recipe"><b itemprop="name">Pie</b>'
        '<p itemprop="recipeInstructions"><i class="sr-only">First</i>Mix.'
        '<p itemprop="recipeInstructions">Bake.'
        '<div style="DISPLAY: none"><p itemprop="recipeInstructions">Subscribe.</div></div>',
    ],
)
def test_references_other_syntaxes_and_hidden_elements(markup):
    page = parsed(markup)
    assert (page.title, outline(page)) == ("Pie", ["Mix.", "Bake."])


@pytest.mark.parametrize("declaration", ['<meta charset="windows-1252">', '<meta charset="shift_jis">', ""])
def test_utf_8_is_read_as_that_whatever_the_page_declares(declaration):
    html = f'{declaration}<p itemprop="recipeInstructions">Sauté at 180 °C.'
    assert outline(parsed(html)) == ["Sauté at 180 °C."]


def test_a_method_given_twice_is_read_once_and_a_short_repeat_is_meant(capsys):
    assert outline(with_steps(["Mix.", "Fold.", "Rest."] * 2)) == ["Mix.", "Fold.", "Rest."]
    assert "left out, as a second copy" in capsys.readouterr().err
    assert outline(with_steps(["Fold.", "Rest."] * 2)) == ["Fold.", "Rest."] * 2


def test_another_recipe_does_not_stand_in_for_the_pages_own_that_has_no_steps():
    items = [{"@type": "Recipe", "name": "Pie"}, {"@type": "Recipe", "name": "Tart", "step": "Wait."}]
    assert outline(parsed(f"{json_ld(items)}<h1>Pie</h1><h2>Method</h2><p>Mix it.<p>Bake it.")) == [
        "Mix it.",
        "Bake it.",
    ]


@pytest.mark.parametrize("text", ["Step 1.", "Enjoy!", "Serves 4"])
def test_the_only_step_is_kept_whatever_it_looks_like(text):
    assert outline(with_steps([step(text)])) == [text]
