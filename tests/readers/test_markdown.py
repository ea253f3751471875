"""Markdown with everything in it that is not a plain list."""

import pytest

from stepgraph import StepgraphError, read_steps


def read(text):
    return read_steps(text, is_markdown=True)


def outline(text):
    return [f"{s.section} | {s.text}" if s.section else s.text for s in read(text).steps]


@pytest.mark.parametrize(
    "closing",
    [
        "tags: wood, easy",
        "#woodwork #weekend",
        "rating:: 4",
        "Source: a neighbour",
        "Adapted from an old manual.",
        "Enjoy!",
        "Congratulations on your shelf!",
        "From Mum",
        "If you find a mistake, please open a pull request.",
        "-- Ann",
        "[Back to the index](../index.md)",
        "Happy building!",
        "Let me know how it went.",
        "It is strong enough for books, and it\nlooks good in a hall.",
        "Note: the wood darkens.",
        "> The wood darkens.",
        "## See also\n\n- A stool\n- A bench",
        "## Troubleshooting\n\n1. Sand it again.\n2. Glue it again.",
        "**Tips**\n\n- Use oak.\n- Sand it twice.",
        "| wood | days |\n|---|---|\n| oak | 2 |",
        "| wood | days |\n|---|---|\n---",
        "[^1]: Pine will do.",
        "<!-- Paint it. -->",
        "%% Paint it. %%",
        "---\n\nPhotos by the author",
    ],
)
@pytest.mark.parametrize("marks", [("", ""), ("1. ", "2. "), ("- ", "- ")])
def test_closing_matter_is_no_step_and_no_part_of_one(closing, marks):
    text = f"# Shelf\n\n{marks[0]}Saw the board.\n\n{marks[1]}Screw it to the wall.\n\n{closing}\n"
    assert outline(text) == ["Saw the board.", "Screw it to the wall."]


@pytest.mark.parametrize(
    "note",
    [
        "> It splits easily.",
        "> [!tip]\n> It splits easily.",
        ">[!warning]- It splits easily.",
        "<Note>\n\nIt splits easily.\n\n</Note>",
        "<Tip>\nIt splits easily.\n</Tip>",
        ":::caution\nIt splits easily.\n:::",
        '{% hint style="info" %}\nIt splits easily.\n{% endhint %}',
        '{%\ninclude callout.html\ntype="info"\ncontent="It splits\n\neasily."\n%}',
        "{{< note >}}\nIt splits easily.\n{{< /note >}}",
        "<Note>It splits easily.</Note>",
        "<details>\nIt splits easily.\n</details>",
        "<aside>It splits easily.</aside>",
    ],
)
@pytest.mark.parametrize("marks", [("", ""), ("1. ", "2. "), ("## Step 1\n\n", "## Step 2\n\n")])
def test_a_note_stays_with_the_step_above_it(note, marks):
    text = f"# Shelf\n\n{marks[0]}Saw the board.\n\n{note}\n\n{marks[1]}Screw it to the wall.\n"
    assert outline(text) == ["Saw the board. It splits easily.", "Screw it to the wall."]


@pytest.mark.parametrize("label", ["Tip:\n", "Tip: ", "**Note**\n\n", "### Warning\n\n", "!!! note\n\n    "])
def test_the_steps_go_on_after_a_labelled_note(label):
    first, second = outline(f"## Method\n\n1. Saw it.\n\n{label}It splits easily.\n\n2. Sand it.")
    assert (first[:7], first[-17:], second) == ("Saw it.", "It splits easily.", "Sand it.")


@pytest.mark.parametrize(
    "code",
    ["```\n# pins\n1. led = 4\n```", "~~~ini\n# pins\n1. led = 4\n~~~", "<pre># pins\n1. led = 4</pre>"],
)
def test_code_is_text_of_its_step_and_no_heading_or_item(code):
    assert outline(f"Save this:\n\n{code}\n\nRestart it.") == ["Save this: # pins 1. led = 4", "Restart it."]


