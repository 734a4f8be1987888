import base64
import csv
import hashlib
import io
import json
import re
import shutil
from xml.etree import ElementTree

import numpy as np
import PIL.Image
import PIL.PngImagePlugin
import pytest
from markdown_it import MarkdownIt

from inkmend.cli.app import main
from inkmend.datasets.images import write_image
from inkmend.reports.figures.drawing import Drawing
from inkmend.reports.study import scoring
from inkmend.reports.study.answers import Answers, Panel, read_key, read_panel
from inkmend.runs import gallery
from inkmend.runs.record import Cell, MethodRecord, Protocol, RunRecord
from inkmend.runs.results import Results, picture_path, table_of

METHODS = ("a_b & <i>%", "=1+1", "山水 $x$")
CRITERIA = ("</script><b>线条 {{1}}", "@colour | *tone*")
CELL = ("mixed", "20-30")


def level(method):
    """Each method paints in a grey of its own, so that a test can tell whose picture is on show."""
    return 50 * (METHODS.index(method) + 1)


def write_run(folder, n=4, tracks=("inpaint",) * 3, failed=(), pictured=None):
    hashes = [hashlib.sha256(str(index).encode()).hexdigest() for index in range(n)]
    cases = table_of("cases", [(*CELL, f"-scroll{i}", f"g{i}", 0.25, h, h) for i, h in enumerate(hashes)])
    methods = [
        MethodRecord(
            name=name, track=track, fingerprint="fingerprint", failure="raised" * (name in failed) or None
        )
        for name, track in zip(METHODS, tracks, strict=True)
    ]
    cells = (Cell(mask_kind=CELL[0], mask_ratio=CELL[1], masks_sha256="m"),)
    hashed = {"images_sha256": "i", "labels_sha256": None, "groups_sha256": "g"}
    record = RunRecord(
        finished=True,
        created="2026-01-01T00:00:00+00:00",
        protocol=Protocol(
            dataset="museum", synthetic=False, images=n, size=16, seed=0, cells=cells, **hashed
        ),
        protocol_hash="protocol-hash",
        metrics={},
        methods=methods,
        versions={},
        hardware={},
    )
    Results(
        folder, record, table_of("summary", []), table_of("scores", []), cases, table_of("sets", [])
    ).write()
    for case in pictured(cases) if pictured else gallery.sample(cases):
        write_image(picture_path(folder, *case, "original"), np.full((16, 16, 3), 7, np.uint8))
        write_image(picture_path(folder, *case, "hole"), np.eye(16, dtype=bool))
        for method in methods:
            tag = PIL.PngImagePlugin.PngInfo()
            tag.add_text("Software", method.name)
            picture = PIL.Image.new("RGB", (16, 16), (level(method.name),) * 3)
            picture.save(picture_path(folder, *case, method), pnginfo=tag)
    return folder


@pytest.fixture
def bench(capsys):
    def call(*arguments):
        return main(["study", *map(str, arguments)]), "".join(capsys.readouterr())

    return call


@pytest.fixture
def make(bench, tmp_path):
    def call(*more, out="study", **run):
        folder = write_run(tmp_path / "run", **run)
        return bench("make", folder, "--criteria", ",".join(CRITERIA), "--out", tmp_path / out, *more)

    return call


@pytest.fixture(scope="module")
def first_study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    options = ["--criteria", ",".join(CRITERIA), "--instructions", "<img src=x onerror=alert(1)>"]
    assert main(["study", "make", str(write_run(folder / "run")), *options, "--out", str(folder / "s")]) == 0
    return folder / "s"


@pytest.fixture
def study(first_study, tmp_path):
    return shutil.copytree(first_study, tmp_path / "study")


def embedded(study):
    html = (study / "send" / "study.html").read_text("utf-8")
    return json.loads(re.search(r'<script id="study"[^>]*>(.*?)</script>', html)[1])


def decoded(uri):
    return PIL.Image.open(io.BytesIO(base64.b64decode(uri.partition(",")[2])))


