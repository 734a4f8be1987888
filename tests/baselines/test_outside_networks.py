"""LaMa, MAT and diffusers, on small networks with stand-in weights in the published files' formats."""

import hashlib
import json
import pickle
import shutil
import sys
from dataclasses import replace
from types import ModuleType

import numpy as np
import PIL.Image
import pytest
import torch
from safetensors.torch import load_file, save_file
from torch import nn

from inkmend.cli.app import main
from inkmend.core.errors import BadInput
from inkmend.core.networks.pretrained import MAT_PLACES, offline
from inkmend.core.networks.tensors import image_batch, plane_batch, to_images
from inkmend.core.networks.torch_files import read_tensors
from inkmend.methods.interface import Problem, erase
from inkmend.methods.networks.frame import smooth_fill

pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit", "ignore::torch.jit.TracerWarning")


@pytest.fixture(scope="module")
def problem(pictures):
    hole = np.zeros((64, 64), bool)
    hole[20:40, 10:30] = True
    return Problem(erase(pictures[0], hole), hole, None, 5)


def tensors(problem):
    return image_batch([problem.damaged], "cpu").contiguous(), plane_batch([problem.hole], "cpu")


def test_lama_gives_what_its_torchscript_would(load, problem, tmp_path):
    architectures = pytest.importorskip("spandrel.architectures.LaMa")

    class Export(nn.Module):
        """Nested as by the authors' bin/to_jit.py."""

        def __init__(self):
            super().__init__()
            self.model = nn.ModuleDict({"generator": architectures.LaMa(in_nc=4).model})
            del self.model.generator.model[6:23]

        def forward(self, image, mask):
            return self.model.generator(image * (1 - mask), mask)

    export = Export().eval().requires_grad_(False)
    export.model.generator.model[-2].weight.mul_(30)  # or its output is one grey
    traced = torch.jit.trace(export, tensors(problem), check_trace=False)
    traced.save(tmp_path / "big-lama.pt")
    torch.save({"state_dict": export.model.state_dict()}, tmp_path / "best.ckpt")
    [expected] = to_images(traced(*tensors(problem)))
    for name in ("big-lama.pt", "best.ckpt"):
        np.testing.assert_allclose(load(f"lama@{tmp_path / name}").restore([problem])[0], expected, atol=1)
    (tmp_path / "cut.pt").write_bytes((tmp_path / "big-lama.pt").read_bytes()[:100_000])
    with pytest.raises(BadInput, match="cut off"):
        load(f"lama@{tmp_path / 'cut.pt'}")


@pytest.mark.parametrize("protocol", [3, 4])
def test_a_pickle_of_stylegans_kind_is_read_and_its_code_is_not_run(tmp_path, monkeypatch, protocol):
    persistence = ModuleType("persistence")
    exec("def _reconstruct_persistent_obj(meta): exec(meta['module_src'])", vars(persistence))
    monkeypatch.setitem(sys.modules, "persistence", persistence)

    class Persistent(nn.Module):
        def __reduce__(self):
            source = f"open({str(tmp_path / 'trace')!r}, 'w')"
            return persistence._reconstruct_persistent_obj, ({"module_src": source, "state": vars(self)},)

    network = Persistent()
    network.layers = nn.Sequential(nn.Conv2d(2, 3, 3, bias=False).half(), nn.BatchNorm2d(3), Persistent())
    network.register_buffer("view", torch.arange(12.0).view(3, 4)[1:].T)
    network.unsaved, network.gain = torch.ones(1), np.sqrt(2)
    (tmp_path / "G.pkl").write_bytes(pickle.dumps({"augment_pipe": None, "G_ema": network}, protocol))
    torch.testing.assert_close(
        read_tensors(tmp_path / "G.pkl"), network.state_dict(prefix="G_ema."), rtol=0, atol=0
    )
    assert not (tmp_path / "trace").exists()


