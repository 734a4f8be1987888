import re

from inkmend.reports.html.page import page
from inkmend.reports.leaderboard import leaderboards_of
from inkmend.reports.tables import tables, terminal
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
