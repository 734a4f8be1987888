"""`bench detect`: check every file, learn from any strokes, then write each scan's mask and overlay."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
from pydantic import Field

from inkmend.core.arrays import Floats, Hole, Image
from inkmend.core.errors import BadInput
from inkmend.core.outputs import require_free, together
from inkmend.core.progress import note
from inkmend.core.records import Record
from inkmend.core.system.devices import resolve_device
from inkmend.core.wording import counted
from inkmend.datasets.holes import HoleColour
from inkmend.datasets.images import image_shape, write_image
from inkmend.datasets.listing import find_images
from inkmend.datasets.scans import read_scan
from inkmend.detect.losses import log_odds, marked
from inkmend.detect.regions import with_soft_edge
from inkmend.detect.strokes import Lessons, Strokes
from inkmend.methods.detection.network import load_network
from inkmend.restore.jobs import find_scans
from inkmend.restore.markings import MaskOptions, read_markings
from inkmend.restore.preview import tinted

_OVERLAYS = "mask-overlays"  # a name that `find_images` passes over, so that `bench restore` sees only masks
_MASK_FORMATS = (".png", ".tif", ".tiff", ".bmp")
_LONGEST_JPEG = 65_500


class DetectOptions(Record):
    image: Path
    out: Path
    sensitivity: float = Field(0.5, gt=0, lt=1, allow_inf_nan=False)
    damage: Path | None = None
    sound: Path | None = None
    hole_colour: HoleColour | None = None  # of the strokes
    weights: Path | None = None
    overwrite: bool = False
    device: str = "auto"
    offline: bool = False  # as other commands take it; nothing is ever downloaded


@dataclass(frozen=True, eq=False)
class Detection:
    image: Path
    strokes: dict[str, Path]  # by kind: "damage" or "sound"
    mask: Path
    overlay: Path


def detect(options: DetectOptions) -> Iterator[tuple[Detection, float]]:
    """Yields each job once its files are written, with the share of the scan that is marked."""
    jobs = _find_detections(options)
    inputs = [path for job in jobs for path in (job.image, *job.strokes.values())]
    outputs = [path for job in jobs for path in (job.mask, job.overlay)]
    require_free(outputs, [*inputs, *filter(None, [options.weights])], options.overwrite)
    with_strokes = [job for job in jobs if job.strokes]
    note(f"Found {counted(len(jobs), 'scan')} at {options.image}, {len(with_strokes)} with strokes.")
    for job in jobs[1:]:  # so that no bad file is first met after an hour's work
        read_scan(job.image)
    network = load_network(resolve_device(options.device), options.weights)

    @lru_cache(maxsize=1)  # a lone scan with strokes is needed twice
    def read(job: Detection) -> tuple[Image, Floats, Strokes, Hole]:
        image, strokes, transparent = _read_inputs(job, options)
        return image, log_odds(image, None, network), strokes, transparent

    lessons = Lessons()
    for job in with_strokes:
        lessons.learn(*read(job)[:3])
    for job in jobs:
        image, scores, strokes, transparent = read(job)
        read.cache_clear()
        hole = lessons.corrected(image, scores, marked(scores, options.sensitivity), strokes)
        hole = strokes.overrule(with_soft_edge(image, hole)) & ~transparent
        # Again, for a file that has appeared in the meantime.
        require_free([job.mask, job.overlay], [job.image], options.overwrite)
        with together([job.mask, job.overlay]) as (mask, overlay):
            write_image(mask, hole)
            write_image(overlay, tinted(image, hole))
        del image, scores  # before the next scan is read
        yield job, float(hole.mean())


def _find_detections(options: DetectOptions) -> list[Detection]:
    image, out = options.image, options.out
    given = {kind: path for kind in ("damage", "sound") if (path := getattr(options, kind)) is not None}
    if not image.is_dir():
        if out.is_dir() or out.suffix.lower() not in _MASK_FORMATS:
            raise BadInput(
                f"--out {out} cannot hold the mask of one image; give a file that ends in "
                f"{', '.join(_MASK_FORMATS)}."
            )
        return [Detection(image, given, out, _overlay(image, out.with_suffix("")))]

    scans = find_scans(image, out, given.values())
    strokes = {kind: _strokes_in(folder, scans) for kind, folder in given.items()}
    return [
        Detection(
            path,
            {kind: files[name] for kind, files in strokes.items() if name in files},
            out / f"{name}.png",
            _overlay(path, out / _OVERLAYS / name),
        )
        for name, path in scans.items()
    ]


def _overlay(image: Path, stem: Path) -> Path:
    return Path(f"{stem}.overlay.{'jpg' if max(image_shape(image)) <= _LONGEST_JPEG else 'png'}")


def _strokes_in(folder: Path, scans: dict[str, Path]) -> dict[str, Path]:
    """Not every scan needs strokes."""
    files = find_images(folder, include_maps=True)
    strays = [path for name, path in files.items() if name not in scans]
    if strays:
        raise BadInput(f"{strays[0]} has no scan of that name; give the strokes the name of their scan.")
    return files


def _read_inputs(job: Detection, options: DetectOptions) -> tuple[Image, Strokes, Hole]:
    """With what is wholly transparent. The colour stored there means nothing, so the mean stands in."""
    scan = read_scan(job.image)
    transparent = scan.transparent()
    scan = scan.with_used_range(~transparent)
    scan.announce_gain()
    image = scan.srgb()
    if transparent.any():
        image[transparent] = cv2.mean(image, (~transparent).view(np.uint8))[:3]
    layers = dict.fromkeys(Strokes._fields, np.broadcast_to(False, transparent.shape))
    reading = MaskOptions(hole_colour=options.hole_colour, outlines="keep")
    for kind, path in job.strokes.items():
        layer, remark = read_markings(path, scan, reading)
        note(f"{path} {remark}.")
        if not layer.any():
            raise BadInput(f"{path} has no strokes; paint them white on black, or on a transparent layer.")
        layers[kind] = layer
    strokes = Strokes(**layers)
    if (both := strokes.damage & strokes.sound).any():
        y, x = np.unravel_index(both.argmax(), both.shape)
        raise BadInput(
            f"{job.strokes['damage']} and {job.strokes['sound']} both mark x={x}, y={y}; erase one."
        )
    return image, strokes, transparent
