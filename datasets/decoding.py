"""Turning a file into upright samples, for paintings, masks and label maps alike.

libvips's worker threads do not survive a fork: read in parallel with threads or spawned processes.
"""

import io
import logging
import os
import re
import zlib
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
import pyvips
import simplejpeg
from numpy.typing import NDArray
from PIL import ImageCms, ImageOps
from PIL.BmpImagePlugin import BmpImageFile
from PIL.PngImagePlugin import PngImageFile

from inkmend.core.errors import BadInput
from inkmend.datasets import tiff
from inkmend.datasets.tiff import Extra, Tag

MAX_PIXELS = 1_000_000_000
FORMATS = "PNG, JPEG, TIFF, WebP or BMP"
PROFILE_FIELD = "icc-profile-data"
MM_PER_INCH = 25.4  # libvips keeps resolution in pixels a millimetre

Samples = NDArray[np.uint8] | NDArray[np.uint16]
Result = TypeVar("Result")

COLOUR_BANDS = {"b-w": 1, "grey16": 1, "srgb": 3, "rgb": 3, "rgb16": 3, "cmyk": 4}

_EXTRAS = "extra-samples"  # a field that we add to a TIFF's picture
# How libjpeg's complaints of the coded picture begin. Its others are of headers that decode correctly.
_CORRUPT_JPEG = re.compile("Corrupt JPEG data|Premature end|Unsupported marker|Invalid JPEG file structure")

# Each file is read once, so cached operations would only keep pixels and files open.
pyvips.cache_set_max(0)
# Its warnings (a scanner's private TIFF tag, say) concern files that decode correctly.
logging.getLogger("pyvips").setLevel(logging.ERROR)


@contextmanager
def opened(path: Path, as_stored: bool = False) -> Iterator[pyvips.Image]:
    """The upright picture at its own depth. Pixels are decoded on use; a failure in the block is BadInput.

    Premultiplied colours are divided by their alpha, unless they are wanted `as_stored`.
    """
    try:
        yield _load(path, as_stored)
    except (pyvips.Error, OSError, SyntaxError, ValueError, zlib.error) as error:
        if isinstance(error, OSError) and error.strerror:
            raise BadInput(f"cannot read {path}: {error.strerror.lower()}.") from error
        if re.search("out of memory|cannot allocate|not enough memory", str(error), re.IGNORECASE):
            raise BadInput(f"{path} is too large for the free memory; cut it into sections.") from error
        raise BadInput(
            f"{path} is cut off, damaged or not a {FORMATS} file; save or copy it again."
        ) from error


def interruptibly(picture: pyvips.Image, work: Callable[[], Result]) -> Result:
    """Do `work`, which computes `picture`, so that Ctrl-C stops it.

    On the main thread the interrupt would wait for libvips, and then be lost in one of its callbacks.
    """
    with ThreadPoolExecutor(1) as pool:
        try:
            return pool.submit(work).result()
        except KeyboardInterrupt:
            picture.set_kill(True)
            raise


def samples_of(picture: pyvips.Image) -> Samples:
    """Height x width x bands."""
    samples = interruptibly(picture, picture.numpy)
    return cast(Samples, samples.reshape(picture.height, picture.width, picture.bands))


def field_of(picture: pyvips.Image, name: str, default: Any = None) -> Any:
    """A field of its header, or `default` where the file has none."""
    return picture.get(name) if picture.get_typeof(name) else default


def has_unusable_profile(path: Path, picture: pyvips.Image) -> bool:
    """Whether it has an ICC profile that is damaged or for other channels, which libvips ignores."""
    profile = field_of(picture, PROFILE_FIELD)
    if profile is None:  # libpng drops such a profile
        with path.open("rb") as file:
            head = file.read(1 << 16)
        return head.startswith(b"\x89PNG") and b"iCCP" in head.partition(b"IDAT")[0]
    try:
        space = ImageCms.ImageCmsProfile(io.BytesIO(profile)).profile.xcolor_space
    except OSError:
        return True
    return {"GRAY": 1, "RGB ": 3, "CMYK": 4}.get(space) != COLOUR_BANDS[picture.interpretation]


def extras_of(picture: pyvips.Image) -> tuple[Extra, ...]:
    """What the bands after the colours hold. Where the file does not say, the first is alpha."""
    count = picture.bands - COLOUR_BANDS[picture.interpretation]
    stated = field_of(picture, _EXTRAS, [Extra.ALPHA])
    return tuple(map(Extra, [*stated, *[Extra.OTHER] * count][:count]))


def split_alpha(picture: pyvips.Image) -> tuple[pyvips.Image, pyvips.Image | None]:
    """Any other extra channel is left out."""
    bands = COLOUR_BANDS[picture.interpretation]
    alphas = (picture[bands + n] for n, kind in enumerate(extras_of(picture)) if kind != Extra.OTHER)
    return picture[:bands] if picture.bands > bands else picture, next(alphas, None)


