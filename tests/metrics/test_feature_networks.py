import pickle
from pathlib import Path

import numpy as np
import PIL.Image
import pooch
import pytest
import torch
from cleanfid import inception_pytorch
from cleanfid.resize import build_resizer
from safetensors.torch import load_file
from torchmetrics.image.fid import _compute_fid
from torchmetrics.image.inception import InceptionScore
from torchmetrics.image.kid import poly_kernel
from torchvision import transforms
from torchvision.models import inception_v3

from inkmend.core.errors import WeightsUnavailable
from inkmend.core.networks.backbones import dinov2
from inkmend.core.networks.pretrained import DINOV2, FOLDER_VARIABLE, fetch, offline
from inkmend.metrics import inception
from inkmend.metrics.scorer import Comparison, Scorer
from inkmend.metrics.sets import set_value

ON_INCEPTION = ["fid", "kid", "is"]
IMAGENET = transforms.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))


@pytest.fixture
def weights_folder(tmp_path, monkeypatch):
    """An empty INKMEND_WEIGHTS, an empty cache and no network."""
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path))
    monkeypatch.setattr(pooch, "os_cache", lambda _: tmp_path / "cache")
    monkeypatch.setattr(inception, "inception", inception.inception.__wrapped__)
    with offline():
        yield tmp_path


def supply(state, folder, publish):
    """Make `state` the published file, which is in the format of PyTorch before 1.6."""
    path = folder / inception.INCEPTION.name
    torch.save(state, path, _use_new_zipfile_serialization=False)
    publish(inception, "INCEPTION", path)


def random_inception():
    with torch.device("meta"):
        shapes = inception.architecture().state_dict()
    generator = torch.Generator().manual_seed(0)
    state = {}
    for key, value in shapes.items():
        if key.endswith("num_batches_tracked"):
            continue
        noise = torch.rand(value.shape, generator=generator) - 0.5
        if value.ndim > 1:
            state[key] = noise * (24 / value[0].numel()) ** 0.5  # He's scale, so the signal gets through
        else:
            state[key] = noise / 4 + key.endswith(("running_var", "bn.weight"))
    return state


def assert_equal_to_clean_fid(scorer, state, pair, monkeypatch):
    monkeypatch.setattr(inception_pytorch, "load_state_dict_from_url", lambda *_, **__: state)
    library = inception_pytorch.InceptionV3(resize_input=False, normalize_input=False).eval()
    image, restored, _ = pair
    [(features, [measured])] = scorer.compare([Comparison(image, None, [(restored, None)])])
    ours = [features, measured.features]
    pixels = torch.from_numpy(np.stack([build_resizer("clean")(x) for x in (image, restored)]))
    pooled = library((pixels.permute(0, 3, 1, 2) - 128) / 128)[0].flatten(1)
    tolerance = 1e-5 * float(pooled.max())
    assert (pooled[0] - pooled[1]).abs().max() > 100 * tolerance
    for features, expected in zip(ours, pooled, strict=True):
        np.testing.assert_allclose(features["inception"], expected, atol=tolerance)
        np.testing.assert_allclose(features["logits"], state["fc.weight"] @ expected, atol=10 * tolerance)


@pytest.mark.filterwarnings("ignore::UserWarning:torchvision")
def test_a_random_inception_in_the_real_format_equals_clean_fid(
    weights_folder, make_pair, monkeypatch, publish
):
    supply(state := random_inception(), weights_folder, publish)
    scorer = Scorer(ON_INCEPTION, "cpu", required=True)
    assert_equal_to_clean_fid(scorer, state, make_pair(90, 340), monkeypatch)


@pytest.mark.filterwarnings("ignore::UserWarning:torchvision")
def test_the_published_inception_equals_clean_fid(scorer_or_skip, make_pair, monkeypatch):
    with offline():
        scorer = scorer_or_skip(ON_INCEPTION)
        state = torch.load(fetch(inception.INCEPTION), weights_only=True)
    assert_equal_to_clean_fid(scorer, state, make_pair(256, 256), monkeypatch)


def test_weights_that_do_not_fit_give_no_score(weights_folder, publish, compare):
    supply({"fc.bias": torch.zeros(1008)}, weights_folder, publish)
    with pytest.raises(RuntimeError, match="Missing key"):
        compare(Scorer(["fid"], "cpu", required=True), np.zeros((8, 8, 3), np.uint8))


def test_loading_unpickles_tensors_only(weights_folder, publish, compare):
    supply({"fc.bias": Path("not a tensor")}, weights_folder, publish)
    with pytest.raises(pickle.UnpicklingError):
        compare(Scorer(["fid"], "cpu", required=False), np.zeros((8, 8, 3), np.uint8))


def test_default_metrics_without_weights_are_left_out_after_one_try(
    weights_folder, make_pair, compare, monkeypatch
):
    tries = []
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(weights_folder))
    monkeypatch.setattr("inkmend.metrics.scorer.fetch", lambda part: tries.append(part) or fetch(part))
    scorer = Scorer(["kid", "l1", "fid", "psnr"], "cpu", required=False)
    assert scorer.names == ["l1", "psnr"]
    assert (list(scorer.unavailable), len(tries)) == (["kid", "fid", "kid-tv", "fid-tv"], 2)
    reason = scorer.unavailable["fid"]
    assert inception.INCEPTION.url in reason and FOLDER_VARIABLE in reason and "\n" not in reason
    image, restored, _ = make_pair(8, 8)
    _, measurement = compare(scorer, image, restored)
    assert (list(measurement.values), measurement.features) == (["l1", "psnr"], {})


def test_a_required_metric_without_weights_is_an_error(weights_folder):
    with pytest.raises(WeightsUnavailable, match=r"cannot compute fid: pt_inception.* or ask for fid-tv"):
        Scorer(["psnr", "fid"], "cpu", required=True)


