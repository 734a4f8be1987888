"""Losses or stains, from whatever the user marked them on: a mask, a copy of the scan, or a LabelMe file."""

from pathlib import Path
from typing import Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from inkmend.core.arrays import Hole, Image
from inkmend.core.errors import BadInput
from inkmend.core.records import Record
from inkmend.core.wording import counted
from inkmend.datasets.decoding import eight_bit, opened, samples_of, split_alpha, srgb_values
from inkmend.datasets.holes import HoleColour, Mask, looks_inverted
from inkmend.datasets.images import examine_mask, read_mask, require_same_size
from inkmend.datasets.scans import Scan, strips
from inkmend.masks.morphology import grown
from inkmend.restore.labelme import LOSSES, Kind, is_labelme, read_labelme

_NOISE = 16  # levels by which saving a copy may move a colour
_CHANGED = 48  # levels that only a mark explains
_FRINGE = 8  # pixels around a mark that its soft edge or compression may change
_SAMPLED_ROWS = 64


class MaskOptions(Record):
    hole_colour: HoleColour | None = None  # None is white, unless the mask then looks inverted
    outlines: Literal["fill", "keep"] | None = None
    labels: tuple[str, ...] = ()


def read_markings(
    path: Path, scan: Scan, options: MaskOptions, kind: Kind = LOSSES, other_damage: tuple[str, ...] = ()
) -> Mask:
    """What `path` marks on `scan`, with a remark on how it was read."""
    if is_labelme(path):
        marked = read_labelme(path, scan.header.shape, options.labels, kind, other_damage)
        return _with_outlines(path, marked, options.outlines or "keep", kind, by_hand=True)
    require_same_size(path, scan.path, "mask")
    with opened(path) as picture:
        band = split_alpha(picture)[1]
        alpha = None if band is None else eight_bit(samples_of(band))[..., 0]
    if (alpha is None or alpha.all()) and _is_copy(path, scan, options.hole_colour):
        return _with_outlines(path, _marks_on_copy(path, scan, kind), options.outlines, kind, by_hand=True)
    marked = _plain(path, options.hole_colour, alpha, kind)
    return _with_outlines(path, marked, options.outlines, kind, by_hand=False)


