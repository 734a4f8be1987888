import csv
import dataclasses
import html
import itertools
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from markdown_it import MarkdownIt
from rich.cells import cell_len

from inkmend.metrics.catalog import METRICS
from inkmend.reports.figures import drawing, plots
from inkmend.reports.leaderboard import leaderboards_of
from inkmend.reports.pictures import detail
from inkmend.reports.publish import publish
from inkmend.reports.tables.latex import escaped
from inkmend.reports.tables.terminal import render
from inkmend.runs import gallery, statistics
from inkmend.runs.results import Results

needs_tex = pytest.mark.skipif(
    not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs pdflatex and pdftotext"
)


def compiled(folder, name):
    options = {"cwd": folder, "capture_output": True, "text": True, "errors": "replace"}
    done = subprocess.run(["pdflatex", "-interaction=nonstopmode", "-halt-on-error", name], **options)
    assert done.returncode == 0, done.stdout[-2000:]
    assert not re.search(
        "Overfull|too large|Missing character", (folder / f"{name}.log").read_text("latin-1")
    )
    return subprocess.run(["pdftotext", "-raw", f"{name}.pdf", "-"], **options).stdout


def test_names_survive_a_runs_files(awkward_run):
    read = Results.read(awkward_run.folder)
    assert read.scores.equals(awkward_run.scores)
    assert read.summary.equals(awkward_run.summary)


def test_the_terminal_table_fits_and_is_whole(make_run, tmp_path):
    methods = [("山水" * 40, 1, {"preset": "compact", "budget": "2 h"}), ("x" * 150 + "\x1b[2J\n", 0)]
    run = make_run(tmp_path, methods, list(METRICS), synthetic=True, dataset="画" * 90)
    text = render(run)
    assert max(map(cell_len, text.splitlines())) <= 100
    assert "\x1b" not in text
    for row in run.summary.itertuples():
        assert f"{row.value:.{METRICS[row.metric].digits}f}" in text
    for fact in (
        "(synthetic)",
        "N = 12",
        "consistency only",
        "Compact networks",
        "equal N",
        "Latency is the median",
    ):
        assert fact in " ".join(text.split())


