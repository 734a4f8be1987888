"""`NAME@FILE` on files in the authors' layouts, good and bad, and the extras."""

import html
import json
import sys
from collections import defaultdict
from itertools import permutations
from types import ModuleType
from typing import Any

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from torch.torch_version import TorchVersion

from inkmend.cli.app import main
from inkmend.core.errors import BadInput
from inkmend.methods.networks.state_dicts import read_state
from inkmend.methods.registry import find
from inkmend.methods.specs import parse_specs

NETWORKS = ["pconv", "aot-gan", "misf", "coordfill", "han", "spade", "clade", "oasis", "sdm"]


@pytest.fixture
def refusal(load):
    def message(text):
        with pytest.raises(BadInput) as caught:
            load(text)
        assert "\n" not in str(caught.value)
        return str(caught.value)

    return message


@pytest.mark.parametrize("name", NETWORKS)
def test_every_tensor_arrives_and_the_size_is_reported(narrow, checkpoint, load, name):
    saved, restorer = narrow(name), load(f"{name}@{checkpoint(name)}")
    assert restorer.method.network.plan == saved.plan
    torch.testing.assert_close(restorer.method.network.state_dict(), saved.state_dict(), rtol=0, atol=0)
    assert restorer.card.parameters == sum(weight.numel() for weight in saved.parameters())


def test_a_run_records_whose_checkpoint_it_was(narrow, checkpoint, tmp_path, capsys):
    options = f"--mask-ratio 20-30 --limit 2 --size 64 --metrics psnr --device cpu --offline --out {tmp_path}"
    assert main(["run", "--methods", f"misf@{checkpoint('misf')}", *options.split()]) == 0
    (record,) = json.loads((tmp_path / "run.json").read_text())["methods"]
    assert record["parameters"] == sum(weight.numel() for weight in narrow("misf").parameters())
    assert "It is not known whether misf@misf.pth trained on" in " ".join(capsys.readouterr().out.split())
    assert "unknown (the user's checkpoint)" in html.unescape((tmp_path / "report.html").read_text("utf-8"))


def test_half_precision_safetensors(narrow, load, tmp_path):
    state = {key: value.half() for key, value in narrow("aot-gan").state_dict().items()}
    save_file(state, tmp_path / "half.safetensors")
    loaded = load(f"aot-gan@{tmp_path / 'half.safetensors'}").method.network.state_dict()
    torch.testing.assert_close(loaded, {key: value.float() for key, value in state.items()})


def test_every_network_refuses_the_file_of_every_other(checkpoint, refusal):
    for name, other in permutations(NETWORKS, 2):
        path = checkpoint(other)
        assert refusal(f"{name}@{path}").startswith(f"{path} is not a checkpoint of {name}: ")


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda state: state.pop("decoder.4.bias"), "lacks 'decoder.4.bias'"),
        (lambda state: state.update(extra=torch.zeros(1)), "no place for 'extra'"),
        (lambda state: state.update({"decoder.4.bias": torch.zeros(4)}), "has the shape [4], not [3]"),
        (lambda state: state.update({"encoder.1.weight": torch.tensor(1.0)}), "no width or depth fits"),
    ],
)
def test_loading_is_strict(narrow, refusal, tmp_path, change, reason):
    state = narrow("aot-gan").state_dict()
    change(state)
    torch.save(state, tmp_path / "G.pt")
    assert reason in refusal(f"aot-gan@{tmp_path / 'G.pt'}")


def test_pconv_refuses_mask_kernels_that_do_not_count(narrow, refusal, tmp_path):
    state = narrow("pconv").state_dict()
    state["enc_2.conv.mask_conv.weight"][0, 0] = 0.5
    torch.save({"model": state}, tmp_path / "trained.pth")
    assert "not all ones" in refusal(f"pconv@{tmp_path / 'trained.pth'}")


@pytest.mark.parametrize("name", ["pconv", "misf"])  # the old format and the zip format
@pytest.mark.parametrize("share", [0, 0.0001, 0.5, 0.999])
def test_a_cut_off_file(checkpoint, refusal, tmp_path, name, share):
    content = checkpoint(name).read_bytes()
    (tmp_path / "cut.pth").write_bytes(content[: int(share * len(content))])
    assert "cut.pth is cut off" in refusal(f"{name}@{tmp_path / 'cut.pth'}")


def test_a_web_page_saved_in_place_of_the_file(refusal, tmp_path):
    (tmp_path / "G.pt").write_text("<!DOCTYPE html><title>Quota exceeded</title>")
    assert "not a PyTorch checkpoint" in refusal(f"aot-gan@{tmp_path / 'G.pt'}")


