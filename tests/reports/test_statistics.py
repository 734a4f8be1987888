import math
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from inkmend.reports.leaderboard import Mark, leaderboards_of
from inkmend.reports.tables.terminal import render
from inkmend.runs import gallery, statistics, uncertainty

SIMULATE = runpy.run_path(str(Path(__file__).with_name("simulate.py")))
SAMPLE = np.random.default_rng(0).lognormal(size=32)


def marks(results, metric):
    return {method.name: row[metric].mark for method, row in leaderboards_of(results)[0].rows.items()}


def row_of(results, method, metric):
    return results.summary.set_index(["method", "metric"]).loc[method, metric]


def test_the_test_is_the_paired_t_test_for_single_images():
    other = SAMPLE[::-1] + 0.3
    expected = stats.ttest_rel(SAMPLE, other).pvalue
    assert uncertainty.mean_test(SAMPLE - other, np.arange(32)) == pytest.approx(expected)


def test_equal_groups_are_tested_by_their_means():
    expected = stats.ttest_1samp(SAMPLE.reshape(8, 4).mean(axis=1), 0).pvalue
    assert uncertainty.mean_test(SAMPLE, np.arange(32) // 4) == pytest.approx(expected)


def test_the_interval_holds_students_and_leans_with_the_skew():
    student = stats.ttest_1samp(SAMPLE, 0).confidence_interval()
    low, high = uncertainty.mean_interval(SAMPLE, np.arange(32))
    assert low == pytest.approx(student.low)
    assert student.high < high < student.high + stats.sem(SAMPLE)


def test_the_jackknife_of_a_mean_is_students_interval():
    left_out = np.array([np.delete(SAMPLE, i).mean() for i in range(32)])
    interval = uncertainty.jackknife_interval(SAMPLE.mean(), left_out, np.ones(32))
    assert interval == pytest.approx(tuple(stats.ttest_1samp(SAMPLE, 0).confidence_interval()))


def test_holm():
    adjusted = uncertainty.holm(np.array([0.01, 0.04, math.nan, 0.03, 0.005]))
    assert adjusted == pytest.approx([0.03, 0.06, math.nan, 0.06, 0.02], nan_ok=True)


def test_scores_that_are_nearly_all_equal_get_a_finite_interval():
    low, high = uncertainty.mean_interval(np.array([0.9] * 11 + [0.3]), np.arange(12))
    assert 0.3 < low < 0.85 < high <= 0.9


@pytest.mark.parametrize("images", [2, 3, 8])
def test_a_lone_outlier_leaves_the_interval_in_the_metrics_range(make_run, rescored, tmp_path, images):
    values = [0.3, *np.linspace(0.01, 0.0102, images - 1)]
    run = rescored(make_run(tmp_path, metrics=["l1"], images=images), "good", "l1", values)
    row, (least, most) = row_of(run, "good", "l1"), (0.01, 0.3) if images == 8 else (0, 1)
    assert least <= row.ci_low < row.value < row.ci_high <= most
    assert f"{row.value:.4f} -{row.value - row.ci_low:.4f} +{row.ci_high - row.value:.4f}" in render(run)


def test_no_interval_of_fewer_than_six_values_is_sure_enough_to_hold_the_median():
    assert 2 * stats.binom.pmf(0, 6, 0.5) < 0.05 < 2 * stats.binom.pmf(0, 5, 0.5)
    assert math.isnan(uncertainty.median_interval(SAMPLE[:5], np.arange(5))[0])
    assert uncertainty.median_interval(SAMPLE[:6], np.arange(6)) == (SAMPLE[:6].min(), SAMPLE[:6].max())


@pytest.mark.parametrize("design", ["8 paintings", "8 paintings, 1 to 12 crops each"])
def test_intervals_cover_and_equal_methods_are_rarely_told_apart(design):
    assert 0.92 < SIMULATE["mean_coverage"](design, "normal", 300) < 0.99
    assert 0.9 < SIMULATE["mean_coverage"](design, "skewed", 300) < 0.99
    assert SIMULATE["median_coverage"](design, 200) > 0.9
    assert SIMULATE["false_alarms"](design, 4, 200)[0] < 0.08


@pytest.mark.parametrize("metric", ["fid", "kid", "miou"])
def test_set_metrics_cover_and_rarely_tell_equal_methods_apart(metric):
    coverage, false_alarms = SIMULATE["set_rates"]("32 paintings", metric, 50)
    assert coverage >= 0.88
    assert false_alarms <= 0.12


def test_kids_interval_covers_on_crops_of_few_paintings():
    assert SIMULATE["set_rates"]("24 paintings, 1 to 12 crops each", "kid", 80)[0] > 0.93


def test_names_order_and_other_methods_play_no_part(make_run, tmp_path):
    options = {"metrics": ["psnr", "latency", "fid"], "group": lambda i: str(i // 2)}
    first = make_run(tmp_path / "a", images=50, **options)
    options["group"] = lambda i: f"scroll {-(i // 2)}"
    second = make_run(tmp_path / "b", [("poor", 0)], images=range(49, -1, -1), name="z{}".format, **options)
    assert statistics.blocks(first.cases).tolist() == statistics.blocks(second.cases)[::-1].tolist()
    assert (
        first.cases.assign(block=statistics.blocks(first.cases)).groupby("group").block.nunique().max() == 1
    )
    assert second.summary.ci_low.notna().all()
    pd.testing.assert_frame_equal(first.summary[3:].reset_index(drop=True), second.summary, rtol=1e-12)
    contents = [
        run.cases.set_index("image").image_sha256[[case[2] for case in gallery.sample(run.cases)]].tolist()
        for run in (first, second)
    ]
    assert contents[0] == contents[1]
    assert len(contents[0]) == 24


def test_copies_of_a_painting_do_not_narrow_the_interval():
    single = uncertainty.mean_interval(SAMPLE, np.arange(32))
    assert uncertainty.mean_interval(SAMPLE.repeat(5), np.arange(32).repeat(5)) == pytest.approx(single)


def test_summary_has_every_row(make_run, tmp_path):
    methods = [("here", 0), ("elsewhere", 0, {"device": None}), ("broken", 0, {"failure": "raised"})]
    run = make_run(tmp_path, methods, ["psnr", "latency", "fid"])
    assert run.summary.n.tolist() == [12, 12, 12, 12, 0, 12, 0, 0, 0]
    assert run.summary.value.isna().tolist() == (run.summary.n == 0).tolist()
    own = run.scores[run.scores.method == "here"].groupby("metric").value
    assert row_of(run, "here", "psnr").value == pytest.approx(own.mean()["psnr"])
    assert row_of(run, "here", "latency").value == own.median()["latency"]
    assert math.isnan(row_of(run, "here", "fid").ci_low)
    assert "Too few paintings for an interval on FID" in render(run)


@pytest.mark.parametrize("metric", ["psnr", "lpips", "latency", "fid"])
def test_a_winner_is_named_only_where_the_test_supports_it(make_run, tmp_path, metric):
    clear = make_run(tmp_path / "a", [("c", 0), ("a", 2), ("b", 1)], [metric])
    assert marks(clear, metric) == {"a": Mark.BEST, "b": Mark.SECOND, "c": Mark.NONE}
    close = make_run(tmp_path / "b", [("c", 0), ("a", 2), ("b", 2)], [metric])
    assert marks(close, metric) == {"a": Mark.NOT_SEPARATED, "b": Mark.NOT_SEPARATED, "c": Mark.NONE}
    assert "not separated at N = 12" in render(close)
    for run, bold in ((clear, 1), (close, 0)):
        table = run.table()
        views = {"\\textbf": table.latex(), "| **": table.markdown(), "<td><b>": table._repr_html_()}
        assert [text.count(sign) for sign, text in views.items()] == [bold] * 3


def test_one_painting_names_no_winner(make_run, tmp_path):
    run = make_run(tmp_path, group=lambda i: "scroll")
    assert not any(marks(run, "psnr").values())
    assert run.summary.ci_low.isna().all()


def test_undefined_scores_cannot_win(make_run, rescored, tmp_path):
    run = rescored(make_run(tmp_path, [("a", 5), ("b", 1), ("c", 0)]), "a", "psnr", [math.nan] * 2)
    assert row_of(run, "a", "psnr").n == 10
    assert marks(run, "psnr") == {"a": Mark.NONE, "b": Mark.BEST, "c": Mark.SECOND}
    assert "† PSNR of a is undefined on 2 of 12 images" in render(run)


@pytest.mark.parametrize("exact", [1, 16, 24])
def test_exact_restorations_count_as_100_db(make_run, rescored, tmp_path, exact):
    run = make_run(tmp_path, metrics=["psnr"], images=24)
    rest = run.scores[run.scores.method == "poor"].value.iloc[exact:].sum()
    row = row_of(better := rescored(run, "poor", "psnr", [math.inf] * exact), "poor", "psnr")
    assert (row.value, row.n) == (pytest.approx((100 * exact + rest) / 24), 24)
    assert row.ci_low <= row.value <= row.ci_high <= 100
    assert (marks(better, "psnr")["poor"] == Mark.BEST) == (exact > 1)
    nearly = rescored(run, "poor", "psnr", [115] * exact)
    assert row_of(nearly, "poor", "psnr").value <= row.value


def test_an_infinite_error_does_not_leave_the_mean(make_run, rescored, tmp_path):
    run = rescored(make_run(tmp_path), "good", "lpips", [math.inf])
    assert row_of(run, "good", "lpips").value == math.inf
    assert marks(run, "lpips")["good"] != Mark.BEST


def test_worst_cases_follow_the_metrics_direction(make_run, rescored, tmp_path):
    run = rescored(make_run(tmp_path), "good", "lpips", [8, math.nan, 0, 9])
    worst = [case[2] for method, case in gallery.worst(run.record, run.scores) if method.name == "good"]
    assert worst == ["p01", "p03", "p00"]
