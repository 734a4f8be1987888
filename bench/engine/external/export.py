"""`bench export`: a run's problems as files, for a method that runs elsewhere."""

import re
from functools import partial
from pathlib import Path
from typing import Literal

from inkmend.core.errors import BadInput
from inkmend.core.networks.pretrained import offline
from inkmend.core.outputs import claimed, require_own_folder, write_text
from inkmend.core.progress import note, tracked
from inkmend.core.records import Record
from inkmend.core.system.limits import in_threads
from inkmend.datasets.images import write_once
from inkmend.engine.cases import CellName, DamagedDataset, load_cases
from inkmend.engine.manifest import build_manifest
from inkmend.engine.options import ExportOptions
from inkmend.methods.interface import erase
from inkmend.runs.record import Protocol

EXPORT_FILE = "export.json"


class ExportRecord(Record):
    """Lets `bench score` name the data set and the cells as the run that it will be merged with does."""

    format: Literal[1] = 1
    protocol: Protocol
    groups: dict[str, str]  # by image
    remarks: tuple[str, ...] = ()  # for the tables

    @classmethod
    def read(cls, folder: Path) -> "ExportRecord":
        try:
            return cls.model_validate_json((folder / EXPORT_FILE).read_bytes())
        except ValueError as error:
            raise BadInput(
                f"{folder / EXPORT_FILE} is damaged or from a newer inkmend; export again"
            ) from error

    def describes(self, protocol: Protocol) -> bool:
        """Groups aside: exports of 0.2.0 and before did not join copies of one painting."""
        return protocol.changed(groups_sha256=self.protocol.groups_sha256) == self.protocol

    def stem(self, cell: CellName, image: str) -> str:
        """A case's path within reference/, damaged/ and masks/. Several cells get a sub-folder each."""
        if len(self.protocol.cells) == 1:
            return image
        # With dots: a folder such as `my_masks` would be taken for masks, and not read.
        return f"{cell.mask_ratio}.{re.sub(r'[-_:]', '.', cell.mask_kind)}/{image}"


def export(options: ExportOptions) -> ExportRecord:
    with offline(options.offline):
        data, out = DamagedDataset(options, stains=options.stains), options.out
    require_own_folder(out, EXPORT_FILE)
    note(data.describe())
    with data.in_processes():
        return _export(data, out)


def _export(data: DamagedDataset, out: Path) -> ExportRecord:
    record = ExportRecord(
        protocol=build_manifest(data).protocol,
        groups={name: data.group(name) for name in data.names},
        remarks=data.remarks(),
    )
    with claimed(out, EXPORT_FILE):
        if (out / EXPORT_FILE).exists() and not _is_same(ExportRecord.read(out), record):
            raise BadInput(f"{out} holds a different export; give a new --out")
        write_text(out / EXPORT_FILE, record.model_dump_json(indent=2) + "\n")
        for _ in in_threads(partial(_write, data, record, out), tracked(data.names, "Writing")):
            pass
    return record


def _write(data: DamagedDataset, record: ExportRecord, out: Path, name: str) -> None:
    cases = load_cases(data, name)
    painting = cases[0].painting
    if painting.labels is not None:
        write_once(out / "labels" / f"{name}.png", painting.labels)
    for case in cases:
        hole, file = case.hole, f"{record.stem(case.cell, name)}.png"
        assert hole is not None
        write_once(out / "reference" / file, painting.image)
        write_once(
            out / "damaged" / file, erase(painting.image, hole) if case.stained is None else case.stained
        )
        write_once(out / "masks" / file, hole)


def _is_same(earlier: ExportRecord, now: ExportRecord) -> bool:
    return earlier.groups == now.groups and earlier.describes(now.protocol)
