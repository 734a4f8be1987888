"""What is unchanged is not done again, what has changed is never served, and nothing finished is lost."""

import json
import os
import shutil
import sys
import zipfile
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from safetensors import safe_open
from safetensors.numpy import save_file

import inkmend
from inkmend.baselines import classical
from inkmend.core import hashing
from inkmend.core.errors import BadInput, MethodFailed
from inkmend.datasets.images import read_image, write_image
from inkmend.methods.fingerprint import fingerprint
from inkmend.methods.registry import shipped_weights
from inkmend.methods.specs import parse_spec
from inkmend.metrics.scorer import Scorer
from inkmend.runs.results import Results

pytestmark = pytest.mark.usefixtures("no_views")


@pytest.fixture
def measured(monkeypatch):
    outputs, measure = [], Scorer.measure_all
    monkeypatch.setattr(Scorer, "measure_all", lambda self, of: outputs.extend(of) or measure(self, of))
    return outputs


def flat(level, fails_at=None, error=RuntimeError):
    calls = count(1)

    def mine(image, hole):
        if next(calls) == fails_at:
            raise error
        return np.full_like(image, level)

    return mine


def files_of(folder):
    return {
        path.relative_to(folder): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file() and path.suffix != ".sqlite" and ".new-pictures" not in path.parts
    }


def overwrite(path, write):
    """As `cp -p` or `rsync -t` would, it keeps the time of change."""
    before = path.stat()
    write(path)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_a_repeat_scores_nothing_and_makes_missing_pictures(run, measured):
    first = run(metrics="psnr,latency")
    pictures = files_of(first.folder / "pictures")
    next(first.folder.glob("pictures/*/telea*")).unlink()
    measured.clear()
    again = run(metrics="psnr,latency")
    assert not measured
    pd.testing.assert_frame_equal(again.scores, first.scores)
    assert files_of(first.folder / "pictures") == pictures


def test_adding_a_method_scores_only_that(run, measured, tmp_path):
    fresh = run("telea,navier-stokes", out=tmp_path / "fresh")
    run()
    measured.clear()
    added = run("telea,navier-stokes")
    assert len(measured) == 4
    pd.testing.assert_frame_equal(added.scores, fresh.scores)
    assert files_of(added.folder / "pictures") == files_of(fresh.folder / "pictures")


def test_only_methods_that_were_timed_in_turns_share_their_timing(run):
    run("telea,navier-stokes", metrics="latency")
    telea, stokes, added = run(["telea", flat(0)], metrics="latency").record.methods
    assert telea.timed_in == stokes.timed_in != added.timed_in


@pytest.mark.parametrize("fails_at", [1, 30])
@pytest.mark.parametrize(("error", "raised"), [(MemoryError, MethodFailed), (KeyboardInterrupt,) * 2])
def test_a_repeat_that_does_not_finish_leaves_the_earlier_run_whole(many, tmp_path, fails_at, error, raised):
    options = many | {"out": tmp_path / "run", "limit": 32}
    inkmend.run(flat(150), **options)
    before = files_of(tmp_path / "run")
    with pytest.raises(raised):
        inkmend.run(flat(0, fails_at, error), **options)
    assert files_of(tmp_path / "run") == before
    added = inkmend.run("telea", **options)
    pictures = [read_image(path) for path in added.folder.glob("pictures/*/mine*")]
    assert len(pictures) == 32
    assert all((picture == 150).all(axis=2).mean() > 0.19 for picture in pictures)


