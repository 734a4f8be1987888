"""`bench edit` on a 16-bit scroll of 20,000 x 2,000, through its page in Chromium.

    pytest tests/benchmarks/test_edit_speed.py -s

The targets on two cores are 5 s from the command to the first picture, 1 s from a stroke to its fill, 0.3 s
for a further click, and 2.5 GB without the selection network. Brush and pan are timed while the server is
suspended. The figures are reported, not asserted. It needs Linux, for the peak of memory.
"""

import re
import runpy
import signal
import statistics
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from scipy import ndimage

from inkmend.core.system.devices import processor_name
from inkmend.datasets.images import read_mask

write_scroll = runpy.run_path(str(Path(__file__).with_name("test_restore_speed.py")))["write_scroll"]

SETTLED = """() => new Promise((done) => {
  const look = () => (document.querySelector("#stage").ariaBusy === "false" ? done() : setTimeout(look, 5));
  look();
})"""
NEXT_FRAME = "new Promise(requestAnimationFrame)"


def losses_in_view(page, mask):
    """A point of the screen in each of the six largest, at a zoom of 1:1."""
    x, y, width, height = page.evaluate("import('./viewport.js').then((viewport) => viewport.visible())")
    stage = page.locator("#hand").bounding_box()
    hole = read_mask(mask)[y : y + height, x : x + width]
    labels = ndimage.label(hole)[0]
    largest = np.argsort(-np.bincount(labels[hole]))[:6]
    deepest = ndimage.maximum_position(
        ndimage.distance_transform_edt(np.pad(hole, 1))[1:-1, 1:-1], labels, largest
    )
    return [(stage["x"] + int(column), stage["y"] + int(row)) for row, column in deepest]


def test_a_scroll(chromium, tmp_path, capsys):
    write_scroll(tmp_path, 20_000)
    page, seconds = chromium.new_page(viewport={"width": 1440, "height": 900}, locale="en"), {}
    page.set_default_timeout(300_000)

    @contextmanager
    def timed(what):
        start = time.perf_counter()
        yield
        seconds.setdefault(what, []).append(time.perf_counter() - start)

    def report_memory(when):
        peak = int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())[1])
        lines.append(f"peak memory {when}: {peak * 1024 / 1e9:.2f} GB")

    lines, start = [processor_name()], time.perf_counter()
    arguments = ["edit", tmp_path / "scroll.tif", "--no-browser", "--port", "0", "--device", "cpu"]
    with subprocess.Popen([sys.executable, "-m", "inkmend", *arguments], stdout=subprocess.PIPE) as server:
        try:
            page.goto(server.stdout.readline().decode().strip())
            page.evaluate(SETTLED)
            seconds["command to first picture"] = [time.perf_counter() - start]
            page.click("[data-command=close-hint]")
            page.keyboard.press("1")
            page.evaluate("import('./settings.js').then((settings) => settings.change({ size: 100 }))")
            time.sleep(5)  # the user looks, and the method is loaded meanwhile
            for x in range(200, 1100, 130):
                page.mouse.move(x, 300 + x % 260)
                page.mouse.down()
                with timed("stroke to the fill of a loss 100 pixels across"):
                    page.mouse.up()
                    page.evaluate(SETTLED)

            server.send_signal(signal.SIGSTOP)
            for what, button in ("brush", "left"), ("pan", "middle"):
                page.mouse.move(300, 700)
                page.mouse.down(button=button)
                for x in range(310, 500, 10):
                    with timed(f"{what}: move to next frame, with the server suspended"):
                        page.mouse.move(x, 700)
                        page.evaluate(NEXT_FRAME)
                page.keyboard.press("Escape")
                page.mouse.up(button=button)
            server.send_signal(signal.SIGCONT)
            page.evaluate(SETTLED)
            report_memory("before the export")
            with timed("export"):
                page.keyboard.press("Control+s")
                page.wait_for_selector("#exported[open]")
            page.keyboard.press("Escape")
            report_memory("with the export")

            page.keyboard.press("w")
            for number, point in enumerate(losses_in_view(page, tmp_path / "mask.png")):
                what = "further click to its outline" if number else "first click, with loading the network"
                page.mouse.move(*point)
                page.mouse.down()
                with timed(what), page.expect_response(re.compile("/tiles/marks/")):
                    page.mouse.up()
                page.evaluate(SETTLED)
                page.keyboard.down("Shift")
            report_memory("with the selection network")
        finally:
            server.kill()
    lines += [
        f"{what}: {statistics.median(all_):.3f} s (most {max(all_):.3f})" for what, all_ in seconds.items()
    ]
    with capsys.disabled():
        print("", *lines, sep="\n")
