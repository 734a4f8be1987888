"""A real scheduler and worker processes, on loopback."""

import json
import os
import re
import socket
import ssl
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from itertools import combinations
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import numpy as np
import pandas as pd
import pytest

import inkmend
from inkmend.core.errors import BadInput, InkmendError
from inkmend.engine.cluster import connection, executor, worker

pytestmark = pytest.mark.usefixtures("no_views")

LOOPBACK = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]
# It logs each call, and on a worker it obeys a file beside it.
METHOD = """
import os, pathlib, signal, time
import numpy as np

here = pathlib.Path(__file__).parent

def fill(image, hole):
    started = time.time()
    time.sleep(0.01)
    with (here / "calls").open("a") as log:
        print(os.getppid(), started, time.time(), file=log)
    calls = (here / "calls").read_text().count(f"{os.getppid()} ")
    if calls >= 14 and (here / f"kill-{os.getppid()}").exists():
        os.kill(os.getppid(), signal.SIGKILL)
    return np.random.randint(256, size=image.shape, dtype=np.uint8)
"""


@pytest.fixture(scope="module")
def slurm_settings(tmp_path_factory):
    """What the documented script exports once it has made its key. The client is given the same."""
    import dask

    page = (Path(__file__).parents[2] / "docs/reference/cluster.md").read_text(encoding="utf-8")
    script = re.search(r"^openssl .*?\n\n", page, re.S | re.M)[0] + "env | grep ^DASK_DISTRIBUTED"
    given = os.environ | {"private": str(tmp_path_factory.mktemp("private"))}
    printed = subprocess.check_output(["bash", "-ec", script], env=given, text=True)
    settings = dict(line.split("=", 1) for line in printed.splitlines())
    with dask.config.set(
        {name[5:].lower().replace("__", "."): settings[name] for name in settings if "__TLS__" in name}
    ):
        yield settings


@pytest.fixture(scope="module")
def launch(tmp_path_factory, slurm_settings):
    home, processes = tmp_path_factory.mktemp("cluster"), []

    def launch(*words):
        command = [sys.executable, "-m", "dask", *words, *LOOPBACK, "--scheduler-file", "scheduler.json"]
        environment = (
            os.environ | slurm_settings | {"ON_A_WORKER": "1", "DASK_TEMPORARY_DIRECTORY": str(home)}
        )
        processes.append(subprocess.Popen([*command, "--protocol", "tls"], cwd=home, env=environment))
        return processes[-1]

    launch.file = home / "scheduler.json"
    yield launch
    for process in processes:
        process.kill()
        process.wait()


@pytest.fixture(scope="module")
def scheduler(launch):
    process = launch("scheduler", "--port", "0")
    while not (launch.file.exists() and launch.file.read_text().endswith("}")):
        assert process.poll() is None
        time.sleep(0.05)
    return json.loads(launch.file.read_text())["address"]


@pytest.fixture(scope="module")
def alive():
    return []


@pytest.fixture
def workers(launch, scheduler, alive):
    """Two, each of which serves test after test unless it is killed."""
    from distributed import Client

    alive[:] = [process for process in alive if process.poll() is None]
    alive += [launch("worker", "--no-nanny", "--nthreads", "1") for _ in range(2 - len(alive))]
    with Client(scheduler, set_as_default=False) as client:
        client.wait_for_workers(2, timeout=120)
    return alive


@pytest.fixture
def many(many):
    return many | {"pictures": ""}


@pytest.fixture
def method(tmp_path):
    (tmp_path / "mine.py").write_text(METHOD)
    return f"{tmp_path}/mine.py:fill"


def calls(folder):
    """Those made for workers: worker, start and end."""
    return [row for row in np.loadtxt(folder / "calls").tolist() if row[0] != os.getpid()]


def assert_same_scores(one, other):
    for table in ("scores", "sets", "summary"):
        pd.testing.assert_frame_equal(
            *(getattr(each, table).query("metric != 'latency'") for each in (one, other)), check_exact=True
        )
    assert [m.fingerprint for m in one.record.methods] == [m.fingerprint for m in other.record.methods]


def test_workers_on_one_processor_are_timed_in_turn(many, method, scheduler, workers, tmp_path):
    options = many | {"metrics": "psnr,latency"}
    shared = inkmend.run([method], **options, scheduler=scheduler, out=tmp_path / "shared")
    by_worker = [[row for row in calls(tmp_path) if row[0] == process.pid] for process in workers]
    assert all(len(rows) >= 8 for rows in by_worker)
    # Not a worker's warm-up and check of the method, nor the pictures of the worst cases.
    timed = sorted((row for rows in by_worker for row in rows[4:]), key=lambda row: row[1])[:46]
    assert all(first[2] <= second[1] for first, second in combinations(timed, 2))
    assert shared.summary.n.tolist() == [48, 48]
    assert_same_scores(shared, inkmend.run([method], **options, out=tmp_path / "alone"))


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("def fill(image, hole): return image * 0 + 50 * (os.getppid() == ONE)", "otherwise than another"),
        ("open(__file__, 'a').write('#' * ('ON_A_WORKER' not in os.environ)); fill = print", "other code"),
    ],
)
def test_a_worker_with_another_method_is_refused(many, scheduler, workers, tmp_path, body, words):
    (tmp_path / "mine.py").write_text(f"import os\nONE = {workers[0].pid}\n{body}\n")
    with pytest.raises(BadInput, match=f"the worker at .*{words}"):
        inkmend.run(f"{tmp_path}/mine.py:fill", **many, scheduler=scheduler, out=tmp_path / "run")


