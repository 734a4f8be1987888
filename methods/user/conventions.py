"""How a user's network is called, in a run and in training: ranges, the mask's meaning and the stride."""

import inspect
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from itertools import product
from typing import Any, Literal, Self, get_args

import torch
from pydantic import Field
from torch import Tensor, nn

from inkmend.core.errors import BadInput, is_out_of_gpu_memory, unknown_name
from inkmend.core.progress import note
from inkmend.core.records import Record
from inkmend.core.references import unquoted
from inkmend.core.system.global_state import generators_kept, seed_generators
from inkmend.core.user_files import describe_error
from inkmend.methods.interface import ERASED
from inkmend.methods.networks.batching import AcceptedSizes, cropped
from inkmend.methods.user.trial import Trial, is_clearly_less
from inkmend.methods.user.wrappers import needs_wrapper

Range = Literal["0..1", "-1..1", "0..255"]

_CONTROL = "0..65535"  # a range that no network is trained on
_BOUNDS = {"0..1": (0, 1), "-1..1": (-1, 1), "0..255": (0, 255), _CONTROL: (0, 65535)}
_FILLS = {"grey": ERASED / 255, "black": 0.0, "white": 1.0}
_TRIED = {
    "input_range": get_args(Range),
    "input_mask": ("hole", "known"),
    "input_fill": tuple(_FILLS),
    "output_range": (None, *get_args(Range)),
}
UNERASED = {"input.fill": "none"}
"""The option of a network that cleans."""
_SHAPE_ERROR = re.compile(r"channels|shape|\bsizes?\b", re.IGNORECASE)
_STRIDE_HINT = "If its sides must be multiples of N, add +input.stride=N"
_ROUNDING = 0.1 / 255


def _from_unit(images: Tensor, name: Range) -> Tensor:
    low, high = _BOUNDS[name]
    return images * (high - low) + low


def _to_unit(images: Tensor, name: Range) -> Tensor:
    low, high = _BOUNDS[name]
    return (images - low) / (high - low)


def _as_options(settings: Mapping[str, object]) -> str:
    return "".join(f"+{name.replace('_', '.')}={value}" for name, value in settings.items())


@contextmanager
def _zeroed(network: nn.Module) -> Iterator[None]:
    saved = {weight: weight.data for weight in network.parameters()}
    try:
        for weight in saved:
            weight.data = torch.zeros_like(weight)
        yield
    finally:
        for weight, data in saved.items():
            weight.data = data