def answer(study, file, rater, ratings=None, **changes):
    """`ratings` is case x method x criterion."""
    key = read_key(study)
    rows = (np.full((4, 3, 2), 3) if ratings is None else ratings).reshape(-1, 2).tolist()
    fields = {
        "format": 2,
        "study": key.study,
        "rater": rater,
        "sitting": rater,
        "revision": 24,
        "checksum": 0,
    }
    answers = Answers(**fields | changes, ratings=dict(zip(key.items, rows, strict=True)))
    path = study.parent / "answers" / file
    path.parent.mkdir(exist_ok=True)
    signed = answers.model_copy(update={"checksum": answers.expected_checksum()})
    path.write_text(signed.model_dump_json(), "utf-8")
    return path


def rows_of(path):
    return list(csv.DictReader(io.StringIO(path.read_text("utf-8-sig"))))


def test_the_page_gives_no_method_away(study, make):
    html, key, data = (study / "send" / "study.html").read_text("utf-8"), read_key(study), embedded(study)
    for secret in (*METHODS, "a_b", json.dumps("山水")[1:-1], "-scroll", "museum", "fingerprint", "protocol"):
        assert secret not in html
    made_by = {item: name for case in key.cases for item, name in zip(case.items, key.methods, strict=True)}
    assert [item["id"] for item in data["items"]] == sorted(made_by)
    for item in data["items"]:
        picture = decoded(item["picture"])
        assert set(item) == {"id", "case", "picture"}
        assert not picture.info
        assert (np.array(picture) == level(made_by[item["id"]])).all()
    assert all(set(beside) == {"damaged"} for beside in data["cases"])
    assert (np.array(decoded(data["cases"][0]["damaged"]))[np.eye(16, dtype=bool)] != 7).all()
    assert [path.name for path in (study / "send").iterdir()] == ["study.html"]
    # The same command gives other ids, so a rater who has the run cannot make the key again.
    make(out="again")
    assert not set(made_by) & set(read_key(study.parent / "again").items)


def test_worst_cases_do_not_enter_a_study_because_they_have_pictures(make, tmp_path):
    def sample_and_worst(cases):
        return [*gallery.sample(cases), *((*CELL, f"-scroll{index}") for index in range(3))]

    assert make("--images", 24, n=200, pictured=sample_and_worst)[0] == 0
    shown = [(*CELL, case.image) for case in read_key(tmp_path / "study").cases]
    assert shown == gallery.sample(Results.read(tmp_path / "run").cases)
    status, said = make("--images", 25, out="more", n=200)
    assert status == 2
    assert "--pictures=-scroll" in said


def test_a_study_has_one_track_and_no_failed_method(make, tmp_path):
    tracks = ("inpaint", "inpaint", "synthesis")
    status, said = make(tracks=tracks)
    assert status == 2
    assert "--track: inpaint, synthesis" in said
    assert "=1+1 is left out" in make("--track", "inpaint", tracks=tracks, failed=["=1+1"])[1]
    assert read_key(tmp_path / "study").methods == METHODS[:1]
    make("--track", "synthesis", out="painted", tracks=tracks)
    assert set(embedded(tmp_path / "painted")["cases"][0]) == {"original"}


@pytest.mark.parametrize(
    ("more", "words"),
    [
        (["--methods", "'=1+2'"], "Did you mean"),
        (["--criteria", "a、b，a"], "each criterion once"),
        (["--criteria", " , "], "1 to 10 criteria"),
        (["--images", 5], "the run has 4"),
        (["--images", 0], "images is 0"),
        (["--track", "guided"], "no guided track"),
        (["--language", "fr"], "'en' or 'zh'"),
    ],
)
def test_bad_options_are_named(make, tmp_path, more, words):
    status, said = make(*more)
    assert (status, said.count("\n")) == (2, 1)
    assert words in said
    assert not (tmp_path / "study").exists()


def test_a_key_is_never_overwritten(study, make):
    before = read_key(study)
    assert make()[0] == 2
    assert read_key(study) == before


