"""Each test follows one page. It supplies only what the page's prose asks the reader to bring or to do."""

import asyncio
import re
import runpy
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import httpx
import numpy as np
import PIL.Image
import pytest
import torch

import inkmend
from inkmend.datasets.images import read_image, write_image
from inkmend.datasets.synthetic import paint
from inkmend.runs.results import Results
from inkmend.suite.catalog import Suite


def scores(folder):
    """Each method's PSNR, in the run's last table."""
    rows = Results.read(Path(folder)).summary.query("metric == 'psnr'").dropna(subset="value")
    return dict(zip(rows.method, rows.value, strict=True))


def last_run(reader):
    return re.search(r"Report: (.*)/report.html", list(reader.printed.values())[-1])[1]


def write_masks(folder, names, side=64):
    mask = np.zeros((side, side, 3), np.uint8)
    mask[side // 4 : -side // 4, side // 4 : -side // 4] = 255
    for name in names:
        write_image(f"{folder}/{name}.png", mask)


def painting_names():
    return [path.stem for path in Path("paintings").glob("*.png")]


def skip(_):
    pass


def test_every_guide_is_followed(page_of):
    guides = {path.name for path in page_of("docs/index.md").path.parent.glob("guides/*.md")}
    assert guides == set(re.findall(r'follow\(\s*"guides/(.*?)"', Path(__file__).read_text(encoding="utf-8")))


def test_start(reader):
    installing = dict.fromkeys(["venv", "pip install"], skip)  # tests/test_packaging.py installs it
    reader.follow("start.md", installing, other_output="LPIPS|^Report")
    assert scores(last_run(reader)).keys() == {"ssgr", "tcsmaf"}
    assert "data:image/" in Path(last_run(reader), "report.html").read_text(encoding="utf-8")


def test_your_method(reader):
    reader.save_files("guides/your-method.md")
    torch.manual_seed(0)
    torch.save(runpy.run_path("net.py")["Net"]().state_dict(), "w.pt")
    reader.follow("guides/your-method.md")
    plain = scores(last_run(reader))["Ours"]
    reader.run("bench run --methods wrapper.py:Wrapper@w.pt --limit 8")
    assert scores(last_run(reader))["wrapper.py:Wrapper@w.pt"] != plain


def test_leaderboard(reader, monkeypatch):
    """The suite's paintings are a download, so two others stand in, with Telea's row as the shipped one."""
    names = ["met_80", "met_12"]
    for name, own in zip(names, ["01", "02"], strict=True):
        write_image(f"suite/test/{name}.png", read_image(f"paintings/{own}.png"))
    write_masks("suite/mixed/test", names)
    for share in (15, 25, 35):
        write_image(f"suite/nvidia/{share}.png", np.tile(np.arange(100) < share, (100, 1)))
    monkeypatch.setattr("inkmend.datasets.paintings_200.prepare", lambda _: Path("suite"))
    monkeypatch.setattr(Suite, "rows", None)
    rows = inkmend.run("telea", suite="paintings-200", metrics="psnr,ssim", out="rows")
    record = rows.record.changed(methods=(rows.record.methods[0].changed(shipped=True),))
    Path("rows/run.json").write_text(record.model_dump_json(), encoding="utf-8")
    monkeypatch.setattr(Suite, "rows", Path("rows"))

    def restore_elsewhere(line):
        shutil.copytree("problems/damaged", "my-model")
        reader.run(line)

    reader.save_files("guides/your-method.md")
    other_rows = r"^(?!telea|Ours)\S+ +\d"
    reader.follow("guides/leaderboard.md", {"bench score": restore_elsewhere}, other_rows)
    assert scores("joined").keys() == scores("complete").keys() == {"telea", "Ours"}
    assert scores("scored").keys() == {"telea", "my-model"}
    assert Path("figure.pdf").read_bytes().startswith(b"%PDF")
    assert all(Path("complete", name).is_file() for name in ("run.json", "run.toml", ".tables.zip"))


def test_your_paintings(reader, page_of):
    page = page_of("docs/guides/your-paintings.md")
    Path("scans").mkdir()
    for name in ("scroll_left", "scroll_right"):
        scan = shutil.move(f"paintings/{name}.png", "scans")
        write_image(f"paintings/{name}.jpg", read_image(scan))
    write_masks("my-masks", ["01", "02", "scroll_left", "scroll_right"])
    write_masks("scan-masks", ["scroll_left", "scroll_right"])
    reader.follow("guides/your-paintings.md")
    assert Path("study/send/study.html").is_file()

    Path("paintings/groups.csv").write_text(dict(page.blocks)["csv"], encoding="utf-8")
    reader.run(page.commands()[0])
    assert "N = 4 images from 3 paintings" in reader.printed[page.commands()[0]]


def test_results_made_elsewhere(reader):
    def with_other_names(line):
        for name in painting_names():
            for old, new in [("my-model", "results/{}_out"), ("problems/masks", "masks/{}_mask001")]:
                write_image(f"{new.format(name)}.png", read_image(f"{old}/{name}.png"))
        shutil.copytree("problems/reference", "originals")
        reader.run(line)

    reader.follow("guides/results-made-elsewhere.md", {"bench score results": with_other_names})
    assert scores("runs/both") == scores("runs/mine") | scores("runs/baselines")
    assert scores("runs/earlier")["results"] == pytest.approx(scores("runs/mine")["my-model"])


def test_paper_table(reader, page_of):
    def with_one_row(line):
        reader.run(line.replace(",test-0005", ""))

    reader.follow("guides/paper-table.md", {"bench figure": with_one_row}, other_output="SUPPORTED|^  ")
    included = re.search(r"\\input\{(.*)\}", page_of("docs/guides/paper-table.md").text)[1]
    table = Path(f"{included}.tex").read_text(encoding="utf-8")
    assert re.findall(r"^(\w+) +&", table, re.M)[-3:] == ["Telea", "MISF", "TCSMAF"]
    assert "\\multicolumn" in table
    assert Path("paper/figure.pdf").read_bytes().startswith(b"%PDF")
    assert Path("papers/ssgr-1.tex").is_file()


def test_training(reader):
    reader.save_files("guides/your-method.md")
    reader.follow("guides/training.md", other_output="has no splits")
    assert all(Path("own", name).exists() for name in ("Net.safetensors", "Net.md", "samples"))
    reader.run(re.search(r"^bench run .*", list(reader.printed.values())[-1], re.M)[0])
    methods = Results.read(Path(last_run(reader))).record.methods
    assert [(each.smooth_start, each.seen_in_training) for each in methods] == [(True, ())] * 2


def test_ci(reader, page_of, tmp_path):
    def after_the_change(line):
        Path("mine.py").write_text(Path("mine.py").read_text().replace("RADIUS = 12", "RADIUS = 3"))
        reader.run(line)

    def check(line):
        reader.run(line, status=0 if "--update" in line else 1)

    reader.follow("guides/ci.md", {"--out runs/second": after_the_change, "check runs/second": check})
    for line in re.findall(r"- run: (bench .*)", page_of("docs/guides/ci.md").text):
        reader.run(line.replace("$GITHUB_STEP_SUMMARY", "summary.md"))
    assert "Passed" in Path("summary.md").read_text(encoding="utf-8")
    runpy.run_path("test_quality.py")["test_restoration"](tmp_path)


def test_many_gpus(reader, monkeypatch):
    """Loopback and a free port stand for the scheduler's address. The runs are of Telea alone.

    `--workers` is left out, since tests/engine/test_cluster.py starts such workers.
    """
    dask = pytest.importorskip("dask")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]

    def local(line):
        return line.replace("10.0.0.1", "127.0.0.1").replace("8786", str(port))

    def run(line):
        reader.run(re.sub(r"tcsmaf,|--workers \d+", "", local(line)) + " --device cpu")

    def export(line):
        printed = subprocess.check_output(["bash", "-ec", f"{line}; env | grep ^DASK_"], text=True)
        for setting in printed.splitlines():
            environment.setenv(*setting.split("=", 1))
        dask.config.refresh()

    def start(line):
        command = local(line).replace("dask ", f'exec "{sys.executable}" -m dask ', 1)
        process = stack.enter_context(subprocess.Popen(["bash", "-c", command]))
        stack.callback(process.kill)
        while True:
            with socket.socket() as client:
                if client.connect_ex(("127.0.0.1", port)) == 0:
                    return
            assert process.poll() is None
            time.sleep(0.1)

    with ExitStack() as stack:
        stack.callback(dask.config.refresh)
        environment = stack.enter_context(monkeypatch.context())
        environment.setenv("DASK_TEMPORARY_DIRECTORY", str(Path.cwd()))
        instead = {"export ": export, "dask ": start, "bench run": run}
        reader.follow("guides/many-gpus.md", instead, other_output="^tcsmaf")
    assert scores(last_run(reader)).keys() == {"telea"}
    assert Path("trained/tcsmaf.safetensors").is_file()


