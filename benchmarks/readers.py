"""Time the readers on inputs of a usual size and of ten times that: python -m benchmarks.readers"""

import io
import json
import time
from collections.abc import Callable
from contextlib import redirect_stderr, suppress

from tabulate import tabulate

from stepgraph.core.errors import StepgraphError
from stepgraph.readers.parse import read_page
from stepgraph.readers.text.howto import read_steps

RUNS = 3
RECIPE = '<div itemscope itemtype="https://schema.org/Recipe">'


def repeated(template: str, count: int) -> str:
    return "".join(template.replace("@", str(number + 1)) for number in range(count))


def json_ld(count: int) -> str:
    steps = [{"@type": "HowToStep", "position": n, "text": f"Stir pot {n}."} for n in range(count)]
    recipe = {"@type": "Recipe", "recipeIngredient": ["1 egg"] * count, "recipeInstructions": steps}
    return f'<script type="application/ld+json">{json.dumps(recipe)}</script>'


# Each makes an input of the given scale, which is 1 or 10.
TEXTS: dict[str, Callable[[int], str]] = {
    "numbered Markdown": lambda n: (
        repeated("- @ g salt\n", 40 * n) + repeated("\n@. Stir [pot](a) @.\n", 40 * n)
    ),
    "headings and notes": lambda n: repeated("## Step @\n\nStir pot @.\n\n> Mind lid @.\n\n", 40 * n),
    "wrapped paragraphs": lambda n: repeated("Stir pot @ until the sauce is thick and\nsmooth.\n\n", 40 * n),
    "one long step": lambda n: "1. Stir.\n" + repeated("   - pot @\n", 80 * n),
    "unclosed marks": lambda n: repeated("Stir [[ {% %% == * ` <a [ pot @.\n\n", 40 * n),
    "Cooklang": lambda n: "Add @oil{1%l} to the #pot{} for ~{2%minutes}.\n\n" * 40 * n,
}
PAGES: dict[str, Callable[[int], str]] = {
    "JSON-LD": lambda n: json_ld(40 * n),
    "nested microdata": lambda n: (
        f'{RECIPE}<div itemprop="recipeInstructions">'
        + "<div>" * 40 * n
        + repeated("<p>Stir @.</p>", 800 * n)
    ),
    "nested properties": lambda n: (
        RECIPE + '<div itemprop="recipeInstructions">' * 40 * n + repeated("<p>Stir @.</p>", 800 * n)
    ),
    "a page with no markup": lambda n: (
        "<div>" * 40 * n
        + repeated('<p><a href="/@">Pot @</a></p>', 400 * n)
        + "<h2>Method</h2><ol><li>Stir.</ol>"
    ),
}


def seconds(read: Callable[[str], object], text: str) -> float:
    """Return the least CPU time of a few runs. An input that is refused counts too."""
    times = []
    for run in range(RUNS):
        start = time.process_time()
        with redirect_stderr(io.StringIO()), suppress(StepgraphError):
            read(text.replace("Stir", "Stir" + " well" * run))  # New words keep the caches from answering.
        times.append(time.process_time() - start)
    return min(times)


def main() -> None:
    readers: list[tuple[Callable[[str], object], dict[str, Callable[[int], str]]]] = [
        (lambda text: read_steps(text, is_markdown="@oil" not in text), TEXTS),
        (lambda text: read_page(text.encode(), "page", "https://a.example/"), PAGES),
    ]
    rows = []
    for read, inputs in readers:
        for name, make in inputs.items():
            usual, large = seconds(read, make(1)), seconds(read, make(10))
            rows.append((name, 1000 * usual, 1000 * large, large / usual))
    print(tabulate(rows, ["input", "ms", "ms at ten times", "ratio"], "pipe", floatfmt=".1f"))


if __name__ == "__main__":
    main()
