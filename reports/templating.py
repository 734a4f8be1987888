"""The HTML templates, in which users' text stays text, and the addresses that embed files in them."""

import base64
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


def uri(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"
