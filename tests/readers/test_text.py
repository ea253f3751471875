"""One recipe, as people type and save it."""

import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stepgraph import StepgraphError, read_steps
from stepgraph.curate.inputs.reading import Reader

TITLE = "Crème fraîche pasta"
INGREDIENTS = ["200 g pasta", "2 cloves of garlic", "1.5 tbsp olive oil", "Parsley"]
STEPS = [
    "Boil the pasta in salted water for 10 minutes. Drain it, and keep 1 cup of the water.",
    "Meanwhile, fry the garlic in 1.5 tbsp of oil at 180°C until it is golden and smells sweet.",
    "Toss the pasta with the garlic 🧄, and serve it with the crème fraîche.",
]
MARKERS = [
    *(
        "{n}. ",
        "{n}) ",
        "({n}) ",
        "{n}.",
        "{n} - ",
        "{n}:\t",
        "{n}\t",
        "{n}\n",
        "1. ",
        "  {n}.  ",
        "**{n}.** ",
    ),
    *("Step {n}: ", "STEP {n} - ", "Step {n}\n", "Step {n}.\n\n", "**Step {n}:** ", "### Step {n}\n\n"),
    *("- ", "* ", "• ", "•\t", "-", "- [ ] ", ""),
]
OPENINGS = [
    "",
    "{title}\n\n",
    "{title}\n",
    "# {title}\n\n## Ingredients\n\n{dashed}\n\n## Method\n\n",
    "{title}\n=====\nServes 2\nPreparation: 5 min\n\nINGREDIENTS\n{bare}\n\nDIRECTIONS\n",
    "**{title}**\n\nA quick supper that we all like.\n\n**Ingredients:**\n{dashed}\n\n**Instructions:**\n\n",
    "{title}\n\nIngredients:\n{dashed}\n\n",
    "{title}\nIngredients\n{bare}\n",
    "{title}\n\nYou will need\n{numbered}\n\n",
    "{title}\n\n{dashed}\n\n",
    "{title}\n\n{bare}\n\n",
    "{title}\n\nIngredients: {commas}\n\n",
    "---\ntitle: {title}\ntags: [pasta]\n---\n\n",
]


def texts(text, **options):
    return [step.text for step in read_steps(text, **options).steps]


def typed(opening, marker, gap, width):
    parts = {
        "title": TITLE,
        "bare": "\n".join(INGREDIENTS),
        "commas": ", ".join(INGREDIENTS),
        "dashed": "\n".join(f"- {ingredient}" for ingredient in INGREDIENTS),
        "numbered": "\n".join(f"{n}. {ingredient}" for n, ingredient in enumerate(INGREDIENTS, 1)),
    }
    steps = (marker.format(n=n) + textwrap.fill(step, width) for n, step in enumerate(STEPS, 1))
    return opening.format(**parts) + gap.join(steps) + "\n"


@pytest.mark.parametrize("opening", OPENINGS)
def test_every_way_of_typing_gives_the_same_steps(opening):
    forms = [(m, gap, width) for m in MARKERS for gap in ("\n", "\n\n") for width in (999, 60)]
    found = {form: read_steps(typed(opening, *form), is_markdown=True) for form in forms}
    wanted = TITLE if opening else None, INGREDIENTS * (opening.count("{") > 1), STEPS
    got = {form: (p.title, p.ingredients, [s.text for s in p.steps]) for form, p in found.items()}
    assert {form: steps for form, steps in got.items() if steps != wanted} == {}


def read(path):
    (procedure,), _ = Reader(path.parent, path.parent, pytest.fail).read(str(path))
    return procedure


