"""Whole jobs in Chromium."""

import io
import re
from pathlib import Path

import numpy as np
import PIL.Image
import pytest

from inkmend.datasets.images import read_image, write_image
from inkmend.masks.morphology import grown

SOURCE = Path(__file__).resolve().parents[2] / "bench" / "edit"
NAME = "<img src=x onerror=alert(1)> 山水"


class Tab:
    def __init__(self, context, address, faults):
        self.page = page = context.new_page()
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.url.startswith(address) or faults.append(request.url))
        page.goto(address)
        self.settle()

    def settle(self):
        self.page.wait_for_selector("#stage[aria-busy=false]")

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
            self.settle()

    def on_screen(self, x, y):
        script = """async ([x, y]) => {
            const { view } = await import("./viewport.js");
            const box = document.querySelector("#hand").getBoundingClientRect();
            return [box.x + view.left + x * view.scale, box.y + view.top + y * view.scale] }"""
        return self.page.evaluate(script, [x, y])

    def stroke(self, *points):
        first, *rest = (self.on_screen(*point) for point in points)
        self.page.mouse.move(*first)
        self.page.mouse.down()
        for point in rest:
            self.page.mouse.move(*point)
        self.page.mouse.up()

    def shown(self, width=400, height=300):
        """The screen's own pixels, at a zoom of 1:1."""
        self.page.mouse.move(0, 0)
        x, y = (int(np.floor(value + 0.5)) for value in self.on_screen(0, 0))
        shot = self.page.screenshot(clip={"x": x, "y": y, "width": width, "height": height})
        return np.asarray(PIL.Image.open(io.BytesIO(shot)).convert("RGB"))


@pytest.fixture
def visit(chromium):
    """A test fails on a script's error, a dialog, or a request for anything but the editor."""
    faults, context = [], chromium.new_context(viewport={"width": 1000, "height": 680}, locale="en")
    context.set_default_timeout(60_000)
    yield lambda address: Tab(context, address, faults)
    context.close()
    assert not faults


def test_from_the_first_stroke_to_the_export_and_the_next_scan(edit, visit, scan, paint_and_loss):
    scan = scan.rename(scan.with_stem(NAME))
    write_image(scan.with_name("next.png"), paint_and_loss[0])
    server = edit(scan.parent)
    tab = visit(server.address.replace("127.0.0.1", "localhost"))
    page = tab.page
    assert page.inner_text("h1") == NAME
    page.click("[data-command=close-hint]")
    tab.press("1", "l")
    tab.stroke((236, 96), (284, 96), (284, 134), (236, 134))
    page.wait_for_selector("text=This loss")
    tab.press(".", "c")
    page.keyboard.down("Alt")
    page.mouse.click(*tab.on_screen(10, 10))
    page.keyboard.up("Alt")
    picked = np.frombuffer(bytes.fromhex(page.input_value("[name=colour]")[1:]), np.uint8)
    assert np.abs(picked - np.median(read_image(scan)[8:13, 8:13], axis=(0, 1))).max() <= 2
    tab.stroke((245, 110), (275, 110))
    tab.settle()
    page.wait_for_selector("text=Alternative 2 of 8")

    tab.press("h")
    shown = tab.shown()
    page.keyboard.down("o")
    tab.settle()
    assert np.array_equal(tab.shown(), read_image(scan))
    page.keyboard.up("o")
    tab.press("a")
    tinted = (tab.shown() != shown).any(axis=2)
    assert tinted[server.marks()].all() and not tinted[~grown(server.marks(), 1)].any()
    page.keyboard.press("Control+s")
    page.wait_for_selector(f"#exported >> text=restored/{NAME}.tif")
    assert np.array_equal(read_image(server.editor.out / "restored" / f"{NAME}.tif"), shown)
    assert shown[paint_and_loss[1]].max() < 220

    page.keyboard.press("Escape")
    page.click("[data-command=language]")
    page.click("[data-command=scans]")
    page.wait_for_selector("#scans[open]")
    assert page.locator("#scan-list span").all_inner_texts() == [NAME, "✓ 已导出", "next", "未开始"]
    page.click("#scan-list >> text=next")
    page.wait_for_selector("h1 >> text=next")
    page.reload()
    page.wait_for_selector("h1 >> text=next")
    assert page.inner_text("[data-command=export]") == "导出" and page.is_hidden("#hint")


