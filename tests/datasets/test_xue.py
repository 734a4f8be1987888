import io
import subprocess
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import combinations
from types import SimpleNamespace

import PIL.Image
import pooch
import pytest

from inkmend.core.errors import BadInput
from inkmend.core.networks.pretrained import offline
from inkmend.datasets.catalog import FOLDER_VARIABLE, open_dataset
from inkmend.datasets.published import xue
from inkmend.datasets.published.xue import Archives, blob_id

PUBLISHED = xue.ARCHIVES
MET, PRINCETON = "All-Paintings/Met/Met-1.zip", "All-Paintings/Princeton/Princeton-1.zip"


def zipped(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def museum(name, count):
    jpeg = io.BytesIO()
    PIL.Image.new("RGB", (24, 24), "tan").save(jpeg, "JPEG")
    litter = {f"__MACOSX/{name}-1/._{name}_0.jpg": b"x", f"{name}-1/.DS_Store": b"x"}
    return zipped({f"{name}-1/{name}_{number}.jpg": jpeg.getvalue() for number in range(count)} | litter)


@pytest.fixture(autouse=True)
def host(tmp_path, monkeypatch):
    """A loopback server in the publisher's place, whose replies a test can spoil."""
    files = {MET: museum("met", 5), PRINCETON: museum("Princeton", 90)}
    host = SimpleNamespace(files=files, spoilt={}, asked=[], cache=tmp_path / "cache/data/xue")

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            host.asked.append(path := self.path[1:])
            status, body, length = host.spoilt.get(path, (200, files[path], len(files[path])))
            self.send_response(status)
            if length is not None:
                self.send_header("Content-Length", str(length))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    ids = {}
    for path, content in files.items():
        (tmp_path / "file").write_bytes(content)
        ids[path] = blob_id(tmp_path / "file")
    monkeypatch.delenv(FOLDER_VARIABLE, raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(pooch, "os_cache", lambda _: tmp_path / "cache")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setattr(xue, "ARCHIVES", Archives("xue", f"http://127.0.0.1:{server.server_port}", ids))
        yield host
        server.shutdown()


def kept(host):
    return sorted(path.name for path in host.cache.iterdir() if path.name != ".lock")


def test_it_downloads_once_and_then_serves_offline(host, capsys):
    with ThreadPoolExecutor(2) as pool:
        test, train = pool.map(open_dataset, ["xue", "xue"], ["test", "train"])
    with offline():
        val = open_dataset("xue", "val")
    assert host.asked == [MET, PRINCETON]
    assert kept(host) == ["Met-1", "Princeton-1"]
    assert "Fetching xue: 100%" in capsys.readouterr().err
    assert set(test.names) == {f"Princeton_{number}" for number in [*range(10), *range(80, 90)]}
    assert (len(val.names), len(train.names)) == (4, 5 + 54)
    assert test.group("Princeton_0") == test.group("Princeton_9") != test.group("Princeton_80")
    assert (test.title, test.load("Princeton_3", 16).image.shape) == ("xue/test", (16, 16, 3))


def test_offline_asks_for_nothing(host):
    with offline(), pytest.raises(BadInput, match=r"--offline.*INKMEND_DATA/xue/All-Paintings"):
        open_dataset("xue")
    assert host.asked == []


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda body: (200, body[:-99], len(body)), "could not be downloaded"),
        (lambda body: (200, body[:-99], None), "wrong checksum"),
        (lambda body: (200, body[:99] + bytes([body[99] ^ 1]) + body[100:], len(body)), "wrong checksum"),
        (lambda body: (200, museum("Princeton", 89), None), "wrong checksum"),
        (lambda body: (404, b"", 0), "could not be downloaded"),
    ],
    ids=["cut off", "cut off unannounced", "one bit", "another zip", "gone"],
)
def test_a_bad_download_leaves_nothing_and_the_next_try_resumes(host, spoil, message):
    host.spoilt[PRINCETON] = spoil(host.files[PRINCETON])
    with pytest.raises(BadInput, match=message):
        open_dataset("xue")
    assert kept(host) == ["Met-1"]
    host.spoilt.clear()
    assert len(open_dataset("xue").names) == 20
    assert host.asked == [MET, PRINCETON, PRINCETON]


def test_a_reply_past_the_limit_is_cut_short(host, monkeypatch):
    monkeypatch.setattr(xue, "MOST_BYTES", 100)
    with pytest.raises(BadInput, match="past the limit of 100 bytes"):
        open_dataset("xue")
    assert kept(host) == []


def test_an_interruption_or_a_kill_leaves_nothing_half_done(host, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(xue.shutil, "copyfileobj", interrupt)
        open_dataset("xue")
    assert kept(host) == []
    (host.cache / ".partial/images").mkdir(parents=True)
    (host.cache / ".partial/images/met_99.jpg").touch()
    assert "met_99" not in open_dataset("xue", "train").names
    assert kept(host) == ["Met-1", "Princeton-1"]


def test_a_users_own_zips_are_checked_and_used(host, tmp_path, monkeypatch):
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path))
    for path, content in host.files.items():
        (tmp_path / "xue" / path).parent.mkdir(parents=True)
        (tmp_path / "xue" / path).write_bytes(content[:-1] if path == MET else content)
    with offline():
        with pytest.raises(BadInput, match="is not the published file"):
            open_dataset("xue")
        (tmp_path / "xue" / MET).write_bytes(host.files[MET])
        assert len(open_dataset("xue").names) == 20
    assert (tmp_path / "xue" / MET).exists()


def test_only_a_members_last_name_is_used(host, tmp_path):
    host.files[MET] = zipped({"../../met_1.jpg": b"x", "a\\..\\met_2.jpg": b"x"})
    (tmp_path / "file").write_bytes(host.files[MET])
    (folder,) = Archives("xue", xue.ARCHIVES.url, {MET: blob_id(tmp_path / "file")}).folders()
    assert sorted(tmp_path.rglob("*.jpg")) == [folder / "met_1.jpg", folder / "met_2.jpg"]


def test_the_checksum_is_gits(tmp_path):
    (tmp_path / "a.zip").write_bytes(museum("met", 2))
    by_git = subprocess.check_output(["git", "hash-object", "a.zip"], cwd=tmp_path, text=True)
    assert blob_id(tmp_path / "a.zip") == by_git.strip()


def test_the_checksums_are_the_published_ones(shared):
    facts = (shared / "data/README.md").read_text(encoding="utf-8")
    assert len(PUBLISHED.blob_ids) == facts.count(".zip | ") == 12
    assert PUBLISHED.url.rpartition("/")[2] in facts
    for path, checksum in PUBLISHED.blob_ids.items():
        assert f"| {path.removeprefix('All-Paintings/')} | {checksum} |" in facts


def test_neighbours_never_fall_in_two_splits():
    used = {number: split for number in range(250) if (split := xue.split_of("smithsonian", number))}
    assert min(b - a for a, b in combinations(used, 2) if used[a] != used[b]) == 5
    assert {xue.split_of(name, number) for name in ("met", "harvard") for number in range(500)} == {"train"}