@pytest.mark.parametrize("name", ["a.txt", "a.MD", "recipe"])
@pytest.mark.parametrize(
    ("end", "encoding"), [("\r\n", "utf-8-sig"), ("\r", "utf-8"), (" \u00a0\n", "utf-8")]
)
def test_every_way_of_saving_does_too(tmp_path, name, end, encoding):
    (tmp_path / name).write_bytes(typed(OPENINGS[3], "{n}. ", "\n", 60).replace("\n", end).encode(encoding))
    assert [step.text for step in read(tmp_path / name).steps] == STEPS


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.txt", STEPS[2].encode("utf-16"), "not UTF-8"),
        ("a.txt", "Boil.".encode("utf-16-le"), "not UTF-8"),
        ("a.txt", TITLE.encode("cp1252"), "not UTF-8"),
        ("a.rtf", b"{\\rtf1 Boil.}", "save it as plain text"),
        ("a.txt", b" \n", "no steps"),
        ("a.md", b"# Tea\nIngredients\n- 1 tea bag\n- 1 cup water", "only a list of ingredients"),
        ("a.txt", b"Ingredients\n1 egg\nMethod\nBoil.\nIngredients\n2 eggs", "a.txt:5: a second list"),
        ("a.txt", b"Stir.\n" * 501, "at most 500"),
        ("a.txt", b"a" * 10_001, "a.txt:1: the line is over"),
        ("a.txt", b"Stir.\n" * 200_000, "the text is over"),
    ],
    ids=range(10),
)
def test_what_cannot_be_read_is_named(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(StepgraphError, match=cause):
        read(tmp_path / name)


@pytest.mark.parametrize(
    ("text", "steps"),
    [
        ("1. Cut it. 2. Fry 2 of them. 3. Eat.", ["Cut it.", "Fry 2 of them.", "Eat."]),
        ("Add 1 tsp. salt. Stir well.", ["Add 1 tsp. salt.", "Stir well."]),
        ("boil water\nadd pasta\ndrain", ["boil water", "add pasta", "drain"]),
        ("- Cut\n- Fry\n- Eat", ["Cut", "Fry", "Eat"]),
        ("1. Mix:\n   - flour\n   - salt\n2. Bake.\n\nNotes\n- Keeps a week.", ["Mix: flour, salt", "Bake."]),
        ("1. Cut a 2*3*4 block.\n2. Write <b>&amp;</b>.", ["Cut a 2*3*4 block.", "Write <b>&amp;</b>."]),
        ("\x1b[32m1. Cut.\x1b[0m\n2. Fry.", ["Cut.", "Fry."]),
        ("Step one: Cut.\nStep two: Step back.", ["Cut.", "Step back."]),
        ("Cut the bread.\n5 minutes later, toast it.", ["Cut the bread.", "5 minutes later, toast it."]),
    ],
)
def test_steps(text, steps):
    assert texts(text) == steps


def test_markdown_gives_sections_and_photos(tmp_path):
    (path := tmp_path / "a.md").write_text(
        "# Pie\n\n### For the crust\n1. Rub in the [butter](https://a.example).\n\n   ![](my%20rub.png)\n\n"
        "For the filling:\n1. Slice *six* apples.\n\n## 3. Bake\n\nPut it in.\n\nWait.\n"
    )
    errors = []
    (pie,), _ = Reader(tmp_path, tmp_path, errors.append).read(str(path))
    assert [(s.section, s.text, s.images) for s in pie.steps] == [
        ("For the crust", "Rub in the butter.", [str(tmp_path / "my rub.png")]),
        ("For the filling", "Slice six apples.", []),
        ("Bake", "Put it in. Wait.", []),
    ]
    assert "my rub.png: No such file" in str(errors[0])


def test_a_line_that_is_left_out_is_reported(capsys):
    assert texts("Method\nHeat the oven.\n1. Cut.\n2. Fry.\n\nEnjoy!") == ["Cut.", "Fry."]
    assert [line.split(":")[2] for line in capsys.readouterr().err.splitlines()] == ["2", "6"]


@given(
    st.lists(
        st.sampled_from([*MARKERS, "Ingredients", "Method:", "\n", "\n\n", "---", "|-|", "#", "Cut.", "2 g"])
    )
)
def test_any_jumble_gives_steps_or_a_message(pieces):
    try:
        assert all(texts("".join(pieces).format(n=1), is_markdown=True))
    except StepgraphError as error:
        assert str(error).startswith("text:")
