"""A folder of results that were made elsewhere, in the place of a method."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2

from inkmend.core.arrays import Image
from inkmend.core.errors import BadInput
from inkmend.core.hashing import content_hash, hash_of_set, sha256_of
from inkmend.core.progress import note
from inkmend.core.system.limits import in_threads
from inkmend.core.tracks import Track
from inkmend.datasets.images import has_lossy_compression, read_image, read_profile
from inkmend.datasets.listing import as_text
from inkmend.engine.cases import Case
from inkmend.engine.external.agreement import Agreement, compare
from inkmend.engine.external.reference_folder import ReferenceFolder
from inkmend.engine.external.result_checks import check_results
from inkmend.engine.methods import Output
from inkmend.methods.interface import composite
from inkmend.runs.record import MethodRecord, Source

_FAINT = 4  # levels


class OutputFolder:
    def __init__(self, name: str, folder: Path, reference: ReferenceFolder, track: Track) -> None:
        self.key = name, track.value
        self._folder, self._reference, self._track = folder, reference, track
        self._paths = reference.partners(folder, "restoration")
        self._files = {stem: sha256_of(path) for stem, path in self._paths.items()}
        self._compared: dict[str, tuple[str, Agreement]] = {}  # by stem, with the hash of its pixels
        self._without_profile: set[str] = set()

    def record(self, force: bool) -> MethodRecord:
        """Once all its files are compared. A certain fault is refused, or with `force` becomes a remark."""
        reference = self._reference
        results = {path: self._compared[stem][1] for stem, path in self._paths.items()}
        originals = {path: reference.paths[stem] for stem, path in self._paths.items()}
        try:
            doubts = check_results(self._folder, results, originals, self._track, force)
        except BadInput as fault:
            raise BadInput(f"{str(fault).rstrip('.')}. --force scores the results as they are.") from fault
        remarks = (*doubts, *self._remarks_on_files())
        for remark in remarks:
            note(f"{self.key[0]}: {remark}")
        fingerprint = hash_of_set(stem + pixels for stem, (pixels, _) in self._compared.items())
        source = Source.model_construct(text=str(self._folder))  # a path need not be valid Unicode
        return MethodRecord(
            name=self.key[0], track=self._track, fingerprint=fingerprint, remarks=remarks, source=source
        )

    def outputs(self, cases: Sequence[Case]) -> Iterator[Output]:
        return in_threads(self._output, cases)

    def _remarks_on_files(self) -> Iterator[str]:
        of_all = f"of {len(self._paths):,} results"
        if lossy := sum(map(has_lossy_compression, self._paths.values())):
            yield f"{lossy:,} {of_all} are JPEG or lossy WebP, so compression is part of the score."
        if stripped := len(self._without_profile):
            yield f"{stripped:,} {of_all} lost their original's colour profile, and were read through it."

    def compare(self, cases: Sequence[Case]) -> None:
        for case in cases:
            image, hole = self._read(case), None if self._track == Track.SYNTHESIS else case.hole
            if case.stained is not None:  # where a stain is fainter, an honest result can be exact
                hole = cv2.absdiff(case.stained, case.painting.image).max(axis=2) > _FAINT
            agreement = compare(case.painting.image, image, hole)
            self._compared[self._reference.stem(case.cell, case.image)] = content_hash(image), agreement

    def _output(self, case: Case) -> Output:
        image = self._read(case)
        if case.hole is not None and self._track != Track.SYNTHESIS:
            image = composite(case.painting.image, case.hole, image)
        return Output(image)

    def _read(self, case: Case) -> Image:
        stem = self._reference.stem(case.cell, case.image)
        path, profile = self._paths[stem], self._reference.profiles.get(stem)
        image = self._reference.pool.call(read_image, path)
        # Most tools drop a profile and keep the samples, but some convert to sRGB. The pixels show which.
        if profile and not read_profile(path):
            through = self._reference.pool.call(read_image, path, profile)
            if _distance(through, case) < 0.9 * _distance(image, case):
                image = through
                self._without_profile.add(stem)
        if sha256_of(path) != self._files[stem]:
            raise BadInput(f"{path} changed while it was in use; run the command again")
        return image


def _distance(image: Image, case: Case) -> float:
    """From the original, outside the hole."""
    known = None if case.hole is None else (~case.hole).view("uint8")
    return cv2.norm(image, case.painting.image, cv2.NORM_L1, known)


def named_folders(folders: Sequence[Path]) -> list[tuple[str, Path]]:
    """Each folder's name, with as many of its parents as it takes to tell them apart."""
    distinct = {folder.resolve(): folder for folder in folders}
    depth = 1
    while max(Counter(path.parts[-depth:] for path in distinct).values()) > 1:
        depth += 1
    return [(as_text("/".join(path.parts[-depth:])), folder) for path, folder in distinct.items()]
