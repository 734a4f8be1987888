"""How a loss is filled or a stain is cleaned."""

from inkmend.core.records import Record
from inkmend.edit.refusals import Refusal
from inkmend.restore.record import Step

CLEANER = "cleaner"
_MOST = 65_535  # a pixel holds its recipe's number in 16 bits


class Recipe(Record):
    method: str
    alternative: int = 0
    copied_from: tuple[int, int] | None = None  # the shift to the source, across and down; no method runs
    even_joins: bool = True  # in a stain
    # The rest is set by the repair, as in the record of `bench restore`.
    weights_sha256: str | None = None
    fingerprint: str | None = None
    seed: int | None = None
    joins: tuple[Step, ...] = ()


class Recipes:
    """Numbered from 1. None is ever removed, so that undo need not know of them."""

    def __init__(self, saved: dict[int, str]) -> None:
        self._all = [Recipe.model_validate_json(saved[number]) for number in sorted(saved)]
        self.saved = len(self._all)

    def __len__(self) -> int:
        return len(self._all)

    def __getitem__(self, number: int) -> Recipe:
        return self._all[number - 1]

    def number(self, recipe: Recipe) -> int:
        if recipe not in self._all:
            if len(self._all) == _MOST:
                raise Refusal("refused", f"a scan can be repaired in at most {_MOST} different ways")
            self._all.append(recipe)
        return self._all.index(recipe) + 1
