"""Writing what the page shows as the files of `bench restore`, with the marks and guides beside them."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from inkmend.core.hashing import digest, sha256_of
from inkmend.core.outputs import write_files
from inkmend.datasets.classes import PALETTE
from inkmend.datasets.images import write_image
from inkmend.datasets.listing import as_text
from inkmend.edit.layers import GUIDES, Layers
from inkmend.edit.recipes import Recipes
from inkmend.edit.refusals import Refusal
from inkmend.edit.regions import Region, parts, rectangle_of
from inkmend.edit.restoring import sketch_of
from inkmend.edit.tasks import Task
from inkmend.edit.toolbox import Toolbox
from inkmend.edit.work import Work
from inkmend.restore.jobs import result_files, result_suffix
from inkmend.restore.preview import Preview
from inkmend.restore.record import File, Files, Step, read_record
from inkmend.restore.results import Restoration, write_restoration

# For each plane, the option of `bench restore` that takes it, and the folder that holds it.
_SAVED = {
    "loss": ("mask", "masks"),
    "stain": ("stains", "stains"),
    "colour": ("hints", "hints"),
    "line": ("sketch", "sketches"),
    "class": ("semantic", "semantic"),
}
_CLASS_COLOURS = np.vstack([np.zeros(4, np.uint8), np.pad(PALETTE, ((0, 0), (0, 1)), constant_values=255)])


def export(
    work: Work, layers: Layers, name: str, out: Path, toolbox: Toolbox, task: Task
) -> dict[str, object]:
    """Nothing is repaired again: the samples are those of `layers`, from which the tiles are made."""
    scan, whole = layers.scan, layers.whole
    if sha256_of(scan.path) != work.sha256:  # further pages and metadata are copied from the file
        raise Refusal("changed")
    cleaning = bool(layers.holding("stain"))
    files = result_files(
        out / "restored" / (name + result_suffix(scan.path, scan.header)), scan.header, 1, cleaning
    )
    _require_unedited(files)

    hole, stains = layers.marked("loss", whole), layers.marked("stain", whole) if cleaning else None
    preview = Preview(scan.srgb(), hole, stains)
    task.progress(0.2)
    steps = [step for layer in ("stain", "loss") for step in _steps(layers, layer, work.recipes)]
    repaired = layers.window(whole, repaired=True)
    shown = repaired.srgb()
    task.progress(0.4)
    marks = _write_marks(layers, name, out, task)
    inputs = {"image": scan.path, **marks}
    methods = sorted({step.method for step in steps if step.action == "fill" and step.method})
    settings = toolbox.settings(cleaning).changed(method=", ".join(methods) or None)
    restoration = Restoration(repaired, hole, stains, preview, settings, inputs, steps, shown)
    task.share = 0.5
    record, remarks = write_restoration(restoration, files, toolbox.machine, overwrite=True)
    writing = len(record.touches_writing or ())
    return {
        "folder": as_text(str(out.resolve())),
        "files": {role: as_text(path.relative_to(out).as_posix()) for role, path in (files | marks).items()},
        "writing": writing,
        "remarks": [
            as_text(remark) for remark in remarks if not (writing and files["preview"].name in remark)
        ],
    }


def _require_unedited(files: Files) -> None:
    """An earlier export is replaced, unless someone has worked on it since."""
    earlier = read_record(files["record"])
    for role, path in files.items():
        taken = role not in ("preview", "record") and path.exists()
        if taken and (earlier is None or earlier.outputs.get(role) != File.at(path)):
            raise Refusal("edited-export", as_text(str(path)))


def _steps(layers: Layers, layer: str, recipes: Recipes) -> Iterator[Step]:
    """One for each connected mark and way of repairing it."""
    joins: list[Step] = []
    for part in parts(layers.region(layer)):
        numbers = layers.read(layer, part.box) * part.mask
        if layer == "stain":
            numbers *= ~layers.marked("loss", part.box)
        for number in np.unique(numbers[numbers > 0]).tolist():
            recipe, region = recipes[number], Region(part.box, numbers == number).trimmed()
            action = "clean" if layer == "stain" else "copy" if recipe.copied_from else "fill"
            details = recipe.model_dump(mode="json", exclude={"method", "joins"}, exclude_defaults=True)
            details["pixels"] = int(np.count_nonzero(region.mask))
            if action == "fill":
                details["alternative"] = recipe.alternative + 1  # as the page counts
                details["guides"] = [
                    plane for plane in GUIDES if layers.marked(plane, region.box)[region.mask].any()
                ]
            method = None if recipe.copied_from else recipe.method
            yield Step(action=action, place=rectangle_of(region.box), method=method, details=details)
            joins += [join for join in recipe.joins if join not in joins]
    yield from joins


def _write_marks(layers: Layers, name: str, out: Path, task: Task) -> Files:
    """The mask is written even if it is empty. Those of an earlier export that are now blank are removed."""
    planes = [plane for plane in _SAVED if plane == "loss" or layers.holding(plane)]
    names = {plane: f"{_SAVED[plane][1]}/{name}.png" for plane in planes}
    contents = {names[plane]: _encoded(_picture(layers, plane), out) for plane in planes}
    task.progress()
    if edited := write_files(out, contents, owner=digest(name)[:16]):
        raise Refusal("edited-export", as_text(str(edited[0])))
    return {_SAVED[plane][0]: out / names[plane] for plane in planes}


def _picture(layers: Layers, plane: str) -> np.ndarray:
    values = layers.read(plane, layers.whole)
    if plane == "line":
        return sketch_of(values)
    if plane == "class":
        return _CLASS_COLOURS[values]
    return values if plane == "colour" else values > 0


def _encoded(picture: np.ndarray, out: Path) -> bytes:
    with tempfile.TemporaryDirectory(prefix=".", suffix=".partial", dir=out) as folder:
        write_image(Path(folder, "picture.png"), picture)
        return Path(folder, "picture.png").read_bytes()
