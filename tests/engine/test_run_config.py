"""run.toml repeats its run."""

import re
import shutil
import tomllib
from pathlib import Path

import pandas as pd
import pytest

import inkmend
from inkmend.cli.app import main
from inkmend.datasets.images import read_image, write_image
from inkmend.engine.options import RunOptions
from inkmend.engine.run_config import write_config
from inkmend.methods.registry import find
from inkmend.runs.record import MethodRecord, Source

pytestmark = pytest.mark.usefixtures("no_views")


def scores(folder):
    table = inkmend.load(folder).scores
    return table.sort_values(list(table.columns), ignore_index=True)


def repeat(folder, monkeypatch, command="run"):
    """From another directory and into another folder."""
    folder = folder.absolute()
    elsewhere = folder.parent / "else" / "where"
    elsewhere.mkdir(parents=True)
    monkeypatch.chdir(elsewhere)
    assert main([command, "--config", str(folder / "run.toml"), "--out", "again", "--offline"]) == 0
    return elsewhere / "again"


def test_it_repeats_methods_of_several_commands_with_their_files(run, pictures, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, level in (("a", 0), ("b,c", 200)):
        Path(name).mkdir()
        Path(name, "m.py").write_text(f"def fill(image, hole): return image * 0 + {level}")
    Path("err.py").write_text("def f(restored, original): return restored.mean()")
    write_image("holes, old/any.png", pictures[0][..., 0].argsort(axis=1) < 10)
    Path("far/away").mkdir(parents=True)
    Path("link").symlink_to("far/away")
    options = {"dataset": "paintings", "masks": "holes, old", "mask_ratio": "10-20", "seed": 3, "limit": 2}
    options |= {"metrics": ["psnr", {"Mean": "err.py:f"}], "out": "link/run"}
    run("a/m.py:fill,'b,c/m.py:fill'", **options)
    run({"Mine, v=2": "telea"}, overwrite=True, **options)
    text, before = Path("link/run/run.toml").read_text(), scores("link/run")
    assert str(tmp_path) not in text and "overwrite" not in text and "Left out" not in text
    assert before.method.nunique() == 3

    pd.testing.assert_frame_equal(scores(repeat(Path("link/run"), monkeypatch)), before)
    assert main(["run", "--config", str(tmp_path / "link/run/run.toml"), "--offline"]) == 0
    pd.testing.assert_frame_equal(scores(tmp_path / "link/run"), before)


def test_what_no_text_or_no_single_command_gives_is_in_a_comment(run, tmp_path):
    def black(image, hole):
        return image * 0

    def brightness(restored, original):
        return restored.mean()

    run([black, "telea"], metrics=["psnr", brightness], limit=1)
    text = (tmp_path / "run/run.toml").read_text()
    assert (tomllib.loads(text)["methods"], tomllib.loads(text)["metrics"]) == (["telea"], ["psnr"])
    assert "# Left out: black" in text and "# Left out: the metric brightness" in text


@pytest.mark.parametrize(
    ("earlier", "methods", "tracks", "left_out"),
    [
        ([("ssgr", "inpaint"), ("telea", "inpaint")], ["ssgr", "telea"], ["inpaint", "guided"], []),
        ([("telea", "inpaint")], ["telea", "ssgr"], ["guided"], []),
        ([("spade", "inpaint")], ["ssgr"], ["guided"], ["spade"]),
    ],
)
def test_it_asks_for_no_row_that_the_run_lacks(run, tmp_path, earlier, methods, tracks, left_out):
    def row(name, track, **fields):
        source = Source(text=name, tracks=find(name).tracks)
        return MethodRecord(name=name, track=track, fingerprint="", batch_size=1, source=source, **fields)

    record, own = run(limit=1).record, row("ssgr", "guided")
    rows = (row("misf", "inpaint", shipped=True), *(row(*each) for each in earlier), own)
    options = RunOptions(methods="ssgr", track="guided", suite="paintings-200")
    write_config(tmp_path, options, record.changed(methods=(own,)), record.changed(methods=rows))
    text = (tmp_path / "run.toml").read_text()
    assert tomllib.loads(text) == {"methods": methods, "suite": "paintings-200", "track": tracks, "out": "."}
    assert re.findall(r"Left out: (\w+)", text) == left_out


def test_a_file_of_the_users_is_kept(run, tmp_path, capsys):
    run(limit=1)
    config = tmp_path / "run/run.toml"
    edited = config.read_text().replace('"telea"', '"navier-stokes"')
    config.write_text(edited)
    assert main(["run", "--config", str(config), "--overwrite", "--offline"]) == 0
    assert config.read_text() == edited and f"Kept {config}" in capsys.readouterr().err
    assert set(scores(tmp_path / "run").method) == {"telea", "navier-stokes"}


def test_a_copy_in_a_folder_of_its_own_runs_there(run, tmp_path):
    run(limit=1)
    copy = tmp_path / "second/run.toml"
    copy.parent.mkdir()
    copy.write_text(text := (tmp_path / "run/run.toml").read_text() + "seed = 1\n")
    assert main(["run", "--config", str(copy), "--offline"]) == 0
    assert (copy.read_text(), inkmend.load(copy.parent).record.protocol.seed) == (text, 1)


def test_it_repeats_scorings_even_after_the_project_has_moved(paintings, tmp_path, monkeypatch):
    project = tmp_path / "project"
    shutil.copytree(paintings, project / "paintings")
    for name, bits in (("coarse", 0xFC), ("fine", 0xFE)):
        for path in paintings.rglob("*.png"):
            write_image(project / name / path.relative_to(paintings), read_image(path) & bits)
        inkmend.score(project / name, reference=project / "paintings", metrics="psnr", out=project / "run")
    moved = project.rename(tmp_path / "moved")
    again = repeat(moved / "run", monkeypatch, "score")
    pd.testing.assert_frame_equal(scores(again), scores(moved / "run"))
    assert set(scores(again).method) == {"coarse", "fine"}
