import re

import pytest

from inkmend.cli.config import with_config
from inkmend.core.errors import BadInput
from inkmend.engine.options import RunOptions


def read(tmp_path, line):
    (tmp_path / "run.toml").write_text(f'methods = "telea"\n{line}\n', encoding="utf-8")
    return RunOptions.checked(with_config({"config": tmp_path / "run.toml"}, RunOptions))


def test_a_file_can_name_workers_or_a_scheduler(tmp_path):
    assert read(tmp_path, "workers = 4").workers == 4
    assert read(tmp_path, 'scheduler = "tcp://127.0.0.1:8786"').scheduler == "tcp://127.0.0.1:8786"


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