@pytest.mark.filterwarnings("error:Glyph")
def test_scores_follow_equation_17_and_names_stay_text(study, bench):
    rng = np.random.default_rng(0)
    ratings = rng.integers(0, 2, (6, 4, 3, 2)) + np.array([[4, 2], [1, 2], [0, 0]])
    for index, own in enumerate(ratings):
        answer(study, f"{index}.json", f"=rater{index}", own)
    status, said = bench("score", study, study.parent / "answers")
    assert status == 0
    assert "Raters: 6. Images: 4" in said
    assert re.search("answers of 6 raters .'=rater0', .* left out 0 files", said)

    scores = rows_of(study / "results" / "scores.csv")
    assert [row["method"] for row in scores[:3]] == [METHODS[0], "'=1+1", METHODS[2]]
    means = [*ratings.mean(axis=(0, 1)).T.ravel(), *ratings.mean(axis=(0, 1, 3))]
    assert [float(row["score"]) for row in scores] == pytest.approx(means)
    for row in scores[:6]:
        assert sum(i * int(row[f"f{i}"]) for i in range(6)) / 24 == pytest.approx(float(row["score"]))
        assert 0 <= float(row["ci_low"]) < float(row["score"]) < float(row["ci_high"]) <= 5
    assert [row["mark"] for row in scores] == [
        "best",
        "",
        "",
        "not-separated",
        "not-separated",
        "",
        "best",
        "",
        "",
    ]

    rows = rows_of(study / "results" / "ratings.csv")
    assert [int(row["rating"]) for row in rows] == ratings.ravel().tolist()
    assert (rows[1]["rater"], rows[1]["criterion"], rows[1]["image"][:2]) == (
        "'=rater0",
        f"'{CRITERIA[1]}",
        "'-",
    )
    assert float(rows_of(study / "results" / "agreement.csv")[0]["alpha"]) > 0.7
    html = MarkdownIt().enable("table").render((study / "results" / "scores.md").read_text("utf-8"))
    table = ElementTree.fromstring(f"<p>{html}</p>").find("table")
    assert [cell.text for cell in table.iter("th")] == ["Method", *CRITERIA, "All criteria"]
    assert [row[0].text for row in table.find("tbody")][:3] == list(METHODS)
    assert PIL.Image.open(study / "results" / "scores.png").width == 1400
    assert (study / "results" / "scores.pdf").read_bytes().startswith(b"%PDF")


def test_one_rater_gets_scores_but_no_interval_winner_or_agreement(study):
    ratings = np.random.default_rng(0).integers(0, 6, (1, 4, 3, 2))
    outcome = scoring.score(read_key(study), Panel(["r"], ratings, []))
    assert outcome.scores["score"].notna().all()
    assert outcome.scores["ci_low"].isna().all()
    assert set(outcome.scores["mark"]) == {""}
    assert outcome.agreement["alpha"].isna().all()


def test_copies_earlier_saves_and_unfinished_files_are_left_out_by_name(study):
    unfinished = np.full((4, 3, 2), 1, object)
    unfinished[0, 0, 1] = None
    answer(study, "a-early.json", "r1", np.full((4, 3, 2), 0), revision=23)
    answer(study, "b.json", "r1")
    answer(study, "c-copy.json", "r1")
    answer(study, "d-unfinished.json", "r2", unfinished)
    answer(study, "e-later.json", "r1", unfinished, revision=25)
    panel = read_panel(read_key(study), [study.parent / "answers"])
    assert panel.raters == ["r1"]
    assert (panel.ratings == 3).all()
    for pattern in (
        r"a-early.*later save",
        r"c-copy.*a copy of",
        r"d-unfinished.*only 11 of 12",
        r"e-later.*a later save than .*b.json",
    ):
        assert any(re.search(pattern, sentence) for sentence in panel.left_out)


def test_saves_without_a_time_are_not_called_later(study):
    answer(study, "a.json", "r1", np.full((4, 3, 2), 0), format=1, revision=25)
    panel = read_panel(read_key(study), [answer(study, "b.json", "r1", format=1).parent])
    assert (panel.ratings == 0).all()
    assert "Neither has a time" in panel.left_out[0]


def test_answers_count_whatever_they_are_called_and_other_files_are_named(study):
    folder = answer(study, "a.JSON", "r1").parent
    (folder / "late").mkdir()
    for rater, name in (("r2", "b.json.txt"), ("r3", "late/c.json"), ("r4", "attachment")):
        answer(study, name, rater)
    for name in ("more.zip", ".DS_Store", "._a.json"):
        (folder / name).write_bytes(b"\x00\xff\x01")
    panel = read_panel(read_key(study), [folder, folder / "a.JSON"])
    assert panel.raters == ["r1", "r2", "r3", "r4"]
    assert panel.left_out == [f"{folder / 'more.zip'} is left out: it is not an answer file."]


