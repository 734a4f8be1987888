"""Really damaged scans, which have no original."""

import re

import numpy as np
import pytest
import torch
from torchmetrics.image.kid import poly_kernel

import inkmend
from inkmend.cli.app import main
from inkmend.core.errors import BadInput, NotComparable
from inkmend.datasets.images import read_image, write_image
from inkmend.metrics import sets
from inkmend.metrics.family import Family, Measurement
from inkmend.runs.merging import merge

SIDE = 24


class MeanColour(Family):
    """In place of a network, so that the right distances are known."""

    def prepare_all(self, originals):
        return [(None, {"dino": each.image.mean(axis=(0, 1)) / 64}) for each in originals]

    def measure_all(self, outputs):
        return [Measurement(features={"dino": each.restored.mean(axis=(0, 1)) / 64}) for each in outputs]


@pytest.fixture
def mean_colour(monkeypatch):
    monkeypatch.setattr("inkmend.metrics.scorer.fetch", lambda network: None)
    monkeypatch.setattr("inkmend.metrics.scorer.Scorer._families", [MeanColour([], "cpu")])


@pytest.fixture(scope="module")
def murals(tmp_path_factory):
    """In MuralDH's layout, with white losses; and sound paintings of the same kind."""
    home, rng = tmp_path_factory.mktemp("murals"), np.random.default_rng(0)
    hole = np.zeros((SIDE, SIDE), bool)
    hole[4:16, 6:18] = True
    for index in range(46):
        image = (rng.integers(40, size=(SIDE, SIDE, 3)) + rng.integers(60, 90, 3)).astype(np.uint8)
        if index < 21:
            image[hole] = 255
            folder = home / "Mural_seg" / ("test" if index else "train")
            write_image(folder / "images" / f"{index:06}.png", image)
            write_image(folder / "labels" / f"{index:06}.png", hole.astype(np.uint8))
        else:
            write_image(home / "sound" / ("few" if index < 24 else "more") / f"{index}.png", image)
    return home


@pytest.fixture
def run(murals, tmp_path):
    def run(methods="telea", **options):
        usual = {"dataset": murals / "Mural_seg", "real_damage": True, "size": SIDE, "offline": True}
        return inkmend.run(methods, **usual | {"out": tmp_path / "run"} | options)

    return run


def mmd(x, y):
    x, y = torch.tensor(np.array(x)), torch.tensor(np.array(y))
    within = [(poly_kernel(s, s).sum() - poly_kernel(s, s).trace()) / len(s) / (len(s) - 1) for s in (x, y)]
    return float(sum(within) - 2 * poly_kernel(x, y).mean())


def test_the_unpaired_kernel_distance_in_blocks(monkeypatch):
    monkeypatch.setattr(sets, "_BLOCK", 4)
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(11, 5)), rng.normal(0.5, size=(6, 5))
    assert sets.unpaired_kernel_distance(x, y, 0) == pytest.approx(mmd(x, y))


@pytest.mark.usefixtures("no_views", "mean_colour")
def test_distances_are_to_the_sound_paintings_and_the_scans_have_a_row(run, murals, tmp_path):
    def leave(image, hole):
        assert (image[hole] == 128).all()
        return image

    def colours(folder):
        return [read_image(path).mean(axis=(0, 1)) / 64 for path in folder.rglob("*.png")]

    options = {"metrics": "kd-dino,fd-dino", "sound_paintings": murals / "sound"}
    run(leave, **options)
    results = run(**options)
    rows = results.summary.set_index(["metric", "method"])
    untouched = rows.loc["kd-dino", "(untouched scans)"]
    assert untouched.value == pytest.approx(
        mmd(colours(murals / "sound"), colours(murals / "Mural_seg/test/images"))
    )
    assert rows.loc["kd-dino", "telea"].ci_high < untouched.ci_low < untouched.value < untouched.ci_high
    assert rows.loc["fd-dino"].value.sort_values().index.tolist() == ["telea", "leave", "(untouched scans)"]
    assert "unpaired" in results.record.metrics["kd-dino"].definition

    few = run(metrics="kd-dino", sound_paintings=murals / "sound/few", out=tmp_path / "few")
    assert few.summary.value.notna().all() and few.summary.ci_low.isna().all()
    with pytest.raises(NotComparable, match="sound paintings differ"):
        merge([results, few])
    again = ["run", "--config", str(tmp_path / "few/run.toml"), "--out", str(tmp_path / "again"), "--offline"]
    assert main(again) == 0
    assert inkmend.load(tmp_path / "again").summary.equals(few.summary)


@pytest.mark.usefixtures("no_views", "mean_colour")
@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"metrics": "latency,psnr"}, "psnr needs an original"),
        ({"metrics": "miou"}, "miou needs an original"),
        ({"metrics": [lambda restored, original: 1.0]}, "needs an original"),
        ({"metrics": "kid"}, "--sound-paintings"),
        ({"track": "inpaint,guided"}, "leave out --track"),
        ({"masks": "mixed"}, "its own mask"),
        ({"dataset": "synthetic"}, "a folder of damaged scans"),
        ({"real_damage": False}, "really damaged"),
        ({"real_damage": False, "dataset": "Mural_seg/test/images"}, "really damaged"),
        ({"real_damage": False, "sound_paintings": "sound"}, "add --real-damage"),
        ({"metrics": "kd-dino", "sound_paintings": "Mural_seg"}, "really damaged"),
    ],
)
def test_refusals(run, murals, monkeypatch, options, words):
    monkeypatch.chdir(murals)
    with pytest.raises(BadInput, match=words):
        run(**options)


@pytest.mark.usefixtures("no_views", "mean_colour")
def test_the_scans_are_neither_sound_paintings_nor_originals(run, paintings, pictures, tmp_path):
    for path in paintings.rglob("*.png"):
        write_image(tmp_path / "holes" / path.relative_to(paintings), np.eye(64, dtype=bool))
    options = {"dataset": paintings, "masks": tmp_path / "holes", "metrics": "latency"}
    with pytest.raises(BadInput, match="copies of the damaged scans"):
        run(**options | {"sound_paintings": paintings})
    real, ordinary = run(**options), run(**options, real_damage=False, out=tmp_path / "ordinary")
    assert real.record.protocol_hash != ordinary.record.protocol_hash
    with pytest.raises(NotComparable, match="really damaged"):
        merge([ordinary, real])
    with pytest.raises(BadInput, match="really damaged"):
        run(**options, real_damage=False)


@pytest.mark.usefixtures("mean_colour")
def test_no_view_calls_the_scan_an_original(run, murals, tmp_path):
    results = run(metrics="kd-dino,latency", sound_paintings=murals / "sound/few", limit=2)
    study = ["study", "make", str(results.folder), "--criteria", "Colour", "--images", "2", "--out"]
    assert main([*study, str(tmp_path / "refused"), "--show-original"]) == 2
    assert main([*study, str(tmp_path / "study")]) == 0
    figure = results.figure(zoom="none")
    titles = [text.get_text() for text in figure.layout.figure.axes[0].texts]
    assert titles == ["Damaged scan", "Mask", "telea"]
    texts = [figure.caption, results.table().latex()]
    for page in (results.folder / "report.html", tmp_path / "study/send/study.html"):
        texts.append(re.sub(r"(?s)<script.*?</script>", "", page.read_text(encoding="utf-8")))
    for text in texts:
        assert "original" not in text.lower() and "damaged scan" in text.lower()
    assert not list(results.folder.rglob("original*"))
