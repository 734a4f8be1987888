"""Scans at their own depth and in their own colour space: read, and written back, with nothing converted."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image
import pyvips

from inkmend.core.arrays import Floats, Hole, Image
from inkmend.core.errors import BadInput
from inkmend.datasets.decoding import COLOUR_BANDS, MM_PER_INCH, Samples, opened, srgb_values

_PROFILE = "icc-profile-data"
_KEPT = (_PROFILE, "resolution-unit", "exif-", "xmp-data", "iptc-data", "image-description")
_STRIP_PIXELS = 1 << 20
_CLASSIC_TIFF_BYTES = 3 << 30  # its offsets end at 4 GiB, and noise grows a little when compressed


@dataclass(frozen=True)
class Form:
    """All that a scan's header says."""

    shape: tuple[int, int]  # height and width when upright
    bits: int
    space: str  # as libvips names it
    bands: int  # the colour bands, then alpha
    resolution: tuple[float, float]  # pixels a millimetre, across and down
    metadata: dict[str, tuple[int, Any]] = field(repr=False)  # libvips's type and value of each field

    @property
    def colours(self) -> int:
        return COLOUR_BANDS[self.space]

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
            "alpha": self.bands > self.colours,
            "several extra channels": self.bands > self.colours + 1,
            "a colour profile": _PROFILE in self.metadata,
        }
        return [trait for trait, has in present.items() if has]

    def picture(self, samples: Samples) -> pyvips.Image:
        """Height x width x bands as a libvips image with this header, sharing the array's memory."""
        height, width, bands = samples.shape
        kind = "uchar" if self.bits == 8 else "ushort"
        picture = pyvips.Image.new_from_memory(np.ascontiguousarray(samples).data, width, height, bands, kind)
        picture = picture.copy(interpretation=self.space)
        for name, (gtype, value) in self.metadata.items():
            picture.set_type(gtype, name, value)
        # Last, because setting the EXIF block brings back the rotation and resolution stored in it.
        picture.set_type(pyvips.GValue.gint_type, "orientation", 1)
        return picture.copy(xres=self.resolution[0], yres=self.resolution[1])

    def from_srgb(self, colours: Image) -> Floats:
        """A list of sRGB colours, N x 3, as N x `colours` levels on 0..`top`."""
        if _PROFILE in self.metadata:
            shown = pyvips.Image.new_from_array(colours[None], interpretation="srgb")
            absolute = shown.icc_import(input_profile="srgb", intent="relative", pcs="xyz").copy()
            absolute.set_type(pyvips.GValue.blob_type, _PROFILE, self.metadata[_PROFILE][1])
            try:
                levels = absolute.icc_export(intent="relative", pcs="xyz", depth=16)
            except pyvips.Error:  # a scanner's profile may convert one way only
                levels = None
            if levels is not None and levels.bands == self.colours:
                return levels.numpy().reshape(len(colours), -1) * np.float32(self.top / 65535)
        light = colours / np.float32(255)
        if self.colours == 1:
            light = light.mean(axis=1, keepdims=True)
        elif self.colours == 4:
            light = np.pad(1 - light, ((0, 0), (0, 1)))
        return np.multiply(light, self.top, dtype=np.float32)


@dataclass(frozen=True)
class Scan:
    form: Form
    samples: Samples  # height x width x bands, upright

    def srgb(self) -> Image:
        """The colours as `read_image` gives them."""
        image = np.empty((*self.form.shape, 3), np.uint8)
        for rows in strips(self.form.shape):
            image[rows] = srgb_values(self.form.picture(self.samples[rows, :, : self.form.colours]))
        return image


@dataclass(frozen=True)
class _Format:
    saver: str
    options: dict[str, Any]
    lacks: tuple[str, ...] = ()  # of `Form.traits`
    longest_side: int = 2**31 - 1


_TIFF = _Format("tiffsave", {"compression": "deflate", "level": 1})
_JPEG = _Format(
    "jpegsave", {"Q": 95, "subsample_mode": "off"}, ("16 bits", "alpha", "several extra channels"), 65500
)
_FORMATS = {
    ".tif": _TIFF,
    ".tiff": _TIFF,
    ".png": _Format("pngsave", {"compression": 3, "filter": "up"}, ("CMYK", "several extra channels")),
    ".webp": _Format("webpsave", {"lossless": True, "exact": True}, ("16 bits", "grey", "CMYK"), 16383),
    ".bmp": _Format("", {}, ("16 bits", "CMYK", "alpha", "a colour profile")),
    ".jpg": _JPEG,
    ".jpeg": _JPEG,
}


def strips(shape: tuple[int, ...]) -> list[slice]:
    """Runs of rows small enough to work on in a wider type."""
    rows = max(32, _STRIP_PIXELS // shape[1])
    return [slice(top, top + rows) for top in range(0, shape[0], rows)]


def read_form(path: Path) -> Form:
    with opened(path) as picture:
        return _form_of(picture)


def read_scan(path: Path) -> Scan:
    with opened(path) as picture:
        form = _form_of(picture)
        return Scan(form, picture.numpy().reshape(*form.shape, form.bands))


def is_lossy(path: Path) -> bool:
    return _FORMATS[path.suffix.lower()] is _JPEG


def require_fit(path: Path, form: Form) -> None:
    """Refuse a file name whose format would lose part of the scan."""
    target = _FORMATS.get(path.suffix.lower())
    if target is None:
        raise BadInput(f"cannot write {path}: end its name in one of {', '.join(_FORMATS)}.")
    lost = [trait for trait in form.traits if trait in target.lacks]
    if max(form.shape) > target.longest_side:
        lost.append(f"a side of {max(form.shape)} pixels")
    if lost:
        raise BadInput(f"the format of {path} cannot hold {' or '.join(lost)}; end its name in .tif.")


def write_scan(path: Path, scan: Scan) -> None:
    if path.suffix.lower() == ".bmp":  # libvips has no BMP encoder
        pixels = scan.samples[..., 0] if scan.form.bands == 1 else scan.samples
        PIL.Image.fromarray(pixels).save(path, dpi=[each * MM_PER_INCH for each in scan.form.resolution])
    else:
        _save(path, scan.form.picture(scan.samples))


def write_layer(path: Path, scan: Scan, shown: Hole) -> None:
    """The `shown` pixels alone, with the rest transparent."""
    form, picture = scan.form, scan.form.picture(scan.samples)
    height, width = form.shape
    where = pyvips.Image.new_from_memory(shown.view(np.uint8).data, width, height, 1, "uchar")
    layer = picture[: form.colours + 1] if form.bands > form.colours else picture.bandjoin(form.top)
    _save(path, (layer * where).cast(picture.format))


def _form_of(picture: pyvips.Image) -> Form:
    names = [name for name in picture.get_fields() if name.startswith(_KEPT)]
    return Form(
        (picture.height, picture.width),
        8 if picture.format == "uchar" else 16,
        picture.interpretation,
        picture.bands,
        (picture.xres, picture.yres),
        {name: (picture.get_typeof(name), picture.get(name)) for name in names},
    )


def _save(path: Path, picture: pyvips.Image) -> None:
    target = _FORMATS[path.suffix.lower()]
    options = dict(target.options)
    if target is _TIFF:
        samples = picture.width * picture.height * picture.bands
        options["bigtiff"] = samples * (1 if picture.format == "uchar" else 2) > _CLASSIC_TIFF_BYTES
    try:
        getattr(picture, target.saver)(str(path), **options)
    except pyvips.Error as error:
        raise BadInput(f"cannot write in {path.parent}: {' '.join(error.detail.split())}") from error