def test_pickled_objects_are_never_built(narrow, load, refusal, tmp_path):
    trace = tmp_path / "trace"

    class Settings:
        def __reduce__(self):
            return open, (str(trace), "w")

    content = {"generator": narrow("misf").state_dict(), "settings": Settings()}
    torch.save(content, tmp_path / "gen.pth")
    torch.testing.assert_close(
        load(f"misf@{tmp_path}/gen.pth").method.network.state_dict(), content["generator"]
    )
    torch.save(content, tmp_path / "old.pth", _use_new_zipfile_serialization=False)
    assert "holds Python objects" in refusal(f"misf@{tmp_path}/old.pth")
    assert not trace.exists()


def test_the_tensors_of_a_pickle_of_the_network_itself_are_read(narrow, load, tmp_path):
    torch.save(narrow("aot-gan"), tmp_path / "whole.pth")
    loaded = load(f"aot-gan@{tmp_path}/whole.pth").method.network
    torch.testing.assert_close(loaded.state_dict(), narrow("aot-gan").state_dict(), rtol=0, atol=0)


def test_an_unsafe_torch_reads_no_checkpoint(checkpoint, refusal, monkeypatch):
    path = checkpoint("misf")
    monkeypatch.setattr(torch, "__version__", TorchVersion("2.9.1+cu128"))
    monkeypatch.delattr(torch, "load")
    assert 'run: pip install "torch>=2.10"' in refusal(f"misf@{path}")


def test_a_lightning_file_is_read_without_lightning(tmp_path, monkeypatch):
    """With what Lightning 1.2 and OmegaConf put beside the weights, as in LaMa's best.ckpt."""
    library = ModuleType("pytorch_lightning")
    classes = {"ModelCheckpoint": object, "AttributeDict": dict, "DictConfig": object}
    for name, base in classes.items():
        setattr(library, name, type(name, (base,), {"__module__": library.__name__}))
    settings = library.DictConfig()
    vars(settings).update(_parent=settings, ref_type=Any, key_type=str, cache=defaultdict(dict, env={}))
    content = {
        "state_dict": {"generator.model.1.weight": torch.arange(6.0)},
        "callbacks": {library.ModelCheckpoint: {"best_model_score": np.float64(0.5), "dirpath": tmp_path}},
        "hyper_parameters": library.AttributeDict(config=settings, weights=np.ones(2)),
    }
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, library.__name__, library)
        torch.save(content, tmp_path / "best.ckpt")
    state = read_state(tmp_path / "best.ckpt", "state_dict")
    torch.testing.assert_close(state, content["state_dict"], rtol=0, atol=0)


@pytest.mark.parametrize("name", ["spade", "clade", "oasis"])
@pytest.mark.parametrize("classes", [14, 16, 151])
def test_another_label_set_is_refused(checkpoint, refusal, name, classes):
    message = refusal(f"{name}@{checkpoint(name, classes=classes)}")
    assert f"trained on {classes} labels, which are not inkmend's 15" in message


def test_sdm_refuses_another_label_set(checkpoint, refusal, tmp_path):
    state = torch.load(checkpoint("sdm"))
    state |= {key: torch.zeros(4, 151, 3, 3) for key in state if key.endswith("mlp_shared.0.weight")}
    torch.save(state, tmp_path / "ade20k.pt")
    assert "trained on 151 labels" in refusal(f"sdm@{tmp_path / 'ade20k.pt'}")


def test_spade_is_told_what_its_file_does_not_reveal(checkpoint, load, refusal, capsys):
    path = checkpoint("spade", edges=True)
    assert "+edges=true" in refusal(f"spade@{path}")
    plan = load(f"spade@{path}+edges=true+doublings=6").method.network.plan
    assert (plan.classes, plan.edges, plan.doublings) == (15, True, 6)
    assert "doublings is '7'" in refusal(f"spade@{path}+doublings=7")
    assert not capsys.readouterr().err
    load(f"spade@{path}+edges=true")
    assert "+doublings=6" in capsys.readouterr().err


def test_clade_reads_its_variant_from_the_keys(narrow, checkpoint, load):
    variant = {"edges": True, "positions": True}
    loaded = load(f"clade@{checkpoint('clade', **variant)}").method.network
    assert loaded.plan == narrow("clade", **variant).plan


@pytest.mark.parametrize("name", ["lama", "mat", "diffusers", "patchmatch"])
def test_a_missing_extra_says_how_to_install_it(refusal, monkeypatch, capsys, name):
    monkeypatch.setitem(sys.modules, find(name).library, None)
    command = f'pip install ".[{name}]"'
    assert command in refusal(name)
    assert name not in [spec.name for spec in parse_specs(["all"])]
    main(["list", "methods"])
    assert command in " ".join(capsys.readouterr().out.split())


def test_lama_refuses_another_networks_checkpoint(checkpoint, refusal):
    pytest.importorskip("spandrel")
    assert "is not a checkpoint of lama" in refusal(f"lama@{checkpoint('aot-gan')}")


def test_patchmatch_without_its_compiled_library(refusal, monkeypatch):
    monkeypatch.setattr(pytest.importorskip("patchmatch"), "patchmatch_available", False)
    assert "C++17 compiler" in refusal("patchmatch")
