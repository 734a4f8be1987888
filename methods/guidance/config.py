"""The user's choice of sketch extractor and segmenter. Importing this loads no torch."""

import pkgutil
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

from inkmend.core.errors import BadInput, unknown_name
from inkmend.core.hashing import sha256_of
from inkmend.core.records import Record
from inkmend.methods.registry import shipped_weights

if TYPE_CHECKING:
    from inkmend.methods.guidance.sketch import Extractor

CLASSICAL = "xdog"
LEARNED = "depth-sensitive"

# For each name, the import path of `load(weights, device)`.
EXTRACTORS = {
    CLASSICAL: "inkmend.methods.guidance.sketch:load_xdog",
    LEARNED: "inkmend.methods.sketching.sketcher:load",
    "informative-drawings": "inkmend.baselines.informative_drawings:load",
}


def trained_file(path: str | Path, network: str) -> Path:
    """A checkpoint, given as its file or as the folder that `bench train` wrote."""
    file = Path(path).expanduser()
    if file.is_dir():
        file /= f"{network}.safetensors"
    if not file.is_file():
        raise BadInput(f"the checkpoint {file} does not exist")
    return file


@dataclass(frozen=True)
class GuidanceConfig:
    sketcher: str = CLASSICAL
    sketcher_weights: Path | None = None
    segmenter: Path | None = None  # None is the shipped one

    @classmethod
    def parse(cls, sketcher: str, segmenter: Path | None) -> Self:
        """Check names and files, loading nothing. `sketcher` is NAME or NAME@PATH."""
        name, at, path = sketcher.partition("@")
        if (name := name.lower()) not in EXTRACTORS:
            raise unknown_name("sketch extractor", name, EXTRACTORS)
        if at and name == CLASSICAL:
            raise BadInput(f"{name} has no weights to replace; leave out @{path}")
        if not at and name not in (CLASSICAL, LEARNED):
            raise BadInput(
                f"no weights come with {name}; give {name}@FILE, as docs/reference/guidance.md describes"
            )
        shipped = shipped_weights("sketcher") if name == LEARNED else None
        weights = trained_file(path, "sketcher") if at else shipped
        return cls(name, weights, trained_file(segmenter, "segmenter") if segmenter else None)

    @property
    def files(self) -> list[Path]:
        return [path for path in (self.sketcher_weights, self.segmenter) if path]

    def identity(self) -> str | None:
        """For records and keys: the weights by content, not by path. None for the defaults."""
        named = {f"sketcher {self.sketcher}": self.sketcher_weights, "segmenter": self.segmenter}
        return ", ".join(f"{name} {sha256_of(path)[:16]}" for name, path in named.items() if path) or None

    def extractor(self, device: str) -> "Extractor":
        return pkgutil.resolve_name(EXTRACTORS[self.sketcher])(self.sketcher_weights, device)


DEFAULT_GUIDANCE = GuidanceConfig()


class GuidanceOptions(Record):
    """The part of a command's options that chooses the sketch extractor and the segmenter."""

    sketcher: str = CLASSICAL
    segmenter: Path | None = None

    def guidance(self) -> GuidanceConfig:
        return GuidanceConfig.parse(self.sketcher, self.segmenter)
