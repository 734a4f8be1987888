"""key.json: which method made each picture of a study. Raters never get it."""

import json
from pathlib import Path

from inkmend.core.errors import BadInput
from inkmend.core.records import Record
from inkmend.core.tracks import Track

FORMAT = 1
KEY_FILE, PAGE_FILE = "key.json", "send/study.html"
TABLES = ("ratings", "scores", "comparisons", "agreement")
TOP_RATING = 5
OVERALL = "All criteria"


class StudyCase(Record):
    mask_kind: str
    mask_ratio: str
    image: str
    painting: int  # the same for crops of one painting, and for one image under several masks
    items: tuple[str, ...]  # the page's id for each method's picture, in the order of `Key.methods`


class Key(Record):
    format: int = FORMAT
    study: str
    data: str
    protocol_hash: str
    track: Track
    original_shown: bool
    instructions: str
    criteria: tuple[str, ...]
    methods: tuple[str, ...]
    fingerprints: tuple[str, ...]
    cases: tuple[StudyCase, ...]

    @property
    def items(self) -> list[str]:
        return [item for case in self.cases for item in case.items]


def read_key(folder: Path) -> Key:
    path = folder / KEY_FILE
    if not path.is_file():
        raise BadInput(f"{folder} has no {KEY_FILE}; give the folder that `bench study make` wrote first")
    try:
        fields = json.loads(path.read_bytes())
        if fields["format"] > FORMAT:
            raise BadInput(f"{path} was written by a newer inkmend; upgrade to read it")
        return Key.model_validate(fields)
    except (ValueError, KeyError, TypeError) as error:
        raise BadInput(f"{path} is damaged; restore the file that `bench study make` wrote") from error
