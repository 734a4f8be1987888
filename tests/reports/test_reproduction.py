import csv
import dataclasses
import runpy
import shutil
import subprocess
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from inkmend.core.tracks import Track
from inkmend.metrics.catalog import METRICS
from inkmend.reports.reproduction import views
from inkmend.reports.reproduction.claims import Claim, beats
from inkmend.reports.reproduction.published import paper_effects, published
from inkmend.reports.reproduction.spread import difference
from inkmend.reports.reproduction.table import Column, ReproducedTable, Row
from inkmend.reports.reproduction.verdicts import ClaimVerdict, PairedTest, decide, decisions, seeds_needed
from inkmend.runs.record import MetricRecord
from inkmend.runs.statistics import CellScores
from inkmend.runs.uncertainty import holm

SUPPORTED, SUPPORTED_BUT_SMALLER, SMALLER, CONTRADICTED, UNDECIDED = ClaimVerdict


@pytest.fixture
def table_of(make_run, tmp_path):
    def build(gains, claims, minutes=None, name="table", **run):
        """`gains` has each variant's gain for each seed."""
        methods = [
            (f"{variant}{seed}", gain) for variant, of in gains.items() for seed, gain in enumerate(of)
        ]
        results = make_run(tmp_path, methods, **{"metrics": ("psnr", "lpips", "miou"), "images": 24} | run)
        rows = {
            variant: Row(
                variant,
                tuple(f"{variant}{seed}" for seed in range(len(of))),
                "",
                (minutes or {}).get(variant),
            )
            for variant, of in gains.items()
        }
        columns = {metric: Column.of(metric, info) for metric, info in results.record.metrics.items()}
        for metric in ("kid", "is"):
            columns[metric] = Column.of(metric, MetricRecord.of(METRICS[metric], unavailable="no file"))
        return ReproducedTable(
            name, "A & B_1 山", Track.INPAINT, rows, columns, tuple(claims), ("50% <less>",), (), results
        )

    return build


def claim(winner, *others, metric="psnr", denied=False):
    return Claim(f"{winner} wins", metric, beats(winner, *others), denied)


def verdicts(table):
    return [decision.verdict for decision in decisions(table)]


def test_the_published_numbers_are_the_printed_ones(shared):
    names = {"Baseline": "baseline", "dropout 30%": "full"}
    with (shared / "reference" / "published" / "ssgr.csv").open() as file:
        printed = {}
        for row in csv.DictReader(file):
            variant = names.get(row["row"], row["row"].removeprefix("SSGR ").rstrip("%").replace(" ", "-"))
            variant = "full" if (row["table"], variant) == ("2", "SSGR") else variant.lower()
            printed[row["table"], variant, row["metric"].split("_")[0]] = row["value"]
    ours = {(n, *key): cell.text for n in "123" for key, cell in published(f"ssgr-{n}").items()}
    assert ours == printed


def _lead(first, second):
    scores = {(side, seed): row for side, of in enumerate((first, second)) for seed, row in enumerate(of)}
    of = CellScores(None, np.arange(first.shape[1]), None, scores, {})
    return difference(of, *([(side, seed) for seed in range(len(first))] for side in (0, 1)))


def test_each_source_of_noise_alone_gives_the_paired_t_test():
    first, second = np.random.default_rng(0).normal([[1], [0]], size=(2, 6))
    truth = stats.ttest_rel(first, second, alternative="greater").pvalue
    assert _lead(first[None], second[None]).p_above_zero() == pytest.approx(truth)
    by_seed = (np.tile(values[:, None], 9) for values in (first, second))
    assert _lead(*by_seed).p_above_zero() == pytest.approx(truth)


def test_a_variant_cannot_win_by_lacking_scores():
    first, second = np.random.default_rng(0).normal(size=(2, 2, 9))
    first[0, 0] = np.nan
    assert _lead(first, second) is None
    first[:, 0] = second[:, 0] = np.nan
    assert _lead(first, second) == _lead(first[:, 1:], second[:, 1:])


@pytest.mark.parametrize("share", [0, 1])
def test_a_table_rarely_has_a_wrong_verdict_at_no_effect_or_at_the_papers(share):
    simulation = runpy.run_path(Path(__file__).with_name("simulate_verdicts.py"))
    claim = partial(simulation["claim_on_means"], seeds=5, seed_spread=5, size=100)
    assert 0 < simulation["wrong_tables"](claim, [share] * 2, 150) < 0.09


def _tests(first, second):
    return [PairedTest(Row("", ()), Row("", ()), None, _lead(first, second))]


