"""A network with random weights is timed, and never scored."""

import pytest

from inkmend.cli.app import main
from inkmend.core.errors import BadInput
from inkmend.methods.networks.checkpoint import read_card
from inkmend.methods.specs import parse_spec, parse_specs

pytestmark = pytest.mark.usefixtures("no_views")


def test_it_has_latency_memory_and_parameters_and_nothing_else(run, monkeypatch):
    monkeypatch.setattr("inkmend.engine.store.METRICS", {})  # which any set metric would need
    names = ["sdm+untrained=compact+steps=1", "spade+untrained=compact", "tcsmaf+untrained=compact"]
    results = run(names, metrics="psnr,kd-dino,latency", size=32, limit=2, save_images=True)
    assert results.summary.dropna(subset="value")[["method", "metric"]].to_numpy().tolist() == [
        [name, "latency"] for name in names
    ]
    assert not (results.folder / "pictures").exists()
    for method in results.record.methods:
        shipped = read_card(parse_spec(name := method.name.partition("+")[0]).weights, name)
        assert (method.untrained, method.parameters) == (True, shipped.parameters)
        assert method.peak_memory_mb is not None


def test_it_stays_out_of_a_study(run, tmp_path):
    folder = run("telea,navier-stokes,tcsmaf+untrained=compact", metrics="psnr,latency", size=32).folder
    make = ["study", "make", str(folder), "--criteria", "A", "--images", "2", "--out"]
    assert main([*make, str(tmp_path / "study")]) == 0
    assert "untrained" not in (tmp_path / "study" / "key.json").read_text()
    assert main([*make, str(tmp_path / "named"), "--methods", "telea,tcsmaf+untrained=compact"]) == 2


def test_it_is_refused_for_anything_but_timing(run):
    with pytest.raises(BadInput, match="add latency to --metrics"):
        run("han+untrained=paper")
    with pytest.raises(BadInput, match="can only be timed"):
        parse_spec("han+untrained=paper")  # as `bench restore` reads its method
    with pytest.raises(BadInput, match="Did you mean 'paper'"):
        run("han+untrained=papr", metrics="latency")
    for text in ("telea+untrained=paper", "han@w.pt+untrained=paper", "han+untrained="):
        with pytest.raises(BadInput, match="give a network"):
            parse_specs([text])
