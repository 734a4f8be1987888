import sqlite3
import subprocess
import sys
import threading
from contextlib import closing

import numpy as np
import pytest

from inkmend.datasets.images import read_image, write_image

LOSS = 238, 98, 44, 34


def test_undo_and_redo_give_the_same_pixels_again(edit, scan):
    page = edit(scan)
    seen = [page.picture()]
    for box, erase in [(LOSS, False), ((250, 120, 20, 150), False), ((245, 0, 10, 300), True)]:
        page.box(*box, erase=erase)
        seen.append(page.picture())
    for direction, order in ("undo", [2, 1, 0, 0]), ("redo", [1, 2, 3, 3]), ("undo", [2]):
        for index in order:
            page.post(direction)
            assert np.array_equal(page.picture(), seen[index]) and not page.settle()["waiting"]
    page.box(5, 5, 9, 9)
    assert not page.settle()["redo"]


def test_the_command_carries_on_after_kill_9(edit, connect, scan):
    command = [sys.executable, "-m", "inkmend", "edit", scan, "--no-browser", "--offline", "--port", "0"]
    with subprocess.Popen(
        [*command, "--method", "telea", "--device", "cpu"], stdout=subprocess.PIPE
    ) as process:
        try:
            first = connect(process.stdout.readline().decode().strip())
            first.open()
            first.box(*LOSS)
            shown = first.picture()
            assert edit(scan).facts["code"] == "in-use"
            first.post("step", id="last", action="mark", method="telea", dabs=[(30, 280, 10)])
        finally:
            process.kill()
    page = edit(scan)
    assert page.settle()["head"] == "last" and page.marks()[280, 30]
    page.post("undo")
    assert np.array_equal(page.picture(), shown)


def test_a_full_disk_refuses_the_step_and_keeps_the_rest(edit, scan):
    page = edit(scan)
    page.box(*LOSS)
    shown, database = page.picture(), page.editor.session(0).work.store._db
    database.execute("PRAGMA max_page_count = 1")  # SQLite then answers as it does to a full disk
    specks = np.random.default_rng(0).uniform((0, 0, 0.5), (400, 300, 0.6), (300, 3)).tolist()
    assert page.step("mark", dabs=specks)["code"] == "disk-full"
    assert np.array_equal(page.picture(), shown)
    database.execute("PRAGMA max_page_count = 100000")
    page.box(5, 5, 9, 9)
    shown = page.picture()
    page.editor.close()
    assert np.array_equal(edit(scan).picture(), shown)


def test_a_cancelled_repair_waits_and_a_stale_one_is_dropped(edit, scan, monkeypatch):
    page, begun, go_on = edit(scan), threading.Event(), threading.Event()
    filler = page.editor.toolbox.filler
    monkeypatch.setattr(
        page.editor.toolbox, "filler", lambda name: (begun.set(), go_on.wait(), filler(name))[2]
    )
    stroke = {"action": "mark", "method": "telea", "dabs": [(260, 115, 30)]}
    page.post("step", id="a", **stroke)
    begun.wait()
    page.post("undo")
    go_on.set()
    page.editor.session(0).repairer.wait()
    assert np.array_equal(page.picture(), page.picture("original"))

    begun.clear(), go_on.clear()
    page.post("redo")
    begun.wait()
    page.post("cancel")
    go_on.set()
    assert page.settle()["paused"] and page.picture()[115, 260].min() > 240
    page.post("resume")
    assert not page.settle()["waiting"] and page.picture()[115, 260].max() < 200


def test_a_changed_scan_is_noticed_and_keeps_its_marks(edit, tmp_path, paint_and_loss):
    path, image = tmp_path / "a.png", paint_and_loss[0]
    write_image(path, image)
    page = edit(path)
    page.box(*LOSS)
    shown, marks = page.picture(), page.marks()
    write_image(path, image // 2)
    assert page.settle()["changed"] and page.export()["code"] == "changed"
    assert page.open()["notice"] == "changed-kept"
    page.settle()
    assert np.array_equal(page.marks(), marks) and np.abs(page.picture() - shown / 2).max() < 6
    write_image(path, image[:100])
    assert page.open()["notice"] == "changed-size" and not page.marks().any()
    write_image(path, image)
    page.open()
    assert np.array_equal(page.picture(), shown)


@pytest.mark.parametrize("role", ["restored", "mask"])
def test_an_export_that_someone_has_edited_is_not_replaced(edit, tmp_path, paint_and_loss, role):
    write_image(tmp_path / "a.png", paint_and_loss[0])
    page = edit(tmp_path / "a.png")
    page.box(*LOSS)
    edited = tmp_path / "inkmend-edits" / page.export()["files"][role]
    assert page.post("export", head="of another tab")["code"] == "moved-on"
    write_image(edited, paint_and_loss[0][::-1])
    assert page.export() == {"code": "edited-export", "detail": str(edited)}
    assert np.array_equal(read_image(edited), paint_and_loss[0][::-1])


def test_work_from_a_later_release_or_a_damaged_file_is_left_alone(edit, scan):
    edit(scan).editor.close()
    (saved,) = scan.parent.rglob("*.sqlite")
    with closing(sqlite3.connect(saved)) as database:
        assert database.execute("PRAGMA user_version").fetchone() == (1,)
        database.execute("PRAGMA user_version = 2")
    assert edit(scan).facts["code"] == "work-newer"
    saved.write_bytes(b"not a database" * 100)
    assert edit(scan).facts["code"] == "work-damaged" and saved.read_bytes() == b"not a database" * 100
