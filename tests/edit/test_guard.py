import socket

import pytest

from inkmend.cli.app import main


def test_every_request_needs_the_secret_our_host_and_our_origin(edit, scan):
    page = edit(scan)
    root, stroke = page.address.rsplit("/", 2)[0], {"id": "a", "action": "mark", "dabs": [(9, 9, 3)]}
    for path in ("/", "/main.js", "/api/offer", "/wrong/api/offer", f"/{page.guard.secret}x/", "/%E7%94%BB/"):
        answer = page.http.get(root + path)
        assert answer.status_code == 403 and page.guard.secret not in answer.text
    foreign = [
        {"Host": "museum.example"},
        {"Host": "localhost.museum.example", "Origin": "http://localhost.museum.example"},
        {"Origin": "http://museum.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ]
    for headers in foreign:
        assert page.http.post("api/scans/0/step", json=stroke, headers=headers).status_code == 403
    assert page.http.get("api/scans/0/undo").status_code == 405
    assert not page.marks().any()

    tunnel = {"Host": "localhost:9000", "Origin": "http://localhost:9000"}
    assert page.http.post("api/scans/0/open", headers=tunnel).status_code == 200
    assert page.http.get(page.address[:-1], headers=tunnel).headers["location"] == f"/{page.guard.secret}/"
    assert page.http.get("").headers["content-security-policy"].startswith("default-src 'self';")
    ticket = f"{root}/{page.guard.ticket()}"
    assert [page.http.get(ticket).status_code for _ in range(2)] == [307, 403]


def test_no_request_reaches_a_file_or_exceeds_a_limit(edit, scan, tmp_path):
    page = edit(scan)
    for path in (
        "%2e%2e/server.py",
        "..%2fserver.py",
        "words/%2e%2e/%2e%2e/guard.py",
        "api/scans/0/tiles/x/0/0/0",
    ):
        assert page.http.get(path).status_code == 404
    assert page.get("tiles/original/99/0/0").status_code == page.get("tiles/marks/0/9/9").status_code == 404
    assert page.http.post("api/scans/7/open").json()["code"] == "refused"
    assert page.http.post("api/scans/0/step", content=bytes(2**20 + 1)).status_code == 413
    assert page.http.post("api/scans/0/step", content=iter([b"{}"])).status_code == 413

    (tmp_path / "own.py").write_text(
        f"open({str(tmp_path / 'ran')!r}, 'w')\ndef fill(image, hole): return image"
    )
    assert page.box(5, 5, 9, 9, method=f"{tmp_path}/own.py:fill")["code"] == "refused"
    for dabs in ([], [(5, 5, 1e6)], [(1e30, 5, 5)], [("a", 5, 5)], [(5, 5, 1)] * 20_001):
        assert page.step("mark", dabs=dabs)["code"] == "refused"
    assert page.http.post("api/scans/0/step", content=b"{").status_code == 400
    assert not (tmp_path / "ran").exists() and not page.settle()["undo"]


@pytest.mark.parametrize("fault", ["missing", "port", "out", "method"])
def test_bad_input_is_one_line_and_leaves_no_folder(scan, capsys, fault):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        arguments, said = {
            "missing": ([f"{scan}f"], "no such file"),
            "port": ([scan, "--port", taken.getsockname()[1]], "cannot be used"),
            "out": ([scan, "--out", scan.parent], "holds other files"),
            "method": ([scan, "--method", "tela"], "telea"),
        }[fault]
        assert main(["edit", "--no-browser", "--offline", "--port", "0", *map(str, arguments)]) == 2
    assert said in capsys.readouterr().err and list(scan.parent.iterdir()) == [scan]