def test_repair_a_scan(reader):
    original = paint(0, 128).image
    losses, stains, hints = (
        np.zeros((128, 128), bool),
        np.zeros((128, 128), bool),
        np.zeros((128, 128, 4), np.uint8),
    )
    losses[20:44, 20:44], stains[70:110, 70:110], hints[28:36, 22:42] = True, True, (200, 30, 30, 255)
    scan = np.where(losses[..., None], np.uint8(255), original)
    scan[80:100, 80:100] = scan[80:100, 80:100] * np.array([0.9, 0.75, 0.6])
    files = {"scan": scan, "mask": losses, "stains": stains, "scans/a": scan, "masks/a": losses}
    for name, pixels in files.items():
        write_image(f"{name}.png", pixels)
    PIL.Image.fromarray(hints).save("hints.png")

    reader.follow("guides/repair-a-scan.md")
    restored, cleaned, hinted = (
        read_image(f"{name}.png").astype(int) for name in ("restored", "cleaned", "hinted")
    )
    assert np.array_equal(restored[~losses], scan[~losses])
    assert np.abs(restored - original)[losses].mean() < np.abs(scan.astype(int) - original)[losses].mean()
    assert np.abs(cleaned - original)[stains].mean() < np.abs(restored - original)[stains].mean()
    assert hinted[32, 32, 0] - hinted[32, 32, 1] > 100
    named = [
        "restored.preview.jpg",
        "restored.fill.png",
        "cleaned.cleaning.png",
        "automatic.png",
        "repaired/a.png",
    ]
    assert all(Path(name).is_file() for name in named)


def test_editor(reader, monkeypatch, capsys):
    """Each server ends once it has given its page. tests/edit/ does the work that the guide describes."""
    pages = []

    async def fetch_the_page(_):
        address = capsys.readouterr().out.strip()
        pages.append(await asyncio.to_thread(httpx.get, address, trust_env=False, timeout=60))

    monkeypatch.setattr("uvicorn.Server.main_loop", fetch_the_page)
    monkeypatch.setattr("webbrowser.open", skip)
    monkeypatch.setattr("inkmend.edit.serve._PORT", 0)  # any that is free
    write_image("scroll.tif", read_image("paintings/01.png"))
    shutil.copytree("paintings", "scans")
    reader.follow("guides/editor.md", {"--port": lambda line: reader.run(line.replace("8642", "0"))})
    assert pages and all(page.status_code == 200 and "<html" in page.text for page in pages)
    assert Path("inkmend-edits").is_dir()