def test_settings_change_the_last_thin_stroke_until_a_tool_is_chosen(edit, visit, tmp_path):
    wall = np.full((300, 400, 3), 130, np.uint8)
    wall[100:102, 100:300], wall[116:118, 100:300] = 230, 30
    write_image(tmp_path / "wall.png", wall)
    server = edit(tmp_path / "wall.png")
    tab = visit(server.address)
    tab.page.click("[data-command=close-hint]")

    def marked_after(tone):
        tab.page.click(f"label:has([name=tone][value={tone}])")
        tab.settle()
        return server.marks()[[100, 116], 200].tolist()

    tab.press("1", "t")
    tab.stroke((180, 108), (220, 108))
    assert marked_after("dark") == [False, True]
    tab.press("t")
    assert marked_after("light") == [False, True]


def test_a_stroke_outlasts_a_silent_server_and_shows_in_a_second_tab(edit, visit, scan):
    server = edit(scan)
    first = visit(server.address)
    first.page.click("[data-command=close-hint]")
    first.press("1")
    before = first.shown()
    first.page.route("**/step", lambda route: route.abort())
    first.stroke((245, 110), (275, 110))
    first.page.wait_for_selector("#alert >> text=not answering")
    assert first.page.inner_text("#saved") == "The last step is not saved"
    assert (first.shown()[110, 260] != before[110, 260]).any() and not server.marks().any()
    first.page.unroute("**/step")
    first.page.click("text=Try again")
    first.settle()
    assert server.marks()[110, 245:275].all()

    second = visit(server.address)
    second.press("Control+z")
    assert not server.marks().any()
    first.page.bring_to_front()
    first.page.wait_for_selector("#undo:disabled")
    first.settle()
    assert np.array_equal(first.shown(), before)

    pen = first.page.context.new_cdp_session(first.page)
    for kind, x in ("mousePressed", 50), ("mouseMoved", 100), ("mouseReleased", 100):
        across, down = first.on_screen(x, 200)
        event = {"type": kind, "x": across, "y": down, "button": "left", "buttons": 1, "clickCount": 1}
        pen.send("Input.dispatchMouseEvent", event | {"pointerType": "pen", "force": 0.2})
    first.settle()
    assert server.marks()[:, 75].sum() == 8  # half the brush's size, at that pressure


def test_a_scan_that_cannot_be_opened_or_that_another_tab_has_closed(edit, visit, scan):
    scan.with_name("torn.tif").write_bytes(scan.read_bytes()[:50])
    scan.with_name("whole.tif").write_bytes(scan.read_bytes())
    server = edit(scan.parent)
    tab = visit(server.address)
    tab.press("PageDown")
    tab.page.wait_for_selector("#alert >> text=torn.tif")
    assert tab.page.inner_text("h1") == "scroll"
    server.open(2)
    tab.page.wait_for_selector("#alert >> text=Another tab")
    tab.stroke((245, 110), (275, 110))
    tab.page.wait_for_selector("#undo:enabled")
    assert server.get("state").json()["code"] == "closed"
    server.open(0)
    assert server.marks()[110, 260]


def test_every_sentence_that_is_asked_for_exists():
    """The type check holds the Chinese to the same names."""
    known = set(re.findall(r'^  "?([\w-]+)"?:', (SOURCE / "page/words/english.js").read_text("utf-8"), re.M))
    source = "".join(
        path.read_text("utf-8") for path in SOURCE.rglob("*") if path.suffix in (".py", ".js", ".html")
    )
    asked = set(re.findall(r'(?:data-text=|data-title=|say\(|label: )"([\w-]+)"', source))
    asked |= {f"problem-{code}" for code in re.findall(r'(?:Refusal\(|code: |notice = )"([\w-]+)"', source)}
    asked |= {f"now-{name}" for name in re.findall(r'tasks\.run\("(\w+)"', source)}
    assert len(asked) > 70 and asked - known == {"problem-cancelled"}  # of which nothing is said