def test_a_worker_with_other_software_is_refused(run, scheduler, workers, monkeypatch):
    monkeypatch.setattr(worker, "our_files", lambda: "0" * 64)
    with pytest.raises(BadInput, match=r"code and weights .* the client has 000"):
        run(scheduler=scheduler)


def test_a_worker_with_other_pixels_is_refused(run, paintings, scheduler, workers):
    def meddler(image, hole):
        (paintings / "NA.png").write_bytes((paintings / "10.png").read_bytes())
        return image

    with pytest.raises(BadInput, match=r"the worker at .*painting NA"):
        run([meddler], scheduler=scheduler)


def test_a_method_that_fails_on_a_worker_fails_alone(run, pictures, scheduler, workers):
    def fussy(image, hole):
        assert not np.array_equal(image[~hole], pictures[2][~hole])
        return image

    results = run([fussy, "telea"], scheduler=scheduler)
    assert "on NA it raised" in results.failures[0].failure
    assert set(results.scores.method) == {"telea"}


def test_killing_a_worker_midway_changes_no_score(many, method, scheduler, workers, tmp_path, capsys):
    (tmp_path / f"kill-{workers[0].pid}").touch()
    shared = inkmend.run(
        [method, "telea"], **many, scheduler=scheduler, batch_size=3, out=tmp_path / "shared"
    )
    assert workers[0].wait(5) == -9
    assert "is lost" in capsys.readouterr().err
    assert_same_scores(shared, inkmend.run([method, "telea"], **many, out=tmp_path / "alone"))


def is_greeted(address, security):
    """A dask server speaks first to whom it accepts. This client trusts any server."""
    context = security.get_connection_args("client")["ssl_context"]
    context.verify_mode = ssl.CERT_NONE
    number = int(address.removeprefix("tls://127.0.0.1:"))
    with (
        socket.create_connection(("127.0.0.1", number), 60) as plain,
        suppress(ssl.SSLError, ConnectionError),
        context.wrap_socket(plain) as channel,
    ):
        return bool(channel.recv(1))
    return False


def assert_only_for_its_own_key(client):
    from distributed import Security

    info, other = client.scheduler_info(), Security.temporary()
    for address, server in [(info["address"], info), *info["workers"].items()]:
        assert (is_greeted(address, client.security), is_greeted(address, other)) == (True, False)
        with pytest.raises(HTTPError, match="404"):
            build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{server['services']['dashboard']}/health")


def test_the_slurm_scripts_cluster_answers_only_its_job(scheduler, workers):
    from distributed import Client

    with Client(scheduler, set_as_default=False) as client:
        assert_only_for_its_own_key(client)


def test_local_workers_answer_only_their_run_and_merge_their_features(many, tmp_path, monkeypatch):
    import psutil

    before, addresses, started = set(psutil.Process().children()), [], []
    work = executor.DaskExecutor.work

    def watched(self, jobs):
        started[:] = set(psutil.Process().children()) - before
        for process in (psutil.Process(), *started):
            connections = process.net_connections() if psutil.version_info >= (6,) else process.connections()
            addresses.extend(c.laddr.ip for c in connections if c.status == "LISTEN")
        assert_only_for_its_own_key(self._cluster.client)
        return work(self, jobs)

    monkeypatch.setattr(executor.DaskExecutor, "work", watched)
    monkeypatch.setattr("inkmend.engine.evaluate._PAINTINGS_AT_ONCE", 2)
    monkeypatch.chdir(Path(many["dataset"]).parent)
    options = many | {"dataset": Path(many["dataset"]).name, "metrics": "psnr,kd-dino", "limit": 4}
    shared = inkmend.run("telea", **options, workers=2, device="cpu", out=tmp_path / "shared")
    assert (len(started), set(addresses)) == (2, {"127.0.0.1"})
    assert not any(process.is_running() for process in started)
    alone = inkmend.run("telea", **options, device="cpu", out=tmp_path / "alone")
    pd.testing.assert_frame_equal(shared.sets, alone.sets, rtol=1e-4)
    pd.testing.assert_frame_equal(shared.scores, alone.scores, check_exact=True)


def test_local_workers_get_a_gpu_each(monkeypatch):
    monkeypatch.setattr("torch.cuda.device_count", lambda: 2)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,6")
    for device, expected in [("auto", "464"), ("cuda:1", "666")]:
        environments = connection.worker_environments(3, device)
        assert "".join(each["CUDA_VISIBLE_DEVICES"] for each in environments) == expected


@contextmanager
def port(listening):
    with socket.socket() as own:
        own.bind(("127.0.0.1", 0))
        if listening:
            own.listen()
        yield f"tcp://127.0.0.1:{own.getsockname()[1]}"


@pytest.mark.parametrize("listening", [False, True], ids=["refusing", "silent"])
def test_a_scheduler_that_does_not_answer_is_named(run, listening, monkeypatch, tmp_path):
    monkeypatch.setattr(connection, "_ANSWER_S", 0.3)
    with port(listening) as address, pytest.raises(BadInput, match=f"no dask scheduler answers at {address}"):
        run(scheduler=address)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("library", ["distributed", "cryptography"])
def test_without_the_extra_the_error_says_how_to_get_it(run, monkeypatch, library):
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(InkmendError, match=r'pip install "\.\[cluster\]"'):
        run(workers=2)


def test_workers_and_a_scheduler_exclude_each_other(run):
    with port(False) as address, pytest.raises(BadInput, match="give one of them"):
        run(workers=2, scheduler=address)
