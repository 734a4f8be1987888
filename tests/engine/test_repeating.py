"""What is unchanged is not done again, and what has changed is never served."""

import json
import os
import shutil
import subprocess
import sys
from itertools import cycle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from safetensors import safe_open
from safetensors.numpy import save_file

import inkmend
from inkmend.baselines import classical
from inkmend.core import code_hash
from inkmend.core.errors import BadInput
from inkmend.datasets.images import read_image, write_image
from inkmend.datasets.published.listed import Listed
from inkmend.engine import running
from inkmend.methods.fingerprint import fingerprint
from inkmend.methods.shipped import shipped_weights
from inkmend.methods.specs import parse_spec
from inkmend.metrics.scorer import Scorer
from inkmend.runs.results import Results, picture_path


@pytest.fixture
def loaded(monkeypatch):
    names, load = [], running.open_restorer
    monkeypatch.setattr(
        running, "open_restorer", lambda spec, *rest: names.append(spec.name) or load(spec, *rest)
    )
    return names


def files_of(folder):
    return {
        path.relative_to(folder): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file() and path.suffix != ".sqlite"
    }


def overwrite(path, write):
    """As `cp -p` or `rsync -t` would, it keeps the time of change."""
    before = path.stat()
    write(path)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.fixture
def quick_figures(monkeypatch):
    from inkmend.reports.figures.figures import Drawing

    monkeypatch.setattr(
        "inkmend.reports.figures.figures.drawings", lambda *_: [Drawing("a", "b", b"png", b"pdf")]
    )


@pytest.mark.usefixtures("quick_figures")
def test_a_repeat_paints_loads_and_draws_nothing(tmp_path):
    options = {"limit": 2, "size": 32, "metrics": "psnr,kd-dino,latency", "out": str(tmp_path)}
    inkmend.run("tcsmaf", **options)
    before = files_of(tmp_path)
    script = (
        "import sys, inkmend, inkmend.datasets.synthetic.splits as splits; del splits.paint;"
        f"inkmend.run('tcsmaf', **{options});"
        "sys.exit(' '.join({'torch', 'matplotlib'} & set(sys.modules)) or 0)"
    )
    repeat = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert repeat.returncode == 0, repeat.stderr
    assert files_of(tmp_path) == before


@pytest.mark.usefixtures("quick_figures")
def test_a_repeat_mends_whatever_was_edited_or_deleted(run):
    folder = run(limit=2).folder
    whole = files_of(folder)
    spoilers = cycle((lambda path: path.write_bytes(path.read_bytes()[:-1] + b"7"), os.remove))
    for pattern in (
        "report.html",
        "s*.csv",
        "tables/*.tex",
        "figures/*.pdf",
        "pictures/*/[to]*.png",
        ".views.*",
    ):
        next(spoilers)(next(folder.glob(pattern)))
        run(limit=2)
        assert files_of(folder) == whole, pattern


