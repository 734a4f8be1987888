"""Draw the pictures of the READMEs and the guides, from the synthetic paintings, into docs/images.

    python recipes/docs/pictures.py [NAME...]

It needs the `dev` extra, Chromium, pdflatex and pdftoppm. No score chooses the paintings.
"""

import io
import shutil
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

from PIL import Image, ImageOps

import inkmend

IMAGES = Path(__file__).resolve().parents[2] / "docs" / "images"


def save(png: bytes, name: str, width: int = 1400) -> None:
    picture = Image.open(io.BytesIO(png)).convert("RGB")
    picture.thumbnail((width, 2 * width), Image.Resampling.LANCZOS)
    if name.endswith(".png"):
        picture.quantize(32).save(IMAGES / name, optimize=True)
    else:
        picture.save(IMAGES / name, quality=82, optimize=True)


def restorations() -> None:
    results = inkmend.run("Telea=telea,TCSMAF=tcsmaf,SSGR=ssgr", metrics="psnr", limit=1)
    save(results.figure(width="page", zoom="none").png, "restorations.jpg")


def synthesis() -> None:
    methods = "SPADE=spade,CLADE=clade,OASIS=oasis,SDM=sdm,SSGR=ssgr-map"
    results = inkmend.run(methods, track="synthesis", metrics="psnr", limit=1)
    save(results.figure(width="page", zoom="none").png, "synthesis.jpg")


def paper() -> None:
    """The table and the figure of docs/guides/paper-table.md, and the report of their run."""
    results = inkmend.run("telea,misf,tcsmaf", mask_ratio="10-20,30-40", metrics="psnr,ssim", limit=12)
    chosen = results.select("Telea=telea,MISF=misf,TCSMAF=tcsmaf")
    save(chosen.figure(images="test-0000,test-0005", width="page").png, "paper-figure.jpg")
    save(typeset(chosen.table("wide").latex()), "paper-table.png")
    save(screenshot_of_viewer(results.folder / "report.html"), "report-viewer.jpg")


def typeset(table: str) -> bytes:
    preamble = r"\documentclass{article}\usepackage{booktabs,graphicx}\pagestyle{empty}"
    Path("table.tex").write_text(rf"{preamble}\begin{{document}}{table}\end{{document}}", encoding="utf-8")
    subprocess.run(["pdflatex", "-halt-on-error", "table.tex"], check=True, capture_output=True)
    page = Image.open(io.BytesIO(subprocess.check_output(["pdftoppm", "-png", "-r", "170", "table.pdf"])))
    printed = page.crop(ImageOps.invert(page).getbbox())
    ImageOps.expand(printed, 24, "white").save(file := io.BytesIO(), "png")
    return file.getvalue()


def screenshot_of_viewer(report: Path) -> bytes:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        page = browser.new_page(viewport={"width": 1400, "height": 430}, offline=True)
        page.goto(report.resolve().as_uri())
        page.click("#gallery .restored")
        page.wait_for_timeout(1000)
        return bytes(page.screenshot())


PICTURES = {draw.__name__: draw for draw in (restorations, synthesis, paper)}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        for name in sys.argv[1:] or PICTURES:
            PICTURES[name]()
