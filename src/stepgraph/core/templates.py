"""Jinja templates of Markdown, which lie beside the code that fills them in."""

from jinja2 import Environment, PackageLoader, StrictUndefined


def render_markdown(package: str, template: str, /, **values: object) -> str:
    """Fill in a package's template. Escape users' text first, with `markdown.escaped`."""
    environment = Environment(
        loader=PackageLoader(package, "."),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    return environment.get_template(template).render(values)
