"""The scans that were named, and the folder for the work on them. One scan is open at a time."""

import json
import threading
from contextlib import suppress
from pathlib import Path

from inkmend.core.errors import BadInput
from inkmend.core.outputs import require_own_folder, write_text
from inkmend.datasets.classes import PALETTE, Class
from inkmend.datasets.listing import as_text
from inkmend.datasets.scans import read_header
from inkmend.edit.options import EditOptions
from inkmend.edit.refusals import Refusal
from inkmend.edit.session import Answer, Session
from inkmend.edit.store import FORMAT
from inkmend.edit.toolbox import Toolbox
from inkmend.edit.work import Work, saved_status
from inkmend.restore.jobs import MOST_FILLS, find_scans

_FOLDER = "inkmend-edits"
_MARKER = "edit.json"  # for which other commands pass over the folder when they look for paintings
_SAMPLE = "sample"


class Editor:
    def __init__(self, options: EditOptions) -> None:
        image = options.image
        self.out = (
            options.out or (Path() if image is None else image if image.is_dir() else image.parent) / _FOLDER
        )
        if image is None:
            scans = {_SAMPLE: self.out / f"{_SAMPLE}.png"}
        elif image.is_dir():
            scans = find_scans(image, self.out, ())
        else:
            read_header(image)
            scans = {as_text(image.stem): image}
        self._scans = list(scans.items())
        self.toolbox = Toolbox(options)
        self._claim_folder()
        if image is None and not scans[_SAMPLE].exists():
            from inkmend.edit.sample import write_sample

            write_sample(scans[_SAMPLE])
        self._session: Session | None = None
        self._opening = threading.Lock()

    def _claim_folder(self) -> None:
        require_own_folder(self.out, _MARKER)
        try:
            if not (self.out / _MARKER).exists():
                write_text(self.out / _MARKER, json.dumps({"format": FORMAT}) + "\n")
        except OSError as error:
            reason = (error.strerror or str(error)).lower()
            raise BadInput(
                f"cannot write to {self.out}: {reason}; give --out a folder for your work."
            ) from error

    def close(self) -> None:
        if self._session:
            self._session.close()
            self._session.repairer.wait(5)  # libraries may crash if the process ends while they are at work
        self.toolbox.close()

    def read_ahead(self) -> None:
        """A lone scan is read while the browser starts."""
        if len(self._scans) == 1:
            with suppress(Exception):  # it is reported when the page asks for the scan
                self.open(0)

    def cancel(self) -> None:
        if self._session:
            self._session.cancel()

    def offer(self) -> Answer:
        return {
            "scans": [{"name": name, "status": self._status(name, path)} for name, path in self._scans],
            "methods": [{"name": name, "description": text} for name, text in self.toolbox.methods.items()],
            "classes": [
                {"name": each.name.lower(), "colour": f"#{PALETTE[each].tobytes().hex()}"} for each in Class
            ],
            "alternatives": MOST_FILLS,
        }

    def session(self, index: int) -> Session:
        session = self._session
        if session is None or session.name != self._scan(index)[0]:
            raise Refusal("closed")
        return session

    def open(self, index: int, afresh: bool = False) -> Session:
        """With `afresh`, an open scan whose file has changed is read again."""
        name, path = self._scan(index)
        with self._opening:
            session = self._session
            if session and session.name == name and not (afresh and session.work.scan_changed):
                return session
            try:
                read_header(path)  # before the open one is given up
                if session:
                    session.close()
                self._session = session = None  # two scrolls need not be in memory together
                work = Work(path, self._folder_of(name))
            except Refusal:
                raise
            except BadInput as error:
                raise Refusal("unreadable", str(error)) from error
            self._session = Session(name, work, self.out, self.toolbox)
            return self._session

    def _scan(self, index: int) -> tuple[str, Path]:
        if index >= len(self._scans):
            raise Refusal("refused", f"there is no scan {index}")
        return self._scans[index]

    def _folder_of(self, name: str) -> Path:
        return self.out / "work" / f"{name}.work"  # with an ending, so that no name leads out of the folder

    def _status(self, name: str, path: Path) -> str:
        with self._opening:
            session = self._session
            return (
                session.work.status
                if session and session.name == name
                else saved_status(path, self._folder_of(name))
            )
