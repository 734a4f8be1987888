"""What the site adds to docs/: the commands' options, and a page for each linked file outside docs/."""

import io
import os
import re
from contextlib import redirect_stdout, suppress
from pathlib import Path
from unittest.mock import patch

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files, InclusionLevel
from mkdocs.structure.pages import Page

from inkmend.cli.app import build_parser
from inkmend.cli.commands import COMMANDS

ROOT = Path(__file__).resolve().parents[2]
DOCS = ROOT / "docs"
LINK = re.compile(r"\[([^\]]*)\]\((?!\w+:)([^)#]+)(#[^)]*)?\)")  # its text, file and anchor


def on_files(files: Files, config: MkDocsConfig) -> None:
    linked = {
        ((DOCS / page.src_uri).parent / link[2]).resolve()
        for page in files.documentation_pages()
        for link in LINK.finditer(page.content_string)
    }
    for path in sorted(linked):
        if path.is_file() and not path.is_relative_to(DOCS):
            name = _place(path).relative_to(DOCS).as_posix()
            files.append(
                File.generated(config, name, content=_as_page(path), inclusion=InclusionLevel.NOT_IN_NAV)
            )


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    folder = (DOCS / page.file.src_uri).parent
    if page.file.src_uri == "reference/commands.md":
        return markdown + "".join(_section(name) for job in COMMANDS.values() for name in job)
    return LINK.sub(lambda link: _relinked(link, folder, folder), markdown)


def _place(path: Path) -> Path:
    """Where a file of the repository would lie in docs/, to get its page of the site."""
    if path.is_relative_to(DOCS):
        return path
    name = path.relative_to(ROOT).as_posix().removesuffix(".md")
    return DOCS / "repository" / f"{name.lstrip('.')}.md"


def _relinked(link: re.Match[str], old_folder: Path, new_folder: Path) -> str:
    place = Path(os.path.relpath(_place((old_folder / link[2]).resolve()), new_folder))
    return f"[{link[1]}]({place.as_posix()}{link[3] or ''})"


def _as_page(path: Path) -> str:
    text = path.read_text(encoding="utf-8")
    if path.suffix != ".md":
        return f"# {path.relative_to(ROOT).as_posix()}\n\n````\n{text}\n````\n"

    def kept_within_docs(link: re.Match[str]) -> str:
        target = (path.parent / link[2]).resolve()
        within = target.is_file() and target.is_relative_to(DOCS)
        return _relinked(link, path.parent, _place(path).parent) if within else link[1]

    return LINK.sub(kept_within_docs, text)


def _section(command: str) -> str:
    steps = ["study make", "study score"] if command == "study" else [command]
    return "".join(f"\n## bench {step}\n\n```text\n{_help(step)}```\n" for step in steps)


def _help(command: str) -> str:
    with patch.dict(os.environ, COLUMNS="90"), redirect_stdout(io.StringIO()) as shown, suppress(SystemExit):
        build_parser().parse_args([*command.split(), "--help"])
    return shown.getvalue()