@pytest.mark.parametrize("moved", [0, 5, 14])
def test_a_run_that_is_killed_as_it_replaces_another_is_read_whole(run, monkeypatch, tmp_path, moved):
    run(flat(150))
    fresh = run(flat(0), out=tmp_path / "fresh")
    replace, moves = Path.replace, count()

    def dying(path, target):
        if (tmp_path / "run/.moves.json").exists() and next(moves) == moved:
            raise KeyboardInterrupt
        return replace(path, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", dying)
        run(flat(0))
    pd.testing.assert_frame_equal(Results.read(tmp_path / "run").scores, fresh.scores)
    assert files_of(tmp_path / "run/pictures") == files_of(fresh.folder / "pictures")


def test_a_list_of_moves_cannot_reach_outside_its_folder(run, tmp_path):
    folder = run().folder
    (folder / ".moves.json").write_text('[["scores.csv", "../elsewhere.csv"]]')
    with pytest.raises(BadInput, match="outside its folder"):
        Results.read(folder)
    assert not (tmp_path / "elsewhere.csv").exists()


def test_a_replaced_row_has_its_own_pictures_and_the_earlier_tables_are_kept(run, tmp_path):
    first = run(flat(150), save_images=True)
    second = run(flat(0), pictures="")
    fresh = run(flat(0), out=tmp_path / "fresh")
    assert files_of(second.folder / "pictures") == files_of(fresh.folder / "pictures")
    [copy] = second.folder.glob("earlier/*.zip")
    zipfile.ZipFile(copy).extractall(tmp_path / "unpacked")
    pd.testing.assert_frame_equal(Results.read(tmp_path / "unpacked").scores, first.scores)


def test_a_label_is_not_given_to_another_method_unasked(run):
    first = run("Ours=telea")
    with pytest.raises(BadInput, match=r"Ours has changed since.*--overwrite"):
        run("Ours=navier-stokes")
    assert run("Ours=navier-stokes", overwrite=True).summary.value[0] != first.summary.value[0]


def test_a_method_that_is_not_named_keeps_its_true_rows(run):
    both = run([lambda image, hole: image, "telea"])
    table = both.folder / "scores.csv"
    table.write_text(table.read_text("utf-8").replace(",psnr,", ",psnr,9"), "utf-8")
    pd.testing.assert_frame_equal(run("telea").scores, both.scores)
    (both.folder / "work.sqlite").unlink()
    pd.testing.assert_frame_equal(run("telea").scores, both.scores)


def test_renamed_paintings_do_not_join_an_earlier_run(paintings, tmp_path):
    options = {"reference": paintings, "metrics": "l1", "out": tmp_path / "run"}
    inkmend.score(shutil.copytree(paintings, tmp_path / "first"), **options)
    (paintings / "1.png").rename(paintings / "x.png")
    with pytest.raises(BadInput, match="renamed"):
        inkmend.score(shutil.copytree(paintings, tmp_path / "second"), **options)


def test_a_change_that_spares_the_first_painting_is_scored_and_nothing_else(
    run, pictures, measured, tmp_path, monkeypatch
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

    first, changed = scored(150, 1, "run"), scored(0, 1, "run")
    assert len(measured) == 1
    faster = scored(0, 0.5, "run")
    assert not measured
    assert (faster.folder, faster.summary.value[1]) == (changed.folder, 500)
    fresh = scored(0, 0.5, "fresh")
    pd.testing.assert_frame_equal(Results.read(faster.folder).scores, fresh.scores)
    assert files_of(faster.folder / "pictures") == files_of(fresh.folder / "pictures")
    assert first.summary.value[0] > fresh.summary.value[0]


def test_without_out_a_users_method_never_replaces_a_finished_run(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first = run(flat(150), out=None)
    with pytest.raises(KeyboardInterrupt):
        run(flat(0, 4, KeyboardInterrupt), out=None)
    second = run(flat(0), out=None)
    assert set(Path("runs").iterdir()) == {first.folder, second.folder}
    pd.testing.assert_frame_equal(Results.read(first.folder).scores, first.scores)
    assert run(out=None).folder == run(out=None).folder


def test_an_unseeded_method_can_be_repeated_and_is_marked(run):
    def unseeded(image, hole):
        return np.random.default_rng().integers(256, size=image.shape, dtype=np.uint8)

    def seeded(image, hole):
        return np.random.randint(256, size=image.shape, dtype=np.uint8)  # noqa: NPY002

    first, second = (run([unseeded, seeded]) for _ in range(2))
    assert (first.summary.value == second.summary.value).tolist() == [False, False, True, True]
    assert [bool(method.remarks) for method in second.record.methods] == [True, False]


@pytest.mark.parametrize(
    "file", ["engine/methods.py", "core/system/latency.py", "metrics/pixels.py", "numpy"]
)
def test_scores_fall_with_the_code_and_libraries_that_make_them(run, measured, monkeypatch, tmp_path, file):
    run(limit=1)
    if file == "numpy":
        (tmp_path / "numpy-9.0.dist-info").mkdir()
        monkeypatch.setattr(sys, "path", [*sys.path, str(tmp_path)])
    else:
        sha256_of = hashing.sha256_of
        monkeypatch.setattr(
            hashing, "sha256_of", lambda path: "edited" if path.match(file) else sha256_of(path)
        )
    for name in ("our_files", "numerical_libraries"):  # a process computes each only once
        monkeypatch.setattr(f"inkmend.engine.store.{name}", getattr(hashing, name).__wrapped__)
    measured.clear()
    run(limit=1)
    assert measured


def test_a_network_is_its_tensors_settings_and_the_code_that_restores(tmp_path):
    with safe_open(shipped_weights("ssgr"), "numpy") as file:
        card = json.loads(file.metadata()["inkmend"])

    def fingerprint_with(value=0.0, **changes):
        save_file({"weight": np.full(3, value)}, tmp_path / "w", {"inkmend": json.dumps(card | changes)})
        return fingerprint(parse_spec(f"ssgr@{tmp_path}/w"))

    assert fingerprint_with() == fingerprint_with(minutes=1, terms="other")
    others = fingerprint_with(1.0), fingerprint_with(settings=card["settings"] | {"sampling": {}})
    assert fingerprint_with() not in others


@pytest.mark.parametrize(
    ("file", "counts"), [("ssgr/sampler.py", True), ("weights/ssgr.md", False), ("reports/*.py", False)]
)
def test_a_method_changes_with_its_code_and_not_with_its_card(monkeypatch, file, counts):
    before, sha256_of = fingerprint(parse_spec("ssgr")), hashing.sha256_of
    monkeypatch.setattr(hashing, "sha256_of", lambda path: "edited" if path.match(file) else sha256_of(path))
    monkeypatch.setattr("inkmend.methods.fingerprint.methods_code", hashing.methods_code.__wrapped__)
    assert (fingerprint(parse_spec("ssgr")) != before) == counts


@pytest.mark.parametrize("changed", ["paintings/10.png", "pool/a.png", "paintings/labels/10.png"])
def test_a_changed_file_is_seen_whatever_its_date(run, paintings, tmp_path, changed):
    for path in list(paintings.rglob("*.png")):
        write_image(paintings / "labels" / path.relative_to(paintings), np.eye(64, dtype=np.uint8) + 1)
    write_image(tmp_path / "pool" / "a.png", np.tri(64, k=-18, dtype=bool))
    run(masks=tmp_path / "pool")
    overwrite(tmp_path / changed, lambda path: write_image(path, read_image(path)[::-1]))
    with pytest.raises(BadInput, match="different run"):
        run(masks=tmp_path / "pool")


def test_a_painting_that_changes_during_the_run_is_not_scored(run, paintings):
    def meddler(image, hole):
        write_image(paintings / "NA.png", np.zeros_like(image))
        return image

    with pytest.raises(BadInput, match=r"painting NA.* is not what it was"):
        run([meddler], size="native")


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


def test_a_changed_restoration_is_scored_again(paintings, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(paintings, "mine")
    assert inkmend.score("mine", reference=paintings, metrics="l1").summary.value[0] == 0
    overwrite(tmp_path / "mine" / "1.png", lambda path: write_image(path, read_image(path) ^ 1))
    assert inkmend.score("mine", reference=paintings, metrics="l1").summary.value[0] == pytest.approx(
        1 / 255 / 4
    )


def test_an_original_is_prepared_once_for_all_methods_and_cells(run, monkeypatch):
    prepared, prepare = [], Scorer.prepare_all
    monkeypatch.setattr(Scorer, "prepare_all", lambda self, of: prepared.extend(of) or prepare(self, of))
    assert len(run("telea,navier-stokes", masks="box,crack", metrics="ssim").scores) == 16
    assert len(prepared) == 4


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
