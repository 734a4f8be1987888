import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import huggingface_hub
import pooch
import pytest

from inkmend.core.errors import WeightsUnavailable
from inkmend.core.networks import pretrained
from inkmend.core.networks import pretrained as parts
from inkmend.core.networks.pretrained import FOLDER_VARIABLE, Pretrained, fetch, offline

WEIGHTS = bytes(range(256)) * 1000
SHA256 = hashlib.sha256(WEIGHTS).hexdigest()
ON_HUB = Pretrained("net/model.safetensors", SHA256, hub_repo="owner/net", revision="a" * 40)


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.delenv(FOLDER_VARIABLE, raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(pooch, "os_cache", lambda _: tmp_path / "cache")
    return tmp_path / "cache"


@pytest.fixture
def publisher():
    """A loopback server for one file, whose reply a test can spoil."""
    reply = SimpleNamespace(status=200, body=WEIGHTS, length=len(WEIGHTS), stall=False, requests=0)
    finished = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            reply.requests += 1
            if reply.stall:
                finished.wait()
                return
            self.send_response(reply.status)
            if reply.length is not None:
                self.send_header("Content-Length", str(reply.length))
            self.end_headers()
            self.wfile.write(reply.body)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        reply.part = Pretrained("net.pth", SHA256, url=f"http://127.0.0.1:{server.server_port}/net.pth")
        yield reply
        finished.set()
        server.shutdown()


def test_a_whole_file_is_downloaded_once_and_then_serves_offline(publisher, cache, capsys):
    path = fetch(publisher.part)
    assert path.read_bytes() == WEIGHTS
    assert list(cache.iterdir()) == [path]
    assert fetch(publisher.part) == path
    with offline():
        assert fetch(publisher.part) == path
    assert publisher.requests == 1
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ({"body": WEIGHTS[:1000]}, "could not be downloaded"),
        ({"body": WEIGHTS[:1000], "length": None}, "wrong checksum"),
        ({"body": WEIGHTS[::-1]}, "wrong checksum"),
        ({"status": 404, "body": b"", "length": 0}, "could not be downloaded"),
        ({"stall": True}, "could not be downloaded"),
    ],
    ids=["cut off", "cut off silently", "wrong hash", "gone", "no answer"],
)
def test_a_bad_download_leaves_nothing_and_the_next_try_works(fault, reason, publisher, cache, monkeypatch):
    healthy = dict(vars(publisher))
    vars(publisher).update(fault)
    with monkeypatch.context() as patch, pytest.raises(WeightsUnavailable, match=reason) as error:
        if publisher.stall:
            patch.setattr(pretrained, "_TIMEOUT_S", 0.1)
        fetch(publisher.part)
    assert f"save {publisher.part.url} as ${FOLDER_VARIABLE}/net.pth" in str(error.value)
    assert "\n" not in str(error.value)
    assert list(cache.iterdir()) == []
    vars(publisher).update(healthy)
    assert fetch(publisher.part).read_bytes() == WEIGHTS


def test_offline_asks_no_server_and_cannot_be_undone_from_inside(publisher):
    with offline(), offline(False), pytest.raises(WeightsUnavailable, match="--offline"):
        fetch(publisher.part)
    assert publisher.requests == 0
    assert fetch(publisher.part).is_file()


def test_a_damaged_cache_is_noticed(publisher):
    fetch(publisher.part).write_bytes(WEIGHTS[:-1])
    with pytest.raises(WeightsUnavailable, match="wrong SHA-256"):
        fetch(publisher.part)


def test_the_users_folder_comes_first_and_is_verified(publisher, tmp_path, monkeypatch):
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path))
    for part in (publisher.part, ON_HUB):
        path = tmp_path / part.name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(WEIGHTS)
        with offline():
            assert fetch(part) == path
            path.write_bytes(WEIGHTS[:-1])
            with pytest.raises(WeightsUnavailable, match="wrong SHA-256"):
                fetch(part)
        assert path.read_bytes() == WEIGHTS[:-1]


def test_a_file_is_hashed_once(publisher, monkeypatch):
    hashed, file_digest = [], hashlib.file_digest
    monkeypatch.setattr(hashlib, "file_digest", lambda *given: hashed.append(given) or file_digest(*given))
    assert len({fetch(publisher.part) for _ in range(3)}) == len(hashed) == 1


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """The hub's cache as it lies on disk, and in place of the hub, each commit's file."""
    repository, commits = tmp_path / "hub/models--owner--net", {}

    def store(commit, content, head=False):
        path = repository / "snapshots" / commit / "model.safetensors"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        if head:
            (repository / "refs").mkdir()
            (repository / "refs/main").write_text(commit)
        return path

    def download(repo, filename, revision):
        assert (repo, filename) == ("owner/net", "model.safetensors")
        return str(store(revision, commits[revision]))

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(repository.parent))
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    return SimpleNamespace(store=store, commits=commits)


def test_a_publishers_new_upload_changes_nothing(hub):
    hub.store("b" * 40, b"retrained", head=True)
    with offline(), pytest.raises(WeightsUnavailable, match="--offline"):
        fetch(ON_HUB)
    with pytest.raises(WeightsUnavailable, match=r"could not be downloaded .*owner/net/resolve/a{40}/model"):
        fetch(ON_HUB)
    hub.commits.update({"a" * 40: WEIGHTS, "main": b"retrained"})
    assert fetch(ON_HUB).read_bytes() == WEIGHTS
    with offline():
        assert fetch(ON_HUB).read_bytes() == WEIGHTS


def test_the_same_file_cached_under_another_commit_serves_offline(hub):
    path = hub.store("b" * 40, WEIGHTS, head=True)
    with offline():
        assert fetch(ON_HUB) == path


def test_a_bad_download_from_the_hub_is_noticed(hub):
    hub.commits["a" * 40] = WEIGHTS[:-1]
    with pytest.raises(WeightsUnavailable, match="wrong SHA-256"):
        fetch(ON_HUB)


def test_the_hub_networks_are_pinned():
    on_hub = [part for part in vars(parts).values() if isinstance(part, Pretrained) and part.hub_repo]
    assert {len(part.revision) for part in on_hub} == {40}
