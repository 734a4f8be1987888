"""Reaching a user's scheduler, or starting one with workers on this machine."""

import asyncio
import logging
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from inkmend.core.errors import BadInput, require_library
from inkmend.core.system.devices import named_device
from inkmend.core.system.limits import cores
from inkmend.core.system.thread_settings import environment
from inkmend.engine.options import RunOptions

if TYPE_CHECKING:
    from distributed import Client, Security

_ANSWER_S = 5
_LOOPBACK = "127.0.0.1"


class Cluster:
    """Local workers are started when they are first needed, so bad input is reported without that wait."""

    def __init__(self, options: RunOptions, stack: ExitStack) -> None:
        self._options, self._stack = options, stack
        self.processes: list[subprocess.Popen[bytes]] = []

    @cached_property
    def client(self) -> "Client":
        from distributed import Client, Security

        # Its warnings retell, in tracebacks, what is reported here in one line.
        for logger in map(logging.getLogger, ("distributed", "distributed.client")):
            self._stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL)
        # Any user of this machine can reach a port on loopback, so local workers demand this run's key.
        security = Security() if self._options.scheduler else Security.temporary()
        address = self._options.scheduler or self._start_locally(security)
        try:
            with ThreadPoolExecutor(1) as pool:  # a notebook's thread has an event loop already
                pool.submit(asyncio.run, asyncio.wait_for(_greet(address, security), _ANSWER_S)).result()
            client = Client(address, timeout=_ANSWER_S, set_as_default=False, security=security)
        except Exception as error:  # whatever else listens there can make dask's decoder raise anything
            raise BadInput(
                f"no dask scheduler answers at {address} within {_ANSWER_S} seconds; give the address that "
                "`dask scheduler` prints, such as tls://HOST:8786, and its certificates "
                "as in docs/guides/many-gpus.md"
            ) from error
        self._stack.callback(_leave, client)
        return client

    def _start_locally(self, security: "Security") -> str:
        import dask
        from distributed import LocalCluster

        environments = worker_environments(self._options.workers or 1, self._options.device)
        scratch = self._stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        key = Path(scratch, "key.pem")  # only its owner can enter the folder
        tls = security.get_tls_config_for_role("worker")
        key.write_text(tls["key"] + tls["cert"])
        # Even without a dashboard, the scheduler and each worker open a port for HTTP. It gets no pages.
        with dask.config.set({"distributed.scheduler.http.routes": []}):
            scheduler = LocalCluster(
                n_workers=0,
                host=_LOOPBACK,
                security=security,
                scheduler_port=0,
                dashboard_address=f"{_LOOPBACK}:0",
                scheduler_kwargs={"dashboard": False},
                silence_logs=logging.CRITICAL,
            )
        self._stack.callback(scheduler.close)
        # Programs of their own: libvips hangs after a fork, and spawning would run the user's script again.
        command = [sys.executable, "-P", "-m", "distributed.cli.dask_worker", scheduler.scheduler_address]
        command += ["--protocol", "tls", *(f"--tls-{part}={key}" for part in ("ca-file", "cert", "key"))]
        command += ["--host", _LOOPBACK, "--dashboard-address", f"{_LOOPBACK}:0", "--no-dashboard"]
        command += ["--no-nanny", "--nthreads", "1", "--memory-limit", "0", "--death-timeout", "60"]
        for variables in environments:
            process = subprocess.Popen([*command, "--local-directory", scratch], env=variables, stdout=2)
            self._stack.enter_context(process)
            self._stack.callback(process.kill)
            self.processes.append(process)
        return str(scheduler.scheduler_address)


async def _greet(address: str, security: "Security") -> None:
    """A client's own time limit does not cover the handshake, so a silent port would hold it for ever."""
    from distributed import connect

    channel = await connect(address, **security.get_connection_args("client"))
    await channel.close()


def _leave(client: "Client") -> None:
    with suppress(OSError):  # the scheduler may be gone
        client.close(timeout=_ANSWER_S)


def _gpus(device: str) -> list[str]:
    """The GPUs to deal out, as CUDA_VISIBLE_DEVICES names them."""
    if device == "cpu" or (chosen := named_device(device)).type == "cpu":
        return []
    count = sys.modules["torch"].cuda.device_count()
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    gpus = visible.split(",")[:count] if visible else list(map(str, range(count)))
    return [gpus[chosen.index]] if ":" in device else gpus


def worker_environments(count: int, device: str) -> list[dict[str, str]]:
    gpus = _gpus(device)
    common = {
        "DASK_LOGGING__DISTRIBUTED": "critical",
        "DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "False",  # it would interrupt timed calls
        "DASK_DISTRIBUTED__WORKER__HTTP__ROUTES": "[]",
        **environment(max(cores() // count, 1)),
        "PYTHONPATH": os.pathsep.join(sys.path),  # a function given from Python is imported by name
    }
    return [common | ({"CUDA_VISIBLE_DEVICES": gpus[i % len(gpus)]} if gpus else {}) for i in range(count)]


@contextmanager
def cluster_of(options: RunOptions) -> Iterator[Cluster | None]:
    if options.workers is None and options.scheduler is None:
        yield None
        return
    if options.workers and options.scheduler:
        raise BadInput("--workers starts a cluster and --scheduler uses a running one; give one of them")
    for library in ("distributed", "cryptography") if options.workers else ("distributed",):
        require_library(library, "cluster", "a cluster")
    if options.scheduler and options.device not in ("auto", "cpu", "cuda"):
        raise BadInput(
            f"--device is {options.device!r}, but with --scheduler each worker takes the first GPU that it "
            "sees; give auto, cpu or cuda"
        )
    with ExitStack() as stack:
        cluster = Cluster(options, stack)
        if options.scheduler:
            cluster.client  # noqa: B018  # a wrong address is reported before any work
        elif options.device not in ("auto", "cpu"):
            named_device(options.device)
        yield cluster
