"""`lama` and `mat` by name, with stand-in files on a loopback server in place of the published ones."""

import hashlib
import json
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
import torch

from inkmend.cli.app import main
from inkmend.core.errors import WeightsUnavailable
from inkmend.core.networks.pretrained import BIG_LAMA, FOLDER_VARIABLE, MAT_PLACES, offline
from inkmend.datasets.images import write_image
from inkmend.methods.specs import parse_spec, parse_specs

pytest.importorskip("spandrel_extra_arches")


@pytest.fixture(autouse=True)
def publish(tmp_path, monkeypatch):
    """Both addresses lead to loopback from the start."""
    served = tmp_path / "served"
    served.mkdir()
    monkeypatch.delenv(FOLDER_VARIABLE, raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("pooch.os_cache", lambda _: tmp_path / "cache")

    def publish(part, content):
        torch.save(content, path := served / part.name)
        monkeypatch.setitem(vars(part), "checksum", hashlib.md5(path.read_bytes()).hexdigest())
        return path

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=served)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        for part in (BIG_LAMA, MAT_PLACES):
            monkeypatch.setitem(vars(part), "url", f"http://127.0.0.1:{server.server_port}/{part.name}")
        yield publish
        server.shutdown()


def test_lama_is_downloaded_for_a_run_and_then_restores_offline(publish, run, pictures, tmp_path, no_views):
    from inkmend.baselines.lama import Generator

    file = publish(BIG_LAMA, Generator(blocks=1).state_dict(prefix="generator."))
    [method] = run("lama", size=32, limit=2, metrics="psnr").record.methods
    assert (method.name, method.failure, method.budget) == ("lama", None, "by its authors, on Places")
    sha256 = hashlib.sha256(file.read_bytes()).hexdigest()
    file.unlink()
    scan, mask, out = (tmp_path / f"{name}.png" for name in ("scan", "mask", "out"))
    write_image(scan, pictures[0])
    write_image(mask, np.pad(np.ones((16, 16), bool), 24))
    assert main(["restore", str(scan), f"--mask={mask}", f"--out={out}", "--method=lama", "--offline"]) == 0
    record = json.loads((tmp_path / "out.record.json").read_text())
    assert record["weights_sha256"] == method.weights_sha256 == sha256


def test_offline_only_the_users_folder_serves_and_its_file_is_checked(publish, monkeypatch, capsys):
    file = publish(MAT_PLACES, {"weight": torch.ones(1)})
    with offline():
        with pytest.raises(WeightsUnavailable, match=r"fetch --all.*INKMEND_WEIGHTS/Places_512_FullData_G"):
            parse_spec("mat")
        monkeypatch.setenv(FOLDER_VARIABLE, str(file.parent))
        capsys.readouterr()
        assert parse_spec("mat").weights == file
        assert "non-commercial" in capsys.readouterr().err
        file.write_bytes(file.read_bytes()[:-1])
        with pytest.raises(WeightsUnavailable, match="wrong MD5"):
            parse_spec("mat")


def test_another_file_at_the_address_is_not_kept(tmp_path):
    (tmp_path / "served/big-lama.pt").write_text("<html>Sign in</html>")
    with pytest.raises(WeightsUnavailable, match="wrong checksum"):
        parse_spec("lama")
    assert not any((tmp_path / "cache").iterdir())


def test_they_are_in_no_default_even_when_cached(publish):
    publish(BIG_LAMA, {"weight": torch.ones(1)})
    parse_spec("lama")
    assert not {"lama", "mat"} & {spec.name for spec in parse_specs(["all"])}


def test_weights_lists_them_on_request(publish, monkeypatch, capsys):
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_, **__: None)  # large to hash
    publish(BIG_LAMA, {"weight": torch.ones(1)})
    parse_spec("lama")
    assert main(["weights"]) == 0
    assert "big-lama" not in capsys.readouterr().out
    assert main(["weights", "--all"]) == 0
    shown = capsys.readouterr().out
    assert "ready    lama:" in shown and "missing  mat:" in shown
