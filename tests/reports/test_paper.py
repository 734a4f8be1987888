"""A paper's tables and figure from a run: `bench report` with a choice, `bench figure`, and notebooks."""

import csv
import io
import re
import shlex
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import PIL.Image
import pytest

from inkmend.cli.app import main
from inkmend.core.errors import BadInput
from inkmend.datasets.images import read_image
from inkmend.reports import naming
from inkmend.runs import gallery
from inkmend.runs.results import Results, picture_path

METHODS = [
    ("telea", 0, {"seen_in_training": ["p00", "p01"]}),
    ("net.py:Net@w.pt+width=8", 1),
    ("Ours, large", 2, {"stands_for": "net.py:Net@own"}),
    ("broken", 0, {"failure": "OSError"}),
]
CELLS = [("box", "10-20"), ("box", "30-40")]


@pytest.fixture(scope="module")
def results(make_run, tmp_path_factory):
    return make_run(tmp_path_factory.mktemp("run"), METHODS, images=3, cells=CELLS, side=16)


@pytest.fixture
def bench(results, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("inkmend.reports.figures.run_figures.drawings", lambda *_: [])

    def call(line):
        command, *words = shlex.split(line)
        return main([command, str(results.folder), *words]), "".join(capsys.readouterr())

    return call


def test_a_table_says_what_a_label_stands_for(results):
    assert "Ours, large: net.py:Net@own." in results.table().latex()


def test_a_report_picks_orders_and_renames(results, bench, tmp_path):
    (tmp_path / "paper").mkdir()
    (tmp_path / "paper" / "main.tex").write_text("mine")
    chosen = '--methods "\'Ours, large\',telea=net.py:Net@w.pt+width=8,Telea=TELEA" --metrics "lpips,dB=psnr"'
    assert bench(f"report {chosen} --layout wide --out paper")[0] == 0
    stem = tmp_path / "paper" / "tables" / "inpaint-by-ratio-box"
    rows = list(csv.DictReader(io.StringIO(stem.with_suffix(".csv").read_text("utf-8-sig"))))
    assert [row["method"] for row in rows] == ["Ours, large", "telea", "Telea"]
    stored = results.summary.query("metric == 'psnr' and mask_ratio == '30-40'").value[2::-1]
    assert [float(row["30-40% dB ↑"]) for row in rows] == stored.tolist()
    latex = stem.with_suffix(".tex").read_text()
    assert r" & \multicolumn{2}{c}{10-20\%} & \multicolumn{2}{c}{30-40\%} \\" in latex
    assert r"Method & LPIPS $\downarrow$ & dB $\uparrow$ & LPIPS $\downarrow$ & dB $\uparrow$ \\" in latex
    assert Results.read(results.folder).record == results.record

    assert bench("report --methods telea --out paper")[0] == 0
    stem.with_suffix(".tex").write_text("edited")
    status, said = bench("report --methods telea --out paper")
    assert (status, "out of date" in said, stem.with_suffix(".tex").read_text()) == (0, True, "edited")
    assert "out of date" not in bench("report --methods telea --out paper --overwrite")[1]
    assert "telea" in stem.with_suffix(".tex").read_text()
    assert (tmp_path / "paper" / "main.tex").read_text() == "mine"


def test_a_choice_from_several_runs_finds_their_pictures(results, make_run, tmp_path, monkeypatch):
    monkeypatch.setattr("inkmend.reports.figures.run_figures.drawings", lambda *_: [])
    other = make_run(tmp_path / "other", [("mine", 3)], images=3, cells=CELLS, side=16)
    folders = [str(results.folder), str(other.folder)]
    assert main(["report", *folders, "--methods", "New=mine,telea", "--out", str(tmp_path / "paper")]) == 0
    page = (tmp_path / "paper" / "report.html").read_text("utf-8")
    assert re.findall(r'restored" data-title="(.*?)"', page) == ["New", "telea"] * 6


def test_no_table_holds_an_error_message(results):
    fid = results.record.metrics["lpips"].model_copy(update={"unavailable": "cannot download"})
    record = results.record.model_copy(update={"metrics": results.record.metrics | {"lpips": fid}})
    run = replace(results, record=record)
    table = run.table("wide")
    for text in (table.latex(), table.markdown(), table.frame().to_csv(), table._repr_html_()):
        assert not re.search("OSError|broken|download", text)
    assert "broken (inpaint) failed: OSError" in run._repr_html_()


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("report --methods telea", "give --out another folder"),
        ("report --methods A=tele --out p", "Did you mean 'telea'?"),
        ("report --methods telea,A=telea --out p", "named twice"),
        ("report --methods \"telea,telea='Ours, large'\" --out p", "two methods would be called 'telea'"),
        ("report --methods broken --out p", "failed in this run (OSError)"),
        ("report --methods , --out p", "no method is named"),
        ("report --metrics fid --out p", "Choose from: psnr, lpips, latency"),
        ("report --metrics psnr,PSNR=lpips --out p", "two metrics would be called"),
        ("figure --images p0 --out p.png", "no painting 'p0'. Did you mean"),
        ("figure --zoom 2x --out p.png", "120:80:48"),
        ("figure --zoom 9:0:8 --out p.png", "reaches outside"),
        ("figure --images p00 --zoom auto,none --out p.png", "give one, or one each"),
        ("figure --width 84 --out p.png", "in mm, cm, in or pt"),
        ("figure --mask-ratio 20-30 --out p.png", "Choose from: 10-20, 30-40"),
        ("figure --track guided --out p.png", "Choose from: inpaint"),
        ("figure --out p.jpg", ".pdf or .png"),
    ],
)
def test_a_bad_choice_gets_one_line(bench, tmp_path, line, words):
    status, said = bench(line)
    assert (status, said.count("\n"), list(tmp_path.iterdir())) == (2, 1, [])
    assert words in said


