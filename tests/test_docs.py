import re
import runpy
import shlex
import sys
from pathlib import Path

import pytest

from inkmend.cli.app import build_parser, main
from inkmend.datasets.images import write_image
from inkmend.datasets.synthetic import paint
from inkmend.reproduce.catalog import TABLES
from inkmend.runs.results import Results

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language=r"\w*"):
    return re.findall(rf"^```{language}\n(.*?)^```$", page.read_text(encoding="utf-8"), re.S | re.M)


def commands(page):
    lines = re.findall(r"^(?:\$ )?bench ([a-z].*)", "\n".join(blocks(page)).replace("\\\n", " "), re.M)
    return [shlex.split(line, comments=True) for line in lines]


def write_files(page, folder):
    for code in blocks(page, "python"):
        if name := re.match(r"# (\w+\.py)\n", code):
            (folder / name[1]).write_text(code)


def anchors(page):
    prose = re.sub(r"^```.*?^```$", "", page.read_text(encoding="utf-8"), flags=re.S | re.M)
    headings = re.findall(r"^#+ (.*)", prose, re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_commands_parse(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"
    for words in commands(page):
        if "RUN" not in words:
            assert build_parser().parse_args(words).main


def test_the_way_from_a_function_to_a_row(tmp_path, monkeypatch, no_views):
    page = ROOT / "docs" / "your-method.md"
    monkeypatch.chdir(tmp_path)
    write_files(page, tmp_path)
    assert main(next(words for words in commands(page) if "mine.py:fill,telea" in words)) == 0
    [folder] = (tmp_path / "runs").iterdir()
    assert set(Results.read(folder).summary.dropna().method) == {"mine.py:fill", "telea"}


def test_the_way_from_a_network_to_a_papers_table_and_figure(tmp_path, monkeypatch):
    page = ROOT / "docs" / "your-method.md"
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    write_files(page, tmp_path)
    for seed, name in enumerate(["train/1", "train/2", "test/a", "test/b", "test/c"]):
        write_image(f"paintings/{name}.png", paint(seed, 64).image)
    runpy.run_path("loop.py")
    del sys.modules["net"]

    small = {"train": ["--set", 'phases.*.batches={"count":1,"side":32}'], "run": ["--size", "64"]}
    for words in commands(page)[:5]:
        brief = [{"--minutes": "--steps", "30": "1"}.get(word, word) for word in words]
        with monkeypatch.context() as patch:
            if words[0] == "run":
                patch.setattr("inkmend.reports.publish.publish", lambda *_: None)
            assert main([*brief, *small.get(words[0], [])]) == 0

    results = Results.read(Path("r"))
    methods = {method.name: method for method in results.record.methods}
    assert list(methods) == ["Ours", "Wide", "tcsmaf@tuned", "misf", "telea"]
    assert (methods["Ours"].stands_for, methods["Ours"].seen_in_training) == ("net.py:Net@own", ())
    assert methods["Ours"].budget.startswith("1 steps") and methods["Wide"].budget.startswith("unknown")
    assert methods["Wide"].parameters == (4 * 9 + 1) * 8 + (8 * 9 + 1) * (8 + 3)
    scores = results.scores
    assert scores.query("method == 'Wide' and metric == 'params'").value.tolist() == pytest.approx(
        [1099e-6] * 6
    )
    assert scores.query("metric == 'm.py:worst'").value.gt(0).sum() == 5 * 6
    table = Path("paper/tables/inpaint-by-ratio-mixed.tex").read_text(encoding="utf-8")
    assert re.findall(r"^(\w+) +&", table, re.M)[-3:] == ["Telea", "MISF", "Ours"]
    assert "\\multicolumn" in table
    assert Path("paper/fig3.pdf").read_bytes().startswith(b"%PDF")


def test_the_count_of_verdicts_is_that_of_their_table():
    readme, page = ((ROOT / name).read_text(encoding="utf-8") for name in ("README.md", "docs/tables.md"))
    verdicts = re.findall(r"\| (Supported|Contradicted|Smaller|Undecided)", page)
    total, undecided = sum(len(table.claims) for table in TABLES.values()), verdicts.count("Undecided")
    assert len(verdicts) == total
    assert f"{total - undecided} of the {total}\nclaims have a verdict**, and {undecided} are" in page
    assert f"{total} claims, [{total - undecided} have a verdict]" in readme
