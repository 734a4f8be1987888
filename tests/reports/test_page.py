import base64
import csv
import io
import json
import re

import pytest
from scipy import stats

from inkmend.reports.figures.drawing import Drawing
from inkmend.reports.html.page import page as page_of
from inkmend.reports.leaderboard import leaderboards_of
from inkmend.runs import gallery


@pytest.fixture
def report(page, awkward_run):
    page.goto((awkward_run.folder / "report.html").as_uri())
    return page


def column(report, number):
    cells = report.locator("table.scores").first.locator(f"tbody td:nth-child({number})")
    return [float(cell.get_attribute("data-value")) for cell in cells.all()]


def test_names_stay_text_and_the_page_fits_laptop_and_phone(report, awkward_run):
    names = report.locator("table.scores").first.locator("tbody th b").all_text_contents()
    assert names == [method.name for method in awkward_run.record.methods[:4]]
    assert "</script> (inpaint) failed: raised <b>ValueError</b>." in report.inner_text("header")
    assert report.locator("i").count() == 0
    assert awkward_run.record.protocol_hash in report.inner_text("#protocol")
    assert "↑: higher is better" in report.inner_text("#scores")
    assert report.locator("#figures figure").count() == 4
    assert report.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    for width in (1280, 360):
        report.set_viewport_size({"width": width, "height": 700})
        assert report.evaluate("document.documentElement.scrollWidth") <= width
    # On a phone a plot's 8-point letters are at least 11 pixels high.
    inches = float(report.locator(".panels svg").first.get_attribute("viewBox").split()[2])
    assert report.locator(".panels svg").first.bounding_box()["width"] / inches * 8 / 72 > 11


def downloaded(report, control):
    with report.expect_download() as started:
        control.click()
    return started.value.path().read_bytes()


def test_tables_sort_and_are_copied_and_downloaded_as_figures_are(report, awkward_run):
    headings = report.locator("table.scores").first.locator("thead button")
    headings.nth(1).click()
    assert column(report, 2) == sorted(column(report, 2), reverse=True)
    for reverse in (False, True):
        headings.last.click()
        *timed, missing = column(report, headings.count())
        assert timed == sorted(timed, reverse=reverse)
        assert missing != missing

    report.context.grant_permissions(["clipboard-read", "clipboard-write"])
    bar, wide = report.locator(".table-files").last, awkward_run.table("wide")
    bar.get_by_label("Copy LaTeX").click()
    bar.get_by_text("Copied.").wait_for()
    copied = report.evaluate("navigator.clipboard.readText()")
    assert copied.replace("-wide", "") == wide.latex(intervals=True)
    exports = [json.loads(text) for text in report.locator(".table-files script").all_text_contents()]
    assert len({re.search(r"\\caption.*", export["tex"])[0] for export in exports}) == len(exports) == 3
    assert not any((awkward_run.folder / "tables" / f"{export['stem']}.tex").exists() for export in exports)
    table = downloaded(report, bar.get_by_label("Download CSV")).decode()
    assert table.startswith("\ufeffmethod,track,mask_kind,10-20% PSNR ↑")
    assert "\n'=1+1," in table
    figure = report.locator("figure").last
    figure.get_by_text("Copy").click()
    figure.get_by_text("Copied.").wait_for()
    for kind in ("png", "pdf"):
        stored = (awkward_run.folder / f"figures/inpaint-distributions.{kind}").read_bytes()
        assert downloaded(report, figure.get_by_text(f"Download {kind}")) == stored


def show(page, run, folder, drawings=()):
    (folder / "report.html").write_text(page_of(run, leaderboards_of(run), drawings), "utf-8")
    page.goto((folder / "report.html").as_uri())


def test_a_sorted_table_is_exported_as_it_is_shown(page, make_run, tmp_path):
    """With more rows and columns than one LaTeX float takes."""
    methods = [(f'm{number}, "&"', number * 7 % 16) for number in range(16)]
    metrics = ["psnr", "ssim", "lpips", "l1", "hfen", "edge-ssim", "latency"]
    run = make_run(tmp_path, methods, metrics, images=3)
    show(page, run, tmp_path)
    page.get_by_role("button", name="PSNR").click()
    names = [name for name, _ in sorted(methods, key=lambda method: -method[1])]
    table = downloaded(page, page.get_by_label("Download CSV")).decode("utf-8-sig")
    assert [row["method"] for row in csv.DictReader(io.StringIO(table))] == names

    def tabulars(latex):
        return re.findall(r"\\midrule.*?\\bottomrule", latex, re.DOTALL)

    expected = tabulars(run.select(methods=names).table("wide").latex(intervals=True))
    assert len(expected) == 4
    assert tabulars(downloaded(page, page.get_by_label("Download LaTeX")).decode()) == expected


