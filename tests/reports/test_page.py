import pytest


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
    assert report.locator("#figures img").count() == 4
    assert report.locator("#worst .case").count() == 4 * 3
    assert report.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    for width in (1280, 360):
        report.set_viewport_size({"width": width, "height": 700})
        assert report.evaluate("document.documentElement.scrollWidth") <= width


def test_tables_sort_best_first_with_missing_values_last(report):
    headings = report.locator("table.scores").first.locator("thead button")
    headings.nth(1).click()
    assert column(report, 2) == sorted(column(report, 2), reverse=True)
    for reverse in (False, True):
        headings.last.click()
        *timed, missing = column(report, headings.count())
        assert timed == sorted(timed, reverse=reverse)
        assert missing != missing


def test_the_slider_shows_the_picture_that_was_chosen(report):
    case = report.locator("#worst .case").last
    case.locator(".restored").click()
    damaged, restored, original = (image.get_attribute("src") for image in case.locator("img").all())
    assert report.get_attribute("#left-picture", "src") == damaged
    assert report.get_attribute("#right-picture", "src") == restored
    report.select_option("#left", label="Original")
    assert report.get_attribute("#left-picture", "src") == original

    stage = report.locator(".stage").bounding_box()
    report.mouse.click(stage["x"] + stage["width"] * 0.8, stage["y"] + stage["height"] / 2)
    divider = report.locator(".divider").bounding_box()
    assert (divider["x"] - stage["x"]) / stage["width"] == pytest.approx(0.8, abs=0.03)
