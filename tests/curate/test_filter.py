import pytest
from helpers import document, params
from hypothesis import given
from hypothesis import strategies as st

from stepgraph.core.procedure import Step
from stepgraph.core.sentences import sentences
from stepgraph.curate.filter import Drop, drop_reason, filter_procedures
from stepgraph.curate.settings import FilterSettings
from stepgraph.curate.split import split_long_steps

SETTINGS = params(FilterSettings, "filter")
PLAIN = Step(text="Chop the onions and fry them in a little butter until they are soft.")
SHOWN = PLAIN.model_copy(update={"images": ["/a.jpg"]})
CLIP = PLAIN.model_copy(update={"videos": ["/a.mp4"]})
SPANISH = Step(text="Corta las cebollas y fríelas en un poco de mantequilla.", images=["/a.jpg"])


@pytest.mark.parametrize(
    ("site", "steps", "videos", "keep_text_only", "reason"),
    [
        ("instructables", [SHOWN] * 7, [], False, None),
        ("instructables", [SHOWN] * 6, [], False, "too_few_steps"),
        ("instructables", [SHOWN] * 6 + [PLAIN], [], True, "step_without_image"),
        ("instructables", [SHOWN] * 6 + [Step(text=" ")], [], False, "step_without_text"),
        ("instructables", [SPANISH] * 7, [], False, "other_language"),
        ("instructables", [PLAIN] * 7, [], False, "step_without_image"),
        ("instructables", [PLAIN] * 7, [], True, None),
        ("allrecipes", [SHOWN], [], True, "no_video"),
        ("allrecipes", [PLAIN], ["/a.mp4"], False, None),
        ("wikihow", [SHOWN, CLIP], [], False, None),
        ("wikihow", [SHOWN, PLAIN], [], False, "step_without_image"),
        ("other", [PLAIN], [], False, None),
        ("other", [SPANISH], [], False, "other_language"),
    ],
)
def test_each_sites_rules(site, steps, videos, keep_text_only, reason):
    assert drop_reason(document(*steps, site=site, videos=videos), SETTINGS, keep_text_only) == reason


def test_allrecipes_keeps_the_recipes_with_the_most_steps():
    pages = [document(*[PLAIN] * n, id=str(n), site="allrecipes", videos=["/a.mp4"]) for n in (2, 4, 3)]
    kept, drops = filter_procedures(
        pages, FilterSettings(language="en", sites={"allrecipes": {"max_documents": 2}})
    )
    assert ([p.id for p in kept], drops) == (["4", "3"], [Drop("2", "allrecipes", "outranked")])


def test_each_method_is_a_procedure():
    steps = [SHOWN.model_copy(update={"section": name}) for name in "AAB"]
    kept, _ = filter_procedures([document(*steps, site="wikihow", sections="methods")], SETTINGS)
    assert [(p.id, len(p.steps)) for p in kept] == [("doc#method-1", 2), ("doc#method-2", 1)]


@pytest.mark.parametrize(
    ("heading", "is_supplies"),
    [
        ("Ingredients", True),
        ("What You'll Need:", True),
        ("Gather Your Tools & Materials", True),
        ("Parts List", True),
        ("Mix the Ingredients", False),
        ("Print the Parts", False),
        ("Getting Ready", False),
    ],
)
def test_instructables_counts_steps_after_the_ingredients(heading, is_supplies):
    first, later = (step.model_copy(update={"section": heading}) for step in (PLAIN, SHOWN))
    pages = [document(first, *[SHOWN] * n, later, id=str(n), site="instructables") for n in (5, 6)]
    kept, drops = filter_procedures(pages, SETTINGS)
    assert [len(p.steps) for p in kept] == ([7] if is_supplies else [])
    assert drops[0].reason == ("too_few_steps" if is_supplies else "step_without_image")


def test_only_instructables_steps_are_split():
    long = SHOWN.model_copy(update={"text": "Chop the onions. Fry them. Add the stock. Let it simmer."})
    kept, _ = filter_procedures(
        [document(*[long] * 7, id=s, site=s) for s in ("instructables", "wikihow")], SETTINGS
    )
    assert [len(p.steps) for p in kept] == [28, 7]


def test_language_is_judged_from_the_text_alone():
    shouted = Step(text="CUT THE BOARD TO LENGTH AND SAND THE EDGES UNTIL THEY ARE SMOOTH")
    assert drop_reason(document(shouted, language="nl"), SETTINGS, False) is None
    assert drop_reason(document(SPANISH, language="en"), SETTINGS, False) == "other_language"


def test_only_a_step_of_more_than_three_sentences_is_split():
    steps = split_long_steps(
        document("Cut it. Fry it. Turn it.", "Mix it. Pour it. Bake it. Eat it."), 3
    ).steps
    assert [step.text for step in steps[:2]] == ["Cut it. Fry it. Turn it.", "Mix it."]
    assert [step.split_from for step in steps] == [None, 1, 1, 1, 1]


@pytest.mark.parametrize(
    "expected",
    [
        ["Add approx. 2 tbsp. oil to the pan.", "Stir."],
        ["Heat to 350 deg. F and wait 5 min.", "Then add 2.5 oz. cheese!"],
        ["1. Cut the card.", "2. Fold it."],
    ],
)
def test_sentences(expected):
    assert sentences(" ".join(expected)) == expected


@given(
    st.lists(st.sampled_from(["Mix", "it.", "tbsp.", "2.", "(a)", "...", "♨", "∯", '"', "!", "e.g.", "\n"]))
)
def test_splitting_loses_no_text(words):
    assert "".join("".join(sentences(" ".join(words))).split()) == "".join("".join(words).split())
