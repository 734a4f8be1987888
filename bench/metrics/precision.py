"""Running a metric's network in plain float32, whatever a method has switched on for its own speed."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch


@contextmanager
def full_precision(device: torch.device) -> Iterator[None]:
    """No gradients, autocast, TF32 or timing-based choice of kernels. The settings are put back after."""
    backends: Any = torch.backends
    operations = (backends.cudnn.conv, backends.cuda.matmul, backends.mkldnn.conv, backends.mkldnn.matmul)
    precisions = [operation.fp32_precision for operation in operations]
    benchmark = backends.cudnn.benchmark
    try:
        backends.cudnn.benchmark = False
        for operation in operations:
            operation.fp32_precision = "ieee"
        with torch.no_grad(), torch.autocast(device.type, enabled=False):
            yield
    finally:
        backends.cudnn.benchmark = benchmark
        for operation, precision in zip(operations, precisions, strict=True):
            operation.fp32_precision = precision
