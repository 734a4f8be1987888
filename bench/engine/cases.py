"""The problems of a run: paintings, and a hole for each in every cell."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

from inkmend.core.arrays import Hole, Image
from inkmend.core.errors import BadInput
from inkmend.core.references import quoted
from inkmend.core.system.children import SECONDS_A_FILE, Pool, process_pool
from inkmend.core.wording import counted
from inkmend.datasets import paintings_200
from inkmend.datasets.catalog import DATASETS, open_dataset
from inkmend.datasets.dataset import Dataset, Painting, fixed_sample, summarise_remarks
from inkmend.datasets.folder import FolderDataset
from inkmend.datasets.real_damage import DamagedScans, require_undamaged
from inkmend.datasets.synthetic import SECONDS_A_PAINTING
from inkmend.engine.options import DataOptions
from inkmend.masks.folder import MaskFolder, PairedMasks
from inkmend.masks.ratio import RatioBin
from inkmend.masks.sources import CustomMasks, Generated, MaskSource, open_masks
from inkmend.masks.stain_sources import GeneratedStains, StainSource, open_stains
from inkmend.masks.stains import stained
from inkmend.runs.record import ALL_RATIOS
from inkmend.runs.results import CaseName
from inkmend.suite.catalog import CELLS, find_suite

_SMALL_SET = 256  # paintings of up to 256x256. A run reads each twice, and a small set is kept in between.


class CellName(NamedTuple):
    mask_kind: str
    mask_ratio: str


@dataclass(frozen=True)
class Origin:
    """What the protocol records besides the content."""

    dataset: str
    synthetic: bool
    size: int | Literal["native"]
    seed: int
    real_damage: bool = False
    stains: bool = False


@dataclass(frozen=True)
class Case:
    """One painting with one hole."""

    cell: CellName
    image: str
    painting: Painting
    hole: Hole | None  # or the region of the stain
    stained: Image | None = None  # in the stains track. Outside the region it equals the painting.

    @property
    def picture(self) -> Image:
        """All that a method's input may be made from."""
        return self.painting.image if self.stained is None else self.stained

    @property
    def name(self) -> CaseName:
        return *self.cell, self.image


class CaseSource(Protocol):
    @property
    def origin(self) -> Origin: ...

    @property
    def names(self) -> Sequence[str]: ...

    @property
    def cells(self) -> Sequence[CellName]: ...

    def group(self, name: str) -> str: ...

    def painting(self, name: str) -> Painting: ...

    def hole(self, name: str, cell: CellName, shape: tuple[int, int]) -> Hole | None:
        """None where outputs made elsewhere come without masks."""

    def stain(self, name: str, cell: CellName, image: Image) -> tuple[Hole, Image]:
        """In the stains track: the region, and the painting's `image` with the stain on it."""


def load_cases(data: CaseSource, name: str) -> list[Case]:
    """A painting in each cell."""
    painting = data.painting(name)
    if data.origin.stains:
        return [Case(cell, name, painting, *data.stain(name, cell, painting.image)) for cell in data.cells]
    height, width = painting.image.shape[:2]
    return [Case(cell, name, painting, data.hole(name, cell, (height, width))) for cell in data.cells]


def _with_masks(options: DataOptions) -> tuple[Dataset, str]:
    """The data set, and what names its masks."""
    if not options.real_damage:
        dataset = open_dataset(options.dataset, "test")
        require_undamaged(dataset)
        return dataset, options.masks
    if options.dataset in DATASETS:
        raise BadInput("--real-damage needs a folder of damaged scans; name it with --dataset DIR")
    scans = DamagedScans(Path(options.dataset).expanduser())
    if "masks" in options.model_fields_set:
        return scans, options.masks
    return scans, f"{quoted(str(scans.masks_folder()))}+pool=false"


