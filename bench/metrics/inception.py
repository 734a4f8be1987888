"""The features behind FID, KID and IS: one pass through the Inception of 2015, or through torchvision's."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import torch
from cleanfid import inception_pytorch as blocks
from cleanfid.resize import build_resizer
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval
from torchvision.models.inception import BasicConv2d, Inception3

from inkmend.core.arrays import Image
from inkmend.core.networks.backbones import frozen
from inkmend.core.networks.pretrained import INCEPTION, INCEPTION_TV, fetch
from inkmend.core.networks.tensors import upload
from inkmend.core.networks.torch_files import load_tensors
from inkmend.core.system.limits import in_threads
from inkmend.metrics.catalog import METRICS
from inkmend.metrics.family import Features
from inkmend.metrics.network import FeatureFamily


def architecture() -> Inception3:
    """The 2015 graph, which pools differently from torchvision's and has 1008 classes.

    clean-fid's own constructor is not called because it downloads weights with no checksum.
    """
    network = Inception3(num_classes=1008, aux_logits=False, init_weights=False)
    network.Mixed_5b = blocks.FIDInceptionA(192, pool_features=32)
    network.Mixed_5c = blocks.FIDInceptionA(256, pool_features=64)
    network.Mixed_5d = blocks.FIDInceptionA(288, pool_features=64)
    network.Mixed_6b = blocks.FIDInceptionC(768, channels_7x7=128)
    network.Mixed_6c = blocks.FIDInceptionC(768, channels_7x7=160)
    network.Mixed_6d = blocks.FIDInceptionC(768, channels_7x7=160)
    network.Mixed_6e = blocks.FIDInceptionC(768, channels_7x7=192)
    network.Mixed_7b = blocks.FIDInceptionE_1(1280)
    network.Mixed_7c = blocks.FIDInceptionE_2(2048)
    return network


def _loaded(
    network: Inception3, state: dict[str, Tensor], device: torch.device
) -> tuple[nn.Module, nn.Linear]:
    """The network up to its 2048 pooled features, and its last layer."""
    network.load_state_dict(state, assign=True)
    network.eval()
    for unit in [module for module in network.modules() if isinstance(module, BasicConv2d)]:
        unit.conv, unit.bn = fuse_conv_bn_eval(unit.conv, unit.bn), nn.Identity()
    classifier, network.fc = network.fc, nn.Identity()
    return frozen(network, device), frozen(classifier, device)


@cache
def inception(device: torch.device) -> tuple[nn.Module, nn.Linear]:
    with torch.device("meta"):
        network = architecture()
    state = load_tensors(fetch(INCEPTION))
    network, classifier = _loaded(network, state, device)
    classifier.register_parameter("bias", None)  # as in the original Inception Score
    return network, classifier


@cache
def inception_tv(device: torch.device) -> tuple[nn.Module, nn.Linear]:
    with torch.device("meta"):
        network = Inception3(aux_logits=False, init_weights=False)
    return _loaded(network, load_file(fetch(INCEPTION_TV)), device)


class InceptionFeatures(FeatureFamily):
    _KEYS = ("inception", "logits")
    _MID_GREY = 128.0

    def __init__(self, names: Sequence[str], device: str) -> None:
        super().__init__(names, device)
        self._keys = list(dict.fromkeys(METRICS[name].features for name in names))
        self._network, self._classifier = self._load()
        self._resize = build_resizer("clean")

    def _load(self) -> tuple[nn.Module, nn.Linear]:
        return inception(self._device)

    def _features(self, images: Sequence[Image]) -> list[Features]:
        pixels = upload(np.stack(list(in_threads(self._resize, images))), self._device)
        pooled = self._network((pixels.permute(0, 3, 1, 2) - self._MID_GREY) / self._MID_GREY)
        logits = self._classifier(pooled)
        outputs = dict(zip(self._KEYS, (pooled.cpu().numpy(), logits.cpu().numpy()), strict=True))
        return [{key: outputs[key][place] for key in self._keys} for place in range(len(images))]


class TorchvisionFeatures(InceptionFeatures):
    _KEYS = ("inception-tv", "logits-tv")
    _MID_GREY = 127.5  # ImageNet's standardisation and torchvision's `transform_input` come to this

    def _load(self) -> tuple[nn.Module, nn.Linear]:
        return inception_tv(self._device)
