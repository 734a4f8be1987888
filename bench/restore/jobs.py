"""What `bench restore` and `bench guide` can be asked for, and which files they then read and write."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import Field

from inkmend.core.errors import BadInput
from inkmend.core.progress import note
from inkmend.core.wording import counted, some
from inkmend.datasets.listing import find_images, pair
from inkmend.datasets.scans import Header
from inkmend.methods.guidance.config import GuidanceOptions
from inkmend.restore.labelme import STAINS, require_labels
from inkmend.restore.markings import MaskOptions

MOST_FILLS = 8
_TIFF = (".tif", ".tiff")
_NOUNS = {
    "mask": "mask",
    "stains": "mask",
    "hints": "layer of hints",
    "semantic": "semantic map",
    "sketch": "sketch",
}
_DAMAGE = ("mask", "stains")


class ScanOptions(GuidanceOptions, MaskOptions):
    image: Path
    mask: Path | None = None
    out: Path
    stain_labels: tuple[str, ...] = ()
    grow: int = Field(0, ge=0, le=64)
    rim: int = Field(1, ge=0, le=16)
    tile: int = Field(512, ge=256)
    seed: int = 0
    device: str = "auto"
    offline: bool = False
    overwrite: bool = False


class RestoreOptions(ScanOptions):
    stains: Path | None = None
    cleaner: Path | None = None
    joins: Literal["even", "keep"] = "even"
    method: str | None = None
    hints: Path | None = None
    semantic: Path | None = None
    sketch: Path | None = None
    alternatives: int = Field(1, ge=1, le=MOST_FILLS)

    @property
    def guided(self) -> bool:
        return self.semantic is not None or self.sketch is not None

    def require_damage(self) -> None:
        """Refuse options that would have nothing to work on."""
        if self.mask is None and self.stains is None:
            raise BadInput(
                "say what to restore: --mask FILE marks lost paint, and --stains FILE marks stains through "
                "which the paint still shows. `bench detect` proposes both."
            )
        served = {
            "mask": ("method", "hints", "semantic", "sketch", "alternatives", "labels"),
            "stains": ("cleaner", "joins", "stain_labels"),
        }
        for role, names in served.items():
            for name in names:
                if (
                    getattr(self, role) is None
                    and getattr(self, name) != RestoreOptions.model_fields[name].default
                ):
                    raise BadInput(
                        f"--{name.replace('_', '-')} has no effect without --{role}; give both, or neither."
                    )


@dataclass(frozen=True)
class ScanFiles:
    image: Path
    mask: Path | None = None
    semantic: Path | None = None
    sketch: Path | None = None
    stains: Path | None = None
    hints: Path | None = None

    @property
    def files(self) -> dict[str, Path]:
        return {role: path for role, path in vars(self).items() if path is not None}


@dataclass(frozen=True)
class ScanTask:
    sources: ScanFiles
    out: Path  # a file, or the folder that gets `name`
    name: str | None = None

    def outputs(self, header: Header, fills: int) -> dict[str, Path]:
        restored, sources = self.out, self.sources
        if self.name is not None:
            restored /= self.name + result_suffix(sources.image, header)
        return result_files(restored, header, fills if sources.mask else 0, sources.stains is not None)


def result_suffix(image: Path, header: Header) -> str:
    """A TIFF gives a TIFF; any other scan gives the lossless format that holds its samples."""
    return image.suffix if image.suffix.lower() in _TIFF else _layer_suffix(header)


def result_files(restored: Path, header: Header, fills: int, cleaned: bool) -> dict[str, Path]:
    """The restored scan and the files that go beside it, by role."""
    layers = ["cleaning"] * cleaned + [fill_role(number) for number in range(1, fills + 1)]
    return {
        "restored": restored,
        **{role: restored.parent / f"{restored.stem}.{role}{_layer_suffix(header)}" for role in layers},
        "preview": restored.parent / f"{restored.stem}.preview.jpg",
        "record": restored.parent / f"{restored.stem}.record.json",
    }


def _layer_suffix(header: Header) -> str:
    return ".tif" if "CMYK" in header.traits else ".png"


def fill_role(number: int) -> str:
    return "fill" if number == 1 else f"fill-{number}"


def find_restorations(options: RestoreOptions) -> list[ScanTask]:
    image, out = options.image, options.out
    given = {role: path for role in _NOUNS if (path := getattr(options, role)) is not None}
    if image.is_dir():
        tasks = _in_folder(image, out, given)
    elif out.is_dir():
        raise BadInput(f"{out} is a folder; for one image, --out takes a file, such as restored.tif.")
    else:
        tasks = [ScanTask(ScanFiles(image, **given), out)]
    require_labels(filter(None, (task.sources.mask for task in tasks)), options.labels)
    require_labels(filter(None, (task.sources.stains for task in tasks)), options.stain_labels, STAINS)
    return tasks


def _in_folder(folder: Path, out: Path, given: dict[str, Path]) -> list[ScanTask]:
    """With both losses and stains, a scan needs only one of the two. Maps and hints go with losses."""
    for role, path in given.items():
        if path.is_file():
            raise BadInput(f"{folder} is a folder, so --{role} takes a folder with a file for each image.")
    images, marked = find_scans(folder, out, given.values()), [role for role in _DAMAGE if role in given]
    partners = {role: _partners(images, given[role], role, len(marked) > 1) for role in marked}
    if unmarked := [name for name in images if not any(name in partners[role] for role in marked)]:
        raise BadInput(
            f"neither {given['mask']} nor {given['stains']} has a file for {some(unmarked)}; "
            "give each scan at least one, of its own name."
        )
    for role in given.keys() - marked:
        partners[role] = _partners(partners["mask"], given[role], role, role == "hints")
    found = " and ".join(f"{counted(len(partners[role]), 'file')} in {path}" for role, path in given.items())
    note(f"Found {counted(len(images), 'scan')} in {folder}, paired by name with {found}.")
    return [
        ScanTask(ScanFiles(path, **{role: partners.get(role, {}).get(name) for role in _NOUNS}), out, name)
        for name, path in images.items()
    ]


def find_scans(folder: Path, out: Path, partners: Collection[Path]) -> dict[str, Path]:
    """By name. The folders of `partners`, and earlier results in `out`, may lie within the scans' own."""
    for each in (folder, *partners):
        if out.resolve() == each.resolve():
            raise BadInput(f"--out {out} is the input folder {each}; give the results their own folder.")
    real, others = folder.resolve(), [path.resolve() for path in (out, *partners)]
    inner = [folder / path.relative_to(real) for path in others if real in path.parents]
    return find_images(folder, skip=inner)


def _partners(names: Collection[str], folder: Path, role: str, optional: bool) -> dict[str, Path]:
    """Masks are LabelMe files if any scan has one. LabelMe saves them beside the scans."""
    drawn = {name: folder / f"{name}.json" for name in names}
    if role in _DAMAGE and any(map(Path.is_file, drawn.values())):
        return {name: path for name, path in drawn.items() if path.is_file() or not optional}
    return pair(names, folder, _NOUNS[role], allow_missing=optional)