class DamagedDataset:
    """A data set's test split, with masks or `stains` from generators or folders."""

    def __init__(self, options: DataOptions, *, check: bool = True, stains: bool = False) -> None:
        """Without `check`, that is left to the caller: it reads every file in a folder of masks."""
        self._options = options
        self._size = None if options.size == "native" else options.size
        self._masks: dict[CellName, tuple[MaskSource | StainSource, RatioBin]] = {}
        self.sources: Sequence[MaskSource | StainSource] = ()
        names = self._open_suite(options.suite) if options.suite else self._open(options, stains)
        self.cells = list(self._masks)
        synthetic = options.dataset == "synthetic" and not options.suite
        title = options.suite or self._dataset.title
        self.origin = Origin(title, synthetic, options.size, options.seed, options.real_damage, stains)
        self.names = fixed_sample(names, options.limit)
        small = self._size and len(self.names) * max(self._size / 256, 1) ** 2 <= _SMALL_SET
        self._shapes: dict[str, tuple[int, int] | None] = {}  # of the files that were read
        self._remarks: dict[str, tuple[str, ...]] = {}
        self._pool = Pool()
        self._ahead: dict[str, Callable[[], Painting]] = {}
        self._wanted_ahead = self.names if small else ()
        self._load = cache(self._read) if small else self._read
        kept = small and len(self.cells) <= 8
        self._hole = cache(self._make_hole) if kept else self._make_hole
        self._stains: dict[tuple[str, CellName], tuple[Hole, Image]] = {}  # with the region's pixels alone
        self._keeps_stains = bool(kept)
        if check:
            self.check()

    def _open(self, options: DataOptions, stains: bool) -> Sequence[str]:
        """Returns the paintings that have a mask."""
        ratios = {str(ratio): ratio for ratio in map(RatioBin.parse, options.mask_ratio or ["20-30"])}
        self._dataset, masks = _with_masks(options)
        if stains:
            self.sources = open_stains(masks)
        else:
            self.sources = open_masks(masks, options.hole_colour, self._dataset.names, self._size)
        paired = [source for source in self.sources if isinstance(source, PairedMasks)]
        if options.real_damage and paired != self.sources:
            raise BadInput(
                "each damaged scan needs its own mask; give --masks a folder of masks with their names"
            )
        if paired and not options.mask_ratio:
            ratios = {ALL_RATIOS: RatioBin(0, 100)}
        for source in self.sources:
            for label, ratio in ratios.items():
                self._masks[CellName(source.kind, label)] = source, ratio
        return self._with_masks_in_bin(paired, ratios) if paired else self._dataset.names

    def _open_suite(self, name: str) -> Sequence[str]:
        split = find_suite(name).split
        folder = paintings_200.prepare(split)
        self._dataset = open_dataset(folder / split)
        paths = {"nvidia": folder / "nvidia", "mixed": folder / "mixed" / split}
        sources = {
            kind: open_masks(paths[kind], "white", self._dataset.names, self._size)[0] for kind in paths
        }
        for kind, ratio in CELLS:
            self._masks[CellName(kind, ratio)] = sources[kind], RatioBin.parse(ratio)
        return self._dataset.names

    def _with_masks_in_bin(self, paired: list[PairedMasks], ratios: dict[str, RatioBin]) -> list[str]:
        """A run has every painting in each of its cells, and a painting's own mask lies in one bin."""
        if len(ratios) > 1 or (ALL_RATIOS in ratios and len(paired) < len(self.sources)):
            raise BadInput(
                f"each painting has its own mask in {paired[0].path}, so it lies in one bin only; give one "
                "--mask-ratio a run, or score paired masks by themselves without one."
            )
        (ratio,) = ratios.values()
        names = set.intersection(*(set(source.paintings(ratio)) for source in paired))
        if not names:
            raise BadInput(f"no painting has a mask of {ratio}% in every folder; give each folder a run.")
        return sorted(names)

    @property
    def located(self) -> DataOptions:
        """Its options, with paths that mean the same from any directory."""
        fields = self._options.model_dump(include=set(DataOptions.model_fields))
        if self._options.suite:
            return DataOptions.checked(fields)
        if self._options.dataset not in DATASETS:
            fields["dataset"] = Path(self._options.dataset).expanduser().absolute()
        fields["masks"] = [source.located for source in self.sources]
        return DataOptions.checked(fields)

    def describe(self) -> str:
        """How the input was read, for stderr."""
        count = counted(len(self._dataset.names), "damaged scan" if self.origin.real_damage else "painting")
        if self._options.suite:
            cells = ", ".join(f"{kind} {ratio}%" for kind, ratio in self.cells)
            return f"{self.origin.dataset}: {count}, each with the suite's masks ({cells})."
        if len(self.names) < len(self._dataset.names):
            count = f"{len(self.names):,} of {count}"
        unsplit = isinstance(self._dataset, FolderDataset) and not self._dataset.has_splits
        where = "in a folder without splits" if unsplit else "in the test split"
        labels = ", with label maps" if self._dataset.has_labels else ""
        masks = ", and ".join(source.describe() for source in self.sources)
        damage = "stains" if self.origin.stains else "masks"
        return f"{self.origin.dataset}: {count} {where}{labels}; {damage} {masks}."

    def remarks(self) -> tuple[str, ...]:
        """What a reader of the tables must know about the paintings that were read, and their labels."""
        remarks = summarise_remarks(self._remarks)
        if isinstance(self._dataset, FolderDataset) and self._dataset.is_model_labelled():
            remarks.append(
                "The label maps are model-labelled, by the segmenter in `bench pairs`. Unless they were "
                "corrected since, mIoU measures consistency with the segmenter and not accuracy."
            )
        return tuple(remarks)

    def check(self) -> None:
        for source, ratio in self._masks.values():
            source.check(ratio, self._size)

    @contextmanager
    def in_processes(self) -> Iterator[None]:
        """Within the block, other processes generate and decode paintings and masks, if there are many."""
        seconds = SECONDS_A_PAINTING if self.origin.synthetic else SECONDS_A_FILE
        for source, _ in self._masks.values():
            generated = isinstance(source, Generated | GeneratedStains)
            seconds += Generated.seconds(self._size) if generated else SECONDS_A_FILE
        try:
            with process_pool(len(self.names) * seconds) as self._pool:
                yield
        finally:
            self._pool, self._ahead = Pool(), {}

    def read_ahead(self) -> None:
        """While the networks load, which keeps only one core busy."""
        self._ahead = {name: self._start_reading(name) for name in self._wanted_ahead}

    def group(self, name: str) -> str:
        return self._dataset.group(name)

    def painting(self, name: str) -> Painting:
        return self._load(name)

    def hole(self, name: str, cell: CellName, shape: tuple[int, int]) -> Hole:
        return self._hole(name, cell, shape)

    def stain(self, name: str, cell: CellName, image: Image) -> tuple[Hole, Image]:
        region, pixels = self._stains.get((name, cell)) or self._make_stain(name, cell, image)
        if self._keeps_stains:
            self._stains[name, cell] = region, pixels
        picture = image.copy()
        picture[region] = pixels
        return region, picture

    def _make_stain(self, name: str, cell: CellName, image: Image) -> tuple[Hole, Image]:
        source, ratio = self._masks[cell]
        assert isinstance(source, StainSource)
        pool = self._pool if isinstance(source, GeneratedStains) else Pool()  # a folder is too much to send
        try:
            absorbance, region = pool.call(source.stain, name, image.shape[:2], ratio, self.origin.seed)
        except BadInput as error:
            raise BadInput(f"{name}: {error}") from error
        return region, stained(image[region], absorbance[region])

    def _read(self, name: str) -> Painting:
        wait = self._ahead.pop(name, None) or self._start_reading(name)
        painting = wait()
        self._shapes[name], self._remarks[name] = painting.file_shape, painting.remarks
        return painting

    def _start_reading(self, name: str) -> Callable[[], Painting]:
        return self._pool.start(self._dataset.load, name, self._size)

    def _make_hole(self, name: str, cell: CellName, shape: tuple[int, int]) -> Hole:
        source, ratio = self._masks[cell]
        assert not isinstance(source, StainSource)
        if isinstance(source, MaskFolder):
            self.check()  # or each process would sort all its files into bins
        pool = Pool() if isinstance(source, CustomMasks) else self._pool
        try:
            if isinstance(source, PairedMasks):
                source.require_fit(name, self._shapes.get(name) or self.painting(name).file_shape or shape)
            return pool.call(source.hole, name, shape, ratio, self.origin.seed)
        except BadInput as error:
            raise BadInput(f"{name}: {error}") from error