def _plain(path: Path, hole_colour: HoleColour | None, alpha: NDArray[np.uint8] | None, kind: Kind) -> Mask:
    hole, remark = examine_mask(path, hole_colour or "white")
    hole, share = np.ascontiguousarray(hole), hole.mean()
    inverted = looks_inverted(hole)
    if inverted == looks_inverted(~hole):  # a tie, in which the smaller part is the likelier hole
        inverted = share > 0.5
    if inverted and hole_colour is None:
        if np.array_equal(hole, read_mask(path, "black")):
            raise BadInput(
                f"{path} is opaque over {share:.1%} of the image, and on a transparent layer the opaque part "
                f"is the {kind.area}; invert the layer, or confirm it with --hole-colour white."
            )
        raise BadInput(
            f"{path} is white over {share:.1%} of the image, and may be inverted; state which colour is the "
            f"{kind.area}, with --hole-colour white ({share:.1%}) or --hole-colour black ({1 - share:.1%})."
        )
    if alpha is None or alpha.min() > alpha.max() // 2:
        return Mask(hole, remark or f"is read as a mask, with --hole-colour {hole_colour or 'white'}")
    faint = _left_out((alpha > _NOISE) & (alpha <= alpha.max() // 2), hole, "faint strokes")
    return Mask(hole, (remark or "is a transparent layer") + faint)


def _left_out(stray: Hole, hole: Hole, what: str) -> str:
    """The end of a remark on `stray` pixels that are no mere fringe of the hole, if there are any."""
    places = np.argwhere(stray & ~grown(hole, _FRINGE))
    if not len(places):
        return ""
    y, x = places[0]
    return f"; {what} are left out ({counted(len(places), 'pixel')}, from x={x}, y={y})"


def _colours(path: Path, step: int = 1) -> Image:
    with opened(path) as picture:
        return srgb_values(split_alpha(picture)[0].subsample(1, step))


def _is_copy(path: Path, scan: Scan, hole_colour: HoleColour | None) -> bool:
    """Whether much of the file is the scan. Black, white and pure colours may match a backdrop by chance."""
    step = scan.header.shape[0] // _SAMPLED_ROWS + 1
    copy = _colours(path, step)
    original = scan.srgb(step)[: len(copy)]  # libvips rounds the count of rows down
    same = _distance(copy, original) <= _NOISE
    muted = ((copy >= 2 * _NOISE) & (copy <= 255 - 2 * _NOISE)).any(axis=2)
    if muted.mean() >= 0.1 and same[muted].mean() >= 1 / 3:
        return True
    # A rubbing or a line drawing has few muted colours, so its copy must show both its ground and its lines.
    marks = (np.ptp(copy, axis=2) > _CHANGED) & ~same
    lines = _distance(original, np.median(original, axis=(0, 1)).astype(np.uint8)) > _CHANGED
    if not all(same[part & ~marks].sum() > 2 / 3 * (part & ~marks).sum() for part in (lines, ~lines)):
        return False
    if (np.ptp(_colours(path), axis=2) > _CHANGED).any():
        return True
    if hole_colour is None:
        raise BadInput(
            f"{path} shows the black and white of {scan.path}, so it could be a copy of it or a mask; "
            "mark a copy in a colour such as red, or confirm a mask with --hole-colour."
        )
    return False


def _marks_on_copy(path: Path, scan: Scan, kind: Kind) -> Mask:
    copy = _colours(path)
    moved = _distance(copy, scan.srgb())
    changed = copy[moved > _CHANGED]
    if not len(changed):
        raise BadInput(
            f"{path} is {scan.path} with nothing marked on it; "
            f"paint the {kind.name} in a colour that stands out."
        )
    mark = np.median(changed[:: len(changed) // 10_000 + 1], axis=0).astype(np.uint8)
    from_mark = _distance(copy, mark)
    if (from_mark[moved > _CHANGED] <= 1.5 * _CHANGED).mean() < 0.7:
        raise BadInput(
            f"{path} differs from {scan.path} in more than one colour; mark the {kind.name} in one colour "
            "on an otherwise unchanged copy, or on a transparent layer."
        )
    marked = (moved > _CHANGED) & (from_mark <= 1.5 * _CHANGED) | (moved > np.maximum(from_mark, _NOISE))
    # Where the scan has the mark's colour nothing moved, as under white paint on a white loss.
    count, labels = cv2.connectedComponents((marked | (from_mark <= _NOISE // 4)).view(np.uint8))
    regions, touched = np.asarray(labels, np.int32), np.zeros(count, bool)
    touched[regions[marked]] = True
    hole = touched[regions]
    others = _left_out(moved > _CHANGED, hole, "marks in other colours")
    colour = f"#{mark.tobytes().hex()}"
    return Mask(hole, f"is a copy of the scan, and its marks in {colour} are the {kind.area}{others}")


def _distance(one: Image, other: Image) -> NDArray[np.uint8]:
    """The largest difference in any channel, from another image or from one colour."""
    distance, other = np.empty(one.shape[:2], np.uint8), np.broadcast_to(other, one.shape)
    for rows in strips(one.shape):
        red, green, blue = cv2.split(cv2.absdiff(one[rows], np.ascontiguousarray(other[rows])))
        distance[rows] = np.maximum(np.maximum(red, green), blue)
    return distance


def _with_outlines(path: Path, marked: Mask, choice: str | None, kind: Kind, by_hand: bool) -> Mask:
    """Cracks enclose sound paint too, so only a lone, thin loop drawn on a copy is filled unasked."""
    if choice == "keep":
        return marked
    contours, links = cv2.findContours(marked.hole.view(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    enclosed: dict[int, list[np.ndarray]] = {}
    for contour, (*_, outer) in zip(contours, links[0] if contours else (), strict=True):
        if outer >= 0:
            enclosed.setdefault(outer, []).append(contour)
    loops = [contours[n] for n, inner in enclosed.items() if choice or _is_loop(contours[n], inner)]
    if not loops:
        return marked
    inside: Hole = np.zeros_like(marked.hole)
    for loop in loops:
        cv2.drawContours(inside.view(np.uint8), [loop], 0, 1, cv2.FILLED)
    found = f"has {counted(len(loops), 'closed outline')}"
    if choice or by_hand:
        hole, remark = marked.hole | inside, f"{found}, filled as {kind.name}"
    elif np.count_nonzero(marked.hole & inside) > np.count_nonzero(marked.hole) / 2:
        raise BadInput(
            f"{path} {found} and little else; take all within with --outlines fill, "
            "or the lines alone with --outlines keep."
        )
    else:
        hole, remark = marked.hole, f"{found}, within which the paint is kept (see --outlines)"
    return Mask(hole, f"{marked.remark}; it {remark}")


def _is_loop(outer: np.ndarray, inner: list[np.ndarray]) -> bool:
    """Whether a line is thinner than the one area that it encloses, and has no long branches."""
    largest = max(inner, key=cv2.contourArea)
    area, length = cv2.contourArea(largest), cv2.arcLength(largest, True)
    return length > 40 and 2 * area > cv2.contourArea(outer) and cv2.arcLength(outer, True) < 1.6 * length
