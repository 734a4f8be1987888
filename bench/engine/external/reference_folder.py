"""The originals and masks that results made elsewhere are scored against."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from inkmend.core.arrays import Hole, Image
from inkmend.core.errors import BadInput
from inkmend.core.system.children import Pool
from inkmend.core.wording import counted
from inkmend.datasets.dataset import Painting, summarise_remarks
from inkmend.datasets.folder import FolderDataset
from inkmend.datasets.holes import looks_inverted, refuse_if_most_are_inverted
from inkmend.datasets.images import (
    read_image,
    read_labels,
    read_mask,
    read_profile,
    require_same_size,
)
from inkmend.datasets.listing import as_text, pair
from inkmend.datasets.real_damage import require_undamaged
from inkmend.engine.cases import CellName, Origin
from inkmend.engine.external.export import EXPORT_FILE, ExportRecord
from inkmend.engine.options import ScoreOptions
from inkmend.runs.record import ALL_RATIOS

_MASKS_JUDGED = 16


class ReferenceFolder:
    """Originals and their masks, paired by name. Those of an export keep its cells, groups and labels."""

    def __init__(self, folder: Path, options: ScoreOptions) -> None:
        self._dataset = dataset = FolderDataset(folder)
        require_undamaged(dataset)
        self.paths = dataset.paths  # by stem
        self.pool = Pool()  # whose processes decode its files, and those of the results
        self._remarks: dict[str, tuple[str, ...]] = {}
        self._hole_colour = options.hole_colour or "white"
        home = folder.resolve().parent
        exported = folder.resolve().name == "reference" and (home / EXPORT_FILE).is_file()
        self.export = export = ExportRecord.read(home) if exported else None
        masks = options.masks or (home / "masks" if export else None)
        self.masks_folder = masks
        self._labels = dataset.label_paths
        if export:
            protocol = export.protocol
            self.origin = Origin(
                protocol.dataset, protocol.synthetic, protocol.size, protocol.seed, stains=protocol.stains
            )
            self.cells = [CellName(cell.mask_kind, cell.mask_ratio) for cell in protocol.cells]
            self.names = list(export.groups)
            pair(
                [self.stem(cell, name) for cell in self.cells for name in self.names],
                folder,
                "original",
            )
            self._labels = pair(self.names, home / "labels", "label map") if protocol.labels_sha256 else {}
        else:
            self.origin = Origin(dataset.title, False, "native", 0)
            self.cells = [CellName(as_text(masks.resolve().name) if masks else "none", ALL_RATIOS)]
            self.names = list(dataset.names)
        self._masks = self.partners(masks, "mask") if masks else {}
        if options.masks and options.hole_colour is None:
            paths = list(self._masks.values())
            sample = paths[:: max(len(paths) // _MASKS_JUDGED, 1)]
            refuse_if_most_are_inverted(options.masks, [looks_inverted(read_mask(path)) for path in sample])
        self._stained = self.partners(home / "damaged", "stained picture") if self.origin.stains else {}

    @cached_property
    def profiles(self) -> dict[str, bytes]:
        """Of the originals that have one, by stem. Equal profiles are held once."""
        distinct: dict[bytes, bytes] = {}
        found = ((stem, read_profile(path)) for stem, path in self.paths.items())
        return {stem: distinct.setdefault(profile, profile) for stem, profile in found if profile}

    def describe(self) -> str:
        """How the input was read."""
        paired = f"{self.origin.dataset}: {counted(len(self.paths), 'original')}, paired by name with results"
        if self.masks_folder is None:
            return f"{paired}. There are no masks, so the whole of each result is scored."
        parts = "regions" if self.origin.stains else "holes"
        return f"{paired} and with the masks in {self.masks_folder}, whose {parts} are {self._hole_colour}."

    def remarks(self) -> Sequence[str]:
        """What a reader of the tables must know about the originals that were read."""
        return self.export.remarks if self.export else summarise_remarks(self._remarks)

    def stem(self, cell: CellName, name: str) -> str:
        return self.export.stem(cell, name) if self.export else name

    def partners(self, folder: Path, what: str) -> dict[str, Path]:
        """One file for each original, of the same size."""
        paths = pair(self.paths, folder, what)
        for stem, path in paths.items():
            require_same_size(path, self.paths[stem], what)
        return paths

    def group(self, name: str) -> str:
        return self.export.groups[name] if self.export else self._dataset.group(name)

    def painting(self, name: str) -> Painting:
        if not self.export:
            painting = self.pool.call(self._dataset.load, name, None)
            self._remarks[name] = painting.remarks
            return painting
        image = self.pool.call(read_image, self.paths[self.stem(self.cells[0], name)])
        return Painting(image, self.pool.call(read_labels, self._labels[name]) if self._labels else None)

    def hole(self, name: str, cell: CellName, shape: tuple[int, int]) -> Hole | None:
        if not self._masks:
            return None
        path = self._masks[self.stem(cell, name)]
        hole = self.pool.call(read_mask, path, self._hole_colour)
        if not hole.any():
            raise BadInput(
                f"{path} has no hole, so any restoration would score as perfect; check --hole-colour"
            )
        return hole

    def stain(self, name: str, cell: CellName, image: Image) -> tuple[Hole, Image]:
        region = self.hole(name, cell, (image.shape[0], image.shape[1]))
        assert region is not None  # only an export has stains, and it has their regions
        return region, self.pool.call(read_image, self._stained[self.stem(cell, name)])
