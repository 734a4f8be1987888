"""Take the manual's screenshot of the editor, with its sample half repaired, as docs/images/editor.jpg.

    python recipes/docs/editor.py

It needs the `dev` extra and Chromium.
"""

import io
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import Page, sync_playwright

PICTURE = Path(__file__).resolve().parents[2] / "docs" / "images" / "editor.jpg"
SETTLED = "#stage[aria-busy=false]"

# For each stroke, the keys that are pressed first, the brush's size, and its course on the sample.
STROKES = [
    ("x", 70, [(475, 322), (540, 325), (530, 392)]),
    ("", 60, [(350, 372), (430, 415), (440, 450), (360, 450)]),
    ("xt", 130, [(620, 130), (680, 50), (830, 40), (890, 190)]),
    ("b", 50, [(808, 184), (814, 182)]),
]


def stroke(page: Page, keys: str, size: int, course: list[tuple[int, int]]) -> None:
    page.keyboard.type(keys)
    page.evaluate("(size) => import('./settings.js').then((settings) => settings.change({ size }))", size)
    view = page.evaluate("import('./viewport.js').then((viewport) => viewport.view)")
    stage = page.locator("#hand").bounding_box()
    assert stage
    for number, (x, y) in enumerate(course):
        page.mouse.move(
            stage["x"] + view["left"] + x * view["scale"], stage["y"] + view["top"] + y * view["scale"]
        )
        if not number:
            page.mouse.down()
    page.mouse.up()
    page.wait_for_selector(SETTLED)


def main(folder: str) -> None:
    command = [sys.executable, "-m", "inkmend", "edit", "--no-browser", "--port", "0", "--out", folder]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server, sync_playwright() as driver:
        try:
            assert server.stdout
            browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
            page = browser.new_page(viewport={"width": 1280, "height": 760}, locale="en")
            page.set_default_timeout(300_000)
            page.goto(server.stdout.readline().strip())
            page.wait_for_selector(SETTLED)
            page.click("[data-command=close-hint]")
            page.evaluate("import('./viewport.js').then((viewport) => viewport.centre([490, 360], 0.95))")
            for each in STROKES:
                stroke(page, *each)
            page.mouse.move(0, 0)
            page.wait_for_selector("#saved[data-state=saved]")
            Image.open(io.BytesIO(page.screenshot())).convert("RGB").save(PICTURE, quality=82, optimize=True)
        finally:
            server.terminate()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(scratch)
