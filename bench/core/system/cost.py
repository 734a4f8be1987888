"""`params` and `flops`: what one call of a method makes PyTorch do, whoever wrote the method."""

import math
import re
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.modules.module import register_module_forward_pre_hook
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.flop_counter import flop_registry

_ATEN: Any = torch.ops.aten
_FORMULAS = flop_registry | {
    _ATEN._scaled_dot_product_flash_attention_for_cpu: flop_registry[
        _ATEN._scaled_dot_product_flash_attention
    ]
}
# Products and convolutions that have no formula. A count without them would flatter the method.
_UNCOUNTED = re.compile(r"conv(?!ert)|(?<!upsample_)(?<![a-z])linear|rnn|lstm|attention|mm\b|matmul")


class _Counter(TorchDispatchMode):
    """Uses the formulas of `FlopCounterMode`, which itself passes over operators that it does not know."""

    def __init__(self) -> None:
        super().__init__()
        self.flops = 0.0
        self.parameters: dict[int, Tensor] = {}
        self.packed = False  # a quantised layer's weights are not parameters

    def add_module(self, module: nn.Module, arguments: object) -> None:
        self.parameters |= {id(each): each for each in module.parameters()}

    def __torch_dispatch__(self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None) -> Any:
        kwargs, formula = kwargs or {}, _FORMULAS.get(func.overloadpacket)
        self.parameters |= {id(each): each for each in args if isinstance(each, nn.Parameter)}
        if formula is None:
            with self:  # in inference mode, `conv2d` and `linear` arrive here whole
                if (result := func.decompose(*args, **kwargs)) is not NotImplemented:
                    return result
        result = func(*args, **kwargs)
        self.packed |= func.namespace == "quantized"
        if formula:
            self.flops += formula(*args, **kwargs, out_val=result)
        elif _UNCOUNTED.search(func.name()):
            self.flops = math.nan
        return result


def count(call: Callable[[], object]) -> dict[str, float]:
    """Millions of parameters and billions of operations, of which either is left out if it is unknown."""
    counter, fused = _Counter(), torch.backends.mha.get_fastpath_enabled()
    torch.backends.mha.set_fastpath_enabled(False)
    try:
        with register_module_forward_pre_hook(counter.add_module), counter:
            call()
    finally:
        torch.backends.mha.set_fastpath_enabled(fused)
    parameters = 0 if counter.packed else sum(each.numel() for each in counter.parameters.values())
    counts = {"params": parameters / 1e6, "flops": counter.flops / 1e9}
    return {name: value for name, value in counts.items() if value > 0}