def test_mat_is_called_as_spandrel_calls_it(load, problem, tmp_path, monkeypatch):
    source = pytest.importorskip("spandrel_extra_arches.architectures.MAT.__arch.MAT")
    monkeypatch.setattr(source, "nf", lambda stage, **_: 8)  # the widths of its second stage
    torch.manual_seed(0)
    reference = source.MAT.__new__(source.MAT)
    nn.Module.__init__(reference)
    reference.model = source.Generator(512, 0, 512, 128, 3).eval().requires_grad_(False)
    for name, weight in reference.named_parameters():
        weight.mul_(0.05 if "toRGB.conv.weight" in name else 1)  # or its output is black and white
    torch.save(reference.model.state_dict(), tmp_path / "G.pth")
    checksum = hashlib.md5((tmp_path / "G.pth").read_bytes()).hexdigest()
    monkeypatch.setitem(vars(MAT_PLACES), "checksum", checksum)
    mat = load(f"mat@{tmp_path / 'G.pth'}")
    assert "non-commercial" in mat.card.budget
    large = replace(problem, damaged=np.tile(problem.damaged, (2, 2, 1)), hole=np.tile(problem.hole, (2, 2)))
    [output] = mat.restore([large])

    torch.manual_seed(problem.seed)
    reference.z, reference.label = torch.randn(1, 512), torch.zeros(1, 0)
    np.testing.assert_allclose(output, to_images(reference(*tensors(large)))[0], atol=1)
    assert len(np.unique(output[large.hole])) > 10

    known = []
    mat.method.network.register_forward_pre_hook(lambda _, inputs: known.append(inputs[1]))
    [small] = mat.restore([problem])
    assert 1 - known[0].mean() == pytest.approx(problem.hole.mean())  # enlarged, not padded with more hole
    assert np.abs(small.astype(int) - problem.damaged)[~problem.hole].mean() < 3
    torch.save(nn.Linear(1, 1).state_dict(), tmp_path / "other.pth")
    with pytest.raises(BadInput, match="not a checkpoint of mat"):
        load(f"mat@{tmp_path / 'other.pth'}")


@pytest.fixture(scope="module")
def pipeline(tmp_path_factory):
    diffusers = pytest.importorskip("diffusers")
    from transformers import CLIPTextConfig, CLIPTextModel, CLIPTokenizer

    torch.manual_seed(0)
    narrow = {"block_out_channels": (4, 4, 4), "norm_num_groups": 2, "layers_per_block": 1}
    text = CLIPTextConfig(
        vocab_size=3, hidden_size=8, intermediate_size=8, num_hidden_layers=1, num_attention_heads=1,
        bos_token_id=0, eos_token_id=1,
    )  # fmt: skip
    vocabulary = {"<|startoftext|>": 0, "<|endoftext|>": 1, "a</w>": 2}
    made = diffusers.StableDiffusionInpaintPipeline(
        vae=diffusers.AutoencoderKL(
            down_block_types=["DownEncoderBlock2D"] * 3, up_block_types=["UpDecoderBlock2D"] * 3, **narrow
        ),
        text_encoder=CLIPTextModel(text).eval(),
        tokenizer=CLIPTokenizer(vocab=vocabulary, merges=[], model_max_length=8),
        unet=diffusers.UNet2DConditionModel(
            16, 9, down_block_types=["DownBlock2D"] * 3, up_block_types=["UpBlock2D"] * 3,
            cross_attention_dim=8, attention_head_dim=1, **narrow,
        ),
        scheduler=diffusers.DDIMScheduler(steps_offset=1, clip_sample=False),
        safety_checker=None,
        feature_extractor=None,
        requires_safety_checker=False,
    )  # fmt: skip
    made.save_pretrained(folder := tmp_path_factory.mktemp("pipeline") / "tiny")
    return made, folder


def test_a_pipeline_gives_what_a_direct_call_does_and_follows_the_seed(pipeline, load, problem):
    made, folder = pipeline
    restorer = load(f"diffusers@{folder}+num_inference_steps=2+prompt=a")
    other, output = restorer.restore([replace(problem, seed=6), problem])
    whole_cells = np.zeros((64, 64), bool)  # which are 4 pixels a side
    whole_cells[20:40, 8:32] = True
    [expected] = made(
        "a",
        PIL.Image.fromarray(to_images(smooth_fill(*tensors(problem)))[0]),
        PIL.Image.fromarray(whole_cells),
        num_inference_steps=2,
        generator=torch.Generator().manual_seed(5),
    ).images
    np.testing.assert_allclose(output, np.asarray(expected), atol=1)
    assert np.abs(other.astype(int) - output).max() > 10


def test_the_latent_mask_covers_a_crack_between_the_pixels_that_it_samples(pipeline, load, problem):
    crack = np.zeros((64, 64), bool)
    crack[:, 21:23] = True
    restorer, masks = load(f"diffusers@{pipeline[1]}+num_inference_steps=1"), []
    restorer.method.pipeline.unet.register_forward_pre_hook(lambda _, inputs: masks.append(inputs[0][0, 4]))
    restorer.restore([replace(problem, hole=crack)])
    assert masks[0][:, 5].all() and masks[0].sum() == 16


def test_an_old_folder_loads_without_a_word(pipeline, load, tmp_path, capfd):
    from transformers import CLIPImageProcessor

    pipeline[0].save_pretrained(tmp_path, safe_serialization=False)
    CLIPImageProcessor().save_pretrained(tmp_path / "feature_extractor")
    index = json.loads((tmp_path / "model_index.json").read_text())
    index["feature_extractor"] = ["transformers", "CLIPFeatureExtractor"]
    (tmp_path / "model_index.json").write_text(json.dumps(index))
    capfd.readouterr()
    assert load(f"diffusers@{tmp_path}").method.pipeline.feature_extractor
    assert capfd.readouterr().err == ""