def test_claims_without_a_size_get_holms_correction_of_two_sided_t_tests():
    scores = np.random.default_rng(0).normal(size=(5, 2, 1, 9))
    scores[:, 0] += np.reshape([2, -1.5, 1, 0.5, 0], (5, 1, 1))
    truth = holm(stats.ttest_rel(scores[:, 0, 0], scores[:, 1, 0], axis=1).pvalue)
    assert [each.p_direction for each in decide([_tests(*pair) for pair in scores])] == pytest.approx(truth)


def test_the_seeds_needed_are_those_of_a_power_analysis_unless_the_paintings_limit_it():
    lead, nothing = np.array([-0.5, 0.5, 1.5])[:, None], np.zeros((3, 40))
    # Cohen's d is 0.5, for which a paired t-test at 5% with a power of 80% needs 34 pairs.
    assert seeds_needed(_tests(lead + nothing, nothing), 3, 0.025) == 34
    by_painting = np.tile([2, -2], 20)
    assert seeds_needed(_tests(lead + by_painting, nothing), 3, 0.025) == np.inf
    by_both = np.random.default_rng(0).normal(0, 3.5, nothing.shape)  # as wide, but it averages out
    assert 34 < seeds_needed(_tests(lead + by_both - by_both.mean(1)[:, None], nothing), 3, 0.025) < 200


@pytest.mark.parametrize(
    ("table", "metric", "pair", "ours", "expected"),
    [
        ("tcsmaf-2", "psnr", ("full", "no-msca"), 28, [29.25]),
        ("ssgr-2", "psnr", ("sketch-only", "baseline"), 20, [20.91]),
        ("tcsmaf-2", "edge-ssim", ("full", "no-skm"), 0.7425, [0.8765, 0.8765]),
        ("ssgr-1", "miou", ("ssgr", "spade"), 0.2, [0.2464, 0.3415]),
        ("ssgr-2", "kid", ("full", "baseline"), 0.1, [0.0415]),
        ("ssgr-2", "is", ("attributes-only", "baseline"), 6.19, [6.33]),
        ("ssgr-1", "psnr", ("ssgr", "spade"), 0, []),  # its table shows no lead
        ("ssgr-1", "kid", ("ssgr", "spade"), 0, []),  # its number is ruled out
        ("ssgr-1", "fid", ("ssgr", "sdm"), 0, []),
        ("tcsmaf-2", "hfen", ("full", "no-msca"), 0, []),
    ],
)
def test_a_papers_effect_carries_over_as_documented(table, metric, pair, ours, expected):
    carried = [each.factor * ours + each.offset for each in paper_effects(table, metric, pair)]
    assert carried == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("lead", "expected"), [(1.3, SUPPORTED), (0.6, SUPPORTED_BUT_SMALLER), (0, SMALLER), (-1, CONTRADICTED)]
)
def test_a_lead_is_held_against_the_papers_1_3_decibels(table_of, lead, expected):
    gains = {"full": lead + np.array([0.1, 0, -0.1]), "no-msca": [0, 0, 0]}
    [decision] = decisions(table_of(gains, [claim(*gains)], name="tcsmaf-2", metrics=["psnr"]))
    assert decision.verdict == expected
    assert "would be a lead of 1.25" in decision.reason


def test_another_inception_is_judged_and_shown_under_its_own_name(table_of, tmp_path):
    gains = {"full": [1, 1.02, 0.98], "baseline": [0, 0, 0]}
    claims = [claim(*gains, metric=metric) for metric in ("kid", "is")]
    table = table_of(gains, claims, name="ssgr-2", metrics=["kid-tv", "is-tv"])
    views.write(table, tmp_path)
    decided = pd.read_csv(tmp_path / "ssgr-2-claims.csv")
    assert decided.metric.tolist() == ["kid-tv", "is-tv"]
    assert decided.verdict.tolist() == [SUPPORTED_BUT_SMALLER] * 2  # by 22% and 3%, against 58% and 5%
    text = (tmp_path / "ssgr-2.md").read_text(encoding="utf-8")
    assert "| Variant | KID-tv ↓ ×1000 | IS-tv ↑ | Paper's KID ↓ ×1000 | Paper's IS ↑ |" in text
    rows = pd.read_csv(tmp_path / "ssgr-2.csv")
    assert (rows.value.isna() == rows.published.notna()).all()


