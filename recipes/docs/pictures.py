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
from shlex import split

import numpy as np
from matplotlib.figure import Figure
from PIL import Image, ImageOps

import inkmend
from inkmend.cli.app import main
from inkmend.datasets.images import read_image, write_image
from inkmend.masks.kinds import generate
from inkmend.masks.ratio import RatioBin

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


def stains() -> None:
    """A painting with generated stains and cracks, as `bench restore` repairs it from exact masks."""
    main(split("export --track stains --masks foxing --limit 1 --size 512 --seed 1 --out stained"))
    [stained] = Path("stained/damaged").iterdir()
    scan = read_image(stained)
    losses = generate("crack", RatioBin.parse("3-5"), (512, 512), seed=0, image=stained.stem)
    write_image("scan.png", np.where(losses[..., None], np.uint8(245), scan))
    write_image("losses.png", losses)
    main(
        split(f"restore scan.png --stains stained/masks/{stained.name} --mask losses.png --out repaired.png")
    )

    panels = {"Scan": "scan.png", "Repaired": "repaired.png", "Original": f"stained/reference/{stained.name}"}
    figure = Figure(figsize=(14, 4.95), layout="constrained")
    for axes, (title, path) in zip(figure.subplots(1, 3), panels.items(), strict=True):
        axes.imshow(read_image(path))
        axes.set_title(title, fontsize=16)
        axes.set_axis_off()
    figure.savefig(file := io.BytesIO(), format="png")
    save(file.getvalue(), "stains.jpg")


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


PICTURES = {draw.__name__: draw for draw in (restorations, synthesis, paper, stains)}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        for name in sys.argv[1:] or PICTURES:
            PICTURES[name]()
