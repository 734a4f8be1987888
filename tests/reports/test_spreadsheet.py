import pandas as pd

from inkmend.runs.spreadsheet import write_csv


def test_blanks_stay_blank_and_formulas_stay_text(tmp_path):
    table = pd.DataFrame({"name": ["=1+1", None, float("nan")], "@me": [None] * 3, "value": [0.5, None, -1]})
    write_csv(tmp_path / "table.csv", table)
    assert (tmp_path / "table.csv").read_text() == "name,'@me,value\n'=1+1,,0.5\n,,\n,,-1.0\n"
