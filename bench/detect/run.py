"""`bench detect`: check every file, learn from any strokes, then write each scan's masks and overlay."""

from collections.abc import Iterator
from pathlib import Path

from inkmend import __version__
from inkmend.core.errors import BadInput
from inkmend.core.hashing import digest, sha256_of
from inkmend.core.outputs import require_free, together
from inkmend.core.progress import note
from inkmend.core.records import Record
from inkmend.core.wording import counted
from inkmend.datasets.images import write_image
from inkmend.detect.finder import Finder
from inkmend.detect.inputs import read_inputs
from inkmend.detect.jobs import Detection, DetectOptions, find_detections
from inkmend.restore.preview import MARK, tinted

_COLOURS = {"stains": (0, 255, 0), "mask": MARK}  # as in the preview of `bench restore`


class DetectionRecord(Record):
    """All that decides the masks of one scan in a folder."""

    inkmend: str = __version__
    options: dict[str, object]
    shared_sha256: str  # of the weights that were given, and of all scans with strokes and those strokes
    inputs_sha256: tuple[str, ...] = ()

    def text(self, job: Detection) -> str:
        return self.changed(inputs_sha256=tuple(map(sha256_of, job.inputs))).model_dump_json(indent=2) + "\n"


def detect(options: DetectOptions) -> Iterator[tuple[Detection, dict[str, float]]]:
    """Yields each job once its files are written, with the share of the scan that each mask marks."""
    options.require_used()
    jobs, weights = find_detections(options), list(filter(None, [options.weights, options.cleaner]))
    with_strokes = [job for job in jobs if job.has_strokes]
    note(f"Found {counted(len(jobs), 'scan')} at {options.image}, {len(with_strokes)} with strokes.")
    record = _record(options, [*weights, *(path for job in with_strokes for path in job.inputs)])
    waiting = [job for job in jobs if options.overwrite or not _is_done(job, record)]
    outputs = [path for job in waiting for path in job.outputs]
    require_free(outputs, [*weights, *(path for job in jobs for path in job.inputs)], options.overwrite)
    if not waiting:
        return
    for job in waiting:  # so that no bad file is first met after an hour's work
        read_inputs(job, options.hole_colour, announce=True)
    if options.tone == "dark" and options.region is None:
        note("Dark cracks and specks look like brushwork and writing; keep those out with --region.")
    finder = Finder(options, with_strokes)
    for job in waiting:
        yield job, _write(job, finder, record)


def _record(options: DetectOptions, shared: list[Path]) -> DetectionRecord | None:
    if not options.image.is_dir():
        return None
    settings = options.model_dump(include={"find", "sensitivity", "tone", "width", "hole_colour"})
    return DetectionRecord(options=settings, shared_sha256=digest(*map(sha256_of, shared)))


def _is_done(job: Detection, record: DetectionRecord | None) -> bool:
    """A mask that has been corrected by hand since counts as done, and so is kept."""
    if not (record and job.record and all(path.is_file() for path in (job.record, *job.masks.values()))):
        return False
    if job.record.read_bytes() != record.text(job).encode():
        raise BadInput(
            f"{next(iter(job.masks.values()))} was made from other files or with other options; "
            "give another --out, or add --overwrite."
        )
    note(f"{job.image} is skipped: it has been examined in the same way.")
    return True


def _write(job: Detection, finder: Finder, record: DetectionRecord | None) -> dict[str, float]:
    image, masks = finder.masks(job)
    # Again, for a file that has appeared in the meantime.
    require_free(job.outputs, job.inputs, finder.options.overwrite)
    with together(job.outputs) as hidden:
        partial = dict(zip(job.outputs, hidden, strict=True))
        for role, mask in masks.items():
            write_image(partial[job.masks[role]], mask)
            image = tinted(image, mask, _COLOURS[role])
        write_image(partial[job.overlay], image)
        if record and job.record:
            partial[job.record].write_bytes(record.text(job).encode())
    return {role: float(mask.mean()) for role, mask in masks.items()}
