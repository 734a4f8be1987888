import math

import numpy as np
import pytest
from scipy import stats

from inkmend.reports.study import scoring

_ = math.nan
# Krippendorff's worked example of four observers, in "Computing Krippendorff's Alpha-Reliability" (2011).
OBSERVERS = [
    [1, 2, 3, 3, 2, 1, 4, 1, 2, _, _, _],
    [1, 2, 3, 3, 2, 2, 4, 1, 2, 5, _, 3],
    [_, 3, 3, 3, 2, 3, 4, 2, 2, 5, 1, _],
    [1, 2, 3, 3, 2, 4, 4, 1, 2, 5, 1, _],
]
# Shrout and Fleiss's (1979) four judges of six targets, as the manual of R's psych::ICC gives them.
JUDGES = [[9, 6, 8, 7, 10, 6], [2, 1, 4, 1, 5, 2], [5, 3, 6, 2, 6, 4], [8, 2, 8, 6, 9, 7]]
DESIGNS = [(3, [1] * 12), (10, [1] * 12), (40, [1] * 12), (10, [5, 3, 1, 1, 1, 1])]


def simulated(rng, raters, paintings):
    """Two equally good methods, as rater x case x method. The scale is symmetric about the true mean, 2.5."""

    def effect(spread, *shape):
        return rng.normal(0, spread, shape)

    count = paintings.max() + 1
    of_painting = effect(0.6, 1, count, 1) + effect(0.4, 1, count, 2)
    of_rater = effect(0.5, raters, 1, 1) + effect(0.3, raters, 1, 2)
    felt = 2.5 + of_rater + of_painting[:, paintings] + effect(0.6, raters, len(paintings), 2)
    return felt.round().clip(0, 5)


def test_alpha_matches_the_krippendorff_package():
    assert scoring.alpha(np.array(OBSERVERS)) == pytest.approx(0.8153875037548814)  # of its release 0.9.0


def test_alpha_is_one_for_equal_raters_and_undefined_without_variety_or_a_second_rater():
    assert scoring.alpha(np.array([[0, 3, 5]] * 2)) == 1
    assert math.isnan(scoring.alpha(np.full((3, 4), 2)))
    assert math.isnan(scoring.alpha(np.array([[0, 3, 5]])))


def test_the_interval_follows_from_statsmodels_mean_squares():
    table = np.array(JUDGES, float)
    error = math.sqrt((32.4861111 + 11.2416667 - 1.0194444) / 24)  # anova_lm: judges, targets, residual
    expected = stats.t.interval(0.95, 3, table.mean(), error)
    assert scoring.mean_interval(table, np.arange(6)) == pytest.approx(expected)
    p = 2 * stats.t.sf(table.mean() / error, 3)
    assert scoring.mean_test(table, np.arange(6)) == pytest.approx(p)


def test_copies_of_a_painting_add_no_certainty():
    table = np.array(JUDGES, float)
    tripled = scoring.mean_interval(np.tile(table, 3), np.tile(np.arange(6), 3))
    assert tripled == pytest.approx(scoring.mean_interval(table, np.arange(6)))


@pytest.mark.parametrize("table", [np.arange(4.0)[None], np.arange(4.0)[:, None], np.full((5, 7), 10 / 3)])
def test_one_rater_one_painting_or_equal_ratings_give_no_interval(table):
    assert np.isnan(scoring.mean_interval(table, np.arange(table.shape[1]))).all()


def coverage(raters, sizes, trials, alpha_trials):
    rng, paintings = np.random.default_rng(raters), np.repeat(np.arange(len(sizes)), sizes)
    studies = [simulated(rng, raters, paintings) for _ in range(trials)]
    means = np.array([scoring.mean_interval(study[..., 0], paintings) for study in studies])
    p = np.array([scoring.mean_test(study[..., 0] - study[..., 1], paintings) for study in studies])
    true = np.mean([scoring.alpha(simulated(rng, 200, np.arange(200))) for _ in range(10)])
    alphas = np.array([scoring.alpha_interval(study, paintings) for study in studies[:alpha_trials]])
    return (
        np.mean((means[:, 0] <= 2.5) & (means[:, 1] >= 2.5)),
        np.mean(p < 0.05),
        np.mean((alphas[:, 0] <= true) & (alphas[:, 1] >= true)),
    )


@pytest.mark.parametrize(("raters", "sizes"), DESIGNS[1::2])
def test_intervals_cover_and_equal_methods_are_rarely_told_apart(raters, sizes):
    covered, told_apart, alpha_covered = coverage(raters, sizes, 600, 60)
    assert covered >= 0.93
    assert told_apart <= 0.07
    assert alpha_covered >= 0.88


if __name__ == "__main__":  # the table in recipes/statistics.md
    for design in DESIGNS:
        print(design, *(f"{share:.1%}" for share in coverage(*design, 2000, 500)))
