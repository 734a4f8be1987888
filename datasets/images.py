"""The one way in and out for paintings, masks and label maps."""

import io
from itertools import product
from pathlib import Path
from typing import TypeVar, cast

import numpy as np
import PIL.Image
import pyvips
from numpy.typing import NDArray

from inkmend.core.arrays import Hole, Image, Labels
from inkmend.core.errors import BadInput
from inkmend.core.outputs import atomic
from inkmend.datasets.classes import PALETTE, UNLABELLED, Class
from inkmend.datasets.decoding import (
    PROFILE_FIELD,
    Samples,
    eight_bit,
    field_of,
    opened,
    palette_indices,
    split_alpha,
    srgb_values,
    stored_values,
)
from inkmend.datasets.holes import HoleColour, Mask, find_hole
from inkmend.datasets.label_colours import EDGE_REACH, TOLERANCE, classes_from_colours, nearest_class

Value = TypeVar("Value", bound=np.generic)

_LABEL_BLOCK = 1024
_SAVE_OPTIONS: dict[str, dict[str, int]] = {
    ".png": {"compress_level": 1},  # on paintings, a quarter of the default's time for 2% more bytes
    ".tif": {},
    ".tiff": {},
    ".bmp": {},
    ".webp": {"lossless": True},
    ".jpg": {"quality": 95, "subsampling": 0},
    ".jpeg": {"quality": 95, "subsampling": 0},
}


def image_shape(path: Path | str) -> tuple[int, int]:
    """Height and width when upright, from the header."""
    with opened(Path(path)) as picture:
        return picture.height, picture.width


def require_same_size(path: Path, image: Path, what: str) -> None:
    """`what` is a noun for the file at `path`, such as "mask"."""
    own, shape = image_shape(path), image_shape(image)
    if own != shape:
        raise BadInput(
            f"{path} is {own[1]}x{own[0]} but {image} is {shape[1]}x{shape[0]}; "
            f"export the {what} at the size of the image."
        )


def read_image(path: Path | str, profile: bytes | None = None) -> Image:
    """A painting as upright 8-bit sRGB. `profile` is the ICC profile of a file that has lost its own."""
    with opened(Path(path)) as picture:
        return opaque_srgb(Path(path), picture, profile)


def opaque_srgb(path: Path, picture: pyvips.Image, profile: bytes | None = None) -> Image:
    """`read_image` for a file that is open."""
    colour, alpha = split_alpha(picture)
    if alpha is not None and (clear := eight_bit(stored_values(alpha)[..., 0]) < 255).any():
        y, x = _first(clear)
        raise BadInput(
            f"{path} is transparent at x={x}, y={y}, so its colour there is unknown; "
            "flatten it, and mark any losses in a mask."
        )
    if profile:
        colour = colour.copy()
        colour.set_type(pyvips.GValue.blob_type, PROFILE_FIELD, profile)
    return srgb_values(colour)


def read_profile(path: Path) -> bytes | None:
    """The embedded ICC profile."""
    with opened(path) as picture:
        return cast(bytes | None, field_of(picture, PROFILE_FIELD))


def has_lossy_compression(path: Path) -> bool:
    """Whether it holds a JPEG or a lossy WebP, whatever its name."""
    with path.open("rb") as file:
        head = file.read(1 << 16)
    return head.startswith(b"\xff\xd8") or (head[8:12] == b"WEBP" and b"VP8 " in head)


def read_mask(path: Path | str, hole_colour: HoleColour = "white") -> Hole:
    """The hole that a mask marks. Strokes on a transparent layer are the hole whatever `hole_colour` is."""
    return examine_mask(path, hole_colour).hole


def examine_mask(path: Path | str, hole_colour: HoleColour = "white") -> Mask:
    """The hole, with what a user should know of how it was read."""
    path = Path(path)
    return find_hole(path, *_read_layers(path), hole_colour)


def read_labels(path: Path | str) -> Labels:
    """Class ids from a map of ids or of class colours. Transparent pixels are unlabelled."""
    path = Path(path)
    with opened(path) as picture:
        if field_of(picture, "vips-loader", "").startswith("jpeg"):
            raise BadInput(f"{path} is a JPEG, whose compression changes classes; export label maps as PNG.")
    stored, alpha = _read_layers(path)
    # 16-bit files hold ids either as they are or scaled to the full range.
    values = stored.astype(np.uint8) if stored.max() <= UNLABELLED else eight_bit(stored)
    painted = np.ones(values.shape[:2], bool) if alpha is None else eight_bit(alpha) > 127

    ids = _stored_ids(path, values, painted)
    if ids is not None:
        labels = np.where(painted, ids, UNLABELLED).astype(np.uint8)
        if (unknown := ~_is_id(labels)).any():
            y, x = _first(unknown)
            raise BadInput(
                f"{path} has the id {labels[y, x]} at x={x}, y={y}; "
                f"expected 0 to {max(Class):d}, or {UNLABELLED} where the class is not known."
            )
        return labels

    labels, stray = _classes_by_blocks(values, painted)
    if stray.any():
        # The commonest is the colour that was chosen; a stroke's rim shows only mixes of it.
        colours, counts = np.unique(values[stray], axis=0, return_counts=True)
        y, x = _first(stray & (values == colours[counts.argmax()]).all(axis=2))
        raise BadInput(
            f"{path} has the colour #{values[y, x].tobytes().hex()} at x={x}, y={y}, which is no class's; "
            "repaint it in a class colour, or erase it."
        )
    return labels


