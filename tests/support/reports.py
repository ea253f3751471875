"""Reading the tables in a report's Markdown."""

import re


def table_under(heading, markdown):
    """Return the cells of the table under a heading, without its header."""
    section = markdown.split(f"### {heading}\n")[1].split("\n#")[0]
    lines = [line for line in section.splitlines() if line.startswith("|")]
    return [[cell.strip() for cell in re.split(r"(?<!\\)\|", line)[1:-1]] for line in lines[2:]]