def test_scoring_replaces_only_its_own_results(study, bench, monkeypatch):
    monkeypatch.setattr("inkmend.reports.study.views.drawn", lambda *_: Drawing("", "", b"", b""))
    answers, table = answer(study, "a.json", "r1").parent, study / "results" / "ratings.csv"
    assert bench("score", study, answers)[0] == 0
    answer(study, "b.json", "r2")
    (table.parent / ".views").rename(table.parent / ".results")  # as release 0.4.1 left it
    assert (bench("score", study, answers)[0], len(rows_of(table))) == (0, 48)
    (mine := study / "mine").mkdir()
    for path in (table, mine / "ratings.csv"):
        path.write_text("my own")
        status, said = bench("score", study, answers, "--out", path.parent)
        assert (status, path.read_text()) == (2, "my own")
        assert "--out" in said


def test_a_file_may_be_reformatted_and_anonymised(study):
    path = answer(study, "a.json", "r1")
    path.write_text(
        json.dumps(json.loads(path.read_text()) | {"rater": "甲"}, indent=4, sort_keys=True), "utf-16"
    )
    assert read_panel(read_key(study), [path]).raters == ["甲"]


def rewritten(path, old, new):
    path.write_text(path.read_text().replace(old, new, 1))


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda study: answer(study, "b.json", "r2").write_text("{}"), "not an answer file"),
        (lambda study: rewritten(answer(study, "b.json", "r2"), "}", ""), "cut short"),
        (lambda study: rewritten(answer(study, "b.json", "r2"), '"study":"', '"study":"0'), "another study"),
        (lambda study: rewritten(answer(study, "b.json", "r2"), "[3,3]", "[3,5]"), "was altered"),
        (lambda study: rewritten(answer(study, "b.json", "r2"), "[3,3]", "[3,9]"), "was altered"),
        (lambda study: answer(study, "b.json", "R1"), "both by 'R1'"),
        (lambda study: answer(study, "b.json", "r1", np.full((4, 3, 2), 5)), "their ratings differ"),
        (
            lambda study: answer(study, "a.json", "r1", np.full((4, 3, 2), None)).rename(
                study.parent / "answers/b.json"
            ),
            "No complete",
        ),
    ],
)
def test_a_file_that_cannot_be_trusted_stops_the_scoring(study, bench, spoil, words):
    answer(study, "a.json", "r1")
    spoil(study)
    status, said = bench("score", study, study.parent / "answers")
    assert (status, said.count("\n")) == (2, 1)
    assert "b.json" in said
    assert words in said
    assert not (study / "results").exists()


def visit(page, study):
    page.goto((study / "send" / "study.html").as_uri())


def begin(page, name):
    page.fill("#rater", name)
    page.keyboard.press("Enter")


def carry_on(page, name):
    page.get_by_label(f"Carry on as {name}").check()
    page.click("#start")


def load(page, path):
    page.set_input_files("#load", path)
    page.wait_for_selector("#raters :checked")
    page.click("#start")


def in_another_browser(page):
    page.evaluate("localStorage.clear()")
    page.reload()