def test_the_paired_difference_behind_a_best_is_shown(page, make_run, tmp_path):
    run = make_run(tmp_path, [("second", 0), ("first", 0.15)], ["psnr"])
    show(page, run, tmp_path)
    psnr = run.scores.pivot(index="image", columns="method", values="value")
    test = stats.ttest_rel(psnr["first"], psnr["second"])
    text = page.inner_text("tfoot td")
    assert page.locator("tbody .best").count() == 1
    assert text.startswith("first minus second")
    expected = [(psnr["first"] - psnr["second"]).mean(), *test.confidence_interval(), test.pvalue]
    assert list(map(float, re.findall(r"[\d.]+", text))) == pytest.approx(expected, rel=0.05)


def colours(report, x=0.5):
    """Of each pane, at this share of its width and half way down."""
    script = (
        "(all, x) => all.map(c => [...c.getContext('2d').getImageData(c.width * x, c.height / 2, 1, 1).data])"
    )
    return [colour[:3] for colour in report.locator("#stage canvas").evaluate_all(script, x)]


def state(report):
    percent, x, y = map(int, re.findall(r"\d+", report.inner_text("#state")))
    return percent, (y, x)


def test_worst_cases_stand_beside_the_other_methods_and_the_viewer_shows_their_pixels(report, awkward_run):
    names = report.locator(".painting h3").all_text_contents()
    assert len(names) == len(set(names))
    method, case = gallery.worst(awkward_run.record, awkward_run.scores)[0]
    tile = report.locator("#worst .restored").first
    assert (names[0], tile.get_attribute("data-title")) == (case[2], method.name)
    assert "its worst" in tile.inner_text()
    pictures = awkward_run.pictures(case[2], mask_ratio=case[1])
    images = [pictures.damaged, *pictures.restored.values(), pictures.original]

    tile.click()
    assert report.evaluate("document.activeElement.id") == "stage"
    fit, box = state(report)[0], report.locator("#stage canvas").first.bounding_box()
    x, y = box["x"] + box["width"] * 0.7, box["y"] + box["height"] * 0.7
    report.mouse.move(x, y)
    report.mouse.wheel(0, -300)
    report.wait_for_function(f"parseInt(byId('state').textContent.match(/\\d+/)) > {fit}")
    assert state(report)[0] == pytest.approx(2 * fit, abs=2)
    assert min(state(report)[1]) > 16  # towards the pointer, which is over the hole
    touch = report.context.new_cdp_session(report)
    for kind, reaches in (("Start", [-20, 20]), ("Move", [-60, 60]), ("End", [])):
        fingers = [{"x": x + reach, "y": y, "id": n} for n, reach in enumerate(reaches)]
        touch.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": fingers})
    percent, before = state(report)
    assert percent == pytest.approx(min(6 * fit, 6400), rel=0.01)
    assert colours(report) == [image[before].tolist() for image in images]
    report.mouse.down()
    report.mouse.move(x + 8 * percent / 100, y)
    report.mouse.up()
    assert state(report)[1] == (before[0], before[1] - 8)
    assert colours(report) == [image[state(report)[1]].tolist() for image in images]

    report.select_option("#mode", "slider")
    report.select_option("#left", label="Original")
    for target, image in ((1000, pictures.original), (200, images[1])):
        report.hover(".divider")
        report.mouse.down()
        report.mouse.move(target, 400)
        report.mouse.up()
        assert colours(report) == [image[state(report)[1]].tolist()]
    report.select_option("#right", label="Original")
    assert report.input_value("#left") != "Original"
    report.get_by_text("Fit", exact=True).click()
    fit = state(report)[0]
    report.keyboard.press("+")
    assert state(report)[0] == pytest.approx(2 * fit, abs=2)
    report.keyboard.press("Escape")
    assert tile.evaluate("tile => tile === document.activeElement")
    report.wait_for_function("history.state === null")
    tile.click()
    report.go_back()
    assert (report.is_visible("#viewer"), report.is_visible("#worst")) == (False, True)


def test_past_its_budget_the_page_holds_previews_and_the_viewer_opens_the_files(
    page, make_run, tmp_path, monkeypatch
):
    monkeypatch.setattr("inkmend.reports.html.page._BYTES", 200_000)
    run = make_run(tmp_path, metrics=["psnr"], images=3, side=128)
    html = page_of(run, leaderboards_of(run), [])
    assert (
        100_000 < sum(len(base64.b64decode(data)) for data in re.findall(r'base64,(.*?)"', html)) <= 200_000
    )
    for folder, words in ((tmp_path, "Exact pixels"), (tmp_path / "pictures", "Compressed preview")):
        (folder / "report.html").write_text(html, "utf-8")
        page.goto((folder / "report.html").as_uri())
        page.click("#open-viewer")
        page.locator("#state", has_text=words).wait_for()


def test_a_page_sent_alone_offers_only_the_files_that_it_holds(
    page, make_run, awkward_run, tmp_path, monkeypatch
):
    monkeypatch.setattr("inkmend.reports.html.page._FIGURE_BYTES", 0)
    png = (awkward_run.folder / "figures/inpaint-distributions.png").read_bytes()
    show(page, make_run(tmp_path, metrics=["psnr"]), tmp_path, [Drawing("large", "", png, b"%PDF")])
    assert "The PDF is too large" in page.inner_text("figure")
    assert downloaded(page, page.locator("figure a")).startswith(b"\xff\xd8")
