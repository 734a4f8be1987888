"""Any inpainting pipeline of Hugging Face's diffusers, from its folder."""

import inspect
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from logging import CRITICAL
from pathlib import Path
from typing import Any, Literal

import diffusers
import numpy as np
import PIL.Image
import torch
import transformers
from pydantic import Field
from torch import nn
from torch.nn import functional as F

from inkmend.core.arrays import Image
from inkmend.core.errors import BadInput, WeightsUnavailable, unknown_name
from inkmend.core.networks.pretrained import is_offline
from inkmend.core.networks.tensors import to_images
from inkmend.core.records import Record
from inkmend.core.references import option_value
from inkmend.core.system.global_state import seed_generators
from inkmend.core.user_files import describe_error
from inkmend.methods.interface import Problem, Track
from inkmend.methods.networks.batching import AcceptedSizes, cropped, enlarged, resized
from inkmend.methods.networks.card import UserCheckpoint

_LIBRARIES = {"diffusers": diffusers, "transformers": transformers}
_SIDES = AcceptedSizes(64)
# It would return black for a painting that it objects to, and that would be scored.
_CHECKER = "safety_checker"
_OURS = {"image", "mask_image", "height", "width", "generator", "output_type", "return_dict", "kwargs"}
_UNSUPPORTED = "padding_mask_crop"  # its crop would undo the fit of the mask to the latent cells


class Loading(Record):
    """The options that are not arguments of the pipeline's call."""

    side: int | None = Field(None, ge=0, le=4096)  # a shorter side is enlarged to it; None is the model's own
    dtype: Literal["float32", "float16", "bfloat16"] = "float32"
    variant: str | None = None  # such as fp16, in the names of the weights' files

    @classmethod
    def of(cls, options: Mapping[str, str]) -> "Loading":
        return cls.checked({key: options[key] for key in cls.model_fields if key in options}, "diffusers")


@dataclass
class Pipeline:
    pipeline: Any
    arguments: dict[str, Any]
    side: int

    tracks = (Track.INPAINT,)

    def restore(self, problems: Sequence[Problem]) -> list[Image]:
        with _quiet():
            return [self._restore(problem) for problem in problems]

    def _restore(self, problem: Problem) -> Image:
        unpadded, hole = enlarged(problem, self.side)
        images, hole = _SIDES.padded(unpadded), _SIDES.padded(hole)
        # A latent pipeline reads one pixel of the mask in each cell, and would miss much of a crack.
        cell = _cell_side(self.pipeline)
        mask = F.interpolate(F.max_pool2d(hole, cell), scale_factor=cell)[0, 0].numpy() > 0
        is_repaint = type(self.pipeline).__name__ == "RePaintPipeline"  # for which 0 marks the hole
        seed_generators(problem.seed)  # for the parts that are handed no generator
        [given] = to_images(images)
        [painted] = self.pipeline(
            image=PIL.Image.fromarray(given),
            mask_image=PIL.Image.fromarray(~mask if is_repaint else mask).convert("L"),
            generator=torch.Generator().manual_seed(problem.seed),
            output_type="np",
            **_accepted(self.pipeline, {"height": mask.shape[0], "width": mask.shape[1]}) | self.arguments,
        ).images
        output = resized(torch.from_numpy(painted).permute(2, 0, 1)[None], mask.shape)
        if given[mask].std(0).max() > 2 and np.array_equal(to_images(output)[0][mask], given[mask]):
            raise BadInput(
                f"{type(self.pipeline).__name__} returns the hole as it was given, so it may take 0 for the "
                "hole; call it from a function of your own, as FILE.py:FUNCTION"
            )
        return to_images(resized(cropped(output, unpadded), problem.hole.shape))[0]


def _cell_side(pipeline: Any) -> int:
    """The pixels a side that one latent value stands for."""
    return getattr(pipeline, "vae_scale_factor", None) or getattr(pipeline, "movq_scale_factor", 1)


def _parameters(pipeline: Any) -> Mapping[str, inspect.Parameter]:
    return inspect.signature(pipeline.__call__).parameters


def _accepted(pipeline: Any, arguments: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in arguments.items() if key in _parameters(pipeline)}


@contextmanager
def _quiet() -> Iterator[None]:
    """Without the libraries' bars and advice. Their warning of missing weights is an error here."""
    with ExitStack() as stack:
        for logging in (diffusers.utils.logging, transformers.utils.logging):
            stack.callback(logging.set_verbosity, logging.get_verbosity())
            logging.set_verbosity(CRITICAL)  # finding only .bin files is logged as an error
            if logging.is_progress_bar_enabled():
                stack.callback(logging.enable_progress_bar)
                logging.disable_progress_bar()
        yield


