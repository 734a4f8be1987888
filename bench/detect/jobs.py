"""What `bench detect` can be asked for, and which files it then reads and writes."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import Field

from inkmend.core.errors import BadInput
from inkmend.core.records import Record
from inkmend.datasets.holes import HoleColour
from inkmend.datasets.images import image_shape
from inkmend.datasets.listing import find_images, pair
from inkmend.detect.thin import WIDEST, WIDTH, Tone
from inkmend.restore.jobs import find_scans

Target = Literal["losses", "cracks", "specks", "stains"]

_OVERLAYS = "mask-overlays"  # a name that `find_images` passes over, so that `bench restore` sees only masks
_MASK_FORMATS = (".png", ".tif", ".tiff", ".bmp")
_LONGEST_JPEG = 65_500
_APPLIES_TO = {
    "tone": ("cracks", "specks"),
    "width": ("cracks", "specks"),
    "damage": ("losses",),
    "sound": ("losses",),
    "weights": ("losses",),
    "cleaner": ("stains",),
}


class DetectOptions(Record):
    image: Path
    out: Path
    find: tuple[Target, ...] = Field(("losses",), min_length=1)
    sensitivity: float = Field(0.5, gt=0, lt=1, allow_inf_nan=False)
    tone: Tone = "light"
    width: int = Field(WIDTH, ge=1, le=WIDEST)
    region: Path | None = None
    damage: Path | None = None
    sound: Path | None = None
    hole_colour: HoleColour | None = None  # of the strokes and the region
    weights: Path | None = None
    cleaner: Path | None = None
    overwrite: bool = False
    device: str = "auto"
    offline: bool = False  # as other commands take it; nothing is ever downloaded

    def require_used(self) -> None:
        """An option that would change nothing is a mistake."""
        for name, targets in _APPLIES_TO.items():
            given = name in self.model_fields_set and getattr(self, name) is not None
            if given and not set(targets) & set(self.find):
                raise BadInput(f"--{name} applies to {' and '.join(targets)}; add {targets[0]} to --find.")


@dataclass(frozen=True, eq=False)
class Detection:
    image: Path
    markings: dict[str, Path]  # by kind: "damage", "sound" or "region"
    masks: dict[str, Path]  # by the option of `bench restore` that takes it: "mask" or "stains"
    overlay: Path
    record: Path | None = None  # in a folder, by which an interrupted one carries on

    @property
    def has_strokes(self) -> bool:
        return bool(self.markings.keys() - {"region"})

    @property
    def inputs(self) -> list[Path]:
        return [self.image, *self.markings.values()]

    @property
    def outputs(self) -> list[Path]:
        return [*filter(None, [self.record]), *self.masks.values(), self.overlay]


def find_detections(options: DetectOptions) -> list[Detection]:
    image, out = options.image, options.out
    given = {kind: path for kind in ("damage", "sound", "region") if (path := getattr(options, kind))}
    if not image.is_dir():
        if out.is_dir() or out.suffix.lower() not in _MASK_FORMATS:
            raise BadInput(
                f"--out {out} cannot hold the mask of one image; give a file that ends in "
                f"{', '.join(_MASK_FORMATS)}."
            )
        masks = _destinations(options, out.with_suffix(f".stains{out.suffix}"))
        return [Detection(image, given, masks, _overlay(image, out.with_suffix("")))]

    folders = _destinations(options, Path(f"{out if out.name.strip('.') else out.resolve()}.stains"))
    scans = find_scans(image, out, [*given.values(), *(path for path in folders.values() if path != out)])
    markings = {
        kind: pair(scans, folder, kind) if kind == "region" else _strokes_in(folder, scans)
        for kind, folder in given.items()
    }
    return [
        Detection(
            path,
            {kind: files[name] for kind, files in markings.items() if name in files},
            {role: folder / f"{name}.png" for role, folder in folders.items()},
            _overlay(path, out / _OVERLAYS / name),
            out / _OVERLAYS / f"{name}.record.json",
        )
        for name, path in scans.items()
    ]


def _destinations(options: DetectOptions, beside: Path) -> dict[str, Path]:
    """Stains are cleaned and all else is filled, so they never share a file."""
    if "stains" not in options.find:
        return {"mask": options.out}
    return (
        {"mask": options.out, "stains": beside}
        if set(options.find) != {"stains"}
        else {"stains": options.out}
    )


def _overlay(image: Path, stem: Path) -> Path:
    return Path(f"{stem}.overlay.{'jpg' if max(image_shape(image)) <= _LONGEST_JPEG else 'png'}")


def _strokes_in(folder: Path, scans: dict[str, Path]) -> dict[str, Path]:
    """Not every scan needs strokes."""
    files = find_images(folder, include_maps=True)
    strays = [path for name, path in files.items() if name not in scans]
    if strays:
        raise BadInput(f"{strays[0]} has no scan of that name; give the strokes the name of their scan.")
    return files
