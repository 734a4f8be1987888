"""CSV files in which names stay text: a spreadsheet would run a method called `=1+1` as a formula."""

import re
from pathlib import Path
from typing import IO

import pandas as pd

from inkmend.core.outputs import atomic

_NEEDS_QUOTE = r"^(?=[=+\-@\t\r'])"


def guarded(table: pd.DataFrame) -> pd.DataFrame:
    """Text or a heading that starts like a formula gets a leading apostrophe."""
    texts = table.select_dtypes(exclude=["number", "bool"]).astype("string").astype("category")
    cells = {name: texts[name].str.replace(_NEEDS_QUOTE, "'", regex=True) for name in texts}
    return table.assign(**cells).rename(columns=lambda name: re.sub(_NEEDS_QUOTE, "'", name))


def write_csv(path: Path, table: pd.DataFrame, encoding: str = "utf-8") -> None:
    """`read_csv` takes the apostrophes off the cells again."""
    with atomic(path) as partial:
        guarded(table).to_csv(partial, index=False, encoding=encoding, lineterminator="\n")


def read_csv(path: Path | IO[bytes], columns: dict[str, type]) -> pd.DataFrame:
    """An image called `001` or `NA` keeps its name, and floats come back exactly."""
    blanks = {name: [""] for name, kind in columns.items() if kind is not str}
    texts = pd.read_csv(path, usecols=list(columns), dtype=object, keep_default_na=False, na_values=blanks)
    # Python converts the numbers: pandas' own parser may miss the last digit.
    return texts[list(columns)].assign(
        **{
            name: _unguarded(texts[name]) if kind is str else texts[name].to_numpy().astype(kind)
            for name, kind in columns.items()
        }
    )


def _unguarded(texts: pd.Series) -> pd.Index:
    """Each name is handled once, however many rows repeat it."""
    places, names = texts.factorize(use_na_sentinel=False)
    return names.astype(str).str.removeprefix("'").take(places)