def test_views_load_only_the_libraries_that_they_need():
    code = (
        "import sys, inkmend.reports.tables.terminal; assert 'matplotlib' not in sys.modules;"
        "import inkmend.reports.figures.run_figures;"
        "assert not {'torch', 'scipy.stats', 'seaborn'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_markdown_renders_names_as_text(awkward_run):
    source = (awkward_run.folder / "tables/inpaint-by-ratio-box.md").read_text("utf-8")
    rendered = MarkdownIt().enable("table").render(source)
    assert not re.search("<(i|b|em|script)>", rendered)
    names = re.findall(r"<tr>\n<td[^>]*>10-20%</td>\n<td[^>]*>(.*)</td>", rendered)
    assert list(map(html.unescape, names)) == [method.name for method in awkward_run.record.methods[:4]]
    assert all(fact in rendered for fact in ("PSNR ↑", "<strong>", "<ins>", "N = 8", "1.23 M", "VGG-16"))


def test_csv_holds_no_formula_and_the_summarys_numbers(awkward_run):
    for path in awkward_run.folder.rglob("*.csv"):
        assert not re.search(r'(^|,)"?=', path.read_text("utf-8-sig"), re.MULTILINE), path
    with (awkward_run.folder / "tables/inpaint-by-kind-10-20.csv").open(encoding="utf-8-sig") as file:
        first, second, *_ = csv.DictReader(file)
    assert (second["method"], first["psnr_mark"], first["parameters"]) == ("'=1+1", "best", "1230000")
    assert float(first["PSNR ↑"]) == awkward_run.summary.value[0]


@needs_tex
def test_latex_compiles_with_two_packages_alone(awkward_run, tmp_path):
    shutil.copy(awkward_run.folder / "tables/inpaint-by-ratio-box.tex", tmp_path / "table.tex")
    (tmp_path / "wide.tex").write_text(
        awkward_run.select(metrics="psnr,ssim,fid").table("wide").latex(True), "utf-8"
    )
    (tmp_path / "paper.tex").write_text(
        r"\documentclass[twocolumn]{article}\usepackage{booktabs,graphicx}"
        r"\begin{document}Text.\input{table}\input{wide}\end{document}"
    )
    text = " ".join(compiled(tmp_path, "paper").split())
    assert all(
        name in text for name in ("b & <i>%", "=1+1", "[U+5C71]", "30 min on 2 cores", "10-20% 20-30%")
    )


@needs_tex
def test_latex_sets_chinese_names(awkward_run, tmp_path):
    if subprocess.run(["kpsewhich", "gbsnu5c.tfm", "bsmiu75.tfm"], capture_output=True).returncode:
        pytest.skip("needs LaTeX's CJK package and its Chinese fonts")
    text = compiled(shutil.copytree(awkward_run.folder / "tables", tmp_path / "tables"), "all")
    assert "山水畫" in text.replace(" ", "")


def test_every_figure_comes_in_both_formats(awkward_run):
    for name in ("comparison", "mask-ratio", "latency", "distributions"):
        assert (awkward_run.folder / f"figures/inpaint-{name}.pdf").read_bytes().startswith(b"%PDF")
        assert (awkward_run.folder / f"figures/inpaint-{name}.png").read_bytes().startswith(b"\x89PNG")


def test_names_without_a_font_get_stand_ins(monkeypatch):
    monkeypatch.setattr(drawing, "_CJK_FONTS", ())
    chosen = drawing.Fonts(["telea", "山水", "net-花鸟"])
    assert [chosen.label(name) for name in ("telea", "山水", "net-花鸟")] == ["telea", "[1]", "[2] net-"]
    assert chosen.explanation == " [1] is 山水. [2] is net-花鸟."


def test_the_inset_lies_on_lost_brushwork():
    image, hole = np.full((100, 200, 3), 220, np.uint8), np.zeros((100, 200), bool)
    image[::4, 100:] = 0
    hole[10:30, 10:30] = hole[70:80, 150:160] = True
    top, left, side = detail(image, hole)
    assert hole[top : top + side, left : left + side].sum() == 100


def test_only_our_own_stale_views_are_removed(make_run, tmp_path):
    publish(make_run(tmp_path, metrics=["fid"]))
    (tmp_path / "tables/mine.tex").write_text("mine")
    publish(make_run(tmp_path, [("good", 0, {"failure": "raised"})]))
    assert {path.name for path in tmp_path.glob("[tf]*/*")} == {"mine.tex", "comparisons.csv"}
    assert "good (inpaint) failed: raised." in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize("listed", [None, "report.html\ntables/gone.tex\ntables/inpaint-by-ratio-box.tex\n"])
def test_views_without_checksums_are_refreshed_and_none_is_lost(make_run, tmp_path, monkeypatch, listed):
    monkeypatch.setattr("inkmend.reports.figures.run_figures.drawings", lambda *_: [])
    run, table = make_run(tmp_path, metrics=["psnr"]), tmp_path / "tables/inpaint-by-ratio-box.tex"
    table.parent.mkdir()
    for path in (table, table.with_name("gone.tex")):
        path.write_text("old")
    if listed:
        (tmp_path / ".views").write_text(listed)
    publish(run)
    assert "PSNR" in table.read_text()
    assert table.with_name("gone.tex").exists() == (listed is None)
    assert [path.read_text() for path in tmp_path.glob(f"views-until-*/tables/{table.name}")] == ["old"]
    table.write_text("edited")
    publish(run)
    assert table.read_text() == "edited"


def test_no_two_tables_share_a_caption(awkward_run):
    files = (awkward_run.folder / "tables").glob("*.tex")
    captions = [
        line for path in files for line in path.read_text("utf-8").splitlines() if "\\caption" in line
    ]
    assert len(set(captions)) == len(captions) == 3 * 2 * 2


@needs_tex
def test_greek_letters_and_signs_are_typeset(tmp_path):
    letters = "αβγδεζηθικλνξπρστυφχψωΓΘΛΞΠΣΦΨ±≤≥→"
    text = escaped(f"{letters} μ Δ Ω ς Α ο")
    (tmp_path / "a.tex").write_text(rf"\documentclass{{article}}\begin{{document}}{text}\end{{document}}")
    assert "".join(compiled(tmp_path, "a").split()).startswith(letters)
    assert "U+" not in text


def test_lines_are_drawn_at_their_ratio_and_latency_labels_stay_apart(make_run, rescored, tmp_path):
    run = make_run(
        tmp_path, metrics=["psnr", "ssim", "lpips", "latency"], cells=[("box", "0-10"), ("box", "30-40")]
    )
    metrics = {name: run.record.metrics[name] for name in ("psnr", "ssim", "lpips")}
    style = plots.MethodStyle(
        run.record.methods, drawing.Fonts(["good", "poor", "box", "PSNR", "SSIM", "LPIPS"])
    )
    with style.fonts.styled():
        axes = plots.against_ratio(leaderboards_of(run), metrics, style).figure.axes[0]
        psnr = run.summary.query("metric == 'psnr'").assign(x=[5, 35, 5, 35])
        drawn = {tuple(point) for line in axes.lines for point in line.get_xydata()}
        assert drawn == {
            (row.x, y) for row in psnr.itertuples() for y in (row.value, row.ci_low, row.ci_high)
        }
        for fast, slow in ((90, 2500), (0.01, 300_000), (12_000, 13_000)):
            timed = rescored(rescored(run, "good", "latency", [fast] * 12), "poor", "latency", [slow] * 12)
            axes = plots.against_latency(leaderboards_of(timed)[0], metrics, style).figure.axes[0]
            boxes = [label.get_window_extent() for label in axes.get_xticklabels()]
            assert len(boxes) > 1
            assert all(left.x1 < right.x0 for left, right in itertools.pairwise(boxes))


def test_a_cost_gets_no_mark_and_a_score_without_a_direction_no_arrow(make_run, tmp_path):
    run = make_run(tmp_path, metrics=["psnr", "lpips"])
    changes = {"psnr": {"interval": "exact"}, "lpips": {"higher_is_better": None}}
    metrics = {name: info.model_copy(update=changes[name]) for name, info in run.record.metrics.items()}
    record = run.record.model_copy(update={"metrics": metrics})
    summary = statistics.summarise(record, run.cases, run.scores, run.sets)
    text = render(dataclasses.replace(run, record=record, summary=summary))
    assert summary.ci_low.isna().tolist() == [True, False] * 2
    assert not re.search("[*~↓]|Too few", text)
    assert "LPIPS: not ranked where no direction is declared" in text
    assert not gallery.worst(record, run.scores)
