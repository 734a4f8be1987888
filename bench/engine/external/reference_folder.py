"""The originals and masks that results made elsewhere are scored against."""

from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

from inkmend.core.arrays import Hole
from inkmend.core.errors import BadInput
from inkmend.core.hashing import digest, hash_of_files
from inkmend.core.system.children import Pool
from inkmend.datasets.dataset import Painting
from inkmend.datasets.folder import FolderDataset
from inkmend.datasets.images import (
    read_image,
    read_labels,
    read_mask,
    read_profile,
    require_same_size,
)
from inkmend.datasets.listing import as_text, pair
from inkmend.engine.cases import CellName, Origin
from inkmend.engine.external.export import EXPORT_FILE, ExportRecord
from inkmend.engine.manifest import Case
from inkmend.engine.options import ScoreOptions
from inkmend.runs.record import ALL_RATIOS


class ReferenceFolder:
    """Originals and their masks, paired by name. Those of an export keep its cells, groups and labels."""

    def __init__(self, options: ScoreOptions) -> None:
        self._dataset = dataset = FolderDataset(options.reference)
        self.paths = dataset.paths  # by stem
        self.inspectors: list[Callable[[Sequence[Case]], None]] = []
        self.pool = Pool()  # whose processes decode its files, and those of the results
        self._hole_colour = options.hole_colour
        home = options.reference.resolve().parent
        exported = options.reference.resolve().name == "reference" and (home / EXPORT_FILE).is_file()
        self.manifest = manifest = ExportRecord.read(home) if exported else None
        masks = options.masks or (home / "masks" if manifest else None)
        self.has_masks = masks is not None
        self._labels = dataset.label_paths
        if manifest:
            protocol = manifest.protocol
            self.origin = Origin(protocol.dataset, protocol.synthetic, protocol.size, protocol.seed)
            self.cells = [CellName(cell.mask_kind, cell.mask_ratio) for cell in protocol.cells]
            self.names = list(manifest.groups)
            pair(
                [self.stem(cell, name) for cell in self.cells for name in self.names],
                options.reference,
                "original",
            )
            self._labels = pair(self.names, home / "labels", "label map") if protocol.labels_sha256 else {}
        else:
            self.origin = Origin(dataset.title, False, "native", 0)
            self.cells = [CellName(as_text(masks.resolve().name) if masks else "none", ALL_RATIOS)]
            self.names = list(dataset.names)
        self._masks = self.partners(masks, "mask") if masks else {}

    @cached_property
    def profiles(self) -> dict[str, bytes]:
        """Of the originals that have one, by stem. Equal profiles are held once."""
        distinct: dict[bytes, bytes] = {}
        found = ((stem, read_profile(path)) for stem, path in self.paths.items())
        return {stem: distinct.setdefault(profile, profile) for stem, profile in found if profile}

    def stem(self, cell: CellName, name: str) -> str:
        return self.manifest.stem(cell, name) if self.manifest else name

    def partners(self, folder: Path, what: str) -> dict[str, Path]:
        """One file for each original, of the same size."""
        paths = pair(self.paths, folder, what)
        for stem, path in paths.items():
            require_same_size(path, self.paths[stem], what)
        return paths

    def check(self) -> None:
        """Its files were paired and measured when it was opened."""

    def read_ahead(self) -> None:
        """Files are decoded when they are wanted."""

    def inspect(self, cases: Sequence[Case]) -> None:
        for inspector in self.inspectors:
            inspector(cases)

    def sources(self) -> str:
        hashes = [hash_of_files(paths.items()) for paths in (self.paths, self._labels, self._masks)]
        return digest(vars(self.origin), self.cells, self._hole_colour, self.names, hashes)

    def group(self, name: str) -> str:
        return self.manifest.groups[name] if self.manifest else self._dataset.group(name)

    def painting(self, name: str) -> Painting:
        if not self.manifest:
            return self.pool.call(self._dataset.load, name, None)
        image = self.pool.call(read_image, self.paths[self.stem(self.cells[0], name)])
        return Painting(image, self.pool.call(read_labels, self._labels[name]) if self._labels else None)

    def hole(self, name: str, cell: CellName, shape: tuple[int, int]) -> Hole | None:
        if not self._masks:
            return None
        hole = self.pool.call(read_mask, path := self._masks[self.stem(cell, name)], self._hole_colour)
        if not hole.any():
            raise BadInput(
                f"{path} has no hole, so any restoration would score as perfect; check --hole-colour"
            )
        return hole