@pytest.mark.usefixtures("no_views")
@pytest.mark.parametrize("out", ["run", None])
def test_adding_a_method_loads_and_runs_only_that(run, loaded, out, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fresh = run("telea,navier-stokes", out="fresh")
    run(out=out)
    loaded.clear()
    added = run("telea,navier-stokes", out=out)
    assert loaded == ["navier-stokes"]
    pd.testing.assert_frame_equal(added.scores, fresh.scores)
    assert files_of(added.folder / "pictures") == files_of(fresh.folder / "pictures")


@pytest.mark.usefixtures("no_views")
def test_a_method_that_is_not_named_keeps_its_true_rows(run):
    both = run([lambda image, hole: image, "telea"])
    table = both.folder / "scores.csv"
    table.write_text(table.read_text("utf-8").replace(",psnr,", ",psnr,9"), "utf-8")
    pd.testing.assert_frame_equal(run("telea").scores, both.scores)
    (both.folder / "work.sqlite").unlink()
    pd.testing.assert_frame_equal(run("telea").scores, both.scores)


@pytest.mark.usefixtures("no_views")
def test_rows_and_pictures_follow_renamed_files(paintings, tmp_path):
    for folder in ("first", "second"):
        for path in paintings.rglob("*.png"):
            write_image(tmp_path / folder / path.relative_to(paintings), read_image(path) ^ len(path.name))
    options = {"reference": paintings, "metrics": "psnr", "out": tmp_path / "run"}
    before = inkmend.score(tmp_path / "first", **options).scores.set_index("image").value
    for folder in (paintings, tmp_path / "second"):
        for old, new in (("1", "x"), ("10", "1"), ("NA", "10")):
            (folder / f"{old}.png").rename(folder / f"{new}.png")
    after = inkmend.score(tmp_path / "second", **options)
    kept = after.scores.query("method == 'first'").set_index("image").value
    assert kept[["x", "1", "10"]].tolist() == before[["1", "10", "NA"]].tolist()
    assert after.summary.n.tolist() == [4, 4]
    picture = picture_path(after.folder, "none", "all", "1", after.record.methods[0])
    assert np.array_equal(read_image(picture), read_image(tmp_path / "first" / "10.png"))


@pytest.fixture
def measured(monkeypatch):
    outputs, measure = [], Scorer.measure_all
    monkeypatch.setattr(Scorer, "measure_all", lambda self, of: outputs.extend(of) or measure(self, of))
    return outputs


@pytest.mark.usefixtures("no_views")
@pytest.mark.parametrize("out", ["run", None])
def test_a_change_that_spares_the_first_painting_is_scored_and_nothing_else(
    run, pictures, measured, out, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    clock = [0.0]
    monkeypatch.setattr("time.perf_counter", lambda: clock[0])

    def scored(level, seconds, out):
        def mine(image, hole):
            clock[0] += seconds
            return image * 0 + (level if np.array_equal(image[~hole], pictures[2][~hole]) else 9)

        measured.clear()
        return run([mine, "telea"], metrics="psnr,latency", out=out)

    first, changed = scored(150, 1, out), scored(0, 1, out)
    assert len(measured) == 1
    faster = scored(0, 0.5, out)
    assert not measured
    assert (faster.folder, faster.summary.value[1]) == (changed.folder, 500)
    fresh = scored(0, 0.5, "fresh")
    pd.testing.assert_frame_equal(Results.read(faster.folder).scores, fresh.scores)
    assert files_of(faster.folder / "pictures") == files_of(fresh.folder / "pictures")
    assert first.summary.value[0] > fresh.summary.value[0]
    if out is None:
        assert set(Path("runs").iterdir()) == {first.folder, faster.folder}
        pd.testing.assert_frame_equal(Results.read(first.folder).scores, first.scores)


@pytest.mark.usefixtures("no_views")
def test_an_unseeded_method_can_be_repeated_and_is_marked(run):
    def unseeded(image, hole):
        return np.random.default_rng().integers(256, size=image.shape, dtype=np.uint8)

    def seeded(image, hole):
        return np.random.randint(256, size=image.shape, dtype=np.uint8)  # noqa: NPY002

    first, second = (run([unseeded, seeded]) for _ in range(2))
    assert (first.summary.value == second.summary.value).tolist() == [False, False, True, True]
    assert [bool(method.remarks) for method in second.record.methods] == [True, False]


@pytest.mark.usefixtures("no_views")
def test_scores_fall_with_the_code_and_libraries_that_make_them(run, measured, monkeypatch):
    read, edits, libraries = Path.read_bytes, {}, ["numpy-2.2.0"]
    monkeypatch.setattr(Path, "read_bytes", lambda path: read(path) + edits.get(path.name, b""))
    monkeypatch.setattr("inkmend.core.hashing._libraries", lambda: libraries)
    monkeypatch.setattr("inkmend.engine.plan.installation", lambda: repr([edits, libraries]))

    def scored_again(file=None, line=b"", library=None):
        edits[file] = line
        libraries.extend(filter(None, [library]))
        code_hash._parsed.cache_clear(), measured.clear()
        run(limit=1)
        return bool(measured)

    try:
        assert scored_again()
        assert not scored_again("classical.py", b'\n# A comment.\n"""A docstring."""\n', "einops-1.0")
        assert scored_again("classical.py", b"_RADIUS = 5\n")
        assert scored_again("pixels.py", b"LEVELS = 256\n")
        assert scored_again(library="opencv_python-6.0")
    finally:
        code_hash._parsed.cache_clear()


def test_a_network_is_its_tensors_settings_and_the_code_that_restores(tmp_path):
    with safe_open(shipped_weights("ssgr"), "numpy") as file:
        card = json.loads(file.metadata()["inkmend"])

    def fingerprint_with(value=0.0, **changes):
        save_file({"weight": np.full(3, value)}, tmp_path / "w", {"inkmend": json.dumps(card | changes)})
        return fingerprint(parse_spec(f"ssgr@{tmp_path}/w"))

    assert fingerprint_with() == fingerprint_with(minutes=1, terms="other")
    others = fingerprint_with(1.0), fingerprint_with(settings=card["settings"] | {"sampling": {}})
    assert fingerprint_with() not in others
    code = {name.removeprefix("inkmend.") for name in code_hash.with_imports(["inkmend.methods.ssgr.method"])}
    assert {"methods.ssgr.sampler", "methods.frame", "core.backbones"} <= code
    assert not [name for name in code if "training" in name or "recipe" in name or "tcsmaf" in name]


@pytest.mark.usefixtures("no_views")
@pytest.mark.parametrize("changed", ["paintings/10.png", "pool/a.png", "paintings/labels/10.png"])
@pytest.mark.parametrize("kind", ["folder", "listed", "other"])
def test_a_changed_file_is_seen_whatever_its_date(run, paintings, tmp_path, monkeypatch, changed, kind):
    from inkmend.datasets.folder import FolderDataset

    for path in list(paintings.rglob("*.png")):
        write_image(paintings / "labels" / path.relative_to(paintings), np.eye(64, dtype=np.uint8))
    write_image(tmp_path / "pool" / "a.png", np.tri(64, k=-18, dtype=bool))
    folder = FolderDataset(paintings)
    listed = Listed("xue", "test", folder.names, folder.paths.get, labels=folder.label_paths)
    other = type("Other", (), {key: getattr(listed, key) for key in ("title", "names", "group", "load")})
    dataset = {"folder": folder, "listed": listed, "other": other}[kind]
    monkeypatch.setattr("inkmend.engine.damaged.open_dataset", lambda *_: dataset)
    run(masks=tmp_path / "pool")
    overwrite(tmp_path / changed, lambda path: write_image(path, read_image(path)[::-1]))
    with pytest.raises(BadInput, match="different run"):
        run(masks=tmp_path / "pool")


@pytest.mark.usefixtures("no_views")
def test_a_painting_that_changes_during_the_run_is_not_scored(run, paintings):
    def meddler(image, hole):
        write_image(paintings / "NA.png", np.zeros_like(image))
        return image

    with pytest.raises(BadInput, match=r"painting NA.* is not what it was"):
        run([meddler], size="native")


@pytest.mark.usefixtures("no_views")
def test_a_changed_checkpoint_is_another_method(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    weights = tmp_path / "w.safetensors"
    shutil.copy(shipped_weights("tcsmaf"), weights)
    first = run(f"tcsmaf@{weights}", limit=1, out=None)
    overwrite(weights, lambda path: path.write_bytes(path.read_bytes()[:-20_000] + bytes(20_000)))
    second = run(f"tcsmaf@{weights}", limit=1, out=None)
    assert first.record.methods[0].fingerprint != second.record.methods[0].fingerprint
    assert first.summary.value[0] != second.summary.value[0]
    with pytest.raises(BadInput, match="has changed since"):
        run(f"tcsmaf@{weights}", limit=1, out=first.folder)


@pytest.mark.usefixtures("no_views")
def test_a_changed_restoration_is_scored_again(paintings, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(paintings, "mine")
    assert inkmend.score("mine", reference=paintings, metrics="l1").summary.value[0] == 0
    overwrite(tmp_path / "mine" / "1.png", lambda path: write_image(path, read_image(path) ^ 1))
    assert inkmend.score("mine", reference=paintings, metrics="l1").summary.value[0] == pytest.approx(
        1 / 255 / 4
    )


@pytest.mark.usefixtures("no_views")
def test_an_original_is_prepared_once_for_all_methods_and_cells(run, monkeypatch):
    prepared, prepare = [], Scorer.prepare_all
    monkeypatch.setattr(Scorer, "prepare_all", lambda self, of: prepared.extend(of) or prepare(self, of))
    assert len(run("telea,navier-stokes", masks="box,crack", metrics="ssim").scores) == 16
    assert len(prepared) == 4


@pytest.mark.usefixtures("no_views")
@pytest.mark.parametrize(("room", "batch_size"), [(3, 2), (1, 1), (0, None)])
def test_running_out_of_gpu_memory_halves_the_batch(run, room, batch_size):
    import torch

    class Greedy:
        def restore(self, problems):
            if len(problems) > room:
                raise torch.OutOfMemoryError("CUDA out of memory")
            return [classical.telea(each.damaged, each.hole) for each in problems]

    results = run([Greedy, "telea"], batch_size=8)
    if batch_size is None:
        assert "OutOfMemoryError" in results.failures[0].failure
    else:
        assert [method.batch_size for method in results.record.methods] == [batch_size, 4]
        greedy, telea = results.scores.value.to_numpy().reshape(2, -1).tolist()
        assert greedy == telea


@pytest.mark.usefixtures("no_views")
@pytest.mark.parametrize("added", [False, True])
def test_a_run_records_the_test_images_that_a_method_trained_on(run, pictures, tmp_path, added):
    import torch
    from safetensors.torch import load_file

    from inkmend.datasets.dataset import Painting
    from inkmend.methods.networks.checkpoint import read_card, save_checkpoint
    from inkmend.methods.training.corpus import Corpus

    class Weights(torch.nn.Module):
        def state_dict(self):
            return load_file(shipped_weights("tcsmaf"))

    hashes = Corpus({"paintings": [Painting(pictures[2])]}, {}, "val").hashes
    card = read_card(shipped_weights("tcsmaf"), "tcsmaf").model_copy(update={"trained_on": hashes})
    save_checkpoint(tmp_path / "w.safetensors", Weights(), card)
    if added:
        run()
    for _ in ("run", "repeat"):
        methods = run(f"telea,tcsmaf@{tmp_path}/w.safetensors").record.methods
        assert [method.seen_in_training for method in methods] == [None, ("NA",)]
