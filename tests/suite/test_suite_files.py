"""Getting the suite's files, from a loopback server in GitHub's place."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from inkmend.core.errors import BadInput
from inkmend.core.networks.pretrained import offline
from inkmend.datasets import paintings_200
from inkmend.datasets.catalog import FOLDER_VARIABLE
from inkmend.datasets.paintings_200 import SourceFile, prepare, source_files

CONTENTS = {"test/a.jpg": b"first", "test/b.jpg": b"second", "val/c.jpg": b"third", "nvidia/0.png": b"mask"}


@pytest.fixture
def host(tmp_path, monkeypatch):
    host = SimpleNamespace(served=dict(CONTENTS), asked=[])

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            host.asked.append(self.path[1:])
            body = host.served.get(self.path[1:])
            self.send_response(404 if body is None else 200)
            self.end_headers()
            self.wfile.write(body or b"")

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        listed = [
            SourceFile(path, "", len(content), hashlib.sha256(content).hexdigest(), f"{address}/{path}")
            for path, content in CONTENTS.items()
        ]
        monkeypatch.setattr(paintings_200, "source_files", lambda: listed)
        monkeypatch.setattr("pooch.os_cache", lambda name: tmp_path / "cache")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.delenv(FOLDER_VARIABLE, raising=False)
        yield host
        server.shutdown()


def test_a_split_is_downloaded_once_with_its_terms(host, capsys):
    folder = prepare("test")
    assert (folder / "test/b.jpg").read_bytes() == b"second"
    assert "CC BY-NC-SA" in capsys.readouterr().err
    with offline():
        prepare("test")
    assert sorted(host.asked) == ["nvidia/0.png", "test/a.jpg", "test/b.jpg"]


@pytest.mark.parametrize(("reply", "words"), [(None, "could not be downloaded"), (b"sec", "wrong checksum")])
def test_a_download_that_fails_is_carried_on(host, reply, words):
    host.served["test/b.jpg"] = reply
    with pytest.raises(BadInput, match=rf"test/b\.jpg .*{words}"):
        prepare("test")
    host.served, host.asked = CONTENTS, []
    assert (prepare("test") / "test/b.jpg").read_bytes() == b"second"
    assert "test/a.jpg" not in host.asked


def test_a_spoilt_file_in_the_cache_is_fetched_again(host):
    (prepare("test") / "test/a.jpg").write_bytes(b"edited")
    assert (prepare("test") / "test/a.jpg").read_bytes() == b"first"


def test_the_users_copies_serve_under_any_name(host, tmp_path, monkeypatch):
    own = tmp_path / "data/paintings-200/any/where"
    own.mkdir(parents=True)
    (own / "1").write_bytes(b"third")
    (own / "c.jpg").write_bytes(b"wrong")
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path / "data"))
    with offline(), pytest.raises(BadInput, match=r"nvidia/0\.png is not cached"):
        prepare("val")
    (own / "2").write_bytes(b"mask")
    with offline():
        assert (prepare("val") / "val/c.jpg").read_bytes() == b"third"
    assert not host.asked


def test_the_list_has_the_published_splits_and_no_painting_in_both():
    groups = {
        split: [file.group for file in source_files() if file.path.startswith(f"{split}/")]
        for split in ("test", "val")
    }
    assert (len(groups["test"]), len(set(groups["test"])), len(groups["val"])) == (200, 117, 50)
    assert not set(groups["test"]) & set(groups["val"])
    assert all(" " not in file.url for file in source_files())
