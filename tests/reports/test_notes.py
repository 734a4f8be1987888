import math
import pkgutil
import re
from dataclasses import replace

import pytest

from inkmend.methods import registry
from inkmend.reports import notes
from inkmend.reports.html.page import page
from inkmend.reports.leaderboard import leaderboards_of
from inkmend.reports.results import ViewableResults
from inkmend.reports.tables import table as tables
from inkmend.reports.tables import terminal
from inkmend.runs.merging import merge
from inkmend.runs.results import Results


def test_every_view_names_the_images_that_a_method_trained_on(make_run, tmp_path):
    seen = ("<b>", *(f"p{number:02d}" for number in range(1, 12)))
    methods = [
        ("leaky", 1, {"budget": "9 steps", "seen_in_training": seen}),
        ("clean", 0, {"budget": "9 steps", "seen_in_training": ()}),
        ("old", 0, {"budget": "9 steps"}),
        ("classical", 0),
    ]
    results = Results.read(make_run(tmp_path, methods, images=20).folder)
    assert results.record.methods[0].seen_in_training == seen
    leaderboards = leaderboards_of(results)
    table, *_ = tables.tables_of(results, leaderboards)
    html = re.sub("<script.*?</script>", "", page(results, leaderboards, []), flags=re.S)
    views = terminal.render(results), table.markdown(), table.latex(), html
    for view in (*views, table.frame().notes[0]):
        text = " ".join(view.split())
        assert "leaky trained on 12 of the 20 test images" in text
        assert "p08, p09 and 2 more" in text
        assert "not known whether old trained" in text
        assert text.count("trained on") == 2
    assert "scores: &lt;b&gt;, p01" in html


def test_the_terminal_leaves_histories_to_the_report_and_keeps_what_limits_a_comparison(make_run, tmp_path):
    trained = {"preset": "gpu", "budget": "9 steps, then 7 steps", "seen_in_training": ()}
    methods = [("tcsmaf", 2, trained), ("Ours", 1, trained | {"file": "net.py", "batch_size": 8})]
    run = make_run(tmp_path, [*methods, ("ssgr", 0, trained | {"preset": "paper"})])
    text, html = terminal.render(run), page(run, leaderboards_of(run), [])
    for detail in ("9 steps, then 7 steps", "p95"):
        assert detail in html and detail in run.table().markdown() and detail not in text
    assert "the papers' models rank: tcsmaf.\n" in text
    assert re.search(r"^Latency of Ours is the median, on .*, in batches of 8\.$", text, re.MULTILINE)


def test_a_method_that_saw_test_images_wins_nothing_and_takes_nothing(make_run, tmp_path):
    run = make_run(tmp_path, [("leaky", 5, {"seen_in_training": ["p03"]}), ("good", 1), ("poor", 0)])
    frame = run.table().frame()
    assert frame.psnr_mark.tolist() == frame.lpips_mark.tolist() == ["", "best", "second"]
    assert "leaky" not in tables.comparisons(leaderboards_of(run)).to_csv()


@pytest.mark.parametrize("other", [{"batch_size": 8}, {"timed_in": "later"}, {"device": "GPU"}])
def test_latencies_are_ranked_only_if_timed_together_and_alike(make_run, tmp_path, other):
    run = make_run(tmp_path, [("a", 2), ("b", 1), ("c", 0, other)])
    frame = run.table().frame()
    assert frame["Latency (ms) ↓"].notna().all()
    assert (frame.latency_mark.tolist(), frame.psnr_mark[0]) == ([""] * 3, "best")
    assert "latency" not in set(tables.comparisons(leaderboards_of(run)).metric)
    assert "in one command with a new --out" in frame.notes[0]
    assert run.select("a,b").table().frame().latency_mark[0] == "best"