def rate_by_eye(page, pictures):
    """Gives each picture its method's number, and 5 less that. Returns the numbers, as they came."""
    seen = []
    for _ in range(pictures):
        seen.append(decoded(page.get_attribute("#restored img", "src")).getpixel((0, 0))[0] // 50)
        page.keyboard.type(f"{seen[-1]}{5 - seen[-1]}\n")
    return seen


def download(page, button, path):
    with page.expect_download() as started:
        page.click(button)
    started.value.save_as(path)
    return path


def checked(page):
    return page.locator("#rating :checked").evaluate_all("all => all.map(radio => radio.name + radio.value)")


def test_two_raters_share_a_browser_and_their_files_are_scored(study, page, tmp_path):
    visit(page, study)
    assert page.locator("#welcome li").all_inner_texts() == list(CRITERIA)
    assert page.inner_text("#welcome .instructions") == "<img src=x onerror=alert(1)>"
    begin(page, "<b>山水")
    page.keyboard.press("Enter")
    assert page.inner_text("#progress") == "Picture 1 of 12"
    first = rate_by_eye(page, 5)
    shown = page.get_attribute("#restored img", "src")

    page.reload()
    page.keyboard.press("Enter")
    assert page.inner_text("#message") == "Say who you are first."
    begin(page, "<B>山水 ")
    assert "That name is in the list" in page.inner_text("#message")
    begin(page, "r2")
    second = rate_by_eye(page, 12)
    download(page, "#save", tmp_path / "answers" / "second.json")
    page.click("#another")
    carry_on(page, "<b>山水 (5 of 12 rated)")
    assert page.get_attribute("#restored img", "src") == shown
    assert sorted(first + rate_by_eye(page, 7)) == sorted(second)
    assert page.inner_text("#thanks") == "Thank you, <b>山水"
    download(page, "#save", tmp_path / "answers" / "first.json")

    panel = read_panel(read_key(study), [tmp_path / "answers"])
    assert panel.raters == ["<b>山水", "r2"]
    assert (panel.ratings == [[1, 4], [2, 3], [3, 2]]).all()

    # Over many raters, every picture comes to every place about equally often.
    ids = "(_, n) => shuffled(crc32(String(n)).toString(16)).map((item) => item.id)"
    orders = json.loads(page.evaluate(f"JSON.stringify(Array.from({{length: 1200}}, {ids}))"))
    counts = [np.unique(place, return_counts=True)[1] for place in np.array(orders).T]
    assert np.abs(np.array(counts) - 100).max() < 40


def test_the_latest_save_is_scored_and_an_earlier_file_undoes_nothing(study, page, tmp_path):
    visit(page, study)
    begin(page, "r1")
    for key in ("4", "Backspace", "2", "5", "ArrowUp", "1", "5"):
        page.keyboard.press(key)
    assert checked(page) == ["c01", "c15"]
    early = download(page, "#save-early", tmp_path / "answers" / "early.json")
    page.keyboard.type("033\n" + "33\n" * 11)  # with more changes than the last save has
    download(page, "#save", tmp_path / "answers" / "middle.json")

    page.reload()
    page.set_input_files("#load", study / "key.json")
    page.get_by_text("does not hold answers").wait_for()
    page.set_input_files("#load", early)
    page.get_by_text("this browser: 1. The later ones count.").wait_for()
    assert page.inner_text("#raters") == "Carry on as r1 (12 of 12 rated)"

    in_another_browser(page)
    load(page, early)
    page.keyboard.type("55\n" * 11)
    download(page, "#save", tmp_path / "answers" / "last.json")
    panel = read_panel(read_key(study), [tmp_path / "answers"])
    assert sorted(panel.ratings.ravel()) == [1, *[5] * 23]


def test_on_a_phone_all_is_in_view_and_a_double_tap_rates_nothing(study, page):
    page.set_viewport_size({"width": 375, "height": 600})
    visit(page, study)
    page.fill("#rater", "r1")
    page.dblclick("#start")
    assert (page.inner_text("#progress"), checked(page)) == ("Picture 1 of 12", [])
    for part in page.locator("#restored img, fieldset, #next").all():
        box = part.bounding_box()
        assert box["x"] + box["width"] <= 375
        assert box["y"] + box["height"] <= 600
    page.dblclick("input[name=c0][value='2']")
    page.dblclick("input[name=c1][value='4']")
    page.dblclick("#next")
    assert (page.inner_text("#progress"), checked(page)) == ("Picture 2 of 12", [])
    page.dblclick("#another")
    carry_on(page, "r1")
    page.dblclick("#back")
    assert (page.inner_text("#progress"), checked(page)) == ("Picture 1 of 12", ["c02", "c14"])


def test_the_page_works_in_chinese_and_says_when_progress_cannot_be_kept(make, page, tmp_path):
    make("--language", "zh", "--show-original")
    visit(page, tmp_path / "study")
    page.evaluate("() => { Storage.prototype.setItem = () => { throw Error('full'); }; }")
    begin(page, "r")
    rate_by_eye(page, 1)
    assert page.is_visible("#original")
    assert page.inner_text("#progress") == "第 2 张，共 12 张"
    page.click("#another")
    assert (page.is_visible("#not-kept"), page.is_visible("#kept")) == (True, False)
    page.get_by_label("已评 1 张").check()
    page.click("#start")
    page.evaluate("() => { Storage.prototype.setItem = () => {}; }")
    page.keyboard.type("1")
    assert page.is_hidden("#not-kept")
