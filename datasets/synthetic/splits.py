"""The fixed train, validation and test pictures of the synthetic data set."""

from collections.abc import Sequence

from inkmend.core.errors import BadInput, unknown_name
from inkmend.core.seeds import derive_seed
from inkmend.datasets.dataset import Painting, Split
from inkmend.datasets.synthetic.painter import DEFAULT_SIZE, paint

COUNTS = {"train": 600, "val": 32, "test": 32}
SECONDS_A_PAINTING = 0.13  # roughly, at any size up to 512 pixels


class SyntheticDataset:
    """One split. Pictures are painted when they are loaded; nothing is stored."""

    title = "synthetic"
    has_labels = True

    def __init__(self, split: Split) -> None:
        if split not in COUNTS:
            raise unknown_name("split", split, COUNTS)
        self.names: Sequence[str] = tuple(f"{split}-{index:04d}" for index in range(COUNTS[split]))

    def group(self, name: str) -> str:
        return name

    def load(self, name: str, size: int | None) -> Painting:
        if name not in self.names:
            raise BadInput(
                f"no synthetic painting {name!r} in this split; use {self.names[0]} to {self.names[-1]}."
            )
        return paint(derive_seed("synthetic", name), DEFAULT_SIZE if size is None else size)
