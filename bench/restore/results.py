"""Writing a restoration's files, which appear together or not at all."""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from inkmend.core.arrays import Hole, Image
from inkmend.core.outputs import require_free, together
from inkmend.core.system.devices import Machine
from inkmend.core.wording import counted
from inkmend.datasets.encoding import is_lossy, require_fit, write_layer, write_scan
from inkmend.datasets.images import write_image
from inkmend.datasets.scans import Scan
from inkmend.restore.jobs import MOST_FILLS, fill_role, result_files
from inkmend.restore.preview import Preview
from inkmend.restore.record import (
    File,
    Files,
    Place,
    RestorationRecord,
    RestorationSettings,
    Step,
    read_record,
)
from inkmend.restore.writing import fills_on_writing


@dataclass(frozen=True)
class Restoration:
    scan: Scan  # with its pixels changed
    hole: Hole  # what was filled
    stains: Hole | None  # what was cleaned
    preview: Preview  # made from the scan as it was
    settings: RestorationSettings
    inputs: Files  # which are named in the record, and never written over
    steps: Sequence[Step] = ()
    shown: Image | None = None  # the scan in sRGB, if that is at hand
    hashes: dict[str, File] | None = None  # of the inputs when they were read; or they are hashed now


def write_restoration(
    work: Restoration,
    files: Files,
    machine: Machine,
    *,
    overwrite: bool = False,
    alternatives: Iterable[Image] = (),
) -> tuple[RestorationRecord, list[str]]:
    """Write `files`, as `result_files` names them. Returns the record, and what the user should be told.

    Each turn of `alternatives` puts a further fill into the scan, and gives the scan in sRGB.
    """
    scan, preview = work.scan, work.preview
    require_fit(files["restored"], scan.header)
    require_free(files.values(), work.inputs.values(), overwrite)
    earlier = read_record(files["record"])
    cleaned = None if work.stains is None else work.stains & ~work.hole
    with together(list(files.values())) as hidden, ThreadPoolExecutor() as pool:
        partial = dict(zip(files, hidden, strict=True))
        layers = [
            pool.submit(write_layer, partial[role], scan, where)
            for role, where in (("cleaning", cleaned), ("fill", work.hole))
            if role in files and where is not None
        ]
        hashed = pool.submit(lambda: work.hashes or File.of_each(work.inputs))
        flagged = pool.submit(_add_to_preview, work, None if fill_role(2) in files else partial["preview"])
        dropped = write_scan(partial["restored"], scan)
        for layer in layers:
            layer.result()
        writing, inputs = flagged.result(), hashed.result()
        for number, image in enumerate(alternatives, 2):
            write_layer(partial[fill_role(number)], scan, work.hole)
            preview.add(f"fill {number}", image)
        results = [role for role in files if role not in ("preview", "record")]
        outputs = {role: pool.submit(File.at, partial[role], files[role].name) for role in results}
        if fill_role(2) in files:
            write_image(partial["preview"], preview.picture())
        record = RestorationRecord(
            **dict(work.settings),
            date=datetime.now(UTC).isoformat(timespec="seconds"),
            hole_fraction=_share(work.hole),
            cleaned_fraction=0 if cleaned is None else _share(cleaned),
            touches_writing=writing,
            steps=tuple(work.steps),
            lossless=not is_lossy(files["restored"]),
            inputs=inputs,
            outputs={role: output.result() for role, output in outputs.items()},
            versions=machine.versions(),
            device=machine.hardware()["device"],
        )
        partial["record"].write_text(record.model_dump_json(indent=2) + "\n", encoding="utf-8")
        require_free(files.values(), work.inputs.values(), overwrite)  # for a file that has appeared since
    every_layer = result_files(files["restored"], scan.header, MOST_FILLS, cleaned=True)
    surplus = {role: path for role, path in every_layer.items() if role not in files and path.is_file()}
    kept = _remove_earlier(surplus, earlier, inputs.values())
    return record, _remarks(work.inputs["image"].name, files, record, dropped, kept)


def _share(marked: Hole) -> float:
    return int(np.count_nonzero(marked)) / marked.size


def _add_to_preview(work: Restoration, path: Path | None) -> list[Place]:
    """Returns the places where the fill meets writing. With a `path`, the preview is complete and written."""
    after = work.scan.srgb() if work.shown is None else work.shown
    writing = fills_on_writing(after, work.hole)
    work.preview.add("restored", after)
    work.preview.frame(writing)
    if path:
        write_image(path, work.preview.picture())
    return writing


def _remove_earlier(layers: Files, earlier: RestorationRecord | None, inputs: Iterable[File]) -> list[Path]:
    """Returns those that are kept, because someone has edited them or they are not ours."""
    kept, protected = [], list(inputs)
    for role, path in layers.items():
        stale = File.at(path)
        if earlier and earlier.outputs.get(role) == stale and stale not in protected:
            path.unlink()
        else:
            kept.append(path)
    return kept


def _remarks(
    name: str, files: Files, record: RestorationRecord, dropped: list[str], kept: list[Path]
) -> list[str]:
    remarks = [f"{path} is from earlier work, and is no part of this restoration." for path in kept]
    if record.touches_writing:
        remarks.append(
            f"The fill of {name} meets what looks like writing or a seal in "
            f"{counted(len(record.touches_writing), 'place')}, framed in {files['preview'].name}; "
            "check that it invents no strokes there."
        )
    if dropped:
        remarks.append(f"{files['restored']} has no room for this metadata: {', '.join(dropped)}.")
    if not record.lossless:
        remarks.append(
            f"{files['restored']} is a JPEG, which alters pixels outside the mask; PNG and TIFF do not."
        )
    return remarks
