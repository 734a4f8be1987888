"""The other commands and Python entries, each as a whole process, on a usual input and a large one.

    pytest tests/benchmarks/test_command_speed.py -s

The large run has 20,000 images and 15 methods. It is a real run of 32 whose rows are repeated with noise.
Scans are mosaics of built-in paintings, of 0.4 and 4.2 megapixels, with 5-10% damage.
The target: none takes over 10 times as long on its large input, which is at least 10 times the usual one.
"""

import hashlib
import subprocess
import sys
import time
from itertools import cycle

import numpy as np
import pandas as pd
import pytest

import inkmend
from inkmend.cli.app import main
from inkmend.core.outputs import write_text
from inkmend.datasets.images import read_image, write_image
from inkmend.datasets.synthetic import paint
from inkmend.masks.kinds import generate
from inkmend.masks.ratio import RatioBin
from inkmend.reports.study.answers import Answers, read_key
from inkmend.runs import gallery
from inkmend.runs.results import Results, picture_path
from inkmend.runs.statistics import summarise

USUAL, IMAGES, METHODS = 32, 20_000, 15
METRICS = "psnr,ssim,l1,edge-ssim,hfen,psnr-hole,latency"
RUNS, COUNTS = ("usual", "large"), (USUAL, 10 * USUAL)

# The command, the values of {} for the usual input and the large one.
COMMANDS = {
    "report": ("report {}", RUNS),
    "check --update": ("check {0} --baseline {0}-gate/baseline.toml --update", RUNS),
    "check": ("check {0} --baseline {0}-gate/baseline.toml", RUNS),
    "figure": ("figure {0} --out {0}.pdf", RUNS),
    "study make": ("study make {0} --criteria fidelity --out {0}-study", RUNS),
    "export": ("export --dataset paintings --limit {0} --out export-{0}", COUNTS),
    "masks": ("masks --count {0} --out masks-{0}", COUNTS),
    "study score": ("study score {0}-rated {0}-answers", RUNS),
    "pairs": ("pairs --dataset paintings --limit {0} --out pairs-{0} --offline", (16, 160)),
    "guide": ("guide {0}.png --mask {0}-mask.png --out {0}-maps --offline", RUNS),
    "detect": ("detect {0}.png --out {0}-found.png --offline", RUNS),
    "restore": ("restore {0}.png --mask {0}-mask.png --out {0}-restored.png --offline", RUNS),
    "reproduce": ("reproduce tcsmaf-1 --dataset paintings --metrics psnr --limit {0} --out t-{0}", (2, 20)),
}
PYTHON = {
    "inkmend.load": ("import inkmend; inkmend.load('{}').summary", RUNS),
    "DamagedPaintings": (
        "from inkmend.methods.training.dataset import DamagedPaintings\n"
        "data = DamagedPaintings('paintings')\n"
        "for index in range({}): data[index % len(data)]",
        COUNTS,
    ),
    "BenchmarkMetric": (
        "import torch; from inkmend.metrics.torchmetric import BenchmarkMetric\n"
        "metric = BenchmarkMetric(['psnr', 'ssim', 'lpips'])\n"
        "for _ in range({} // 4): metric.update(*torch.rand(2, 4, 3, 256, 256))\n"
        "metric.compute()",
        (4, 40),
    ),
}