def stored_values(colour: pyvips.Image) -> Samples:
    """Height x width x 1 or 3, with no profile applied. Inks are taken as the complements of RGB."""
    values = samples_of(colour)
    if colour.interpretation != "cmyk":
        return values
    top = np.iinfo(values.dtype).max
    light = (top - values[..., :3]).astype(np.uint32) * (top - values[..., 3:])
    return cast(Samples, ((light + top // 2) // top).astype(values.dtype))


def srgb_values(colour: pyvips.Image) -> NDArray[np.uint8]:
    """Height x width x 3 in 8-bit sRGB, through the embedded profile if there is one."""
    if colour.get_typeof(PROFILE_FIELD):
        colour = colour.icc_transform("srgb", embedded=True, intent="relative", depth=8)
    values = eight_bit(stored_values(colour))
    return values if values.shape[2] == 3 else values.repeat(3, axis=2)


def eight_bit(values: Samples) -> NDArray[np.uint8]:
    if values.dtype == np.uint16:
        return ((np.minimum(values, 65535 - 128) + 128) // 257).astype(np.uint8)
    return values.astype(np.uint8, copy=False)


def palette_indices(path: Path) -> NDArray[np.uint8] | None:
    """The upright indices of a palette PNG, which libvips does not give; None for any other file."""
    with opened(path) as picture:
        if not (picture.get_typeof("palette") and picture.get("vips-loader").startswith("png")):
            return None
        with PngImageFile(path) as png:
            return np.asarray(ImageOps.exif_transpose(png))


def _load(path: Path, as_stored: bool) -> pyvips.Image:
    with path.open("rb") as file:
        signature = file.read(2)
    if not signature:
        raise BadInput(f"{path} is empty (0 bytes); save or copy it again.")
    if signature == b"BM":
        return _load_bmp(path)
    # Through a source, because libvips reads brackets in a name as options; as bytes, for any encoding.
    source = pyvips.Source.new_from_file(os.fsencode(path))
    if signature in tiff.SIGNATURES:
        picture = _load_tiff(path, source, as_stored)
    else:
        picture = pyvips.Image.new_from_source(source, "", fail_on="error")
    _check_size(path, picture.width, picture.height)
    if picture.format not in ("uchar", "ushort") or picture.interpretation not in COLOUR_BANDS:
        raise BadInput(
            f"{path} holds {picture.interpretation} samples of type {picture.format}; "
            "save it as grey, RGB or CMYK with 8 or 16 bits a channel."
        )
    if signature == b"\xff\xd8":
        _check_jpeg(path)
    elif signature == b"RI":
        picture = _with_exif_resolution(picture)
    if field_of(picture, "orientation", 1) > 4:  # on its side
        picture = picture.copy(xres=picture.yres, yres=picture.xres)
    return picture.autorot()


def _load_bmp(path: Path) -> pyvips.Image:
    """libvips has no BMP decoder."""
    with BmpImageFile(path) as bitmap:
        _check_size(path, *bitmap.size)
        mode = "L" if bitmap.mode in ("1", "L") else "RGBA" if bitmap.has_transparency_data else "RGB"
        pixels = np.asarray(bitmap.convert(mode))
        xres, yres = ((dpi or 72) / MM_PER_INCH for dpi in bitmap.info.get("dpi", (0, 0)))
    picture = pyvips.Image.new_from_array(pixels, interpretation="b-w" if mode == "L" else "srgb")
    return picture.copy(xres=xres, yres=yres)


def _load_tiff(path: Path, source: pyvips.Source, as_stored: bool) -> pyvips.Image:
    page, *_ = pages = tiff.read_pages(path)
    tiff.require_decodable(path, pages)
    extras = tiff.values(page["tags"], Tag.EXTRA_SAMPLES)
    # To libvips, a missing tile is only a warning. Its limit on a strip is less than a scroll's rows need.
    options = {"fail_on": "warning" if Tag.TILE_WIDTH in page["tags"] else "error", "unlimited": True}
    if as_stored and Extra.PREMULTIPLIED in extras:
        picture = pyvips.Image.tiffload_buffer(tiff.without_premultiplication(page), **options).copy()
    else:
        picture = pyvips.Image.tiffload_source(source, **options).copy()
    if extras:
        picture.set_type(pyvips.GValue.array_int_type, _EXTRAS, [min(kind, Extra.ALPHA) for kind in extras])
    return picture


def _check_jpeg(path: Path) -> None:
    """libvips misses most of what libjpeg finds, since it stops listening before the last rows."""
    content = path.read_bytes()
    try:
        simplejpeg.decode_jpeg_header(content)
    except ValueError:  # a harmless oddity there, such as padding, hides any later complaint
        return
    try:
        simplejpeg.decode_jpeg(content, "GRAY", min_height=1, min_width=1)  # at the smallest scale
    except ValueError as error:
        if _CORRUPT_JPEG.match(str(error)):
            raise BadInput(f"{path} is cut off or damaged ({error}); save or copy it again.") from error


def _with_exif_resolution(picture: pyvips.Image) -> pyvips.Image:
    """libvips reads a WebP's resolution, and then forgets it."""
    names = [f"exif-ifd0-{name}" for name in ("XResolution", "YResolution", "ResolutionUnit")]
    if not all(picture.get_typeof(name) for name in names):
        return picture
    across, down, unit = (picture.get(name).split()[0] for name in names)
    if "/0" in across + down:
        return picture
    millimetres = 10 if unit == "3" else MM_PER_INCH
    return picture.copy(xres=float(Fraction(across)) / millimetres, yres=float(Fraction(down)) / millimetres)


def _check_size(path: Path, width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise BadInput(
            f"{path} is {width}x{height}, past the limit of {MAX_PIXELS:,} pixels; cut it into sections."
        )