def test_sdxl_keeps_its_own_strength_and_gets_no_watermark(pipeline, load, tmp_path, monkeypatch):
    diffusers = pytest.importorskip("diffusers")
    parts = {name: getattr(pipeline[0], name) for name in ("vae", "unet", "scheduler", "tokenizer")}
    diffusers.StableDiffusionXLInpaintPipeline(
        text_encoder=pipeline[0].text_encoder, text_encoder_2=None, tokenizer_2=None, **parts
    ).save_pretrained(tmp_path)
    source = sys.modules[diffusers.StableDiffusionXLInpaintPipeline.__module__]
    monkeypatch.setattr(source, "is_invisible_watermark_available", lambda: True)
    method = load(f"diffusers@{tmp_path}").method
    assert method.pipeline.watermark is None and "strength" not in method.arguments


@pytest.fixture(scope="module")
def pixel_unet():
    return pytest.importorskip("diffusers").UNet2DModel(
        64, block_out_channels=(4,), norm_num_groups=2, layers_per_block=1, add_attention=False,
        down_block_types=["DownBlock2D"], up_block_types=["UpBlock2D"],
    )  # fmt: skip


def test_repaint_paints_the_hole_and_an_unknown_inverted_pipeline_is_refused(
    pixel_unet, load, problem, tmp_path
):
    diffusers = pytest.importorskip("diffusers")
    diffusers.RePaintPipeline(pixel_unet, diffusers.RePaintScheduler()).save_pretrained(tmp_path)
    restorer = load(f"diffusers@{tmp_path}+num_inference_steps=2+jump_length=1+jump_n_sample=1")
    [output] = restorer.restore([problem])
    change = np.abs(output.astype(int) - to_images(smooth_fill(*tensors(problem)))[0])
    assert change[problem.hole].mean() > 20 and change[~problem.hole].max() <= 1
    restorer.method.pipeline.__class__ = type("Other", (diffusers.RePaintPipeline,), {})
    with pytest.raises(BadInput, match="returns the hole as it was given"):
        restorer.restore([problem])


def test_a_pipeline_that_needs_a_prior_is_refused_while_loading(pipeline, load, tmp_path):
    diffusers = pytest.importorskip("diffusers")
    movq = diffusers.VQModel(block_out_channels=(4,), norm_num_groups=2)
    kandinsky = diffusers.KandinskyV22InpaintPipeline(pipeline[0].unet, diffusers.DDPMScheduler(), movq)
    kandinsky.save_pretrained(tmp_path)
    with pytest.raises(BadInput, match="also needs image_embeds"):
        load(f"diffusers@{tmp_path}")


def test_a_pipeline_in_a_run_at_another_size(pipeline, paintings, tmp_path, no_views):
    options = f"--dataset {paintings} --size 40 --limit 1 --metrics psnr --out {tmp_path / 'run'}"
    assert main(["run", "--methods", f"diffusers@{pipeline[1]}+num_inference_steps=1", *options.split()]) == 0
    [method] = json.loads((tmp_path / "run" / "run.json").read_text())["methods"]
    assert method["name"] == "diffusers@tiny+num_inference_steps=1" and method["weights_sha256"]


def test_a_pipeline_that_is_not_whole_is_refused(pipeline, load, tmp_path, capfd):
    def refused(text, message):
        with offline(), pytest.raises(BadInput, match=message):
            load(f"diffusers@{text}")

    refused(f"{pipeline[1]}+steps=2", "unknown option of StableDiffusionInpaintPipeline 'steps'")
    refused(f"{pipeline[1]}+guidance_scale=high", "like its default, 7.5")
    refused(f"{pipeline[1]}+padding_mask_crop=8", "unknown option")
    refused(tmp_path, "not a pipeline's folder")
    refused("inkmend-tests/absent", "is not cached")
    folder = shutil.copytree(pipeline[1], tmp_path / "copy")
    for part in ("unet", "text_encoder"):
        [file] = (folder / part).glob("*.safetensors")
        whole = file.read_bytes()
        save_file(
            {key: value.clone() for key, value in list(load_file(file).items())[1:]}, file, {"format": "pt"}
        )
        refused(folder, "would be left untrained")
        file.write_bytes(whole[:100])
        refused(folder, "does not load")
        file.write_bytes(whole)
    index = json.loads((folder / "model_index.json").read_text()) | {"unet": ["my_unet", "Mine"]}
    (folder / "model_index.json").write_text(json.dumps(index))
    refused(folder, "never run")
    assert capfd.readouterr().err == ""