def test_indentation_is_code_only_where_it_is_no_prose():
    assert outline("Run this:\n\n    # build\n    make all\n\nWait.") == [
        "Run this: # build make all",
        "Wait.",
    ]
    assert outline("Method\n\n    1. Saw it.\n    2. Sand it.") == ["Saw it.", "Sand it."]
    assert outline("    # Shelf\n\n    - Saw it.\n    - Sand it.") == ["Saw it.", "Sand it."]


@pytest.mark.parametrize(
    ("written", "text", "images"),
    [
        ("Add [oil][o]. ![pan][p]\n\n[o]: /oil\n[p]: <a pan.jpg>", "Add oil.", ["a pan.jpg"]),
        ('Add <b>oil</b>.<br><img src="a.jpg" width=9><!-- x -->', "Add oil.", ["a.jpg"]),
        (
            "Add [[Oils/oil#Olive]] and [[salt|a pinch]]. ![[a b.JPG|300]]",
            "Add oil and a pinch.",
            ["a b.JPG"],
        ),
        ("Add ==oil==[^1] %%or ghee%% now. ^step-1\n\n[^1]: Any.", "Add oil now.", []),
        ("Add [oil](/o){:target=x} for <your time>.", "Add oil for <your time>.", []),
        ('Add oil. {{< figure src="a.png" >}}', "Add oil.", ["a.png"]),
        ("Add 1<sup>1</sup>/<sub>2</sub> cups at 90<sup>o</sup>C.", "Add 1 1/2 cups at 90°C.", []),
        ("Add *the\nolive* oil, `{% x %}` and 2 \\* 3.", "Add the olive oil, {% x %} and 2 * 3.", []),
        ("Add oil. ![](my pan.jpg)", "Add oil.", ["my pan.jpg"]),
        ("[ ] Add oil. [![](a.png)](https://a.example)", "Add oil.", ["a.png"]),
    ],
)
def test_inline_markup_gives_way_to_its_text_and_photos(written, text, images):
    step = read(f"1. Heat the pan.\n2. {written}").steps[-1]
    assert (step.text, step.images) == (text, images)


def test_all_that_stands_under_a_numbered_heading_is_its_step():
    text = (
        "A box for nails.\n\n## Sizes\n\nUse any size.\n\n## Step 1: Cut\n\n![](a.png)\n\n### The sides\n\n"
        "Saw them.\n\n- Mind the grain\n- Mind the knots\n\n## Step 2 (optional): Sand\n\n## Step 3: Join\n\n"
        "Glue it.\n\n## Clamping\n\nClamp it.\n\n## Step 4\n\nWait.\n\n### Notes\n\nOak is best."
    )
    assert outline(f"# Box\n\n{text}") == [
        "Cut | The sides. Saw them. Mind the grain, Mind the knots",
        "(optional): Sand",
        "Join | Glue it. Clamping. Clamp it.",
        "Wait.",
    ]
    assert read(text).steps[0].images == ["a.png"]


def test_a_step_too_long_for_the_record_is_divided_at_its_own_headings():
    body = "Sand it well.\n\n" * 400
    steps = read(f"## Step 1: Sand\n\n### Top\n\n{body}### Legs\n\n{body}").steps
    assert [(step.section, step.text[:5]) for step in steps] == [("Sand", "Top. "), ("Sand", "Legs.")]


@pytest.mark.parametrize(
    "method",
    [
        "1. Base:\n    1. Crush the oats.\n    2. Press them in.\n2. Top:\n    1. Spread the jam.",
        "1. **Base**\n  - Crush the oats.\n  - Press them in.\n2. **Top**\n  - Spread the jam.",
        "- Base\n  - Crush the oats.\n  - Press them in.\n- Top\n  - Spread the jam.",
        "### 1. Base\n1. Crush the oats.\n2. Press them in.\n### 2. Top\n1. Spread the jam.",
        "### Base\n\nCrush the oats.\n\nPress them in.\n\n### Top\n\nSpread the jam.",
        "**Base**\n1. Crush the oats.\n2. Press them in.\n\n**Top**\n\n3. Spread the jam.",
        "[Base]\nCrush the oats.\nPress them in.\n[Top]\nSpread the jam.",
        "=== Base ===\nCrush the oats.\nPress them in.\n-- Top --\nSpread the jam.",
        "Base:\n• Crush the oats.\n• Press them in.\nTop:\n• Spread the jam.",
    ],
)
@pytest.mark.parametrize(
    "heading", ["Method", "Baking instructions", "How to make oat bars", "👩‍🍳 Directions:"]
)
def test_a_label_above_steps_is_their_section(heading, method):
    text = f"# Bars\n\n## Ingredients\n\n- Oats\n- Jam\n\n## {heading}\n\n{method}"
    assert outline(text) == ["Base | Crush the oats.", "Base | Press them in.", "Top | Spread the jam."]
    assert read(text).ingredients == ["Oats", "Jam"]