def enlarge(usual, folder):
    """Its pictures are links to the usual run's."""
    first = usual.record.methods[0]
    methods = [first.model_copy(update={"name": f"m{n}", "fingerprint": f"{n}"}) for n in range(METHODS)]
    names = np.array([*usual.cases.image, *(f"p{n:05}" for n in range(USUAL, IMAGES))], object)
    hashes = [hashlib.sha256(name.encode()).hexdigest() for name in names]
    cases = usual.cases.iloc[np.arange(IMAGES) % USUAL].reset_index(drop=True)
    cases = cases.assign(image=names, group=names, image_sha256=hashes)
    own = usual.scores[usual.scores.method == first.name]
    rows = own.iloc[np.arange(len(own) // USUAL * IMAGES) % len(own)]
    rows, rng = rows.assign(image=names.repeat(len(own) // USUAL)), np.random.default_rng(0)
    scores = pd.concat(
        [rows.assign(method=m.name, value=rows.value * rng.uniform(0.9, 1, len(rows))) for m in methods],
        ignore_index=True,
    )
    protocol = usual.record.protocol.model_copy(update={"images": IMAGES})
    changes = {"protocol": protocol, "protocol_hash": protocol.digest(), "methods": tuple(methods)}
    record = usual.record.model_copy(update=changes)
    Results(folder, record, summarise(record, cases, scores, usual.sets), scores, cases, usual.sets).write()
    sources = cycle(gallery.sample(usual.cases))
    for case in {*gallery.sample(cases), *(case for _, case in gallery.worst(record, scores))}:
        source = next(sources)
        for what in ("original", "hole", *methods):
            (path := picture_path(folder, *case, what)).parent.mkdir(parents=True, exist_ok=True)
            path.hardlink_to(picture_path(usual.folder, *source, first if what in methods else what))


def write_scan(path, rows, columns):
    tiles = [paint(seed).image for seed in range(8)]
    scan = np.vstack([np.hstack([tiles[(3 * r + c) % 8] for c in range(columns)]) for r in range(rows)])
    hole = generate("mixed", RatioBin(5, 10), scan.shape[:2], 0, "scan")
    write_image(path.with_suffix(".png"), np.where(hole[..., None], np.uint8(235), scan))
    write_image(path.with_name(f"{path.name}-mask.png"), hole)


def write_answers(run, raters):
    study = run.with_name(f"{run.name}-rated")
    assert main(["study", "make", str(run), "--criteria", "structure,colour", "--out", str(study)]) == 0
    key, rng = read_key(study), np.random.default_rng(0)
    for rater in map(str, range(raters)):
        ratings = dict(zip(key.items, rng.integers(6, size=(len(key.items), 2)).tolist(), strict=True))
        answers = Answers(
            format=1, study=key.study, rater=rater, sitting=rater, revision=1, ratings=ratings, checksum=0
        )
        signed = answers.model_copy(update={"checksum": answers.expected_checksum()})
        write_text(run.with_name(f"{run.name}-answers") / f"{rater}.json", signed.model_dump_json())


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("commands")
    usual = inkmend.run("telea,navier-stokes", metrics=METRICS, out=folder / "usual")
    enlarge(usual, folder / "large")
    for name, raters, tiles in (("usual", 5, (2, 3)), ("large", 50, (4, 16))):
        write_answers(folder / name, raters)
        write_scan(folder / name, *tiles)
    (folder / "paintings").mkdir()
    originals = sorted(usual.folder.glob("pictures/*/original.png"))
    for number in range(10 * USUAL):
        turned = np.roll(
            read_image(originals[number % USUAL]), 24 * (number // USUAL), 1
        )  # or they are copies
        write_image(folder / "paintings" / f"{number}.png", turned)
    return folder


@pytest.mark.parametrize("name", COMMANDS | PYTHON)
def test_a_command(benchmark, folder, name):
    command, (usual, large) = (COMMANDS | PYTHON)[name]

    def seconds(size):
        started = time.perf_counter()
        text = command.format(size)
        arguments = [sys.executable, *(["-c", text] if name in PYTHON else ["-m", "inkmend", *text.split()])]
        subprocess.run(
            arguments, cwd=folder, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        return time.perf_counter() - started

    short, long = seconds(usual), benchmark.pedantic(seconds, [large], rounds=1)
    benchmark.extra_info.update(usual_s=short)
    print(f"\n{name}: {short:.1f} s, and {long:.1f} s on the large input")
    assert long < 10 * short