class Conventions(Record):
    """`input_range` is written `+input.range=`: no argument of a constructor can have a dot."""

    input_range: Range = "0..1"
    input_mask: Literal["hole", "known"] = "hole"  # where the mask is 1
    input_fill: Literal["grey", "black", "white", "none"] = (
        "grey"  # what stands in the hole; none shows a stain
    )
    input_layout: Literal["separate", "stacked", "mask-first", "image-only"] = "separate"
    input_stride: int = Field(32, ge=1, le=1024)
    output_range: Range | None = None  # None is that of the input
    output_item: int | str | None = None  # of a tuple, a list or a dictionary
    checkpoint_key: str = ""

    @classmethod
    def of(cls, options: Mapping[str, str], source: str) -> Self:
        """From those of a method's options that have a dot."""
        fields = {name.replace("_", "."): name for name in cls.model_fields}
        settings = {key: unquoted(value) for key, value in options.items() if "." in key}
        if unknown := settings.keys() - fields.keys():
            raise unknown_name(f"setting of {source}", min(unknown), fields)
        return cls.checked({fields[key]: value for key, value in settings.items()}, source)

    def __str__(self) -> str:
        """As options, with the defaults spelt out."""
        return _as_options(self.model_dump(exclude_none=True, exclude={"checkpoint_key"}))

    @property
    def erases(self) -> bool:
        """Otherwise the network cleans: it is shown the stained picture, and the hole is the region."""
        return self.input_fill != "none"

    def for_stains(self) -> Self:
        """Without a fill, unless the user has stated one. The trial can still propose one."""
        if "input_fill" in self.model_fields_set:
            return self
        return self.model_construct(self.model_fields_set, **dict(self) | {"input_fill": "none"})

    @property
    def _output_range(self) -> Range:
        return self.output_range or self.input_range

    def call(self, network: nn.Module, images: Tensor, hole: Tensor) -> Tensor:
        """RGB on 0..1, in and out. If it `erases`, what lies under the hole never reaches the network."""
        return _to_unit(self._raw_output(network, images, hole), self._output_range)

    def _raw_output(self, network: nn.Module, images: Tensor, hole: Tensor) -> Tensor:
        shown = images.masked_fill(hole > 0, _FILLS[self.input_fill]) if self.erases else images
        damaged = _from_unit(shown, self.input_range)
        mask = hole.clone() if self.input_mask == "hole" else 1 - hole
        dtype = next((each.dtype for each in network.parameters() if each.is_floating_point()), torch.float)
        # In PyTorch's usual memory layout, which a `view` in the network may count on.
        image, mask = (
            AcceptedSizes(self.input_stride)
            .padded(each)
            .to(dtype, memory_format=torch.contiguous_format)
            .contiguous()
            for each in (damaged, mask)
        )
        arguments = self._arguments(image, mask)
        try:
            output = network(*arguments)
        except RuntimeError as error:
            if is_out_of_gpu_memory(error) or not _SHAPE_ERROR.search(str(error)):
                raise
            shapes = " and ".join(str(list(each.shape)) for each in arguments)
            cure = "Try another +input.layout" if "channels" in str(error) else _STRIDE_HINT
            reason = f"{type(network).__name__} cannot take {shapes} ({describe_error(error)}). {cure}"
            raise needs_wrapper(network, reason) from error
        return cropped(self._image_in(output, image.shape, network), images).float()

    def _arguments(self, image: Tensor, mask: Tensor) -> list[Tensor]:
        if self.input_layout == "stacked":
            return [torch.cat([image, mask], 1)]
        if self.input_layout == "mask-first":
            return [torch.cat([mask, image], 1)]
        return [image, mask] if self.input_layout == "separate" else [image]

    def _image_in(self, output: Any, shape: torch.Size, network: nn.Module) -> Tensor:
        name = type(network).__name__
        if isinstance(output, Mapping | tuple | list):
            items = dict(output.items() if isinstance(output, Mapping) else enumerate(output))
            images = {str(key): each for key, each in items.items() if getattr(each, "shape", None) == shape}
            chosen = list(images) if self.output_item is None else [str(self.output_item)]
            if len(chosen) == 1 and chosen[0] in images:
                return images[chosen[0]]
            if images:
                raise BadInput(
                    f"{name} returns images as the items {', '.join(images)}; "
                    f"name the result, as in +output.item={[*images][-1]}"
                )
        if not isinstance(output, Tensor):
            reason = f"{name} returned a {type(output).__name__} and no tensor of shape {list(shape)}"
            raise needs_wrapper(network, reason)
        if output.shape != shape:
            reason = f"{name} returned the shape {list(output.shape)}, not {list(shape)}"
            same_channels = output.shape[:2] == shape[:2]
            raise needs_wrapper(network, f"{reason}. {_STRIDE_HINT}" if same_channels else reason)
        return output

    def check_arguments(self, network: nn.Module, name: str) -> None:
        count, inputs = (2, "(image, hole)") if self.input_layout == "separate" else (1, "one input")
        try:
            inspect.signature(network.forward).bind(*[None] * count)
        except ValueError:  # TorchScript has no signature
            pass
        except TypeError as error:
            raise needs_wrapper(
                network,
                f"the forward of {name} cannot take {inputs}: {error}; "
                "+input.layout is separate, or for one input stacked, mask-first or image-only",
            ) from error

    @torch.no_grad()
    def check_output(self, network: nn.Module, name: str, like: Tensor) -> None:
        """Refuse these conventions if others are clearly better. What the user has stated is not varied."""
        unstated = [field for field in _TRIED if field not in self.model_fields_set]
        if not unstated:
            return
        trial = self._trial(network, like)
        tried = _TRIED if self.erases else _TRIED | {"input_fill": ("none", *_FILLS)}
        choices, does = product(*(tried[field] for field in unstated)), "fills" if self.erases else "cleans"
        rivals = [self.changed(**dict(zip(unstated, values, strict=True))) for values in choices]
        best = trial.winner(sorted(rivals, key=lambda rival: len(self._changes_in(rival))))
        if best is not None and not self._is_only_muted(best, trial, network, like):
            present = self.changed(output_range=self._output_range).model_dump(include=set(unstated))
            raise BadInput(
                f"{name} {does} the built-in paintings clearly better with "
                f"{_as_options(self._changes_in(best))} (an error of {trial.mean_error(best):.1f} levels, "
                f"against {trial.mean_error(self):.1f}). Add that; or, if it was trained as it is now "
                f"called, add {_as_options(present)}"
            )
        if not trial.is_skilled(self):
            note(
                f"{name} {does} the built-in paintings badly. If it is trained, compare these settings with "
                "its inference code; docs/guides/your-method.md shows a wrapper for any other convention."
            )

    def _trial(self, network: nn.Module, like: Tensor) -> "Trial[Conventions]":
        raw_output = cache(lambda called, images, hole: called._raw_output(network, images, hole))

        def fill(tried: Conventions, images: Tensor, hole: Tensor) -> Tensor:
            return _to_unit(raw_output(tried.changed(output_range=None), images, hole), tried._output_range)

        return Trial(fill, self, like, stains=not self.erases)

    def _is_only_muted(
        self, best: "Conventions", trial: "Trial[Conventions]", network: nn.Module, like: Tensor
    ) -> bool:
        """Untrained layers on top of a fixed fill gain by whatever mutes them, and more by having no say."""
        error = trial.mean_error(best)
        control = best.changed(input_range=_CONTROL, output_range=None)
        if best.input_range != self.input_range and not is_clearly_less(error, trial.mean_error(control)):
            return True
        with _zeroed(network):
            return is_clearly_less(self._trial(network, like).mean_error(self), error)

    def _changes_in(self, other: "Conventions") -> dict[str, object]:
        return {field: value for field, value in other if value != getattr(self, field)}

    @torch.no_grad()
    def check_batches(self, network: nn.Module, name: str, images: Tensor, hole: Tensor) -> None:
        """Refuse a network whose result for one image changes with the other images of its batch."""
        shifts = hole.shape[2] // 3, hole.shape[3] // 3
        moved = [torch.cat([each[:-1].roll(shifts, (2, 3)), each[-1:]]) for each in (images, hole)]
        fills = []
        for batch in ((images, hole), (images, hole), moved):
            with generators_kept():
                seed_generators(0)
                fills.append(self.call(network, *batch)[-1, :, hole[-1, 0] > 0])
        noise, change = ((fill - fills[0]).abs().mean() for fill in fills[1:])
        if change > 2 * noise + _ROUNDING:
            raise BadInput(
                f"the result of {name} for one image depends on the others in its batch, as when it reads "
                "only the first mask; use --batch-size 1"
            )
