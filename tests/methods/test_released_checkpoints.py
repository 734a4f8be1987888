"""`released/` holds tiny networks that inkmend 0.2.0 trained for six steps, and the pixels they gave."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from inkmend.core.errors import BadInput
from inkmend.datasets.dataset import Painting
from inkmend.methods.interface import Guidance, Track, make_problem
from inkmend.methods.networks.checkpoint import read_card
from inkmend.methods.restorer import load_restorer
from inkmend.methods.specs import parse_spec
from inkmend.methods.training.corpus import Corpus
from inkmend.methods.training.job import Job
from inkmend.methods.training.loop import train

RELEASED = Path(__file__).with_name("released")
Y, X = np.indices((32, 32))
RAMP = Painting(np.dstack([8 * X, 8 * Y, X * Y % 256]).astype(np.uint8), (X // 8).astype(np.uint8))


@pytest.mark.parametrize(
    ("method", "track"), [("tcsmaf", "inpaint"), ("ssgr", "guided"), ("oasis", "guided")]
)
def test_a_released_checkpoint_gives_the_same_pixels(method, track):
    guidance = Guidance(
        RAMP.labels, (RAMP.image[..., 2] / 255).astype(np.float32), np.zeros(2048, np.float32)
    )
    problem = make_problem(Track(track), RAMP.image, (abs(X - 16) < 7) & (abs(Y - 14) < 5), guidance, 3)
    [output] = load_restorer(parse_spec(f"{method}@{RELEASED / method}"), lambda: "cpu").restore([problem])
    gaps = np.abs(output.astype(int) - np.load(RELEASED / "pixels.npz")[method])
    assert gaps.max() <= 1 and gaps.mean() < 0.01  # another processor may round a value the other way


def test_a_released_training_carries_on_with_the_settings_it_began_with(tmp_path):
    folder = shutil.copytree(RELEASED / "tcsmaf", tmp_path / "training")
    before = read_card(folder / "tcsmaf.safetensors", "tcsmaf")
    changes = {"architecture": before.settings["architecture"]}
    job = Job(method="tcsmaf", dataset="ramp", out=folder, steps=7, changes=changes, device="cpu")
    corpus = Corpus({"ramp": [RAMP]}, {"a": RAMP}, "ramp")
    with pytest.raises(BadInput, match="another preset"):
        train(job.model_copy(update={"changes": changes | {"average": 0.5}}), corpus=corpus)
    after = read_card(train(job, corpus=corpus), "tcsmaf")
    assert (after.steps, after.settings["phases"]) == (7, before.settings["phases"])
