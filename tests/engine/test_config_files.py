import re
from pathlib import Path

import pytest

from inkmend.cli.config import with_config
from inkmend.core.errors import BadInput
from inkmend.engine.options import RunOptions, ScoreOptions
from inkmend.methods.specs import parse_specs
from inkmend.metrics.custom import select


def read(tmp_path, line):
    (tmp_path / "run.toml").write_text(f'methods = "telea"\n{line}\n', encoding="utf-8")
    return RunOptions.checked(with_config({"config": tmp_path / "run.toml"}, RunOptions))


def test_a_file_can_name_workers_or_a_scheduler(tmp_path):
    assert read(tmp_path, "workers = 4").workers == 4
    assert read(tmp_path, 'scheduler = "tcp://127.0.0.1:8786"').scheduler == "tcp://127.0.0.1:8786"


@pytest.mark.parametrize("folder", ["plain", "lr=1,bs=8", "+wd=0@a", "Bob's (1)"])
def test_paths_follow_the_file_whatever_its_folder_is_called(tmp_path, monkeypatch, folder):
    monkeypatch.chdir(tmp_path)
    home = Path(folder)
    home.mkdir()
    (home / "m.py").write_text("def f(restored, original): return 1")
    (home / "w.pt").touch()
    (home / "run.toml").write_text(
        'methods = "A=m.py:Net@w.pt+d=[1,2], telea"\nmetrics = ["B=m.py:f+better=lower"]\n'
        'masks = "crack,holes"\ndataset = "p"\nsketcher = "informative-drawings@w.pt"'
    )
    options = RunOptions.checked(with_config({"config": home / "run.toml"}, RunOptions))
    own, telea = parse_specs(options.methods)
    assert (own.name, own.file, own.weights, telea.name) == ("A", home / "m.py", home / "w.pt", "telea")
    assert (own.options, options.guidance().sketcher_weights) == ({"d": "[1,2]"}, home / "w.pt")
    assert (select(options.metrics)[0].info.name, options.dataset) == ("B", str(home / "p"))

    (home / "score.toml").write_text('restored = ["a,b"]\nreference = "p"\nmasks = "crack"')
    scoring = ScoreOptions.checked(with_config({"config": home / "score.toml"}, ScoreOptions))
    assert (scoring.restored, scoring.masks) == ([home / "a,b"], home / "crack")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("limit =\xa03", r"line 2, column 8), in 'limit =\xa03'"),
        ("```", "in '```'"),
        ('out = ""', "out is empty"),
        ('dataset = " "', "dataset is empty"),
        (r'out = "runs\new"', "write paths with /"),
        ("workers = 100000", "less than or equal to 256"),
    ],
)
def test_a_slip_is_named(tmp_path, line, words):
    with pytest.raises(BadInput, match=re.escape(words)):
        read(tmp_path, line)
