"""The built-in data set: a seeded painter of synthetic ink landscapes, with labels and depth."""

from inkmend.datasets.synthetic.painter import paint
from inkmend.datasets.synthetic.splits import SyntheticDataset

__all__ = ["SyntheticDataset", "paint"]