def test_a_runs_remarks_are_under_every_table_after_merging_and_choosing(make_run, tmp_path):
    runs = [make_run(tmp_path / name, [(name, 0)]) for name in "ab"]
    runs[1] = replace(runs[1], record=runs[1].record.model_copy(update={"remarks": ("Enlarged twice.",)}))
    chosen = ViewableResults(**vars(merge(runs))).select("b", "psnr")
    views = [terminal.render(chosen), page(chosen, leaderboards_of(chosen), [])]
    for table in (*chosen.tables().values(), chosen.table("wide")):
        views += [table.markdown(), table.latex(), table.frame().notes[0], table._repr_html_()]
    assert all("Enlarged twice." in view for view in views)


def test_a_metric_that_favours_a_method_is_named_only_where_it_does(make_run, tmp_path):
    methods = [(name, 0, {"preset": "compact"}) for name in ("ssgr", "tcsmaf", "oasis")]
    run = make_run(tmp_path, [*methods, ("telea", 0)], ["psnr", "lpips", "dists", "lpips-alex", "miou"])
    text = run.select("Ours=ssgr,tcsmaf,Theirs=oasis,telea").table().markdown()
    assert "LPIPS, DISTS: VGG-16 favours Ours, tcsmaf, whose" in text
    assert "mIoU favours Ours, Theirs, which" in text
    for chosen in (run.select("telea"), run.select("oasis", "lpips"), run.select(None, "psnr,lpips-alex")):
        assert "favours" not in chosen.table().markdown()


def test_the_same_metrics_favour_both_checkpoints_of_ssgr(make_run, tmp_path):
    methods = [("ssgr", 0, {"preset": "compact"}), ("ssgr-map", 0, {"preset": "gpu"})]
    text = make_run(tmp_path, methods, ["lpips", "miou"]).table().markdown()
    assert "VGG-16 favours ssgr, ssgr-map," in text and "mIoU favours ssgr, ssgr-map," in text


def test_the_favoured_methods_are_those_that_the_presets_and_the_registry_give(make_run, tmp_path):
    record = make_run(tmp_path, metrics=["lpips", "miou"]).record
    for entry in (entry for entry in registry.TRAINABLE.values() if entry.tracks):
        for name, preset in pkgutil.resolve_name(entry.presets).items():
            method = record.methods[0].model_copy(
                update={"name": entry.name, "preset": name, "track": entry.tracks[0]}
            )
            weights = re.findall(r'"(?:perceptual|style)":([\d.]+)', preset.model_dump_json())
            assert bool(notes.favoured(record, [method], ["lpips"])) == any(map(float, weights)), method
            assert bool(notes.favoured(record, [method], ["miou"])) == entry.guided


@pytest.mark.parametrize(
    ("values", "shown"),
    [
        ((6e-5, 9e-5), ["0.0000600", "0.0000900"]),
        ((6e-14, 0.5), ["6.00e-14", "5.00e-01"]),
        ((0, 12.5), ["0.0000", "12.5000"]),
    ],
)
def test_a_users_metric_has_enough_digits(make_run, rescored, tmp_path, values, shown):
    run = make_run(tmp_path, metrics=["lpips"])
    run = rescored(rescored(run, "good", "lpips", [values[0]] * 12), "poor", "lpips", [values[1]] * 12)
    record = run.record.model_copy(update={"metrics": {"mine": run.record.metrics["lpips"]}})
    run = replace(
        run, record=record, **{t: getattr(run, t).assign(metric="mine") for t in ("scores", "summary")}
    )
    assert re.findall(r"^(?:good|poor) +(\S+)", terminal.render(run), re.MULTILINE) == shown


def test_exact_restorations_count_whatever_mean_an_old_run_stored(make_run, rescored, tmp_path):
    run = make_run(tmp_path, metrics=["psnr"])
    text = terminal.render(replace(rescored(run, "poor", "psnr", [math.inf] * 12), summary=run.summary))
    assert re.search(r"^poor +100.00", text, re.MULTILINE)
    assert "† PSNR of poor is capped at 100 on 12 of 12 images." in text
