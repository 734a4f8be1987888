import re
import shlex
from pathlib import Path

import pytest

from inkmend.cli.app import build_parser, main
from inkmend.reports.results import Results

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language=r"\w*"):
    return re.findall(rf"^```{language}\n(.*?)^```$", page.read_text(encoding="utf-8"), re.S | re.M)


def commands(page):
    lines = re.findall(r"^(?:\$ )?bench ([a-z].*)", "\n".join(blocks(page)).replace("\\\n", " "), re.M)
    return [shlex.split(line, comments=True) for line in lines]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_commands_parse(page):
    links = re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
    for words in commands(page):
        if "RUN" not in words:
            assert build_parser().parse_args(words).main


def test_the_way_from_a_function_to_a_row(tmp_path, monkeypatch):
    page = ROOT / "docs" / "your-method.md"
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(blocks(page, "python")[0])
    assert main(commands(page)[0]) == 0
    [folder] = (tmp_path / "runs").iterdir()
    assert set(Results.read(folder).summary.dropna().method) == {"mine.py:fill", "telea"}
