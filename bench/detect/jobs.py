"""What `bench detect` can be asked for, and which files it then reads and writes."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import Field

from inkmend.core.errors import BadInput
from inkmend.core.records import Record
from inkmend.datasets.holes import HoleColour
from inkmend.datasets.images import image_shape
from inkmend.datasets.listing import find_images
from inkmend.restore.jobs import find_scans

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


def find_detections(options: DetectOptions) -> list[Detection]:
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
