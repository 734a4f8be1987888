"""`bench detect`: check every file, learn from any strokes, then write each scan's mask and overlay."""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from inkmend.core.arrays import Floats, Hole, Image
from inkmend.core.errors import BadInput
from inkmend.core.outputs import require_free, together
from inkmend.core.progress import note
from inkmend.core.system.devices import resolve_device
from inkmend.datasets.images import image_shape, write_image
from inkmend.datasets.scans import read_scan
from inkmend.detect.jobs import Job, find_jobs
from inkmend.detect.options import DetectOptions
from inkmend.detect.scores import log_odds, marked
from inkmend.detect.strokes import Correction, Strokes, sample
from inkmend.methods.detection.network import load_network
from inkmend.restore.markings import MaskOptions, read_markings
from inkmend.restore.preview import tinted


class _Reading(NamedTuple):
    image: Image
    scores: Floats
    strokes: Strokes
    transparent: Hole | None


def detect(options: DetectOptions) -> Iterator[tuple[Job, float]]:
    """Yields each job once its files are written, with the share of the scan that is marked."""
    jobs = find_jobs(options)
    inputs = [path for job in jobs for path in (job.image, *job.strokes.values())]
    outputs = [path for job in jobs for path in (job.mask, job.overlay)]
    require_free(outputs, [*inputs, *filter(None, [options.weights])], options.overwrite)
    for job in jobs[1:]:  # so that no bad file is first met after an hour's work
        read_scan(job.image)
    network = load_network(resolve_device(options.device), options.weights)

    @lru_cache(maxsize=1)  # a lone scan with strokes is needed twice
    def read(job: Job) -> _Reading:
        strokes, (image, transparent) = _read_strokes(job), _read_colours(job.image)
        return _Reading(image, log_odds(network, image, f"Examining {job.image.name}"), strokes, transparent)

    samples = [sample(*read(job)[:3]) for job in jobs if job.strokes]
    correction = Correction(samples) if samples else None
    for job in jobs:
        share = _propose(job, read(job), correction, options)
        read.cache_clear()
        _warn_if_restore_would_ask(job)
        yield job, share


def _propose(job: Job, reading: _Reading, correction: Correction | None, options: DetectOptions) -> float:
    image, scores, strokes, transparent = reading
    if correction:
        correction.correct(image, scores, f"Applying the strokes to {job.image.name}")
    hole = strokes.overrule(marked(scores, options.sensitivity))
    if transparent is not None:
        hole[transparent] = False
    # Again, for a file that has appeared in the meantime.
    require_free([job.mask, job.overlay], [job.image], options.overwrite)
    with together([job.mask, job.overlay]) as (mask, overlay):
        write_image(mask, hole)
        write_image(overlay, tinted(image, hole))
    return int(np.count_nonzero(hole)) / hole.size


def _read_colours(path: Path) -> tuple[Image, Hole | None]:
    """And what is wholly transparent. The colour stored there means nothing, so the mean stands in."""
    scan = read_scan(path)
    image = scan.srgb()
    if scan.form.alpha is None:
        return image, None
    transparent = scan.samples[..., scan.form.alpha] == 0
    image[transparent] = cv2.mean(image, (~transparent).view(np.uint8))[:3]
    return image, transparent


def _read_strokes(job: Job) -> Strokes:
    layers = dict.fromkeys(Strokes._fields, np.broadcast_to(False, image_shape(job.image)))
    for kind, path in job.strokes.items():
        layer, remark = read_markings(path, job.image, MaskOptions(hole_colour="white", outlines="keep"))
        if remark:
            note(f"{path} {remark}.")
        if not layer.any():
            raise BadInput(f"{path} has no strokes; paint them white on black, or on a transparent layer.")
        if (share := layer.mean()) > 0.5:
            raise BadInput(f"{path} marks {share:.0%} of the scan, so it may be inverted; mark under half.")
        layers[kind] = layer
    strokes = Strokes(**layers)
    if (both := strokes.damage & strokes.sound).any():
        y, x = np.unravel_index(both.argmax(), both.shape)
        raise BadInput(
            f"{job.strokes['damage']} and {job.strokes['sound']} both mark x={x}, y={y}; erase one."
        )
    return strokes


def _warn_if_restore_would_ask(job: Job) -> None:
    try:
        read_markings(job.mask, job.image, MaskOptions())
    except BadInput as question:
        note(f"This mask is unusual, and `bench restore` will ask about it: {question}")
