"""A run's tables after a spreadsheet has saved them."""

import csv
import re
import shutil

import pytest

from inkmend.core.errors import BadInput
from inkmend.runs.results import COLUMNS, COPY_FILE, Results


def cells(change):
    return lambda rows: [[change(cell) for cell in row] for row in rows]


def rounded(digits):
    return cells(lambda cell: f"{float(cell):.{digits}g}" if re.fullmatch(r"\d+\.\d+", cell) else cell)


HARMLESS = {
    "sorted": lambda rows: [rows[0], *sorted(rows[1:], reverse=True)],
    "columns moved": lambda rows: [row[::-1] for row in rows],
    "ten digits": rounded(10),
}
HARMFUL = {
    "no leading zeros": cells(lambda cell: re.sub(r"^00(?=\d$)", "", cell)),
    "a date": cells(lambda cell: cell.replace("10-20", "Oct-20")),
    "three digits": rounded(3),
    "a row lost": lambda rows: rows[:-1],
    "a row twice": lambda rows: [*rows, rows[-1]],
    "semicolons": lambda rows: [[";".join(row)] for row in rows],
}


@pytest.fixture(scope="module")
def original(make_run, tmp_path_factory):
    options = {"images": 3, "cells": [("box", "10-20")], "name": "{:03}".format, "side": 4}
    return make_run(tmp_path_factory.mktemp("original"), metrics=["psnr", "fid"], **options)


def sorted_rows(summary):
    return summary.sort_values(["method", "metric"])


def saved(original, folder, tables, change, copy):
    shutil.copytree(original.folder, folder, dirs_exist_ok=True)
    for table in tables:
        rows = list(csv.reader((path := folder / f"{table}.csv").read_text().splitlines()))
        with path.open("w", encoding="utf-8-sig", newline="") as file:
            csv.writer(file).writerows(change(rows))
    if not copy:
        (folder / COPY_FILE).unlink()
    return folder


def test_the_rows_are_read_as_the_run_wrote_them(original, tmp_path, capsys):
    for change in HARMFUL.values():
        read = Results.read(saved(original, tmp_path, COLUMNS, change, copy=True))
        assert all(getattr(read, table).equals(getattr(original, table)) for table in COLUMNS)
        assert "scores.csv was changed after the run" in capsys.readouterr().err


@pytest.mark.parametrize("change", ["no leading zeros", "a date", "semicolons"])
def test_without_the_copy_names_that_a_spreadsheet_changed_are_refused(original, tmp_path, change):
    with pytest.raises(BadInput, match=r"\.csv .*spreadsheet"):
        Results.read(saved(original, tmp_path, ["scores"], HARMFUL[change], copy=False))


@pytest.mark.parametrize("change", HARMLESS)
def test_without_the_copy_a_harmless_change_gives_the_same_summary(original, tmp_path, change):
    read = Results.read(saved(original, tmp_path, COLUMNS, HARMLESS[change], copy=False))
    assert list(read.scores) == list(original.scores)
    for column in ("value", "ci_low", "n"):
        expected = pytest.approx(sorted_rows(original.summary)[column].tolist(), rel=1e-8, nan_ok=True)
        assert sorted_rows(read.summary)[column].tolist() == expected


def test_a_copy_from_before_a_method_was_added_is_not_used(original, make_run, tmp_path):
    later = make_run(tmp_path)
    shutil.copy(original.folder / COPY_FILE, tmp_path)
    assert Results.read(tmp_path).scores.equals(later.scores)
