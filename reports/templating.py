"""The HTML templates, in which users' text stays text."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined, Template


@cache
def template(package: str, name: str) -> Template:
    environment = Environment(
        loader=PackageLoader(package),
        autoescape=True,
        optimized=False,  # a page is rendered once, so folding its constants costs more than it saves
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template(name)
