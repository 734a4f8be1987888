"""Reading a scan with the strokes and the region that the user marked on it."""

from typing import NamedTuple

import cv2
import numpy as np

from inkmend.core.arrays import Hole, Image
from inkmend.core.errors import BadInput
from inkmend.core.progress import note
from inkmend.datasets.holes import HoleColour
from inkmend.datasets.scans import read_scan
from inkmend.detect.jobs import Detection
from inkmend.restore.markings import MaskOptions, read_markings


class Strokes(NamedTuple):
    damage: Hole
    sound: Hole


class Inputs(NamedTuple):
    image: Image
    strokes: Strokes
    allowed: Hole  # where anything may be marked: in the region, and neither transparent nor declared sound


def read_inputs(job: Detection, hole_colour: HoleColour | None, announce: bool = False) -> Inputs:
    scan = read_scan(job.image)
    opaque = ~scan.transparent()
    scan = scan.with_used_range(opaque)
    if announce:
        scan.announce_gain()
    image = scan.srgb()
    if not opaque.all():  # the colour stored there means nothing, so the mean stands in
        image[~opaque] = cv2.mean(image, opaque.view(np.uint8))[:3]
    layers = dict.fromkeys(Strokes._fields, np.broadcast_to(False, opaque.shape))
    for kind, path in job.markings.items():
        layers[kind], remark = read_markings(
            path, scan, MaskOptions(hole_colour=hole_colour, outlines="keep")
        )
        if announce:
            note(f"{path} {remark}; it marks {layers[kind].mean():.1%} of the scan.")
        if not layers[kind].any():
            raise BadInput(f"{path} has no strokes; paint them white on black, or on a transparent layer.")
    strokes = Strokes(layers["damage"], layers["sound"])
    if (both := strokes.damage & strokes.sound).any():
        y, x = np.unravel_index(both.argmax(), both.shape)
        raise BadInput(
            f"{job.markings['damage']} and {job.markings['sound']} both mark x={x}, y={y}; erase one."
        )
    region = layers.get("region", opaque)
    return Inputs(image, strokes, opaque & (region | strokes.damage) & ~strokes.sound)
