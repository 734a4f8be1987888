"""What the compact inpainting networks have in common with compact TCSMAF: they work in `methods.frame`."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from inkmend.core.records import Record
from inkmend.methods.networks.frame import CONTEXT_CHANNELS, Frame


class Framing(Record):
    """The base of each inpainting network's architecture. Authors' checkpoints are never framed."""

    framed: bool = False

    @property
    def fold(self) -> int:
        """This many pixels a side become channels before the first convolution."""
        return 2 if self.framed else 1

    @property
    def inputs(self) -> int:
        return CONTEXT_CHANNELS * self.fold**2 if self.framed else 4

    @property
    def outputs(self) -> int:
        return 3 * self.fold**2

    def outer_side(self, original: int) -> int:
        """The kernel size of the first and last convolutions."""
        return 3 if self.framed else original

    def norm(self, width: int) -> nn.Module:
        """Instance norm would make a network trained on crops act otherwise on whole images."""
        return nn.Identity() if self.framed else nn.InstanceNorm2d(width)

    def folded(self, maps: Tensor) -> Tensor:
        return F.pixel_unshuffle(maps, self.fold).contiguous(memory_format=torch.channels_last)

    def drawn(self, body: Callable[[Tensor], Tensor], images: Tensor, hole: Tensor) -> Tensor:
        """The smooth fill, plus the brushwork that `body` draws from the frame's context."""
        frame = Frame.around(images, hole)
        return frame.decode(F.pixel_shuffle(body(self.folded(frame.context)), self.fold))

    def bridged(self, rising: Tensor, falling: Tensor) -> Tensor:
        """Folding halves the bottleneck once more. Skips from the encoder give back the lost detail."""
        return rising + falling if self.framed else rising