def read_sketch(path: Path | str) -> NDArray[np.uint8]:
    """A line drawing as one plane, dark on white. Any colour is a line, and transparent is blank."""
    colour, alpha = _read_layers(Path(path))
    ink = 255 - eight_bit(colour.min(axis=2))
    if alpha is not None:
        ink = (ink.astype(np.uint16) * eight_bit(alpha) // 255).astype(np.uint8)
    if (ink > 127).mean() > 0.5:
        raise BadInput(f"{path} is mostly dark; a sketch is dark lines on white, so invert it.")
    return 255 - ink


def write_image(path: Path | str, array: Image | Labels | Hole) -> None:
    """Write RGB, grey or boolean (white is the hole) pixels, whole or not at all."""
    path = Path(path)
    options = _SAVE_OPTIONS.get(path.suffix.lower())
    if options is None:
        raise BadInput(f"cannot write {path}: end its name in one of {', '.join(_SAVE_OPTIONS)}.")
    # Through memory, as Pillow does not notice a short write to a full disk.
    encoded, kind = io.BytesIO(), PIL.Image.registered_extensions()[path.suffix.lower()]
    PIL.Image.fromarray(_levels(array)).save(encoded, kind, **options)
    with atomic(path) as partial:
        partial.write_bytes(encoded.getbuffer())


def write_once(path: Path, array: Image | Labels | Hole) -> None:
    """Write it unless the file holds these pixels already. Any other file there is somebody's work."""
    if not path.exists():
        write_image(path, array)
        return
    stored, alpha = _read_layers(path)
    if alpha is not None or not np.array_equal(stored, np.atleast_3d(_levels(array))):
        raise BadInput(f"{path} holds a different picture, which is left as it is; give a new --out.")


def resize_image(image: Image, height: int, width: int) -> Image:
    """Bicubic, antialiased when shrinking."""
    return np.array(PIL.Image.fromarray(image).resize((width, height), PIL.Image.Resampling.BICUBIC))


def resize_labels(labels: Labels, height: int, width: int) -> Labels:
    """Nearest neighbour, on the same pixel centres as `resize_image`."""
    return np.array(PIL.Image.fromarray(labels).resize((width, height), PIL.Image.Resampling.NEAREST))


def centre_square(array: Image, size: int) -> Image:
    """The largest square about the centre, at `size` pixels a side."""
    return resize_image(crop_square(array), size, size)


def crop_square(array: NDArray[Value]) -> NDArray[Value]:
    height, width = array.shape[:2]
    side = min(height, width)
    top, left = (height - side) // 2, (width - side) // 2
    return array[top : top + side, left : left + side]


def _levels(array: Image | Labels | Hole) -> np.ndarray:
    return array.astype(np.uint8) * 255 if array.dtype == np.bool_ else array


def _read_layers(path: Path) -> tuple[Samples, Samples | None]:
    """Colour and alpha as stored: masks and label maps hold codes, which a profile would alter."""
    with opened(path) as picture:
        colour, alpha = split_alpha(picture)
        return stored_values(colour), None if alpha is None else stored_values(alpha)[..., 0]


def _classes_by_blocks(colours: Image, painted: NDArray[np.bool_]) -> tuple[Labels, NDArray[np.bool_]]:
    """Unmixing takes some 50 bytes a pixel, too much for a whole scroll, and looks only a short way."""
    labels, stray = np.empty(painted.shape, np.uint8), np.empty_like(painted)
    margin = 2 * EDGE_REACH
    for corner in product(*(range(0, side, _LABEL_BLOCK) for side in painted.shape)):
        block = tuple(slice(start, start + _LABEL_BLOCK) for start in corner)
        around = tuple(slice(max(start - margin, 0), start + _LABEL_BLOCK + margin) for start in corner)
        inner = tuple(slice(min(start, margin), min(start, margin) + _LABEL_BLOCK) for start in corner)
        found = classes_from_colours(colours[around], painted[around])
        labels[block], stray[block] = (part[inner] for part in found)
    return labels, stray


def _stored_ids(path: Path, values: NDArray[np.uint8], painted: NDArray[np.bool_]) -> Labels | None:
    """The ids in a file's grey levels or palette indices; None if it is a map of class colours."""
    shown = values.reshape(-1, values.shape[2]) if painted.all() else values[painted]
    grey = (shown == shown[:, :1]).all()
    if grey and _is_id(shown).all():
        return values[..., 0]
    indices = palette_indices(path)
    if indices is not None and _is_id(indices[painted]).all() and _foreign_palette(shown):
        return indices
    # Background and birds are the two grey classes: a colour map may hold nothing else.
    only_birds = values.shape[2] == 3 and (shown == PALETTE[Class.BIRDS]).any()
    return values[..., 0] if grey and not only_birds else None


def _foreign_palette(shown: NDArray[np.uint8]) -> bool:
    """Editors and optimisers reorder a palette, so its indices count only where its colours mean nothing."""
    colours = np.broadcast_to(shown, (len(shown), 3))
    classes, distance = nearest_class(colours)
    class_colour = (distance == 0) & (classes != Class.BACKGROUND)
    grey_id = (colours == colours[:, :1]).all(axis=1) & (colours[:, 0] > 0) & (colours[:, 0] < len(Class))
    return not (class_colour.any() or grey_id.any() or (distance <= TOLERANCE).all())


def _is_id(values: NDArray[np.uint8]) -> NDArray[np.bool_]:
    return (values < len(Class)) | (values == UNLABELLED)


def _first(marked: NDArray[np.bool_]) -> tuple[int, int]:
    return divmod(int(marked.argmax()), marked.shape[1])