@pytest.mark.parametrize(
    "form",
    ["## {}\n### Ingredients\n- {}\n### Method\n1. {}\n", "{}\n\nIngredients\n{}\n\nMethod\n{}\n"],
)
def test_components_each_have_their_own_lists(form):
    parts = [("Base", "90 g oats", "Crush the oats."), ("Top", "1 jar of jam", "Spread the jam.")]
    text = "# Bars\n\n" + "\n".join(form.format(*part) for part in parts)
    assert outline(text) == ["Base | Crush the oats.", "Top | Spread the jam."]
    assert read(text).ingredients == ["90 g oats", "1 jar of jam"]


def test_two_recipes_in_a_file_are_refused():
    recipe = "# {}\n## Ingredients\n- 1 egg\n## Method\n1. Boil it.\n"
    with pytest.raises(StepgraphError, match="text:7: a second list of ingredients"):
        read(recipe.format("Soft") + recipe.format("Hard"))


def test_tables_give_ingredients_and_steps_under_their_headings():
    text = (
        "# Tea\n## Ingredients\n| amount | what |\n|-|-|\n| 1 | tea bag | strong |\n\n"
        "## Steps\n| n | do |\n|-|-|\n| 1 | Boil the water. |\n| 2 | Pour it. |\n"
    )
    assert (read(text).ingredients, outline(text)) == (["1 tea bag strong"], ["Boil the water.", "Pour it."])


def test_a_list_inside_prose_does_not_displace_the_paragraphs():
    text = "# Dip\n\nIt is quick.\n\nCombine in a bowl:\n\n- 1 cup yoghurt\n- Mint\n\nChill it for an hour.\n"
    assert outline(text) == ["Combine in a bowl: 1 cup yoghurt, Mint", "Chill it for an hour."]
    assert read(text).ingredients == ["1 cup yoghurt", "Mint"]


def test_an_instruction_beside_the_list_is_a_step_and_advice_is_not():
    text = "## Method\n\nPreheat the oven.\n\n1. Mix it.\n2. Bake it.\n\nServe it warm.\n\nUse any flour."
    assert outline(text) == ["Preheat the oven.", "Mix it.", "Bake it.", "Serve it warm."]


def test_headings_that_are_instructions_are_steps():
    assert outline("# Tea\n\n## Boil the water\n\n## Pour it") == ["Boil the water", "Pour it"]


def test_photos_go_to_the_paragraph_below_where_they_always_lead():
    leading = "## Steps\n\n![](a.png)\n\nSolder the diodes.\n\n![](b.png)\n\nSolder the sockets."
    following = "## Steps\n\nSolder the diodes.\n\n![](a.png)\n\nSolder the sockets.\n\n![](b.png)"
    for text in (leading, following):
        assert [step.images for step in read(text).steps] == [["a.png"], ["b.png"]]


def test_a_photo_of_the_result_is_no_steps():
    assert [s.images for s in read("# Tea\n\n![](cup.png)\n\n1. Boil it.\n2. Pour it.").steps] == [[], []]


def test_a_text_that_only_describes_has_no_steps():
    with pytest.raises(StepgraphError, match="nothing that asks for work"):
        read("# Limes\n\nLimes are sour.\n\nThey keep for a week.")


def test_in_another_language_the_layout_decides():
    text = (
        "# Tee\n\nEin Getränk für kalte Tage.\n\n- 1 Beutel\n- Wasser\n\nWasser aufkochen.\n\nZiehen lassen."
    )
    assert (read(text).ingredients, outline(text)) == (
        ["1 Beutel", "Wasser"],
        ["Wasser aufkochen.", "Ziehen lassen."],
    )


