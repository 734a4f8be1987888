"""What `bench restore` and `bench guide` can be asked for, and which files they then read and write."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from pydantic import Field

from inkmend.core.errors import BadInput
from inkmend.core.progress import note
from inkmend.core.wording import counted
from inkmend.datasets.listing import find_images, pair
from inkmend.datasets.scans import Header
from inkmend.methods.guidance.config import GuidanceOptions
from inkmend.restore.labelme import require_labels
from inkmend.restore.markings import MaskOptions

MOST_FILLS = 8
_TIFF = (".tif", ".tiff")
_NOUNS = {"mask": "mask", "semantic": "semantic map", "sketch": "sketch"}


class ScanOptions(GuidanceOptions, MaskOptions):
    image: Path
    mask: Path | None = None
    out: Path
    grow: int = Field(0, ge=0, le=64)
    rim: int = Field(1, ge=0, le=16)
    tile: int = Field(512, ge=256)
    seed: int = 0
    device: str = "auto"
    offline: bool = False
    overwrite: bool = False


class RestoreOptions(ScanOptions):
    mask: Path
    method: str | None = None
    semantic: Path | None = None
    sketch: Path | None = None
    alternatives: int = Field(1, ge=1, le=MOST_FILLS)

    @property
    def guided(self) -> bool:
        return self.semantic is not None or self.sketch is not None


@dataclass(frozen=True)
class ScanFiles:
    image: Path
    mask: Path | None
    semantic: Path | None = None
    sketch: Path | None = None

    @property
    def files(self) -> dict[str, Path]:
        return {role: path for role, path in vars(self).items() if path is not None}


@dataclass(frozen=True)
class ScanTask:
    sources: ScanFiles
    out: Path  # a file, or the folder that gets `name`
    name: str | None = None

    def outputs(self, header: Header, fills: int) -> dict[str, Path]:
        restored, suffix = self.out, ".tif" if "CMYK" in header.traits else ".png"
        if self.name is not None:
            own = self.sources.image.suffix
            restored /= self.name + (own if own.lower() in _TIFF else suffix)
        roles = [fill_role(number) for number in range(1, fills + 1)]
        return {
            "restored": restored,
            **{role: restored.parent / f"{restored.stem}.{role}{suffix}" for role in roles},
            "preview": restored.parent / f"{restored.stem}.preview.jpg",
            "record": restored.parent / f"{restored.stem}.record.json",
        }


def fill_role(number: int) -> str:
    return "fill" if number == 1 else f"fill-{number}"


def find_restorations(options: RestoreOptions) -> list[ScanTask]:
    image, out = options.image, options.out
    given = {role: path for role in _NOUNS if (path := getattr(options, role)) is not None}
    if not image.is_dir():
        if out.is_dir():
            raise BadInput(f"{out} is a folder; for one image, --out takes a file, such as restored.tif.")
        require_labels([options.mask], options.labels)
        return [ScanTask(ScanFiles(image, **given), out)]

    for role, path in given.items():
        if path.is_file():
            raise BadInput(f"{image} is a folder, so --{role} takes a folder with a file for each image.")
    images = find_scans(image, out, given.values())
    partners = {role: _partners(images, folder, role) for role, folder in given.items()}
    require_labels(partners["mask"].values(), options.labels)
    note(f"Found {counted(len(images), 'scan')} in {image}, paired by name with the masks in {options.mask}.")
    return [
        ScanTask(ScanFiles(path, **{role: files[name] for role, files in partners.items()}), out, name)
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


def _partners(images: dict[str, Path], folder: Path, role: str) -> dict[str, Path]:
    """Masks are LabelMe files if any scan has one. LabelMe saves them beside the scans."""
    drawn = {name: folder / f"{name}.json" for name in images}
    if role == "mask" and any(map(Path.is_file, drawn.values())):
        return drawn
    return pair(images, folder, _NOUNS[role])
