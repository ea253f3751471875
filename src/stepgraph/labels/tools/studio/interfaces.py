"""What a labeller sees in each project."""

from importlib.resources import files

from stepgraph.labels.tools.studio.sheet import Project

_SECTIONS: dict[Project, list[str]] = {
    "images": ["images"],
    "dependencies": ["dependencies"],
    "entities": ["entities"],
    "boxes": ["entities", "boxes"],
}


def interface(project: Project) -> str:
    return files(__package__).joinpath(f"{project}.xml").read_text("utf-8")


def instructions(project: Project) -> str:
    """Return a project's instructions as HTML."""
    folder = files(__package__) / "instructions"
    return "".join(
        (folder / f"{name}.html").read_text("utf-8") for name in [*_SECTIONS[project], "submitting"]
    )
