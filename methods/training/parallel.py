"""Data-parallel training on one machine: a process a device, each with a part of every batch."""

import os
import socket
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from multiprocessing.queues import SimpleQueue
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from torch import Tensor, distributed, multiprocessing
from torch.multiprocessing.spawn import ProcessException

from inkmend.core.errors import BadInput, InkmendError, MethodFailed

_PATIENCE = timedelta(hours=12)  # the others wait while the first process labels a whole corpus


def rank() -> int:
    return distributed.get_rank() if distributed.is_initialized() else 0


def share_out(device: torch.device, count: int) -> list[torch.device]:
    """`count` GPUs from `device` on, or that many shares of the CPU."""
    if device.type == "cpu":
        return [device] * count
    if (free := torch.cuda.device_count() - device.index) < count:
        raise BadInput(f"--devices {count} needs as many GPUs, and PyTorch sees {free} from {device} on")
    return [torch.device("cuda", device.index + offset) for offset in range(count)]


def launch(work: Callable[[torch.device], None], devices: Sequence[torch.device]) -> None:
    """Call `work` once for each device. When one process fails, the launcher ends the others."""
    if len(devices) == 1:
        return work(devices[0])
    errors = multiprocessing.get_context("spawn").SimpleQueue()
    threads = max(torch.get_num_threads() // len(devices), 1)
    with TemporaryDirectory() as folder:
        arguments = (work, devices, threads, Path(folder, "meeting").as_uri(), errors)
        try:
            multiprocessing.spawn(_join, arguments, len(devices))
        except ProcessException as error:
            if not errors.empty():
                raise errors.get() from None
            raise MethodFailed(f"a training process failed: {error.msg.strip().splitlines()[-1]}") from error


def _join(
    index: int,
    work: Callable[[torch.device], None],
    devices: Sequence[torch.device],
    threads: int,
    meeting: str,
    errors: SimpleQueue,
) -> None:
    for library in ("GLOO", "NCCL"):  # they would listen on a public interface; the first is loopback
        os.environ[f"{library}_SOCKET_IFNAME"] = socket.if_indextoname(1)
    if index:
        sys.stderr = Path(os.devnull).open("w")  # noqa: SIM115 (until the process ends)
    torch.set_num_threads(threads)
    backend = "gloo"
    if devices[index].type == "cuda":
        torch.cuda.set_device(devices[index])
        backend = "cpu:gloo,cuda:nccl"
    distributed.init_process_group(backend, meeting, _PATIENCE, len(devices), index)
    try:
        work(devices[index])
    except (InkmendError, OSError) as error:
        errors.put(error)
        raise
    distributed.destroy_process_group()


@contextmanager
def first_process_first() -> Iterator[None]:
    """So that what is prepared and kept on disk is prepared once."""
    if rank():
        distributed.barrier()
    yield
    if distributed.is_initialized() and not rank():
        distributed.barrier()


def average_gradients(weights: Sequence[Tensor]) -> None:
    """Done here and not by DistributedDataParallel, since a step may pass through a network many times."""
    if not distributed.is_initialized():
        return
    gradients = [torch.zeros_like(weight) if weight.grad is None else weight.grad for weight in weights]
    flat = torch.cat([gradient.flatten() for gradient in gradients]) / distributed.get_world_size()
    distributed.all_reduce(flat)
    means = flat.split([weight.numel() for weight in weights])
    for weight, gradient, mean in zip(weights, gradients, means, strict=True):
        weight.grad = gradient.copy_(mean.view(gradient.shape))


def joint_times(seconds: float, cpu_seconds: float) -> tuple[float, float]:
    """The mean time and the summed processor time, so that all processes see one budget spent."""
    if not distributed.is_initialized():
        return seconds, cpu_seconds
    times = torch.tensor([seconds / distributed.get_world_size(), cpu_seconds], dtype=torch.float64)
    distributed.all_reduce(times)
    return times[0].item(), times[1].item()
