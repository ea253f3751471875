"""The files that cooks' programs keep: front matter, RecipeMD, Obsidian, Cooklang, Meal-Master and JSON."""

import json

import pytest
from helpers import cli

from stepgraph import StepgraphError, read_steps
from stepgraph.readers.kinds import kind_of
from stepgraph.readers.text.files import read_text_file


def saved(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def texts(procedure):
    return [step.text for step in procedure.steps]


@pytest.mark.parametrize(
    "front_matter",
    [
        "---\ntitle: 'Tea: strong'\nlicense: CC0\n\nbrew time: 1:30\ntags: [hot, quick]\n---",
        "---\nTitle: Tea: strong\nlicence: CC0\nbrew time: 1:30\ntags: hot, quick\n---",
        '\n---\ntitle: "Tea: strong"\n# a comment\n'
        'license: CC0\nbrew time: "1:30"\ntags:\n- hot\n- quick\n...',
        '+++\ntitle = "Tea: strong"\nlicense = "CC0"\n"brew time" = "1:30"\ntags = ["hot", "quick"]\n+++',
    ],
)
def test_front_matter_gives_fields_and_no_text(front_matter):
    tea = read_steps(f"{front_matter}\n\n![](cup.png)\n\nBoil it.\n\nPour it.", is_markdown=True)
    assert (tea.title, tea.licence, tea.topics) == ("Tea: strong", "CC0", ["hot", "quick"])
    assert (tea.own_fields, tea.ingredients, texts(tea)) == (
        {"brew time": "1:30"},
        [],
        ["Boil it.", "Pour it."],
    )


def test_front_matter_may_hold_the_whole_recipe_and_cannot_take_over_the_record():
    tea = read_steps(
        "---\nid: 7\ndate: 2020-01-02\ningredients: [1 bag]\ndirections: [Boil it., Pour it.]\n---\n"
    )
    assert (tea.id, tea.ingredients, texts(tea)) == ("text", ["1 bag"], ["Boil it.", "Pour it."])
    assert tea.own_fields == {"front_matter_id": 7, "date": "2020-01-02"}


def test_aliases_in_front_matter_are_not_expanded():
    tea = read_steps("---\na: &a [x, x]\nb: [*a, *a]\n---\nBoil it.")
    assert tea.own_fields["b"] == "[*a, *a]"


def test_text_between_two_rules_is_not_front_matter():
    assert texts(read_steps("---\nBoil it.\n---\nPour it.")) == ["Boil it.", "Pour it."]


def test_recipe_md():
    text = (
        "# Slaw\n\nMake it a day ahead.\n\n*salad, vegan*\n\n**4 servings**\n\n---\n\n"
        "- *1* cabbage\n- salt\n\n"
        "## Dressing\n\n- *2 tbsp* oil\n\n---\n\nShred the cabbage.\n\nIt should weep before it is dressed.\n"
    )
    slaw = read_steps(text, is_markdown=True)
    assert (slaw.title, slaw.ingredients) == ("Slaw", ["1 cabbage", "salt", "2 tbsp oil"])
    assert [(s.section, s.text) for s in slaw.steps] == [
        (None, "Shred the cabbage."),
        (None, "It should weep before it is dressed."),
    ]


def test_an_obsidian_note_is_titled_by_its_name_and_finds_photos_anywhere_in_its_vault(tmp_path):
    (tmp_path / ".obsidian").mkdir()
    photo = saved(tmp_path / "attachments/2024/pot 1.png")
    note = saved(
        tmp_path / "drinks/Mint tea.md", "#drink\n\n- [ ] Boil it.\n\t![[pot 1.png]]\n- [x] Pour it."
    )
    (tea,) = read_text_file(note)
    assert (tea.title, texts(tea), tea.steps[0].images) == (
        "Mint tea",
        ["Boil it.", "Pour it."],
        [str(photo)],
    )


def test_a_sites_photos_are_found_from_its_root(tmp_path):
    photo = saved(tmp_path / "static/pix/pot.png")
    (tea,) = read_text_file(saved(tmp_path / "content/tea.md", "1. Boil it. ![](/pix/pot.png)"))
    assert tea.steps[0].images == [str(photo)]


COOKLANG = """>> source: a friend
-- Best in winter.

= Base

Heat @olive oil{2%tbsp} in a #frying pan{} -- not too hot
-- Really.
and add @onions{2}(sliced), @salt and @?bay leaf{}.

> They should not brown.

== Finish ==

Simmer [- gently -]for ~{25%minutes} with @./sauces/Stock{=1%l}, @white wine|wine{} and more @&salt.

Write to me@home.example about step #2.
"""


@pytest.mark.parametrize("name", ["Soup.cook", "Soup.txt"])
def test_cooklang_marks_become_words_and_spans(tmp_path, capsys, name):
    (soup,) = read_text_file(saved(tmp_path / name, COOKLANG))
    assert [(s.section, s.text) for s in soup.steps] == [
        ("Base", "Heat 2 tbsp olive oil in a frying pan and add 2 onions (sliced), salt and bay leaf."),
        ("Finish", "Simmer for 25 minutes with 1 l Stock, wine and more salt."),
        ("Finish", "Write to me@home.example about step #2."),
    ]
    assert [s.entities and [entity.text for entity in s.entities] for s in soup.steps] == [
        ["olive oil", "frying pan", "onions", "salt", "bay leaf"],
        ["Stock", "wine", "salt"],
        None,
    ]
    assert soup.ingredients == [
        "2 tbsp olive oil",
        "2 onions (sliced)",
        "salt",
        "bay leaf",
        "1 l Stock",
        "white wine",
    ]
    assert (soup.things_needed, soup.own_fields) == (["frying pan"], {"source": "a friend"})
    assert f'{name}:10: left out, as notes: "They should not brown."' in capsys.readouterr().err


@pytest.mark.parametrize(("numbers", "counts"), [((1, 2), [1, 1, 0]), ((0, 2), [1, 0, 1])])
def test_cooklang_photos_are_named_after_their_steps(tmp_path, numbers, counts):
    for name in ["Soup.jpg", "Soup.9.jpg", *(f"Soup.{number}.jpg" for number in numbers)]:
        saved(tmp_path / name)
    (soup,) = read_text_file(saved(tmp_path / "Soup.cook", COOKLANG))
    assert (soup.title, [len(step.images) for step in soup.steps]) == ("Soup", counts)


MEAL_MASTER = f"""From: a mailing list

MMMMM----- Recipe via Meal-Master (tm) v8.06

      Title: Oat Bars
 Categories: Snacks, Baking
      Yield: 8 bars

{"      2 c  oats":41}    1/2 ts salt
{"           -rolled":41}           Butter

MMMMM--------------------------TOPPING-------------------------------
  1 1/2 tb jam

  Crush the oats with the salt, and press them into a tin that you have
  buttered.

  Spread the jam on top.

MMMMM

---------- Recipe via Meal-Master (tm) v7.04

      Title: Toast
   Servings:  1

      1 sl bread

  1. Toast it. 2. Eat it.

-----
"""


def test_a_meal_master_export_gives_each_of_its_recipes(tmp_path, capsys):
    bars, toast = read_text_file(saved(tmp_path / "all.mmf", MEAL_MASTER), "all")
    assert (bars.id, bars.title, bars.topics) == ("all", "Oat Bars", ["Snacks", "Baking"])
    assert bars.ingredients == ["2 c oats rolled", "1/2 ts salt", "Butter", "1 1/2 tb jam"]
    assert [(s.section, s.text[-14:]) for s in bars.steps] == [
        (None, "have buttered."),
        (None, "he jam on top."),
    ]
    assert (toast.id, toast.ingredients, texts(toast)) == ("all#2", ["1 sl bread"], ["Toast it.", "Eat it."])
    assert "all.mmf:1: left out, as outside the recipes" in capsys.readouterr().err
    with pytest.raises(StepgraphError, match="holds 2 recipes"):
        read_steps(MEAL_MASTER)


SCHEMA_ORG = {"@type": "Recipe", "name": "Tea", "recipeIngredient": ["2 g tea"], "url": "https://a.example"}
SCHEMA_ORG["recipeInstructions"] = ["Boil it.", "Pour it."]
MEALIE = {
    "name": "Tea",
    "recipe_ingredient": [{"quantity": 2.0, "unit": {"name": "g"}, "food": {"name": "tea"}, "note": ""}],
    "recipe_instructions": [{"id": "1", "title": "", "text": "Boil it."}, {"id": "2", "text": "Pour it."}],
}
UNPARSED = MEALIE | {"recipe_ingredient": [{"quantity": 1, "note": "2 g tea", "disable_amount": True}]}
TANDOOR = {
    "name": "Tea",
    "steps": [
        {
            "instruction": "Boil **it**.",
            "ingredients": [{"food": {"name": "tea"}, "unit": "g", "amount": 2.0}],
        },
        {"instruction": "Pour [it](https://a.example)."},
    ],
}


@pytest.mark.parametrize("command", ["cat", "parse"])
@pytest.mark.parametrize(
    ("content", "count"),
    [
        (SCHEMA_ORG, 1),
        (MEALIE, 1),
        (UNPARSED, 1),
        (TANDOOR, 1),
        ({"@graph": [SCHEMA_ORG]}, 1),
        ([SCHEMA_ORG, SCHEMA_ORG, MEALIE], 3),
    ],
)
def test_a_recipe_managers_json(tmp_path, command, content, count):
    saved(tmp_path / "a.json", json.dumps(content, indent=1))
    records = [json.loads(line) for line in cli(command, "a.json", cwd=tmp_path).stdout.splitlines()]
    assert [record["id"] for record in records] == ["a.json", "a.json#2", "a.json#3"][:count]
    for record in records:
        assert (record["title"], record["ingredients"]) == ("Tea", ["2 g tea"])
        assert [step["text"] for step in record["steps"]] == ["Boil it.", "Pour it."]


@pytest.mark.parametrize("wrapping", ["```json\n{}\n```", "// my tea\n{}"])
def test_json_with_something_before_it_is_refused_for_that(tmp_path, wrapping):
    recipe = json.dumps({"@type": "Recipe", "name": "Tea", "recipeInstructions": ["Boil it.", "Pour it."]})
    with pytest.raises(StepgraphError, match=f"a.json: it is not JSON, for it starts with '{wrapping[:3]}"):
        kind_of(str(saved(tmp_path / "a.json", wrapping.format(recipe))))