def download(name: str, options: Mapping[str, str]) -> Path:
    """The folder of a pipeline on the hub, in the hub's own cache."""
    variant = Loading.of(options).variant
    try:
        return Path(
            diffusers.DiffusionPipeline.download(name, variant=variant, local_files_only=is_offline())
        )
    except Exception as error:  # the client's HTTP library, and so its errors, differ between releases
        why = (
            "is not cached (--offline)"
            if is_offline()
            else f"could not be downloaded: {describe_error(error)}"
        )
        raise WeightsUnavailable(f"{name} is no folder here, and as a name on the hub it {why}") from error


def load(folder: Path, device: str, options: Mapping[str, str]) -> tuple[Pipeline, UserCheckpoint]:
    loading = Loading.of(options)
    try:
        with _quiet():
            pipeline = _open(folder, loading)
    except BadInput:
        raise
    except Exception as error:  # each part has a reader of its own
        hint = ""
        if not loading.variant and any(folder.glob("*/*.fp16.*")):
            hint = "; for its files named *.fp16.*, add +variant=fp16"
        raise BadInput(
            f"{folder} does not load as an inpainting pipeline: {describe_error(error)}{hint}"
        ) from error
    pipeline.to(device).set_progress_bar_config(disable=True)
    arguments = _arguments(pipeline, options)
    networks = nn.ModuleList(each for each in pipeline.components.values() if isinstance(each, nn.Module))
    side = _trained_side(pipeline) if loading.side is None else loading.side
    return Pipeline(pipeline, arguments, side), UserCheckpoint.of(networks)


def _arguments(pipeline: Any, options: Mapping[str, str]) -> dict[str, Any]:
    name = type(pipeline).__name__
    defaults = {key: each.default for key, each in _parameters(pipeline).items() if key not in _OURS}
    defaults.pop(_UNSUPPORTED, None)
    arguments = _accepted(pipeline, {"prompt": ""})
    # Below about 1, the result keeps part of what stood in the hole. SDXL's own 0.9999 is meant.
    if "strength" in defaults and not (
        isinstance(defaults["strength"], float) and defaults["strength"] >= 0.99
    ):
        arguments["strength"] = 1.0
    for key in options.keys() - Loading.model_fields.keys():
        if key not in defaults:
            raise unknown_name(f"option of {name}", key, [*Loading.model_fields, *defaults])
        text, default, value = options[key], defaults[key], option_value(options[key])
        if isinstance(default, int | float) and not isinstance(value, int | type(default)):
            raise BadInput(f"diffusers: {key} is {text!r}; give a value like its default, {default}")
        arguments[key] = text if "prompt" in key and not isinstance(value, str) else value
    for key, default in defaults.items():
        if default is inspect.Parameter.empty and key not in arguments:
            raise BadInput(
                f"{name} also needs {key}; call it from a function of your own, as FILE.py:FUNCTION"
            )
    return arguments


def _open(folder: Path, loading: Loading) -> Any:
    index = json.loads((folder / "model_index.json").read_text(encoding="utf-8"))
    kind = getattr(diffusers, index["_class_name"])
    if "mask_image" not in _parameters(kind):  # text to image; diffusers knows its counterpart
        kind = diffusers.AutoPipelineForInpainting
    parts: dict[str, Any] = {}
    for name, entry in index.items():
        if name == _CHECKER:
            parts |= {name: None, "requires_safety_checker": False}
        elif isinstance(entry, list) and len(entry) == 2 and entry[0] and not name.startswith("_"):
            library = _LIBRARIES.get(entry[0]) or getattr(diffusers.pipelines, entry[0], None)
            if library is None:
                raise BadInput(
                    f"the {name} of {folder} needs code of its own ({entry[0]}), which is never run"
                )
            part = getattr(library, entry[1], object)  # diffusers knows the classes that were renamed
            if issubclass(part, nn.Module):
                parts[name] = _network(part, folder / name, loading)
    return kind.from_pretrained(str(folder), local_files_only=True, add_watermarker=False, **parts)


def _network(kind: Any, folder: Path, loading: Loading) -> nn.Module:
    """A pipeline's own loader leaves random whatever a file lacks, and only warns."""
    variant = loading.variant if any(folder.glob(f"*.{loading.variant}[.-]*")) else None
    dtype = getattr(torch, loading.dtype)
    network, found = kind.from_pretrained(
        str(folder),
        variant=variant,
        local_files_only=True,
        output_loading_info=True,
        **{"torch_dtype" if issubclass(kind, diffusers.ModelMixin) else "dtype": dtype},
    )
    if missing := found["missing_keys"]:
        raise BadInput(f"{folder} lacks {min(missing)!r}, which would be left untrained; copy it again")
    return network


def _trained_side(pipeline: Any) -> int:
    """0 where the pipeline does not say."""
    latent = getattr(pipeline, "default_sample_size", None)
    if latent is None and hasattr(pipeline, "unet"):
        latent = pipeline.unet.config.sample_size
    return int(np.min(latent or 0)) * _cell_side(pipeline)
