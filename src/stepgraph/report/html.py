"""The report as one HTML file. It shows documents' text and photos, so it stays out of git."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from markdown_it import MarkdownIt
from markupsafe import Markup

from stepgraph.report import charts
from stepgraph.views.page import templates

_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("table").disable("image")


def html_report(
    name: str,
    summary: str,
    reports: Path,
    methods: Mapping[str, list[str]],
    comparisons: Mapping[str, Sequence[Any]],
) -> str:
    """The Markdown `summary`, with charts and the worst documents beside each task's tables."""
    summary = summary.replace("[duplicates.csv](duplicates.csv)", f"`reports/{name}/duplicates.csv`")
    opening, *parts = summary.split("\n## ")
    sections = []
    for heading, _, text in (part.partition("\n") for part in parts):
        first, mark, rest = text.partition("\n### ")
        section = {"heading": heading, "opening": _html(first), "rest": _html(mark + rest), "task": None}
        if (task := heading.lower()) in methods:
            section |= {
                "task": task,
                "intervals": charts.intervals(reports, task),
                "curves": charts.curves(reports, task, methods[task]),
                "worst": comparisons[task],
            }
        sections.append(section)
    template = templates().get_template("report/report.html.jinja")
    return template.render(name=name, opening=_html(opening), sections=sections)


def _html(markdown: str) -> Any:
    return Markup(_MARKDOWN.render(markdown))
