"""A reader who follows a page from top to bottom: saves its files, runs its commands and compares the output.

To keep that cheap, `cheaper` changes each command's amounts, and the `reader` fixture saves some processes.
"""

import re
import shlex
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from inkmend.cli.app import main
from inkmend.core.system.children import Pool
from inkmend.datasets.images import write_image
from inkmend.methods.restorer import load_restorer

ROOT = Path(__file__).resolve().parents[2]
AMOUNTS = {"--steps": "1", "--seeds": "1", "--devices": "1", "--limit": "2"}
SMALL_CROPS = 'phases.*.batches={"count":1,"side":32}'


class Page:
    def __init__(self, path):
        self.path = ROOT / path
        self.text = self.path.read_text(encoding="utf-8")
        self.blocks = re.findall(r"^```(\w*)\n(.*?)^```$", self.text, re.S | re.M)
        self.prose = re.sub(r"^```.*?^```$", "", self.text, flags=re.S | re.M)

    def commands(self):
        return [line for language, code in self.blocks if language == "sh" for line in lines_of(code)]


def lines_of(code):
    return [line for line in code.replace("\\\n", " ").splitlines() if line and not line.startswith("#")]


def cheaper(words):
    """One step, seed and device, and two built-in paintings. Unless the page says, PSNR at 64x64."""
    words = ["--steps" if word == "--minutes" else word for word in words]
    words = [AMOUNTS.get(option, word) for option, word in zip(["", *words], words, strict=False)]
    command, defaults = words[0], {}
    if command == "train":
        return [*words, "--set", SMALL_CROPS]
    if "--config" in words or "--real-damage" in words:  # which settle their metrics and size
        return words
    if command in ("run", "score", "reproduce"):
        defaults["--metrics"] = "psnr"
    if command in ("run", "export", "reproduce") and "--suite" not in words:
        defaults |= {"--size": "64"} if "--dataset" in words else {"--size": "64", "--limit": "2"}
    return [*words, *(word for pair in defaults.items() if pair[0] not in words for word in pair)]


def wording(text):
    """Without the numbers and marks, which depend on the amounts."""
    return " ".join(re.findall(r"(?<![\da-z])[A-Za-z]{2,}", text))


class Reader:
    def __init__(self, capsys):
        self._capsys, self.printed = capsys, {}

    def save_files(self, page):
        for _, code in Page(f"docs/{page}").blocks:
            if name := re.match(r"# (\w+\.(?:py|toml))\n", code):
                Path(name[1]).write_text(code, encoding="utf-8")

    def follow(self, page, instead=None, other_output=None):
        """`instead` maps a part of a command to what the reader does in its place, given the command.

        `other_output` is a pattern for the lines of the page's output that a cheaper command does not print.
        """
        self.save_files(page)
        for language, code in Page(f"docs/{page}").blocks:
            if language == "sh":
                for line in lines_of(code):
                    next((act for part, act in (instead or {}).items() if part in line), self.run)(line)
            elif language == "text":
                printed = wording(list(self.printed.values())[-1])
                for line in code.splitlines():
                    if not (other_output and re.search(other_output, line)):
                        assert wording(line) in printed, line

    def run(self, line, status=0):
        program, *words = shlex.split(line, comments=True)
        if program != "bench":
            subprocess.run([sys.executable if program == "python" else program, *words], check=True)
            return
        ended, (out, err) = main(cheaper(words)), self._capsys.readouterr()
        self.printed[line] = err + out
        assert ended == status, f"{line}\n{err}"


class NoChild(Pool):
    def __init__(self, *_):
        pass

    def close(self):
        pass


@contextmanager
def in_this_process(spec, machine, guidance, *_):
    yield load_restorer(spec, machine.device, guidance)


@pytest.fixture(scope="session")
def page_of():
    return Page


@pytest.fixture
def reader(tmp_path, monkeypatch, capsys, pictures):
    """In an empty folder but for `paintings`. What is left out here has tests of its own."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("inkmend.engine.methods.open_restorer", in_this_process)
    monkeypatch.setattr("inkmend.methods.training.lineup.Child", NoChild)
    monkeypatch.setattr("inkmend.reports.figures.run_figures.drawings", lambda *_: [])  # the report's plots
    monkeypatch.setattr("inkmend.methods.training.holes._MASKS_KEPT", 4)
    monkeypatch.setattr("inkmend.methods.training.corpus.SCORED_SIDE", 64)  # of the validation
    for name, image in zip(["01", "02", "scroll_left", "scroll_right"], pictures, strict=True):
        write_image(f"paintings/{name}.png", image)
    return Reader(capsys)