def test_verdicts_follow_the_metrics_direction_and_need_every_comparison(table_of):
    gains = {"good": [3, 3.1, 2.9], "twin": [3.1, 2.9, 3], "poor": [0, 0.1, 0]}
    expected = {
        claim("good", "poor"): SUPPORTED,
        claim("good", "poor", metric="lpips"): SUPPORTED,
        claim("good", "poor", metric="miou"): SUPPORTED,
        claim("poor", "good", metric="lpips"): CONTRADICTED,
        claim("good", "poor", "twin"): UNDECIDED,
        claim("good", "poor", denied=True): CONTRADICTED,
        claim("poor", "good", denied=True): SUPPORTED,
        claim("good", "poor", metric="kid"): UNDECIDED,
    }
    assert verdicts(table_of(gains, expected)) == list(expected.values())


def test_a_lead_within_the_spread_of_the_seeds_decides_nothing(table_of):
    [decision] = decisions(table_of({"good": [9], "poor": [0]}, [claim("good", "poor")]))
    assert (decision.verdict, decision.reason[:8]) == (UNDECIDED, "One seed")
    table = table_of({"good": [1, 9, 2], "poor": [0, 0, 0]}, [claim("good", "poor")])
    [decision] = decisions(table)
    assert decision.verdict == UNDECIDED
    assert f"need about {decision.seeds_needed} seeds" in decision.reason
    _, margin = table.figure(table.cells[0].cell, "good", "psnr")
    assert margin == pytest.approx(stats.t.ppf(0.975, 2) * stats.sem([1, 9, 2]), rel=0.02)


@pytest.mark.parametrize(
    ("minutes", "expected"),
    [
        ({"H100": 100}, [UNDECIDED] * 2),
        ({"H100": 15, "CPU": 1}, [UNDECIDED] * 2),
        ({"H100": 20}, [SUPPORTED, CONTRADICTED]),
        ({"H100": 2}, [SUPPORTED, CONTRADICTED]),
    ],
)
def test_no_win_counts_that_a_larger_budget_could_explain(table_of, minutes, expected):
    claims = [claim("good", "poor"), claim("poor", "good")]
    budgets = {"good": minutes, "poor": {"H100": 15}}
    assert verdicts(table_of({"good": [3], "poor": [0]}, claims, budgets, metrics=["psnr"])) == expected


def test_variants_that_differ_in_nothing_or_failed_are_said_to(table_of):
    table = table_of({"a": [1, 1]}, [claim("a", "same"), claim("a", "lost")])
    table = dataclasses.replace(table, rows=table.rows | {"same": table.rows["a"], "lost": Row("lost", ())})
    assert [decision.reason for decision in decisions(table)] == [
        "a and a differ on no painting.",
        "lost failed.",
    ]
    assert not table.complete


def test_a_variant_that_trained_on_test_images_wins_no_claim(table_of):
    table = table_of({"good": [3, 3.1, 2.9], "poor": [0, 0.1, 0]}, [claim("good", "poor")], metrics=["psnr"])
    assert verdicts(table) == [SUPPORTED]
    table.rows["good"] = dataclasses.replace(table.rows["good"], saw_test_images=True)
    assert verdicts(table) == [UNDECIDED]


def test_the_files_set_our_figures_beside_the_papers(table_of, tmp_path):
    gains = {"sdm": [0, 0.1], "ssgr": [3, 3.1]}
    table = table_of(gains, [claim("ssgr", "sdm")], name="ssgr-1", cells=[("box", "10-20"), ("box", "20-30")])
    views.write(table, tmp_path)
    rows = pd.read_csv(tmp_path / "ssgr-1.csv").query("variant == 'ssgr' and mask_ratio == '20-30'")
    rows, summary = rows.set_index("metric"), table.results.summary
    ours = summary.query("method in ('ssgr0', 'ssgr1') and mask_ratio == '20-30' and metric == 'miou'")
    assert (rows.value["miou"], rows.published["miou"]) == pytest.approx((100 * ours.value.mean(), 53.3))
    assert rows.index[rows.inconsistent.notna()].tolist() == ["kid"]
    assert np.isnan(rows.published["lpips"])
    assert "| 53.30 | 3.24† |" in (tmp_path / "ssgr-1.md").read_text(encoding="utf-8")
    assert max(map(len, views.render(table).splitlines())) <= 100
    if shutil.which("pdflatex"):
        document = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}\input{ssgr-1}"
        (tmp_path / "all.tex").write_text(document + r"\end{document}")
        done = subprocess.run(
            ["pdflatex", "-halt-on-error", "all"], cwd=tmp_path, capture_output=True, input=b""
        )
        assert done.returncode == 0, done.stdout[-1000:]
