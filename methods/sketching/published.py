"""CLIP's image encoder and Depth Anything V2, loaded strictly from their publishers' files."""

from copy import deepcopy
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from inkmend.core.errors import require_library
from inkmend.core.networks.backbones import DINOV2_WIDTH, frozen
from inkmend.core.networks.pretrained import CLIP, DEPTH_ANYTHING, fetch
from inkmend.core.networks.torch_files import load_tensors

CLIP_SIDE = 224
DEPTH_ANYTHING_SIDE = 518

# Where each repository's config.json differs from the defaults of transformers, or might come to.
_CLIP_CONFIG: dict[str, Any] = {"image_size": CLIP_SIDE, "patch_size": 32, "hidden_act": "quick_gelu"}
_DEPTH_ANYTHING_CONFIG: dict[str, Any] = {
    "backbone_config": {
        "model_type": "dinov2",
        "image_size": DEPTH_ANYTHING_SIDE,
        "hidden_size": DINOV2_WIDTH,
        "num_attention_heads": 6,
        "out_indices": [3, 6, 9, 12],  # the default is the first version's, which the same weights would fit
        "reshape_hidden_states": False,
    }
}


def _filled(model: Any, config: Any, state: dict[str, Tensor], device: torch.device) -> nn.Module:
    from transformers.utils import logging

    logging.disable_progress_bar()
    network, report = model.from_pretrained(None, config=config, state_dict=state, output_loading_info=True)
    if any(report.values()):
        raise RuntimeError(f"{model.__name__}'s weights do not fit this release of transformers: {report}")
    return frozen(network, device)


def clip(device: torch.device) -> nn.Module:
    """ViT-B/32. On RGB in CLIP's own normalisation, `.image_embeds` is the embedding."""
    require_library("transformers", "transformers", "CLIP")
    whole = load_tensors(fetch(CLIP))

    from transformers import CLIPVisionConfig, CLIPVisionModelWithProjection

    state = {
        key: value
        for key, value in whole.items()
        if key.startswith(("vision_model.", "visual_projection.")) and not key.endswith("position_ids")
    }
    return _filled(CLIPVisionModelWithProjection, CLIPVisionConfig(**_CLIP_CONFIG), state, device)


def depth_anything(device: torch.device) -> nn.Module:
    """On standardised RGB, `.predicted_depth` is relative inverse depth, as MiDaS gives it."""
    require_library("transformers", "transformers", "Depth Anything")
    state = load_file(fetch(DEPTH_ANYTHING))

    from transformers import DepthAnythingConfig, DepthAnythingForDepthEstimation

    # transformers takes keys out of the dictionaries that it is given.
    config = DepthAnythingConfig(**deepcopy(_DEPTH_ANYTHING_CONFIG))
    return _filled(DepthAnythingForDepthEstimation, config, state, device)
