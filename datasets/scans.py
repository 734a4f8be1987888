"""Scans at their own depth and in their own colour space, with nothing converted."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pyvips

from inkmend.core.arrays import Floats, Hole, Image
from inkmend.core.progress import note
from inkmend.datasets.decoding import (
    COLOUR_BANDS,
    PROFILE_FIELD,
    Samples,
    extras_of,
    field_of,
    opened,
    samples_of,
    srgb_values,
)
from inkmend.datasets.metadata import Metadata, read_metadata
from inkmend.datasets.tiff import Extra

_STRIP_PIXELS = 1 << 20
_CAMERA_BITS = 14


@dataclass(frozen=True)
class Header:
    """What a scan's header says of its samples."""

    shape: tuple[int, int]  # height and width when upright
    bits: int
    space: str  # as libvips names it
    extras: tuple[Extra, ...]  # the bands after the colours
    resolution: tuple[float, float]  # pixels a millimetre, across and down
    resolution_unit: str  # in which the file gives it: "in" or "cm"
    profile: bytes | None = field(repr=False)

    @property
    def colours(self) -> int:
        return COLOUR_BANDS[self.space]

    @property
    def alpha(self) -> int | None:
        """The band that holds opacity."""
        return next((self.colours + n for n, kind in enumerate(self.extras) if kind != Extra.OTHER), None)

    @property
    def premultiplied(self) -> bool:
        return self.alpha is not None and self.extras[self.alpha - self.colours] == Extra.PREMULTIPLIED

    @property
    def top(self) -> int:
        return (1 << self.bits) - 1

    @property
    def traits(self) -> list[str]:
        """What a file format must be able to hold, beyond 8-bit RGB."""
        present = {
            "16 bits": self.bits == 16,
            "grey": self.colours == 1,
            "CMYK": self.colours == 4,
            "alpha": self.alpha is not None,
            "an extra channel that is not alpha": len(self.extras) > (self.alpha is not None),
            "a colour profile": self.profile is not None,
        }
        return [trait for trait, has in present.items() if has]

    def straight(self, samples: Samples) -> Samples:
        """Samples, with their bands last, whose colours are not multiplied by their opacity."""
        if not self.premultiplied:
            return samples
        samples, gain = samples.copy(), np.float32(self.top) / np.maximum(samples[..., self.alpha], 1)
        for band in range(self.colours):
            samples[..., band] = np.rint(samples[..., band] * gain).clip(max=self.top)
        return samples

    def picture(self, samples: Samples) -> pyvips.Image:
        """Height x width x bands as a libvips image with this header, sharing the array's memory."""
        height, width, bands = samples.shape
        kind = "uchar" if self.bits == 8 else "ushort"
        picture = pyvips.Image.new_from_memory(np.ascontiguousarray(samples).data, width, height, bands, kind)
        picture = picture.copy(interpretation=self.space, xres=self.resolution[0], yres=self.resolution[1])
        picture.set_type(pyvips.GValue.gstr_type, "resolution-unit", self.resolution_unit)
        if self.profile is not None:
            picture.set_type(pyvips.GValue.blob_type, PROFILE_FIELD, self.profile)
        return picture

    def from_srgb(self, colours: Samples) -> Floats:
        """A list of sRGB colours, N x 3 in 8 or 16 bits, as N x `colours` levels on 0..`top`."""
        if self.profile is not None:
            space = "srgb" if colours.dtype == np.uint8 else "rgb16"
            shown = pyvips.Image.new_from_array(colours[None], interpretation=space)
            absolute = shown.icc_import(input_profile="srgb", intent="relative", pcs="xyz").copy()
            absolute.set_type(pyvips.GValue.blob_type, PROFILE_FIELD, self.profile)
            try:
                levels = absolute.icc_export(intent="relative", pcs="xyz", depth=16)
            except pyvips.Error:  # a scanner's profile may convert one way only
                levels = None
            if levels is not None and levels.bands == self.colours:
                return samples_of(levels)[0] * np.float32(self.top / 65535)
        light = colours / np.float32(np.iinfo(colours.dtype).max)
        if self.colours == 1:
            light = light.mean(axis=1, keepdims=True)
        elif self.colours == 4:
            light = np.pad(1 - light, ((0, 0), (0, 1)))
        return np.multiply(light, self.top, dtype=np.float32)


@dataclass(frozen=True)
class Scan:
    path: Path
    header: Header
    samples: Samples  # height x width x bands, upright and as stored
    metadata: Metadata = field(default_factory=Metadata)
    gain: float = 1  # that brings the levels in use to the full range

    def window(self, box: tuple[slice, slice]) -> "Scan":
        """A part that shares its samples with the whole, so that a change to one is a change to both."""
        samples = self.samples[box]
        return replace(self, header=replace(self.header, shape=samples.shape[:2]), samples=samples)

    def transparent(self) -> Hole:
        """Where the stored colour is not the painting's."""
        if self.header.alpha is None:
            return np.zeros(self.header.shape, bool)
        return np.equal(self.samples[..., self.header.alpha], 0)

    def with_used_range(self, paint: Hole) -> "Scan":
        """Cameras and scanners store 10 to 14 bits in 16 as they are, which would look black."""
        if self.header.bits == 8 or self.header.colours == 4:  # little ink is no sign of few bits
            return self
        bits = 8
        for rows in strips(paint.shape):
            colours = self.samples[rows, :, : self.header.colours]
            bits = max(bits, int(colours.max(where=paint[rows, :, None], initial=0)).bit_length())
            if bits > _CAMERA_BITS:
                return self
        return replace(self, gain=self.header.top / (2**bits - 1))

    def announce_gain(self) -> None:
        if self.gain != 1:
            note(f"{self.path} uses 1/{self.gain:.0f} of its 16-bit range, and is read as if brighter.")

    def srgb(self, step: int = 1) -> Image:
        """The colours of every `step`th row as `read_image` gives them, but for the gain."""
        header, samples = self.header, self.samples[::step]
        image = np.empty((*samples.shape[:2], 3), np.uint8)
        for rows in strips(image.shape):
            colours = header.straight(samples[rows])[..., : header.colours]
            if self.gain != 1:
                colours = np.minimum(colours * self.gain, header.top).astype(np.uint16)
            image[rows] = srgb_values(header.picture(colours))
        return image


def strips(shape: tuple[int, ...]) -> list[slice]:
    """Runs of rows small enough to work on in a wider type."""
    rows = max(32, _STRIP_PIXELS // shape[1])
    return [slice(top, top + rows) for top in range(0, shape[0], rows)]


def read_header(path: Path) -> Header:
    with opened(path) as picture:
        return _header_of(picture)


def read_scan(path: Path) -> Scan:
    with opened(path, as_stored=True) as picture:
        return Scan(path, _header_of(picture), samples_of(picture), read_metadata(path, picture))


def _header_of(picture: pyvips.Image) -> Header:
    return Header(
        (picture.height, picture.width),
        8 if picture.format == "uchar" else 16,
        picture.interpretation,
        extras_of(picture),
        (picture.xres, picture.yres),
        field_of(picture, "resolution-unit", "in"),
        field_of(picture, PROFILE_FIELD),
    )
