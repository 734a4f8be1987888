"""How a user's network is called, in a run and in training: ranges, the mask's meaning and the stride."""

import inspect
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Literal, Self

import torch
from pydantic import Field
from torch import Tensor, nn

from inkmend.core.errors import BadInput, unknown_name
from inkmend.core.records import Record
from inkmend.core.references import unquoted
from inkmend.core.system.global_state import generators_kept, seed_generators
from inkmend.core.user_files import describe_error
from inkmend.methods.interface import ERASED
from inkmend.methods.networks.batching import AcceptedSizes, cropped

Range = Literal["0..1", "-1..1", "0..255"]

_BOUNDS: dict[Range, tuple[int, int]] = {"0..1": (0, 1), "-1..1": (-1, 1), "0..255": (0, 255)}
_FILLS = {"grey": ERASED / 255, "black": 0.0, "white": 1.0}
_DARK = (0.1, 0.25)  # levels of the test picture, on which the ranges lie far apart
_OVERSHOOT = 0.25  # of a range, which an output without a last activation may show
_STRAY_SHARE = 0.1
_COPY_ERROR = 0.05
_FAR = 16
_ROUNDING = 0.1 / 255


def _from_unit(images: Tensor, name: Range) -> Tensor:
    low, high = _BOUNDS[name]
    return images * (high - low) + low


def _to_unit(images: Tensor, name: Range) -> Tensor:
    low, high = _BOUNDS[name]
    return (images - low) / (high - low)


class Conventions(Record):
    """`input_range` is written `+input.range=`: no argument of a constructor can have a dot."""

    input_range: Range = "0..1"
    input_mask: Literal["hole", "known"] = "hole"  # where the mask is 1
    input_fill: Literal["grey", "black", "white"] = "grey"  # what stands in the hole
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
        settings = self.model_dump(exclude_none=True, exclude={"checkpoint_key"})
        return "".join(f"+{name.replace('_', '.')}={value}" for name, value in settings.items())

    @property
    def _output_range(self) -> Range:
        return self.output_range or self.input_range

    def call(self, network: nn.Module, images: Tensor, hole: Tensor) -> Tensor:
        """RGB on 0..1, in and out. What `images` holds under the hole never reaches the network."""
        return _to_unit(self._raw_output(network, images, hole), self._output_range)

    def _raw_output(self, network: nn.Module, images: Tensor, hole: Tensor) -> Tensor:
        damaged = _from_unit(images.masked_fill(hole > 0, _FILLS[self.input_fill]), self.input_range)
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
        name = type(network).__name__
        try:
            output = network(*self._arguments(image, mask))
        except RuntimeError as error:
            if "channels, but got" not in str(error):
                raise
            raise BadInput(
                f"{name} wants other channels than +input.layout={self.input_layout} gives it "
                f"({describe_error(error)}); choose another layout, or name a subclass whose "
                "forward(image, hole) builds its input, as docs/your-method.md shows"
            ) from error
        return cropped(self._image_in(output, image.shape, name), images).float()

    def _arguments(self, image: Tensor, mask: Tensor) -> list[Tensor]:
        if self.input_layout == "stacked":
            return [torch.cat([image, mask], 1)]
        if self.input_layout == "mask-first":
            return [torch.cat([mask, image], 1)]
        return [image, mask] if self.input_layout == "separate" else [image]

    def _image_in(self, output: Any, shape: torch.Size, name: str) -> Tensor:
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
            raise BadInput(f"{name} returned a {type(output).__name__} and no tensor of shape {list(shape)}")
        if output.shape != shape:
            same_channels = output.shape[:2] == shape[:2]
            hint = "; if its sides must be multiples of N, add +input.stride=N" if same_channels else ""
            raise BadInput(f"{name} returned the shape {list(output.shape)}, not {list(shape)}{hint}")
        return output

    def check_arguments(self, network: nn.Module, name: str) -> None:
        count, inputs = (2, "(image, hole)") if self.input_layout == "separate" else (1, "one input")
        try:
            inspect.signature(network.forward).bind(*[None] * count)
        except ValueError:  # TorchScript has no signature
            pass
        except TypeError as error:
            raise BadInput(
                f"the forward of {name} cannot take {inputs}: {error}; "
                "+input.layout is separate, or for one input stacked, mask-first or image-only"
            ) from error

    @torch.no_grad()
    def check_output(self, network: nn.Module, name: str, like: Tensor) -> None:
        """Refuse another range or mask. A pale painting would hide them, so it is shown a dark picture."""
        height, width = like.shape[2:]
        images = torch.linspace(*_DARK, width, device=like.device).repeat(1, 3, height, 1)
        hole = torch.zeros_like(images[:, :1])
        hole[..., height // 2 : height * 5 // 8 + 1, width // 2 : width * 5 // 8 + 1] = 1
        raw, inside = self._raw_output(network, images, hole), (hole > 0).expand_as(images)
        declared, output = self._output_range, _to_unit(raw, self._output_range)
        errors = {each: (_to_unit(raw, each) - images)[~inside].abs().mean() for each in _BOUNDS}
        if (
            ((output[inside] - 0.5).abs() > 0.5 + _OVERSHOOT).float().mean() > _STRAY_SHARE
            or any(error < _COPY_ERROR for each, error in errors.items() if each != declared)
            or (declared == "-1..1" and raw.min() >= 0)
            or (declared == "0..255" and raw.max() < 2)
        ):
            raise BadInput(
                f"{name} returned values from {raw.min():.3g} to {raw.max():.3g} for a dark picture, so its "
                f"range is not {declared}; give +input.range or +output.range as one of {', '.join(_BOUNDS)}"
            )
        if (output[inside] - _FILLS[self.input_fill]).abs().max() < 1e-4 < errors[declared]:
            other = "known" if self.input_mask == "hole" else "hole"
            raise BadInput(
                f"{name} left the hole as it was and repainted the rest, so its mask is the other way round; "
                f"give +input.mask={other}"
            )
        if not self.model_fields_set & {"input_range", "output_range"} and self._is_signed(network, images):
            raise BadInput(
                f"the output of {name} is bounded to -1..1, as by a tanh; give +input.range=-1..1, "
                "or +input.range=0..1 if it was trained on that"
            )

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

    def _is_signed(self, network: nn.Module, like: Tensor) -> bool:
        """To a network for -1..1, any picture on 0..1 is only a pale one. Its bounds show far beyond both."""
        height, width = like.shape[2:]
        images = torch.linspace(-_FAR, _FAR, width, device=like.device).expand_as(like)
        hole, rows = torch.zeros_like(like[:, :1]), slice(height // 2, height * 9 // 16 + 1)
        hole[:, :, rows] = 1
        with suppress(AssertionError, ValueError):  # it checks its input, so it does take 0..1
            fill = self._raw_output(network, images, hole)[:, :, rows]
            return bool(fill.min() < -0.5 and fill.abs().max() <= 1)
        return False