def test_another_file_under_inceptions_name_is_not_used(weights_folder):
    (weights_folder / inception.INCEPTION.name).write_bytes(b"another network")
    assert "wrong SHA-256" in Scorer(["fid"], "cpu", required=False).unavailable["fid"]


def test_torchvisions_inception_is_a_substitute_under_its_own_name(scorer_or_skip, weights_folder):
    scorer_or_skip(["fid-tv"])
    scorer = Scorer(["psnr", "fid", "is", "l1"], "cpu", required=False)
    assert scorer.names == ["psnr", "fid-tv", "is-tv", "l1"]
    reasons = {info.name: info.unavailable for info in scorer.describe(["psnr", "fid"], images=1)}
    assert reasons["psnr"] is None and FOLDER_VARIABLE in reasons["fid"]
    assert "at least 2 images, not 1" in reasons["fid-tv"]


@pytest.mark.filterwarnings("ignore:Metric `:UserWarning", "ignore:std:UserWarning")
def test_the_tv_metrics_equal_torchvisions_network_in_torchmetrics(scorer_or_skip, make_pair, compare):
    scorer = scorer_or_skip(["fid-tv", "kid-tv", "is-tv"])
    pairs = [make_pair(70, 110, seed) for seed in range(2)]
    originals, outputs = zip(*(compare(scorer, *pair[:2]) for pair in pairs), strict=True)
    ours = [
        {key: np.stack([features[key] for features in side]) for key in side[0]}
        for side in (originals, [output.features for output in outputs])
    ]

    with torch.device("meta"):
        network = inception_v3(transform_input=True, aux_logits=False, init_weights=False).eval()
    network.load_state_dict(load_file(fetch(inception.INCEPTION_TV)), assign=True)
    seen = []
    network.avgpool.register_forward_hook(lambda *call: seen.append(call[2].flatten(1).double()))
    pixels = np.stack([build_resizer("clean")(pair[side]) for side in (0, 1) for pair in pairs])
    with torch.no_grad():
        logits = network(IMAGENET(torch.from_numpy(pixels).permute(0, 3, 1, 2) / 255))
    real, fake = seen[0].chunk(2)
    np.testing.assert_allclose(ours[1]["inception-tv"], fake, atol=1e-4)
    np.testing.assert_allclose(ours[1]["logits-tv"], logits[2:], atol=1e-3)

    kid = (
        poly_kernel(real, real) + poly_kernel(fake, fake) - poly_kernel(real, fake) - poly_kernel(fake, real)
    )
    score = InceptionScore(torch.nn.Identity(), splits=1)
    score.update(logits[2:])
    # The distance is unchanged by a rotation, and four rows span four dimensions: 2048 would take seconds.
    basis = torch.linalg.qr(seen[0].T).Q
    moments = [moment for rows in (real @ basis, fake @ basis) for moment in (rows.mean(0), rows.T.cov())]
    expected = {"fid-tv": _compute_fid(*moments), "kid-tv": kid[0, 1], "is-tv": score.compute()[0]}
    for name, value in expected.items():
        assert set_value(name, *ours, 0) == pytest.approx(float(value), rel=1e-4, abs=1e-6)


@pytest.fixture(scope="module")
def published_dino(scorer_or_skip):
    """The transformers library's own network."""
    from transformers import Dinov2Config, Dinov2Model

    scorer_or_skip(["fd-dino"])
    config = Dinov2Config(hidden_size=384, num_attention_heads=6, image_size=518)
    return Dinov2Model.from_pretrained(None, config=config, state_dict=load_file(fetch(DINOV2))).eval()


def test_dinov2_equals_the_transformers_library(published_dino):
    images = torch.randn(2, 3, 42, 70, generator=torch.Generator().manual_seed(0))
    with torch.no_grad():
        expected = published_dino(images).last_hidden_state
    network = dinov2(torch.device("cpu"))
    torch.testing.assert_close(network(images).last_hidden_state, expected, rtol=0, atol=2e-4)
    torch.testing.assert_close(
        network(images, wanted=slice(1)).last_hidden_state, expected[:, :1], rtol=0, atol=2e-4
    )


@pytest.mark.filterwarnings("ignore:Matrix is singular")
def test_the_dino_distance_equals_clean_fids_folder_route(
    scorer_or_skip, clean_fid, published_dino, make_pair, compare, tmp_path
):
    scorer = scorer_or_skip(["fd-dino", "kd-dino"])
    ours = {"reference": [], "restored": []}
    for seed in range(2):
        image, restored, hole = make_pair(120, 260, seed)
        features, measured = compare(scorer, image, restored, hole=hole)
        ours["reference"].append(features["dino"])
        ours["restored"].append(measured.features["dino"])
        for side, pixels in zip(ours, (image, restored), strict=True):
            (tmp_path / side).mkdir(exist_ok=True)
            PIL.Image.fromarray(pixels).save(tmp_path / side / f"{seed}.png")
    stacks = [{"dino": np.stack(rows)} for rows in ours.values()]

    resize = transforms.Resize((224, 224), transforms.InterpolationMode.BICUBIC)
    theirs = [
        clean_fid.get_folder_features(
            str(tmp_path / side),
            lambda batch: published_dino(IMAGENET(batch / 255)).pooler_output,
            num_workers=0,
            device=torch.device("cpu"),
            custom_fn_resize=lambda pixels: np.array(resize(PIL.Image.fromarray(pixels))),
            verbose=False,
        ).astype(float)
        for side in ours
    ]
    assert theirs[0].shape == (2, 384)
    assert set_value("fd-dino", *stacks, 0) == pytest.approx(clean_fid.fid_from_feats(*theirs), rel=1e-4)
