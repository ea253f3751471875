"""Pages whose steps only the layout shows."""

import pytest
from websites import json_ld, parse_page

from stepgraph import StepgraphError
from stepgraph.readers.parse import read_page

URL = "https://blog.example/tea/"
FURNITURE = """<nav><ol><li>Open the menu.<li>Close the menu.</ol></nav>{}
<div id="comments"><h2>Steps</h2><ol><li>Add the lemon.<li>Add the rum.</ol></div>
<footer>Print the page.</footer>"""


@pytest.mark.parametrize(
    "content",
    [
        "<h2>Ingredients</h2><ul><li>1 bag</ul><h2>Method</h2>"
        "<ol><li>Boil it.<img src=a.png><li>Pour it.</ol>",
        "<p><b>You will need</b><br>1 bag<p><b>Directions:</b><br>1. Boil it.<img src=a.png><br>2. Pour it.",
        "<p>It is warming.<ul><li>1 bag</ul><ol><li><p>Boil it.<p><img src=a.png><li><p>Pour it.</ol>",
        "<h3>Supplies</h3><p>1 bag<h3>Step 1</h3><p>Boil it.</p>"
        "<img data-src=a.png><h3>Step 2</h3><p>Pour it.",
        "<table><tr><td><h2>Ingredients</h2>1 bag<td><h2>Method</h2>"
        "<p>Boil it.<img src=a.png><p>Pour it.</table>",
    ],
)
def test_a_page_with_no_markup_is_read_by_its_headings_and_lists(content):
    html = FURNITURE.format(
        f'<div class="has-sidebar"><h1>Tea</h1>{content}<p>Try our <a href="/a">coffee</a>.</div>'
    )
    tea = parse_page(html.encode(), "a.html", URL)
    assert (tea.title, tea.ingredients) == ("Tea", ["1 bag"])
    assert [(s.text, s.images) for s in tea.steps] == [("Boil it.", [f"{URL}a.png"]), ("Pour it.", [])]


def test_the_layout_gives_the_steps_that_the_markup_lacks():
    marked = json_ld({"@type": "Recipe", "name": "Mint tea", "recipeIngredient": ["2 sprigs"]})
    tea = parse_page(f"{marked}<h2>Method</h2><p>Boil it.<p>Pour it.".encode(), "a.html", URL)
    assert (tea.title, tea.ingredients, len(tea.steps)) == ("Mint tea", ["2 sprigs"], 2)


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        (
            "<h2>Ingredients</h2><ul><li><a href=/a>Beef</a></ul><h2>Method</h2><ul><li><a href=/b>Bake</a>",
            "listing",
        ),
        ("<h1>On tea</h1><p>Take a walk through its history.<p>Pour a cup and read on.", "unrecognised"),
        ('<h1>Best teas</h1><ol><li><a href="/a">Mint tea</a><li><a href="/b">Black tea</a></ol>', "listing"),
        (
            '<h1>Teas</h1><h2>1. Mint tea</h2><p>It is <a href="/a">fresh</a>.<h2>2. Chai</h2><p>It is hot.',
            "listing",
        ),
        (
            "<h1>Page not found</h1><h2>Steps</h2><ol><li>Check the address.<li>Use the search.</ol>",
            "missing_page",
        ),
    ],
)
def test_other_pages_are_not_taken_for_how_tos(content, kind):
    assert read_page(content.encode(), "a.html", URL).found.kind == kind


METHOD = "<h2>Ingredients</h2><ul><li>1 bag<li>Water</ul><h2>Method</h2><ol><li>Boil it.<li>Pour it.</ol>"


@pytest.mark.parametrize(
    "content",
    [
        METHOD * 2,
        f"<ul><li>30 minutes<li>4.9 stars</ul>{METHOD}",
        f"{METHOD}<p><b>More:</b><ul><li><a href=/a>Ten stews</a><li><a href=/b>Ten pies</a></ul>",
        METHOD.replace("<h2>Ingredients", "<aside><h2>Ingredients").replace("</ul>", "</ul></aside>"),
        "<pre>Ingredients\n1 bag\nWater\n\nDirections\n1. Boil it.\n2. Pour it.</pre>",
    ],
)
def test_what_stands_around_a_how_to_is_not_part_of_it(content):
    tea = parse_page(f"<h1>Tea</h1>{content}".encode(), "a.html", URL)
    assert (tea.ingredients, [s.text for s in tea.steps]) == (["1 bag", "Water"], ["Boil it.", "Pour it."])


def test_prose_with_a_link_is_not_called_a_listing():
    with pytest.raises(StepgraphError, match="nor laid out as steps"):
        parse_page(b"<p>Rincez le riz, et faites-le cuire. Voir notre <a href=/a>pain</a>.", "a.html", URL)
