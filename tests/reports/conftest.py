import dataclasses
import hashlib
import itertools
import warnings

import numpy as np
import pytest

from inkmend.core.seeds import rng_for
from inkmend.datasets.images import write_image
from inkmend.metrics.catalog import METRICS
from inkmend.reports.results import ViewableResults
from inkmend.runs import gallery, statistics
from inkmend.runs.record import Cell, MethodRecord, MetricRecord, Protocol, RunRecord
from inkmend.runs.results import picture_path, table_of


@pytest.fixture(scope="session")
def tab(chromium):
    """One offline tab for all tests: each new one would start a process."""
    return chromium.new_context(offline=True).new_page()


@pytest.fixture
def page(tab):
    """The tab at laptop size. The test fails on a script error, a dialog or a request for a URL."""
    faults = []
    listeners = {
        "pageerror": lambda error: faults.append(str(error)),
        "dialog": lambda dialog: (faults.append(dialog.message), dialog.dismiss()),
        "request": lambda request: request.url.startswith("http") and faults.append(request.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)
    tab.set_viewport_size({"width": 1280, "height": 800})
    yield tab
    tab.evaluate("localStorage.clear()")
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert not faults


def _digest(*parts):
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def _method(name, **facts):
    return MethodRecord(**{"name": name, "track": "inpaint", "fingerprint": name, "device": "CPU", **facts})


def _value(method, metric, gain, content):
    """A painting's difficulty, the method's gain and some noise. A gain of 1 is plain to any test."""
    merit = rng_for(content).normal() + gain + 0.1 * rng_for(content, method.fingerprint, metric).normal()
    return 30 + merit if METRICS[metric].higher_is_better else float(np.exp(-merit / 4))


def _make_run(
    folder,
    methods=(("good", 1), ("poor", 0)),
    metrics=("psnr", "lpips", "latency"),
    images=12,
    cells=(("box", "20-30"),),
    name="p{:02d}".format,
    group=None,
    holes=None,
    side=0,
    **protocol,
):
    """A run's rows without its work. A method is (name, gain) or (name, gain, fields of its record)."""
    gains = {_method(title, **dict(*facts)): gain for title, gain, *facts in methods}
    numbers = range(images) if isinstance(images, int) else images
    cases = table_of(
        "cases",
        [
            (*cell, name(i), group(i) if group else name(i), 0.25, _digest(i), _digest(i, holes or cell))
            for cell in cells
            for i in numbers
        ],
    )
    scores, sets = [], []
    for cell, own in cases.groupby(["mask_kind", "mask_ratio"]):
        block = statistics.blocks(own)
        for method, metric in itertools.product(gains, metrics):
            if method.failure or (metric == "latency" and not method.device):
                continue
            values = np.array([_value(method, metric, gains[method], hole) for hole in own.hole_sha256])
            row = (*method.key, *cell)
            if METRICS[metric].per_image:
                scores += [(*row, i, 0.25, metric, v) for i, v in zip(own.image, values, strict=True)]
            else:
                values = values / 40 if metric == "miou" else values
                sets += [(*row, metric, k, values[block != k].mean()) for k in range(-1, block.max() + 1)]
    fields = {
        "dataset": "scrolls",
        "synthetic": False,
        "images": len(numbers),
        "images_sha256": _digest(sorted(numbers)),
        "labels_sha256": None,
        "groups_sha256": "0" * 64,
        "size": 256,
        "seed": 0,
        "cells": [Cell(mask_kind=k, mask_ratio=r, masks_sha256=_digest(k, r)) for k, r in cells],
    }
    protocol = Protocol(**fields | protocol)
    record = RunRecord(
        finished=True,
        created="2026-01-01T00:00:00+00:00",
        protocol=protocol,
        protocol_hash=protocol.digest(),
        metrics={m: MetricRecord.of(METRICS[m]) for m in metrics},
        methods=tuple(gains),
        versions={"inkmend": "0"},
        hardware={"device": "CPU"},
    )
    scores, sets = table_of("scores", scores), table_of("sets", sets)
    results = ViewableResults(
        folder, record, statistics.summarise(record, cases, scores, sets), scores, cases, sets
    )
    if side:
        _paint(results, side)
    results.write()
    return results


def _paint(results, side):
    """Noise, which no format compresses."""
    hole = np.zeros((side, side), bool)
    hole[side // 2 :, side // 2 :] = True
    methods = [method for method in results.record.methods if not method.failure]
    cases = {
        *gallery.sample(results.cases),
        *(case for _, case in gallery.worst(results.record, results.scores)),
    }
    for method, case in itertools.product(methods, cases):
        for what in ("original", "hole", method):
            if not (path := picture_path(results.folder, *case, what)).exists():
                noise = rng_for(*case, path.name).integers(0, 256, (side, side, 3), np.uint8)
                write_image(path, hole if what == "hole" else noise)


@pytest.fixture(scope="session")
def make_run():
    return _make_run


@pytest.fixture(scope="session")
def rescored():
    """The run with some of one method's scores replaced."""

    def rescore(results, method, metric, values):
        scores = results.scores.copy()
        rows = scores.index[(scores.method == method) & (scores.metric == metric)]
        scores.loc[rows[: len(values)], "value"] = values
        summary = statistics.summarise(results.record, results.cases, scores, results.sets)
        return dataclasses.replace(results, scores=scores, summary=summary)

    return rescore


@pytest.fixture(scope="session")
def awkward_run(tmp_path_factory):
    """Published, with every kind of metric, and names that mean something to LaTeX, HTML or a spreadsheet."""
    from inkmend.reports.publish import publish

    results = _make_run(
        tmp_path_factory.mktemp("awkward"),
        methods=[
            ("a_b & <i>%", 2, {"preset": "compact", "parameters": 1_230_000, "budget": "30 min on 2 cores"}),
            ("=1+1", 1, {"peak_memory_mb": 12.0}),
            ("山水畫", 0),
            ("[x]|$\\frac{#^~*é α--😀", 0, {"device": None}),
            ("</script><script>alert(1)</script>", 0, {"failure": "raised <b>ValueError</b>"}),
        ],
        metrics=["psnr", "ssim", "lpips", "miou", "fid", "kid", "is", "latency"],
        images=8,
        cells=[("box", "10-20"), ("box", "20-30")],
        name='"><i>山 {}'.format,
        side=32,
        dataset="<i>画_%",
        synthetic=True,
    )
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Glyph")  # matplotlib's word for an empty box
        publish(results)
    return results
