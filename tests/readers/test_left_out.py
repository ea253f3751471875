"""No text goes missing in silence: each block is in the record, or in a warning."""

import io
import re
from contextlib import redirect_stderr

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stepgraph import StepgraphError, read_steps
from stepgraph.readers.blocks.html import blocks_of
from stepgraph.readers.howto.reading import read_howto
from stepgraph.readers.markup import soup_of

# Each @ becomes a word that stands nowhere else.
TYPED = [
    *(
        "# @",
        "## @",
        "### Step 1: @",
        "## 2. @",
        "**@**",
        "@:",
        "[@]",
        "@\n---",
        "@\n@\n===",
        "## Method for @",
    ),
    *(
        "Ingredients",
        "## Method",
        "## Notes",
        "Tip:",
        "Tip: @",
        "Ingredients: @, @",
        "Method: Cut the @.",
        "---",
    ),
    *(
        "1. Cut the @.",
        "2. Fry the @",
        "1. @:",
        "   1. Mix the @.",
        "- 2 @",
        "- Stir the @.",
        "  - @",
        "• @",
        "1.",
    ),
    *("Cut the @.", "It is a @.", "and the @", "@", "Serves 4 @", "Enjoy the @!", "Mix the @ with:", "2 g @"),
    *(
        "> @",
        "> 1. Cut the @.",
        "<Note>",
        "</Note>",
        "```\n@\n```",
        "    @",
        "| @ | @ |\n|-|-|\n| @ | @ | @ |",
    ),
    *("<p>@</p>", "<ol><li>Cut the @.</ol>", "[[@]]", "[@](a)", "![](a.png)", "[^1]: @", "<@>"),
    *("1. Cut the ~~@~~ @.", "~~@\n@~~", "- <del>@</del>"),
]
MARKUP = [
    "<h1>",
    "<h2>",
    "<p>",
    "<ol>",
    "<ul>",
    "<li>",
    "<br>",
    "<b>",
    "<s>",
    "<blockquote>",
    "<pre>",
    "<table><tr><td>",
]
MARKUP += [f"</{tag[1:]}" for tag in MARKUP[:-1]] + [
    "</table>",
    "@ ",
    "Cut the @. ",
    "2 @ ",
    "<h2>Method</h2>",
]


def with_words(template):
    pieces = template.split("@")
    return "".join(f"{piece}w{n}x" for n, piece in enumerate(pieces[:-1])) + pieces[-1]


@settings(max_examples=500)
@given(
    st.lists(st.tuples(st.sampled_from(TYPED), st.sampled_from(["\n", "\n\n"])), max_size=14), st.booleans()
)
def test_each_typed_word_is_in_the_record_or_on_a_line_that_is_reported(pieces, is_markdown):
    text = with_words("".join(piece + gap for piece, gap in pieces))
    with redirect_stderr(io.StringIO()) as warnings:
        try:
            record = read_steps(text, is_markdown=is_markdown).model_dump_json()
        except StepgraphError:
            return
    ranges = re.findall(r"text:(\d+)(?:-(\d+))?: left out", warnings.getvalue())
    reported = {line for first, last in ranges for line in range(int(first), int(last or first) + 1)}
    for number, line in enumerate(text.splitlines(), 1):
        for word in re.findall(r"w\d+x", line):
            assert word in record or word in warnings.getvalue() or number in reported, (word, text)


@settings(max_examples=500)
@given(st.lists(st.sampled_from(MARKUP), max_size=25))
def test_each_word_of_a_page_is_used_or_left_out(pieces):
    html = with_words("".join(pieces))
    howto = read_howto(blocks_of(soup_of(html)))
    found = str([howto.title, howto.ingredients, howto.step_fields, howto.left_out])
    assert [word for word in re.findall(r"w\d+x", html) if word not in found] == []


def test_a_warning_gives_the_lines_the_reason_and_the_words(capsys):
    read_steps(
        "Tea\n\nIt warms you up.\nServes 2\n\n- 1 bag\n\n1. Boil it.\n\nNotes\n- Keep it dry.", "tea.txt"
    )
    assert capsys.readouterr().err.splitlines() == [
        'warning: tea.txt:3: left out, as an introduction: "It warms you up."',
        'warning: tea.txt:4: left out, as a detail about the how-to: "Serves 2"',
        'warning: tea.txt:10-11: left out, as notes: "Notes", "Keep it dry."',
    ]


@pytest.mark.parametrize("marks", ["~~{}~~", "<del>{}</del>", "<s>{}</s>", "<strike>{}</strike>"])
def test_struck_out_text_is_reported_and_is_in_no_step(marks, capsys):
    text = f"1. Heat it to {marks.format('200')} 180°C.\n2. {marks.format('Salt it.')}\n3. Bake it."
    procedure = read_steps(text, "pie.md", is_markdown=True)
    assert [step.text for step in procedure.steps] == ["Heat it to 180°C.", "Bake it."]
    assert capsys.readouterr().err == 'warning: pie.md:1-2: left out, as struck out: "200", "Salt it."\n'
