"""Turning a file into upright samples, for paintings, masks and label maps alike.

libvips's worker threads do not survive a fork: read in parallel with threads or spawned processes.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyvips
from numpy.typing import NDArray
from PIL import ImageOps
from PIL.BmpImagePlugin import BmpImageFile
from PIL.PngImagePlugin import PngImageFile

from inkmend.core.errors import BadInput

MAX_PIXELS = 1_000_000_000
FORMATS = "PNG, JPEG, TIFF, WebP or BMP"
MM_PER_INCH = 25.4  # libvips keeps resolution in pixels a millimetre

Samples = NDArray[np.uint8] | NDArray[np.uint16]

COLOUR_BANDS = {"b-w": 1, "grey16": 1, "srgb": 3, "rgb": 3, "rgb16": 3, "cmyk": 4}

# Each file is read once, so cached operations would only keep pixels and files open.
pyvips.cache_set_max(0)
# Its warnings (a scanner's private TIFF tag, say) concern files that decode correctly.
logging.getLogger("pyvips").setLevel(logging.ERROR)


@contextmanager
def opened(path: Path) -> Iterator[pyvips.Image]:
    """The upright picture at its own depth. Pixels are decoded on use; a failure in the block is BadInput."""
    try:
        yield _load(path)
    except (pyvips.Error, OSError, SyntaxError, ValueError) as error:
        if isinstance(error, OSError) and error.strerror:
            raise BadInput(f"cannot read {path}: {error.strerror.lower()}.") from error
        raise BadInput(
            f"{path} is cut off, damaged or not a {FORMATS} file; save or copy it again."
        ) from error


def split_alpha(picture: pyvips.Image) -> tuple[pyvips.Image, pyvips.Image | None]:
    bands = COLOUR_BANDS[picture.interpretation]
    return (picture[:bands], picture[bands]) if picture.bands > bands else (picture, None)


def stored_values(colour: pyvips.Image) -> Samples:
    """Height x width x 1 or 3, with no profile applied. Inks are taken as the complements of RGB."""
    values = colour.numpy().reshape(colour.height, colour.width, colour.bands)
    if colour.interpretation != "cmyk":
        return values
    top = np.iinfo(values.dtype).max
    light = (top - values[..., :3]).astype(np.uint32) * (top - values[..., 3:])
    return ((light + top // 2) // top).astype(values.dtype)


def srgb_values(colour: pyvips.Image) -> NDArray[np.uint8]:
    """Height x width x 3 in 8-bit sRGB, through the embedded profile if there is one."""
    if colour.get_typeof("icc-profile-data"):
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


def _load(path: Path) -> pyvips.Image:
    with path.open("rb") as file:
        signature = file.read(2)
    if not signature:
        raise BadInput(f"{path} is empty (0 bytes); save or copy it again.")
    if signature == b"BM":  # libvips has no BMP decoder
        with BmpImageFile(path) as bitmap:
            _check_size(path, *bitmap.size)
            pixels = np.asarray(bitmap.convert("RGBA" if bitmap.has_transparency_data else "RGB"))
            xres, yres = ((dpi or 72) / MM_PER_INCH for dpi in bitmap.info.get("dpi", (0, 0)))
        return pyvips.Image.new_from_array(pixels, interpretation="srgb").copy(xres=xres, yres=yres)
    # Through a source, because libvips reads brackets in a file name as options.
    source = pyvips.Source.new_from_file(str(path))
    picture = pyvips.Image.new_from_source(source, "", fail_on="error")
    if picture.get_typeof("tile-width"):  # to libvips, a TIFF's missing tile is only a warning
        picture = pyvips.Image.new_from_source(source, "", fail_on="warning")
    _check_size(path, picture.width, picture.height)
    if picture.format not in ("uchar", "ushort") or picture.interpretation not in COLOUR_BANDS:
        raise BadInput(
            f"{path} holds {picture.interpretation} samples of type {picture.format}; "
            "save it as grey, RGB or CMYK with 8 or 16 bits a channel."
        )
    if picture.get_typeof("orientation") and picture.get("orientation") > 4:  # on its side
        picture = picture.copy(xres=picture.yres, yres=picture.xres)
    return picture.autorot()


def _check_size(path: Path, width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise BadInput(
            f"{path} is {width}x{height}, past the limit of {MAX_PIXELS:,} pixels; cut it into sections."
        )