@pytest.mark.parametrize("text", ["> " * 70 + "Stir.", "".join(f"{'  ' * n}- Stir.\n" for n in range(70))])
def test_deep_nesting_is_refused(text):
    with pytest.raises(StepgraphError, match="nested over 30 deep"):
        read(text)


@pytest.mark.parametrize(
    "text",
    [
        "- 1 board\n- Oil\n- Sand it.\n- Oil the top.",
        "1. [Parts](#parts)\n2. [Build](#build)\n\n## Parts\n\n- 1 board\n- Oil\n\n## Build\n\n{steps}",
        "## Info\n- 30 minutes\n- 2 shelves\n## Materials\n- 1 board\n- Oil\n## Steps\n{steps}",
        "> [!info] Materials\n> - 1 board\n> - Oil\n\n> [!example] Method\n> 1. Sand it.\n> 2. Oil the top.",
        "## Parts\n| Name | Qty |\n|-|-|\n| board | 1 |\n| Oil | |\n\n## Method\n```\n{steps}\n```",
        "- 1 board\n- Oil\n\n| Step | Action |\n|-|-|\n| 1 | Sand it. |\n| 2 | Oil the top. |",
        "WOOD\n1 board\nOil\n\n#1 Sand it.\n#2 Oil the top.",
    ],
)
def test_layouts_that_mix_the_things_with_the_steps(text):
    shelf = read("# Shelf\n\n" + text.format(steps="Sand it.\n\nOil the top."))
    assert (shelf.title, shelf.ingredients) == ("Shelf", ["1 board", "Oil"])
    assert [step.text for step in shelf.steps] == ["Sand it.", "Oil the top."]


def test_each_instruction_above_its_own_list_is_a_step_with_that_list():
    text = "Whisk:\n\n- 1 egg\n\nSlowly dribble in:\n\n- 240 g oil\n\nSeason to taste:\n\n- Salt\n- Pepper"
    assert outline(text) == ["Whisk: 1 egg", "Slowly dribble in: 240 g oil", "Season to taste: Salt, Pepper"]


@pytest.mark.parametrize(
    "note", ["Tip:\nA lid helps.", "Hints:\n- A lid helps.\n", "\n### Tip\n\nA lid helps.\n"]
)
def test_unnumbered_steps_go_on_after_a_note(note):
    assert outline(f"Method\nRinse the rice.\n{note}\nSimmer it.\nDrain it.")[1:] == [
        "Simmer it.",
        "Drain it.",
    ]


def test_a_list_is_steps_by_its_words_and_not_by_its_marks():
    things = "These are the things that go in a taco:\n\n"
    things += "1. Corn is best.\n2. Any fish.\n3. A sauce.\n\nFill the shells."
    assert outline(things) == ["Fill the shells."]
    folds = "1. Mix it.\n2. Rest it.\n\nThis is a gentle way to fold it:\n- Lift the dough\n- Tuck it under"
    assert outline(folds) == ["Mix it.", "Rest it.", "Lift the dough", "Tuck it under"]


@pytest.mark.parametrize(
    ("text", "steps"),
    [
        ("The onions go in first.\n\nStir them.", ["The onions go in first.", "Stir them."]),
        ("It is hot.\n\nIt is cold.", ["It is hot.", "It is cold."]),
        (
            "## Method\n\nMix it.\n\n## Baking\n\n40 minutes at 180 C.",
            ["Mix it.", "Baking | 40 minutes at 180 C."],
        ),
        ("Peel it.\n\n![](a.png)\n*The peeled apple*\n\nBake it.", ["Peel it.", "Bake it."]),
        (
            "## Steps\n\n| At | Do |\n|-|-|\n| 9:00 | Mix it |\n| 9:30 | Fold it |",
            ["9:00 Mix it", "9:30 Fold it"],
        ),
        ("---\ntitle: Pie\n---\n# My pie\n\n1. Peel it.", ["Peel it."]),
        ("# 10. Pie\n\n1. Peel it.\n2. Bake it.", ["Peel it.", "Bake it."]),
    ],
)
def test_steps_in_other_voices_and_places(text, steps):
    assert outline(text) == steps