@pytest.mark.parametrize(
    "name", ["ssgr+steps=4", "Ours (k=3, large)", "net.py:Net@w.pt+a=[1,2]", "Bob's", "=1"]
)
def test_a_name_is_chosen_as_the_run_writes_it(name):
    known = ["ssgr", "4", name]
    assert naming.labelled("method", f"{name},ssgr", known) == {name: None, "ssgr": None}
    assert naming.labelled("method", f"ssgr,'k=3'={name}", known) == {"ssgr": None, name: "k=3"}


def test_paintings_are_found_as_people_name_them():
    known = ["a", "b", "ming/c", "qing/c", "qing/d, detail", "v1.2"]
    assert naming.paintings("a.png,b.JPG, 'd, detail',v1.2", known) == ["a", "b", "qing/d, detail", "v1.2"]
    with pytest.raises(BadInput, match="give its folder too"):
        naming.paintings("c", known)


def test_the_figure_shows_the_chosen_pixels_at_the_chosen_width(results, bench, tmp_path):
    drawing = results.figure(
        methods="B='Ours, large',telea", images="p02,p00", zoom="2:5:4,none", width="84mm"
    )
    (axes,) = drawing.figure.axes
    assert [text.get_text() for text in axes.texts] == ["Damaged", "B", "telea", "Original"]
    assert drawing.caption.endswith("from the top: p02, p00. telea trained on p00.")
    shown = [image.get_array() for image in axes.images]
    ours = read_image(picture_path(results.folder, "box", "30-40", "p02", results.record.methods[2]))
    assert len(shown) == 8 + 4
    assert np.array_equal(shown[2], ours)
    assert np.array_equal(shown[3], ours[5:9, 2:6])
    assert PIL.Image.open(io.BytesIO(drawing.png)).width == int(84 / 25.4 * 600)
    assert float(re.search(rb"MediaBox \[ 0 0 (\S+)", drawing.pdf)[1]) == pytest.approx(84 / 25.4 * 72)

    drawing.save(figure := tmp_path / "paper" / "fig.pdf")
    assert bench("figure --methods telea --images p00 --out paper/fig.pdf")[0] == 0
    assert b"MediaBox [ 0 0 252 " in figure.read_bytes()
    drawing.save(other := figure.with_name("other.pdf"))
    figure.write_bytes(edited := figure.read_bytes() + b"% touched up")
    with pytest.raises(BadInput, match="--overwrite"):
        drawing.save(figure)
    assert figure.read_bytes() == edited
    drawing.save(figure, overwrite=True)
    assert figure.read_bytes() == other.read_bytes() == drawing.pdf


@pytest.mark.usefixtures("no_views")
def test_a_small_run_keeps_every_picture_and_a_large_one_says_how_to_add_them(run, monkeypatch, tmp_path):
    monkeypatch.setattr(gallery, "SAMPLE_SIZE", 1)
    monkeypatch.setattr(gallery, "WORST_CASES", 1)
    small = run(out=tmp_path / "small")
    kept = {name: small.pictures(name) for name in small.cases.image}
    monkeypatch.setattr(gallery, "_ALL_UP_TO", 0)
    with pytest.raises(BadInput, match="repeat the command") as refusal:
        run().figure(images=list(kept))
    (option,) = shlex.split(re.search("with (.*) added", str(refusal.value))[1])
    large = run(pictures=option.removeprefix("--pictures="))
    for name, pictures in kept.items():
        assert np.array_equal(large.pictures(name).restored["telea"], pictures.restored["telea"])
        assert np.array_equal(pictures.damaged[~pictures.hole], pictures.original[~pictures.hole])


def test_a_notebook_shows_a_table_with_names_as_text(results):
    chosen = results.select({"<b>$x$": "telea", "Ours": "Ours, large"}, ["psnr"])
    (table,) = ElementTree.fromstring(chosen._repr_html_().replace("<br>", "")).iter("table")
    assert [row[1].text for row in table.find("tbody")] == ["<b>$x$", "Ours"] * 2
    assert [row[2][0].text for row in table.find("tbody")[::2]] == [
        f"{v:.2f}" for v in chosen.summary.value[:2]
    ]
    assert list(chosen.pictures("p01", mask_ratio="10-20").restored) == ["<b>$x$", "Ours"]
    with pytest.raises(BadInput, match="not a run"):
        chosen.write()
