"""What can be written for a method."""

import json
from pathlib import Path

import pytest

from inkmend.cli.config import with_config
from inkmend.core.errors import BadInput
from inkmend.core.references import split_list
from inkmend.engine.options import RunOptions
from inkmend.methods.specs import parse_spec, parse_specs


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ["net.py", "w.pt", "own/Net.safetensors", "own/tcsmaf.safetensors"]:
        for folder in ["", "lr=0.1", "+wd=0@a"]:
            (path := Path(folder, name)).parent.mkdir(parents=True, exist_ok=True)
            path.touch()


@pytest.mark.parametrize(
    ("text", "name", "weights", "options"),
    [
        ("net.py:Net@own", "net.py:Net@own", "own/Net.safetensors", {}),
        ("Wide=net.py:Net@w.pt+width=8", "Wide", "w.pt", {"width": "8"}),
        ("Ours w/o GAN = net.py:Net@w.pt", "Ours w/o GAN", "w.pt", {}),
        ("Ours+GAN=net.py:Net@w.pt+input.range=-1..1", "Ours+GAN", "w.pt", {"input.range": "-1..1"}),
        ("./lr=0.1/net.py:Net@lr=0.1/w.pt", "net.py:Net@w.pt", "lr=0.1/w.pt", {}),
        (
            "A='+wd=0@a/net.py':Net@'+wd=0@a/w.pt'+a=1e+3+b='c/d+e'",
            "A",
            "+wd=0@a/w.pt",
            {"a": "1e+3", "b": "'c/d+e'"},
        ),
        ("tcsmaf+ft=tcsmaf@lr=0.1/own", "tcsmaf+ft", "lr=0.1/own/tcsmaf.safetensors", {}),
        ("texture-transfer@own", "texture-transfer@own", "own/tcsmaf.safetensors", {}),
        ("快速=telea", "快速", None, {}),
        ("net.py:Mine+radius=3", "net.py:Mine+radius=3", None, {"radius": "3"}),
    ],
)
def test_the_parts_of_a_method(text, name, weights, options, tmp_path, monkeypatch):
    spec = parse_spec(text)
    assert (spec.name, spec.weights, spec.options) == (name, weights and Path(weights), options)
    Path("run.toml").write_text(f"methods = {json.dumps(text)}")
    monkeypatch.chdir(tmp_path / "own")
    [moved] = parse_specs(with_config({"config": tmp_path / "run.toml"}, RunOptions)["methods"])
    assert (moved.name, moved.weights, moved.options) == (name, weights and tmp_path / weights, options)


def test_labels_from_python_and_names_that_would_look_alike():
    specs = parse_specs([{"A": len, "B": "telea"}, "telea", "Telea", "net.py:f", "./lr=0.1/net.py:f"])
    assert [spec.name for spec in specs] == ["A", "B", "telea", "net.py:f", "./lr=0.1/net.py:f"]
    assert [spec.stands_for for spec in specs[:3]] == ["len", "telea", None]


@pytest.mark.parametrize(
    ("methods", "message"),
    [
        ("A=telea,A=biharmonic", "two methods are called A"),
        ("misf=net.py:Net@w.pt", "misf is the name of another method"),
        ("=telea", "cannot label telea"),
        ("Ours=telae", "Did you mean 'telea'"),
        ("Ours=nett.py:Net@w.pt", "file nett.py does not exist"),
        ("net.py@w.pt", "write net.py:"),
        ("net.py:Net@v.pt", "checkpoint v.pt does not exist"),
        ("net.py:Net@lr=1,bs=8/w.pt", "takes quotes"),
        ("lr=0.1/net.py:f", "takes quotes"),
        ("net.py:Net@w.pt+a=1+a=2", "given twice"),
        ("telea+radius=3", "takes no options"),
    ],
)
def test_a_mistake_is_named(methods, message):
    with pytest.raises(BadInput, match=message):
        parse_specs(split_list(methods))
